package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
)

func newConfigSchemaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print a JSON Schema of the queue file, for editors",
		Long: "Print a JSON Schema of the queue file. Save it beside the file, and start the file with\n" +
			"\"# yaml-language-server: $schema=queues.schema.json\" to have an editor complete and check it.",
		Example: "  heddle config schema > queues.schema.json",
		Args:    operands(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), config.Schema())
			return err
		},
	}
	addOutputFlag(cmd) // The schema is JSON either way.
	return cmd
}
