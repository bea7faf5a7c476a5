package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func newNodesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "nodes",
		Short:   "List nodes, and what is used of each",
		Example: "  heddle nodes --state draining,drained",
		Args:    operands(),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	states := &statesValue[model.NodeState]{allowed: []model.NodeState{
		model.NodeReady, model.NodeDisconnected, model.NodeUnhealthy,
		model.NodeBackingOff, model.NodeDraining, model.NodeDrained, model.NodeLost,
	}}
	cmd.Flags().Var(states, "state", "only nodes in these states: "+states.choices())
	cmd.AddCommand(newForgetCommand())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			nodes, err := manager.Nodes(ctx, states.chosen...)
			if err != nil {
				return err
			}
			form := struct {
				Nodes []report.Node `json:"nodes"`
			}{report.NewNodes(nodes)}
			return out.print(cmd, form, func(page *report.Page) { page.Nodes(nodes) })
		})
	}
	return cmd
}

func newForgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NODE...",
		Short: "Remove lost nodes from the list",
		Long: "Remove lost nodes from the list, with their drains and reservations. A node that\n" +
			"comes back later joins as a new one.",
		Example: "  heddle nodes forget n-7 n-8",
		Args:    operands("NODE..."),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	force := cmd.Flags().Bool("force", false, "also a disconnected node, whose tasks then run again at once: only if its machine is off")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return conn.with(func(ctx context.Context, manager *remote.Manager) (err error) {
			form := struct {
				Forgotten []string `json:"forgotten"`
			}{[]string{}}
			for _, name := range args {
				_, err = manager.ForgetNode(ctx, &heddlev1.ForgetNodeRequest{Node: name, Force: *force})
				if err != nil {
					break
				}
				form.Forgotten = append(form.Forgotten, name)
			}
			if len(form.Forgotten) == 0 {
				return err
			}
			return cmp.Or(err, out.print(cmd, form, func(page *report.Page) {
				for _, name := range form.Forgotten {
					page.Linef("%s is forgotten", name)
				}
			}))
		})
	}
	return cmd
}

func newDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NODE",
		Short: "Stop giving a node new work",
		Long: "Stop giving a node new work. What runs there goes on to its end, or until the\n" +
			"deadline, when it is killed and waits for another node without using up a retry.",
		Example: `  heddle drain n-7 --deadline 30m
  heddle drain n-7 --undo`,
		Args: operands("NODE"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	var deadline time.Duration
	cmd.Flags().Var((*durationValue)(&deadline), "deadline", "kill what still runs after this long; 0 is at once (default: never)")
	undo := cmd.Flags().Bool("undo", false, "let the node take work again")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request := &heddlev1.DrainNodeRequest{Node: args[0]}
		if cmd.Flags().Changed("deadline") {
			if *undo {
				return usagef("--undo takes no --deadline")
			}
			request.Deadline = durationpb.New(deadline)
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) (err error) {
			var reply interface{ GetNode() *heddlev1.Node }
			if *undo {
				reply, err = manager.UndrainNode(ctx, &heddlev1.UndrainNodeRequest{Node: args[0]})
			} else {
				reply, err = manager.DrainNode(ctx, request)
			}
			if err != nil {
				return err
			}
			node := wire.ReadNode(reply.GetNode())
			return out.print(cmd, report.NewNode(&node), func(page *report.Page) {
				switch left := report.Count(node.Containers, "task"); {
				case *undo || node.Containers == 0:
					page.Linef("%s is %s", node.ID, node.State)
				case request.Deadline == nil:
					page.Linef("%s is %s, with %s left to finish", node.ID, node.State, left)
				default:
					page.Linef("%s is %s, with %s left to finish within %s", node.ID, node.State, left, report.Duration(deadline))
				}
			})
		})
	}
	return cmd
}

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Recount the manager's totals from its containers",
		Long: "Recount every queue's, user's, app's and node's totals from the containers, and\n" +
			"exit 1 if any is wrong. Scheduling waits while the manager counts.",
		Args: operands(),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			reply, err := manager.Audit(ctx, &heddlev1.AuditRequest{})
			if err != nil {
				return err
			}
			audit := wire.ReadAudit(reply)
			return out.verdict(cmd, len(audit.Problems) == 0, report.NewAudit(&audit), func(page *report.Page) { page.Audit(&audit) })
		})
	}
	return cmd
}
