package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/dates"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// drainOrder is what heddle drain does to each node.
type drainOrder struct {
	undo bool
	// deadline and at are nil if they were not given.
	deadline *time.Duration
	at       *time.Time
	reason   string
}

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE...",
		Short: "Stop giving nodes new work, now or at a planned time",
		Long: "Stop giving nodes new work. Running tasks go on until they end, or until --deadline. Tasks that\n" +
			"are killed at the deadline run again on other nodes, and use up no retry.\n\n" +
			"With --at, plan maintenance: until that time the node takes only work that will end before it.\n" +
			"Whatever still runs then is killed.",
		Example: `  heddle drain n-7 --deadline 30m
  heddle drain n-7 n-8 --at 'sat 06:00' --reason 'new disks'
  heddle drain n-7 --undo`,
		Args: operands("NODE..."),
	}
	out, conn, flags := addOutputFlag(cmd), addConnectionFlags(cmd), cmd.Flags()
	var order drainOrder
	var deadline time.Duration
	flags.Var((*durationValue)(&deadline), "deadline", "kill what still runs after this long; 0 is at once (default: never)")
	at := flags.String("at", "", "plan the drain for this `TIME`, such as 22:00, 'sat 6am', '2026-03-31 14:00 UTC' or 'in 2h' (default zone: this machine's)")
	flags.StringVar(&order.reason, "reason", "", "say why, in `TEXT` that heddle nodes shows")
	flags.BoolVar(&order.undo, "undo", false, "let the nodes take work again, and call off a planned drain")

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if err := checkDrainFlags(flags, order.undo); err != nil {
			return err
		}
		if flags.Changed("deadline") {
			order.deadline = &deadline
		}
		if flags.Changed("at") {
			planned, err := dates.ParseFuture(*at, time.Now())
			if err != nil {
				return usagef("--at: %v", err)
			}
			order.at = &planned
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			return order.applyToAll(ctx, manager, names, func(node *model.NodeStatus, now model.Time) error {
				return out.print(cmd, report.NewNode(node), func(page *report.Page) { order.describe(page, node, now) })
			})
		})
	}
	return cmd
}

func checkDrainFlags(flags *pflag.FlagSet, undo bool) error {
	for _, name := range []string{"deadline", "at", "reason"} {
		if undo && flags.Changed(name) {
			return usagef("--undo takes no --%s", name)
		}
	}
	if flags.Changed("at") && flags.Changed("deadline") {
		return usagef("--at is the deadline of a planned drain, so it takes no --deadline")
	}
	return nil
}

func (o *drainOrder) applyToAll(ctx context.Context, manager *remote.Manager, names []string, done func(*model.NodeStatus, model.Time) error) error {
	// A misspelt name must not leave the job half done.
	for _, name := range names[1:] {
		if _, err := manager.GetNode(ctx, &heddlev1.GetNodeRequest{Node: name}); err != nil {
			return err
		}
	}
	now, err := manager.Now(ctx)
	if err != nil {
		return err
	}
	for _, name := range names {
		changed, err := o.apply(ctx, manager, name)
		if err != nil {
			return err
		}
		if err := done(new(wire.ReadNode(changed)), now); err != nil {
			return err
		}
	}
	return nil
}

func (o *drainOrder) apply(ctx context.Context, manager *remote.Manager, name string) (*heddlev1.Node, error) {
	if o.undo {
		reply, err := manager.UndrainNode(ctx, &heddlev1.UndrainNodeRequest{Node: name})
		return reply.GetNode(), err
	}
	request := &heddlev1.DrainNodeRequest{Node: name, Reason: o.reason}
	if o.deadline != nil {
		request.Deadline = durationpb.New(*o.deadline)
	}
	if o.at != nil {
		request.DrainTime = timestamppb.New(*o.at)
	}
	reply, err := manager.DrainNode(ctx, request)
	return reply.GetNode(), err
}

func (o *drainOrder) describe(page *report.Page, node *model.NodeStatus, now model.Time) {
	switch left := report.Count(node.Containers, "task"); {
	case o.at != nil:
		page.Linef("%s will be drained at %s", node.ID, report.Moment(node.DrainAt, now, o.at.Location()))
	case o.undo || node.Containers == 0:
		page.Linef("%s is %s", node.ID, node.State)
	case o.deadline == nil:
		page.Linef("%s is %s, with %s left to finish", node.ID, node.State, left)
	default:
		page.Linef("%s is %s, with %s left to finish within %s", node.ID, node.State, left, report.Duration(*o.deadline))
	}
}
