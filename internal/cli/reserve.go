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
		Long: "Set idle resources on a node aside for a queue and the queues under it. Nobody else may use them.\n" +
			"Give --to to reserve, --from to release, and both to move a reservation.\n\n" +
			"A team can pass part of its reservation to one of its own queues. Name both, parent first, as in\n" +
			"eng,eng.web. Such a list is called a stack, and only its last queue may use the resources.",
		Example: `  heddle reserve n-1 --resources cpu=8 --to eng                      # reserve
  heddle reserve n-1 --resources cpu=3 --from eng --to eng,eng.web   # refine
  heddle reserve n-1 --resources cpu=5 --from eng                    # release`,
		Args: operands("NODE"),
	}
	out, conn := addOutputFlag(cmd), addConnectionFlags(cmd)
	var change model.Reservation
	flags := cmd.Flags()
	flags.Var((*resourcesValue)(&change.Resources), "resources", "how much to move, as in cpu=4,memory=8Gi")
	flags.Var((*ownersValue)(&change.From), "from", "release from this queue, or stack of queues (default: unreserved)")
	flags.Var((*ownersValue)(&change.To), "to", "reserve for this queue, or stack of queues (default: unreserved)")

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
	queue := cmd.Flags().String("queue", "", "only those for this `QUEUE`, or for one under it")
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
