package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func newReserveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reserve NODE",
		Short: "Set part of a node aside for a queue, or give it back",
		Long: "Move idle capacity on a node from one stack of owners to another, in one step.\n" +
			"A stack lists queues, each under the one before, and only the last one's subtree\n" +
			"may use the capacity. A stack that is left out is unreserved capacity.",
		Example: `  heddle reserve n-1 --resources cpu=8 --to eng                      # reserve
  heddle reserve n-1 --resources cpu=3 --from eng --to eng,eng.web   # refine
  heddle reserve n-1 --resources cpu=5 --from eng                    # release`,
		Args: operands("NODE"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	var change model.Reservation
	flags := cmd.Flags()
	flags.Var((*resourcesValue)(&change.Resources), "resources", "how much to move, as in cpu=4,memory=8Gi")
	flags.Var((*ownersValue)(&change.From), "from", "the stack that gives it (default: unreserved)")
	flags.Var((*ownersValue)(&change.To), "to", "the stack that gets it (default: unreserved)")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(change.Resources) == 0:
			return usagef("missing --resources")
		case len(change.From) == 0 && len(change.To) == 0:
			return usagef("missing --to or --from")
		}
		change.Node = model.NodeID(args[0])
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			reply, err := manager.Reserve(ctx, wire.Reservation(&change))
			if err != nil {
				return err
			}
			return printReservations(cmd, out, change.Node, wire.ReadSlices(reply.GetReservations()))
		})
	}
	return cmd
}

func newReservationsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "reservations", Short: "List the reserved parts of nodes", Args: operands()}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	node := cmd.Flags().String("node", "", "only those on this `NODE`")
	queue := cmd.Flags().String("queue", "", "only those whose last owner is this `QUEUE`, or is under it")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			reserved, err := manager.Reservations(ctx, model.NodeID(*node), *queue)
			if err != nil {
				return err
			}
			return printReservations(cmd, out, "", reserved)
		})
	}
	return cmd
}

// printReservations lists slices: with a node, all that are left on it after a change.
func printReservations(cmd *cobra.Command, out *output, changed model.NodeID, reserved []model.SliceStatus) error {
	form := struct {
		Reservations []report.Reservation `json:"reservations"`
	}{report.NewReservations(reserved)}
	return out.print(cmd, form, func(page *report.Page) {
		if changed != "" && len(reserved) == 0 {
			page.Linef("%s has no reservations left.", changed)
			return
		}
		page.Reservations(reserved)
	})
}
