package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
)

func newConfigCommand() *cobra.Command {
	return newParent("config", "Check, plan, apply and roll back changes to the queues",
		newConfigCheckCommand(),
		newConfigPlanCommand(),
		newConfigApplyCommand(),
		newConfigReloadCommand(),
		newConfigImportCommand(),
		newConfigSchemaCommand(),
		newConfigShowCommand(),
		newConfigHistoryCommand(),
		newConfigRollbackCommand(),
	)
}

type checkJSON struct {
	Valid    bool             `json:"valid"`
	Errors   []config.Problem `json:"errors"`
	Warnings []config.Problem `json:"warnings"`
	// Queues has parents before their children.
	Queues []config.Path `json:"queues"`
}

func newConfigCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Check a queue file, and show its tree",
		Long: "Check a queue file, with no server. If it is valid, print any warnings and the queue tree.\n" +
			"If not, list every error and exit 1. Give - as FILE to read standard input.",
		Example: "  heddle config check queues.yaml",
		Args:    operands("FILE"),
	}
	out := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result := checkJSON{Errors: []config.Problem{}, Warnings: []config.Problem{}, Queues: []config.Path{}}
		cfg, err := readInput(cmd, args[0], config.Load, config.Parse)
		if problems, ok := errors.AsType[config.Problems](err); ok {
			result.Errors = problems
			return refuseConfig(cmd, out, result, problems, "The queue file is not valid")
		}
		if err != nil {
			return err
		}
		result.Valid, result.Warnings = true, report.List(cfg.Warnings())
		for queue := range cfg.Queues() {
			result.Queues = append(result.Queues, queue.Path)
		}
		if !out.isJSON() {
			remark(cmd, func(page *report.Page) { page.Problems(report.Notice.Text("warning: "), result.Warnings) })
		}
		return out.print(cmd, result, func(page *report.Page) {
			page.Config(cfg)
			page.Line(report.Good.Text("The queue file is valid: "),
				report.Plain.Textf("%s, %s.", report.Count(len(result.Queues), "queue"), report.Count(len(result.Warnings), "warning")))
		})
	}
	return cmd
}

// refuseConfig fails a command, with the problems as errors or in its JSON result.
func refuseConfig(cmd *cobra.Command, out *output, result any, problems []config.Problem, verdict string) error {
	if out.isJSON() {
		return out.verdict(cmd, false, result, nil)
	}
	remark(cmd, func(page *report.Page) {
		page.Problems(report.Bad.Text("error: "), problems)
		page.Linef("%s: %s.", verdict, report.Count(len(problems), "error"))
	})
	return errReported
}

type reloadJSON struct {
	// Applied means that the file is in force, and Changed that it was not before.
	Applied bool `json:"applied"`
	Changed bool `json:"changed"`
	// Superseded means that the file has not changed since another config took its place.
	Superseded bool   `json:"superseded"`
	Version    uint64 `json:"version,omitempty"`
	// Changes are from the version before.
	Changes  effective.Changes `json:"changes"`
	Warnings []string          `json:"warnings"`
	Errors   []config.Problem  `json:"errors"`
}

func newConfigReloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reload",
		Short: "Have the server read its queue file now",
		Long: "Have the server read its queue file now, and print the result. The file is applied whole or not\n" +
			"at all. The server also reloads by itself whenever the file changes.",
		Args: operands(),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			reply, err := manager.Reload(ctx)
			problems, refused := errors.AsType[config.Problems](err)
			if err != nil && !refused {
				return err
			}
			current := reply.GetCurrent()
			result := reloadJSON{
				Applied: !refused && !reply.GetSuperseded(), Changed: reply.GetChanged(), Superseded: reply.GetSuperseded(), Version: current.GetVersion(),
				Changes: wire.ReadChanges(current.GetChanges()), Warnings: report.List(current.GetWarnings()), Errors: report.List(problems),
			}
			if refused {
				return refuseConfig(cmd, out, result, problems, "The queue file was refused, and nothing changed")
			}
			if !out.isJSON() {
				warn(cmd, result.Warnings...)
			}
			return out.print(cmd, result, result.draw)
		})
	}
	return cmd
}

func (r *reloadJSON) draw(page *report.Page) {
	if r.Superseded {
		page.Linef("Version %d did not come from the manager's queue file, and stands until that file's content changes.", r.Version)
		page.Linef("To put the file in force as it is, give it to 'heddle config apply'.")
		return
	}
	verdict := "Applied the queue file as version %d"
	if !r.Changed {
		verdict = "The queue file is already in force, as version %d"
	}
	if r.Changes.IsEmpty() {
		page.Linef(verdict+".", r.Version)
		return
	}
	page.Linef(verdict+", which has these changes:", r.Version)
	page.Changes(&r.Changes)
}
