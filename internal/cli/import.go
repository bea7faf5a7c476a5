package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/internal/queuefile/hadoop"
)

type importJSON struct {
	Imported  bool             `json:"imported"`
	Scheduler hadoop.Scheduler `json:"scheduler,omitempty"`
	// Text is the queue file.
	Text string `json:"text,omitempty"`
	// Queues has parents before their children.
	Queues   []config.Path    `json:"queues"`
	Warnings []hadoop.Note    `json:"warnings"`
	Errors   []config.Problem `json:"errors"`
}

func newConfigImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn YARN's capacity-scheduler.xml or fair-scheduler.xml into a queue file",
		Long: "Turn YARN's capacity-scheduler.xml or fair-scheduler.xml into a queue file, and print it. YARN's\n" +
			"defaults are carried over too. Each setting that is dropped or changes meaning gets a warning on\n" +
			"standard error, and a comment in the file. It needs no server. Give - as FILE to read standard input.\n\n" +
			"The Capacity Scheduler's keys may also be Ambari's key=value lines, EMR's JSON, or the JSON of\n" +
			"YARN's /ws/v1/cluster/scheduler-conf.",
		Example: "  heddle config import capacity-scheduler.xml --site yarn-site.xml > queues.yaml",
		Args:    operands("FILE"),
	}
	out := addOutputFlag(cmd)
	sitePath := cmd.Flags().String("site", "", "also read preemption and container sizes from this yarn-site.xml `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, site, err := readHadoopFiles(cmd, args[0], *sitePath)
		if err != nil {
			return err
		}
		result := importJSON{Queues: []config.Path{}, Warnings: []hadoop.Note{}, Errors: []config.Problem{}}
		imported, err := hadoop.Import(file, site)
		if problems, ok := errors.AsType[config.Problems](err); ok {
			result.Errors = problems
			return refuseConfig(cmd, out, result, problems, "The file cannot be imported")
		}
		if err != nil {
			return err
		}
		result.Imported, result.Scheduler, result.Text, result.Warnings = true, imported.Scheduler, imported.Text, report.List(imported.Notes)
		for queue := range imported.Config.Queues() {
			result.Queues = append(result.Queues, queue.Path)
		}
		if out.isJSON() {
			return out.print(cmd, result, nil)
		}
		if _, err := io.WriteString(cmd.OutOrStdout(), result.Text); err != nil {
			return err
		}
		remark(cmd, result.drawWarnings)
		return nil
	}
	return cmd
}

func readHadoopFiles(cmd *cobra.Command, path, sitePath string) (file hadoop.File, site *hadoop.File, err error) {
	file.Name = path
	if path == "-" {
		file.Name = "standard input"
	}
	file.Data, err = readInput(cmd, path, yamldoc.ReadFile, func(data []byte) ([]byte, error) { return data, nil })
	if err == nil && sitePath != "" {
		site = &hadoop.File{Name: sitePath}
		site.Data, err = yamldoc.ReadFile(sitePath)
	}
	return file, site, err
}

func (r *importJSON) drawWarnings(page *report.Page) {
	for _, note := range r.Warnings {
		page.Warnings([]string{note.String()})
	}
	page.Linef("Imported %s from the %s scheduler's file, with %s.", report.Count(len(r.Queues), "queue"), r.Scheduler, report.Count(len(r.Warnings), "warning"))
}
