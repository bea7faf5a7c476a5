package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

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
			now, err := manager.Now(ctx)
			if err != nil {
				return err
			}
			form := struct {
				Nodes []report.Node `json:"nodes"`
			}{report.NewNodes(nodes)}
			return out.print(cmd, form, func(page *report.Page) { page.Nodes(nodes, now) })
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
	force := cmd.Flags().Bool("force", false, "also remove a disconnected node, and rerun its tasks at once; use it only if the machine is off")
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

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check the server's usage totals against its containers",
		Long: "Recount every queue's, user's, app's and node's totals from the containers, and exit 1 if any\n" +
			"is wrong. Scheduling pauses during the count. For who did what, see the server's audit.log.",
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
