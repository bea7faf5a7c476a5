package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
)

// output is the value of -o.
type output string

const (
	outputText output = "text"
	outputJSON output = "json"
)

// addOutputFlag gives a command -o.
func addOutputFlag(cmd *cobra.Command) *output {
	format := outputText
	cmd.Flags().VarP(&format, "output", "o", "print as text or json")
	_ = cmd.RegisterFlagCompletionFunc("output", // It fails only for a flag that does not exist.
		cobra.FixedCompletions([]string{string(outputText), string(outputJSON)}, cobra.ShellCompDirectiveNoFileComp))
	return &format
}

func (o *output) String() string { return string(*o) }
func (o *output) Type() string   { return "FORMAT" }

func (o *output) Set(text string) error {
	if output(text) != outputText && output(text) != outputJSON {
		return errors.New("use text or json")
	}
	*o = output(text)
	return nil
}

func (o *output) isJSON() bool { return *o == outputJSON }

// print writes a command's result: value as JSON, or else what draw puts on a page.
func (o *output) print(cmd *cobra.Command, value any, draw func(*report.Page)) error {
	if o.isJSON() {
		return report.WriteJSON(cmd.OutOrStdout(), value)
	}
	page := report.NewPage(cmd.OutOrStdout())
	draw(page)
	return page.Print(cmd.OutOrStdout())
}

// verdict is print for a result that is itself a success or a failure.
func (o *output) verdict(cmd *cobra.Command, good bool, value any, draw func(*report.Page)) error {
	if err := o.print(cmd, value, draw); err != nil || good {
		return err
	}
	return errReported
}

// remark writes to standard error, where a failure to write is no reason to stop the work.
func remark(cmd *cobra.Command, draw func(*report.Page)) {
	page := report.NewPage(cmd.ErrOrStderr())
	draw(page)
	_ = page.Print(cmd.ErrOrStderr())
}

// warn writes warnings to standard error.
func warn(cmd *cobra.Command, warnings ...string) {
	remark(cmd, func(page *report.Page) { page.Warnings(warnings) })
}
