package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/cli/tasklog"
	"github.com/heddle-sched/heddle/internal/rpc/logs"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func newLogsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs ID",
		Short: "Print the output of an app's tasks",
		Long: "Print the output of an app's tasks, running or finished. Standard output and standard error\n" +
			"are kept apart. With several tasks, each line starts with its task's name.",
		Example: "  heddle logs app-12 -f\n  heddle logs 12 --task map/3",
		Args:    operands("ID"),
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd)
	request := &heddlev1.ReadLogsRequest{}
	flags := cmd.Flags()
	flags.BoolVarP(&request.Follow, "follow", "f", false, "keep printing new output until the app finishes")
	task := flags.String("task", "", "only this `TASK`: an index, a group's name, or GROUP/INDEX")
	attempt := flags.Int32("attempt", 0, "only each task's attempt `N`, from 0")
	raw := flags.Bool("raw", false, "print the output unchanged: no task names, and no escaping of control characters")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		id, err := model.ParseAppID(args[0])
		if err != nil {
			return usageError{err}
		}
		if *attempt < 0 {
			return usagef("--attempt cannot be negative")
		}
		request.AppId = id.String()
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			reportDelays(cmd, manager)
			reply, err := manager.GetApp(ctx, &heddlev1.GetAppRequest{AppId: request.GetAppId()})
			if err != nil {
				return err
			}
			several, err := chooseTasks(request, reply.GetApp(), *task)
			if err != nil {
				return err
			}
			printer := newLogPrinter(cmd, tasklog.Format{Label: several && !*raw, Escape: !*raw, JSON: out.isJSON()})
			var sink logs.Sink = printer
			if flags.Changed("attempt") {
				sink = oneAttempt{printer, *attempt}
			} else {
				noteRestarts(cmd, request, reply.GetApp())
			}
			switch err := cmp.Or(logs.Read(ctx, manager, manager.Retry, request, sink), printer.Flush()); {
			case err != nil:
				return err
			case printer.Missing > 0:
				return errReported
			case printer.Entries == 0:
				note(cmd, fmt.Sprintf("there is no output; 'heddle app %s' says what has run", id))
			}
			return nil
		})
	}
	return cmd
}

// oneAttempt is a sink for the entries of one attempt of each task.
type oneAttempt struct {
	logs.Sink
	attempt int32
}

func (o oneAttempt) Entry(node string, entry *heddlev1.LogEntry, dropped int64) error {
	if entry.GetAttempt() != o.attempt {
		return nil
	}
	return o.Sink.Entry(node, entry, dropped)
}

// noteRestarts says why the tasks that are asked for have several attempts.
func noteRestarts(cmd *cobra.Command, request *heddlev1.ReadLogsRequest, app *heddlev1.App) {
	restarts := slices.DeleteFunc(wire.ReadApp(app).Restarts, func(r model.Restart) bool {
		return request.GetGroup() != "" && r.Group != request.GetGroup() || request.Index != nil && r.Index != request.GetIndex()
	})
	if len(restarts) > 0 {
		last := &restarts[len(restarts)-1]
		note(cmd, fmt.Sprintf("this has the output of every attempt, and --attempt picks one; attempt %d of task %s on %s %s",
			last.Attempt, report.TaskName(last.Group, last.Index), last.Node, report.Ending(&last.Exit)))
	}
}

// chooseTasks narrows a request to what --task names, and reports whether that may be several.
func chooseTasks(request *heddlev1.ReadLogsRequest, app *heddlev1.App, task string) (several bool, err error) {
	request.Group, request.Index = parseTask(app, task)
	var count int64
	for _, group := range app.GetGroups() {
		switch {
		case request.GetGroup() != "" && group.GetName() != request.GetGroup():
		case request.Index == nil:
			count += group.GetCount()
		case hasIndex(group, request.GetIndex()):
			count++
		}
	}
	if app.GetDriven() { // It may ask for more at any time.
		return request.GetGroup() == "" || request.Index == nil, nil
	}
	if count == 0 && len(app.GetGroups()) > 0 {
		return false, fmt.Errorf("%s has no task %q: 'heddle app %[1]s' lists its groups, and indexes start at 0", app.GetId(), task)
	}
	return count != 1, nil
}

// parseTask reads an index, a group's name, or GROUP/INDEX.
func parseTask(app *heddlev1.App, task string) (group string, index *int32) {
	isGroup := func(group *heddlev1.GroupStatus) bool { return group.GetName() == task }
	slash := strings.LastIndex(task, "/")
	number, err := strconv.ParseUint(task[slash+1:], 10, 31)
	if err != nil || slices.ContainsFunc(app.GetGroups(), isGroup) {
		return task, nil
	}
	return task[:max(slash, 0)], new(int32(number))
}

// hasIndex is true of any index in a group that lists its own, since a status does not say which those are.
func hasIndex(group *heddlev1.GroupStatus, index int32) bool {
	return group.GetListsIndexes() || int64(index) < group.GetCount()
}

func newLogPrinter(cmd *cobra.Command, format tasklog.Format) *tasklog.Printer {
	return tasklog.NewPrinter(cmd.OutOrStdout(), cmd.ErrOrStderr(), format, func(text string) { note(cmd, text) })
}

// note says something on standard error that must not pass for a task's own words.
func note(cmd *cobra.Command, text string) {
	remark(cmd, func(page *report.Page) { page.Hanging(report.Notice.Text("heddle: "), report.Plain.Text(text)) })
}
