package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type tasksJSON struct {
	Tasks []report.Task `json:"tasks"`
	// Dropped counts the attempts that are no longer kept.
	Dropped int `json:"dropped"`
}

func newTasksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "tasks ID",
		Short:   "List an app's tasks, and how each ended",
		Long:    "List the tasks of an app, running or finished, each with its latest attempt.",
		Example: "  heddle tasks app-12 --state failed\n  heddle tasks 12 --all -o json",
		Args:    operands("ID"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	states := &statesValue[model.TaskState]{allowed: []model.TaskState{
		model.TaskPending, model.TaskRunning, model.TaskSucceeded, model.TaskFailed, model.TaskKilled, model.TaskPreempted, model.TaskLost,
	}}
	cmd.Flags().Var(states, "state", "only tasks in these states: "+states.choices())
	all := cmd.Flags().Bool("all", false, "list every attempt, and not only each task's latest")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return conn.withApp(args[0], func(ctx context.Context, manager *remote.Manager, id string) error {
			tasks, dropped, err := manager.Tasks(ctx, id, *all, states.chosen...)
			if err != nil {
				return err
			}
			now, err := manager.Now(ctx)
			if err != nil {
				return err
			}
			if dropped > 0 {
				warn(cmd, fmt.Sprintf("%s has ended more attempts than are kept, so %d are not listed; failures are dropped last", id, dropped))
			}
			return out.print(cmd, tasksJSON{report.NewTasks(tasks), dropped}, func(page *report.Page) { page.Tasks(tasks, now) })
		})
	}
	return cmd
}
