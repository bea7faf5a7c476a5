package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// killing is one "heddle kill".
type killing struct {
	cmd     *cobra.Command
	out     *output
	message string
	// task is GROUP/INDEXES, or only the indexes.
	task string
	// The rest picks apps, in place of ids.
	filter    remote.AppFilter
	states    statesValue[model.AppState]
	name      string
	mine, yes bool
}

func newKillCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kill {ID... | FILTER...}",
		Short: "Kill apps, or some of their tasks",
		Long: "Kill apps and all their tasks, or with --task only some tasks. A finished app is left as it is.\n\n" +
			"In place of ids, give filters: --mine, --owner, --queue, --name or --state. The apps that match\n" +
			"all of them are listed, and you are asked before they are killed.",
		Example: `  heddle kill app-12 app-13 --message "wrong input"
  heddle kill app-12 --task 17
  heddle kill --mine --state pending
  heddle kill --owner ann --name 'sweep-*' --yes`,
	}
	k := &killing{cmd: cmd, out: addOutputFlag(cmd), states: statesValue[model.AppState]{allowed: []model.AppState{model.AppPending, model.AppRunning}}}
	conn, flags := addConnectionFlags(cmd), cmd.Flags()
	flags.StringVar(&k.message, "message", "", "`TEXT` that tells the app's owner why")
	flags.StringVar(&k.task, "task", "", "kill only these `TASKS` of one app, as in 17, 17,100-120 or map/17")
	flags.BoolVar(&k.mine, "mine", false, "your own apps")
	flags.StringVar((*string)(&k.filter.User), "owner", "", "the apps of this `USER`")
	flags.StringVar(&k.filter.Queue, "queue", "", "the apps in or under this `QUEUE`")
	flags.StringVar(&k.name, "name", "", "the apps with this `NAME`, in which * and ? are as in a shell")
	flags.Var(&k.states, "state", "the apps in these states: "+k.states.choices())
	flags.BoolVarP(&k.yes, "yes", "y", false, "do not ask before killing the apps that match")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := k.checkUsage(args); err != nil {
			return err
		}
		ids, err := parseAppIDs(args) // A slip in the list must not leave it half killed.
		if err != nil {
			return err
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			if k.task != "" {
				return k.killTasks(ctx, manager, ids[0])
			}
			if len(ids) == 0 {
				if ids, err = k.choose(ctx, manager); err != nil {
					return err
				}
			}
			return k.killApps(ctx, manager, ids)
		})
	}
	return cmd
}

func (k *killing) checkUsage(ids []string) error {
	flags := k.cmd.Flags()
	filtered := k.mine || slices.ContainsFunc([]string{"owner", "queue", "name", "state"}, flags.Changed)
	_, badPattern := path.Match(k.name, "")
	switch {
	case filtered && len(ids) > 0:
		return usagef("give ids or filters, not both")
	case k.task != "" && len(ids) != 1:
		return usagef("--task goes with one ID")
	case !filtered && len(ids) == 0:
		return usagef("missing ID, or a filter such as --mine")
	case k.mine && flags.Changed("owner"):
		return usagef("give --mine or --owner, not both")
	case flags.Changed("name") && k.name == "":
		return usagef("--name is empty: give it a value, or leave it out")
	case badPattern != nil:
		return usagef(`--name %q is not a pattern: put \ before a [ that stands for itself`, k.name)
	}
	return nil
}

// choose lists the apps that pass the filters, and returns them if the user agrees.
func (k *killing) choose(ctx context.Context, manager *remote.Manager) (ids []model.AppID, err error) {
	info, err := manager.GetServerInfo(ctx, &heddlev1.GetServerInfoRequest{})
	if err != nil {
		return nil, err
	}
	if k.mine {
		if k.filter.User = config.User(info.GetUser()); k.filter.User == "" {
			return nil, errors.New("this credential is not a user's, so it has no apps")
		}
	}
	if k.filter.States = k.states.chosen; len(k.filter.States) == 0 {
		k.filter.States = k.states.allowed
	}
	apps, err := manager.Apps(ctx, k.filter)
	if err != nil {
		return nil, err
	}
	apps = slices.DeleteFunc(apps, func(app model.AppStatus) bool { return k.name != "" && !nameMatches(k.name, app.Name) })
	remark(k.cmd, func(page *report.Page) { page.Apps(apps, wire.ReadTime(info.GetCurrentTime())) })
	if len(apps) > 0 && !k.yes && !k.agrees(ctx, "Kill "+report.Count(len(apps), "app")+"?") {
		return nil, withAdvice(errors.New("nothing was killed"), "Answer y, or add --yes.")
	}
	for i := range apps {
		ids = append(ids, apps[i].ID)
	}
	return ids, nil
}

// nameMatches is path.Match, in which a slash is a character like any other.
func nameMatches(pattern, name string) bool {
	plain := strings.NewReplacer("/", "\x00")
	matches, _ := path.Match(plain.Replace(pattern), plain.Replace(name)) // The pattern was checked.
	return matches || pattern == name
}

func (k *killing) agrees(ctx context.Context, question string) bool {
	_, _ = fmt.Fprintf(k.cmd.ErrOrStderr(), "%s [y/N] ", question) // Unseen, it gets no yes.
	// A read from a terminal cannot be cancelled, so it is left behind on an interrupt.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(k.cmd.InOrStdin()).ReadString('\n') // The end of the input is a no.
		answers <- line
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(answer, "\n") {
		_, _ = fmt.Fprintln(k.cmd.ErrOrStderr())
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func (k *killing) killApps(ctx context.Context, manager *remote.Manager, ids []model.AppID) error {
	replies, failure := forEachApp(ctx, "kill", ids, func(id string) (*heddlev1.KillAppResponse, error) {
		return manager.KillApp(ctx, &heddlev1.KillAppRequest{AppId: id, Message: k.message})
	})
	apps := make([]model.AppStatus, len(replies))
	for i, reply := range replies {
		apps[i] = wire.ReadApp(reply.GetApp())
	}
	err := k.out.print(k.cmd, appsJSON{report.NewApps(apps)}, func(page *report.Page) {
		for i, reply := range replies {
			if reply.GetAlreadyFinished() {
				page.Linef("%s had already finished: %s", apps[i].ID, apps[i].State)
			} else {
				page.Linef("%s killed", apps[i].ID)
			}
		}
	})
	return errors.Join(failure, err)
}

func (k *killing) killTasks(ctx context.Context, manager *remote.Manager, id model.AppID) error {
	slash := strings.LastIndex(k.task, "/")
	request := &heddlev1.KillTasksRequest{AppId: id.String(), Group: k.task[:max(slash, 0)], Indexes: k.task[slash+1:], Message: k.message}
	if _, err := model.ParseIndexes(request.GetIndexes()); err != nil {
		return usagef("--task: %w", err)
	}
	reply, err := manager.KillTasks(ctx, request)
	if err != nil {
		return err
	}
	form := struct {
		ID     string `json:"id"`
		Killed string `json:"killed"`
	}{id.String(), reply.GetKilled()}
	return k.out.print(k.cmd, form, func(page *report.Page) {
		if form.Killed == "" {
			page.Linef("%s: %s had already ended", id, k.task)
		} else {
			noun := "task"
			if strings.ContainsAny(form.Killed, ",-") {
				noun = "tasks"
			}
			page.Linef("%s: killed %s %s%s", id, noun, k.task[:slash+1], form.Killed)
		}
	})
}

// forEachApp goes on past a refusal, but not past a manager that does not answer.
func forEachApp[Reply any](ctx context.Context, verb string, ids []model.AppID, call func(id string) (Reply, error)) (replies []Reply, failures error) {
	for _, id := range ids {
		reply, err := call(id.String())
		if err == nil {
			replies = append(replies, reply)
			continue
		}
		failures = errors.Join(failures, fmt.Errorf("cannot %s %s: %s", verb, id, describe(ctx, err)))
		if retry.Unanswered(err) {
			break
		}
	}
	return replies, failures
}
