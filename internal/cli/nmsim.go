package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/internal/node/nmsim"
	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func newNMSimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nm-sim",
		Short: "Add simulated nodes to a cluster",
		Long: "Run simulated nodes in this process, until Ctrl-C. They take only tasks that have no command, and\n" +
			"pretend to run each for its duration. If the server is not up, they wait for it.",
		Example: "  heddle nm-sim --nodes 100 --resources cpu=32,memory=128Gi\n" +
			"  heddle nm-sim --shape small:90:cpu=8,memory=32Gi --shape big:10:cpu=64,memory=512Gi,gpu=8",
		Args: operands(),
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd)
	var options nmsim.Options
	var labels model.Labels
	plain := nmsim.Shape{Resources: resource.List{resource.CPU: 32 * resource.Core, resource.Memory: 128 * resource.GiB}}
	flags := cmd.Flags()
	flags.IntVar(&plain.Count, "nodes", 100, "the `COUNT` of nodes, besides those of --shape")
	flags.Var((*resourcesValue)(&plain.Resources), "resources", "the size of each node of --nodes")
	flags.Var((*shapesValue)(&options.Shapes), "shape",
		"add nodes as `NAME:COUNT:RESOURCES[:LABELS]`; may be repeated, and makes the default of --nodes 0")
	flags.StringVar(&options.Prefix, "prefix", nmsim.DefaultPrefix, "the `TEXT` that the nodes' names start with")
	flags.IntVar(&options.Racks, "racks", 0, "spread the nodes over `COUNT` racks")
	flags.Var((*labelsValue)(&labels), "labels", "labels for every node, as in disk=ssd,zone=a")
	flags.IntVar(&options.Connections, "connections", 0, "the `COUNT` of connections that the nodes share (default: one for each 1000)")
	addFaultFlags(cmd, &options.Faults)

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		options.Server, err = conn.options()
		if err != nil {
			return err
		}
		if len(options.Shapes) == 0 || flags.Changed("nodes") || flags.Changed("resources") {
			options.Shapes = append([]nmsim.Shape{plain}, options.Shapes...)
		}
		for i, shape := range options.Shapes {
			options.Shapes[i].Labels = model.Labels{}
			maps.Copy(options.Shapes[i].Labels, labels)
			maps.Copy(options.Shapes[i].Labels, shape.Labels)
		}
		if err := options.Check(); err != nil {
			return usageError{err}
		}
		options.Logger = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
		if out.isJSON() {
			options.Logger = slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		}
		err = nmsim.Run(cmd.Context(), options)
		if errors.Is(err, nodeclient.ErrReplaced) {
			return fmt.Errorf("%w; give each nm-sim its own --prefix", err)
		}
		return err
	}
	return cmd
}

func addFaultFlags(cmd *cobra.Command, faults *nmsim.Faults) {
	faults.SlowLaunchDelay, faults.NodeDowntime = 5*time.Second, 30*time.Second
	flags := cmd.Flags()
	flags.Uint64Var(&faults.Seed, "seed", 1, "seed the random faults with this `NUMBER`")
	flags.Var((*rateValue)(&faults.TaskFailureRate), "task-failure-rate", "the fraction of tasks that fail, as in 5% or 0.05")
	flags.Var((*rateValue)(&faults.LaunchRejectionRate), "launch-rejection-rate", "the fraction of launches that nodes reject")
	flags.Var((*rateValue)(&faults.SlowLaunchRate), "slow-launch-rate", "the fraction of launches that are slow")
	flags.Var((*durationValue)(&faults.SlowLaunchDelay), "slow-launch-delay", "how long a slow launch takes")
	flags.Var((*durationValue)(&faults.NodeUptime), "node-uptime", "the mean time for which each node runs before it crashes (default: for ever)")
	flags.Var((*durationValue)(&faults.NodeDowntime), "node-downtime", "how long a crashed node stays away")
}

// shapesValue is a flag that takes "gpu:8:cpu=64,gpu=8:model=a100", any number of times.
type shapesValue []nmsim.Shape

func (v *shapesValue) String() string { return "" }
func (v *shapesValue) Type() string   { return "SHAPE" }

func (v *shapesValue) Set(text string) error {
	parts := strings.SplitN(text, ":", 4)
	if len(parts) < 3 || parts[0] == "" {
		return errors.New("write NAME:COUNT:RESOURCES, as in big:10:cpu=64,memory=512Gi")
	}
	count, err := strconv.Atoi(parts[1])
	if err != nil {
		return fmt.Errorf("the count %q is not a whole number", parts[1])
	}
	shape := nmsim.Shape{Name: parts[0], Count: count}
	shape.Resources, err = resource.ParseList(parts[2])
	if err != nil {
		return err
	}
	if len(parts) == 4 {
		if err := (*labelsValue)(&shape.Labels).Set(parts[3]); err != nil {
			return err
		}
	}
	*v = append(*v, shape)
	return nil
}

// labelsValue is a flag that takes "disk=ssd,zone=a", any number of times.
type labelsValue model.Labels

func (v *labelsValue) String() string { return "" }
func (v *labelsValue) Type() string   { return "LABELS" }

func (v *labelsValue) Set(text string) error {
	if *v == nil {
		*v = labelsValue{}
	}
	for item := range strings.SplitSeq(text, ",") {
		key, value, ok := strings.Cut(item, "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			return fmt.Errorf("%q is not KEY=VALUE, as in disk=ssd,zone=a", item)
		}
		(*v)[key] = strings.TrimSpace(value)
	}
	return nil
}

// rateValue is a flag that takes "5%" or "0.05".
type rateValue float64

func (v *rateValue) String() string { return strconv.FormatFloat(float64(*v), 'f', -1, 64) }
func (v *rateValue) Type() string   { return "RATE" }

func (v *rateValue) Set(text string) error {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(text), "%")
	rate, ok := yamldoc.ParseNumber(number)
	if isPercent {
		rate /= 100
	}
	if !ok || rate < 0 || rate > 1 {
		return errors.New("write a rate from 0 to 1, or from 0% to 100%")
	}
	*v = rateValue(rate)
	return nil
}
