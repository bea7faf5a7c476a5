package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/sim"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// traceFlags describe the run of a job log.
type traceFlags struct {
	log, config, queue string
	nodes              int
	resources          resourcesValue
	compare            bool
}

func newSimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sim {SCENARIO | [--compare A B] --trace LOG --nodes COUNT}",
		Short: "Run a scenario or a job log in virtual time",
		Long: "Run the scheduler in virtual time, with no server. For a scenario, print the state after each step.\n" +
			"For a job log in the Standard Workload Format, print each queue's waits and utilization.\n" +
			"With --compare, run the log under two queue files, and print the results side by side.",
		Example: "  heddle sim scenarios/mixed-policies.yaml\n" +
			"  heddle sim --config queues.yaml --trace LOG.swf --queue root.batch --nodes 100 --resources cpu=1\n" +
			"  heddle sim --compare now.yaml proposed.yaml --trace LOG.swf --nodes 100",
		Args: cobra.ArbitraryArgs,
	}
	out := addOutputFlag(cmd)
	log := traceFlags{resources: resourcesValue{resource.CPU: resource.Core}}
	flags := cmd.Flags()
	flags.StringVar(&log.log, "trace", "", "run the job log in `FILE`, plain or gzipped")
	flags.StringVar(&log.config, "config", "", "with --trace, the queue `FILE` (default: the one queue root.default)")
	flags.StringVar(&log.queue, "queue", "", "with --trace, the `QUEUE` that every job asks for (default: the placement rules decide)")
	flags.IntVar(&log.nodes, "nodes", 0, "with --trace, the `COUNT` of nodes")
	flags.Var(&log.resources, "resources", "with --trace, the size of each node")
	flags.BoolVar(&log.compare, "compare", false, "with --trace, run the log under each of the two queue files that are given")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if log.compare {
			return log.compareConfigs(cmd, args, out)
		}
		run := simulateScenario
		if flags.Changed("trace") {
			run = log.simulate
		}
		result, err := run(cmd, args)
		if err != nil {
			return err
		}
		if err := out.print(cmd, result, result.Draw); err != nil {
			return err
		}
		switch problems := result.Problems; {
		case len(problems) > 0 && result.Summary.Apps == 0:
			return fmt.Errorf("no job could start: %s: %s", problems[0].Job, problems[0].Message)
		case len(problems) > 0 && out.isJSON():
			warn(cmd, fmt.Sprintf(`%d of the jobs did not succeed; "problems" lists them`, len(problems)))
		}
		return nil
	}
	return cmd
}

func simulateScenario(cmd *cobra.Command, args []string) (*sim.Result, error) {
	traceOnly := []string{"config", "queue", "nodes", "resources"}
	if i := slices.IndexFunc(traceOnly, cmd.Flags().Changed); i >= 0 {
		return nil, usagef("--%s goes with --trace; a scenario has its own config and nodes", traceOnly[i])
	}
	if err := operands("SCENARIO or --trace")(cmd, args); err != nil {
		return nil, err
	}
	scenario, err := sim.Load(args[0])
	if err != nil {
		return nil, err
	}
	return scenario.Run(cmd.Context())
}

func (f *traceFlags) simulate(cmd *cobra.Command, args []string) (*sim.Result, error) {
	if len(args) > 0 {
		return nil, usagef("give a scenario or --trace, not both")
	}
	run, err := f.cluster()
	if err != nil {
		return nil, err
	}
	var configErr, logErr error
	if f.config != "" {
		run.Config, configErr = config.Load(f.config)
	}
	run.Log, logErr = trace.Load(f.log)
	if err := errors.Join(configErr, logErr); err != nil {
		return nil, err
	}
	return run.Run(cmd.Context())
}

// cluster returns the run with its nodes, before any file is read.
func (f *traceFlags) cluster() (*sim.Trace, error) {
	if f.nodes < 1 || f.nodes > sim.MaxNodes {
		return nil, usagef("--trace needs --nodes, from 1 to %d", sim.MaxNodes)
	}
	return &sim.Trace{
		Config: config.Default(),
		Nodes:  sim.Numbered(model.NodeSpec{ID: "node", Resources: resource.List(f.resources)}, f.nodes),
		Queue:  f.queue,
	}, nil
}

func (f *traceFlags) compareConfigs(cmd *cobra.Command, files []string, out *output) error {
	switch {
	case len(files) != 2:
		return usagef("--compare takes two queue files, as in --compare a.yaml b.yaml")
	case cmd.Flags().Changed("config"):
		return usagef("--compare has its two queue files, and takes no --config")
	case !cmd.Flags().Changed("trace"):
		return usagef("--compare needs --trace, the job log to run")
	}
	run, err := f.cluster()
	if err != nil {
		return err
	}
	a, b := sim.Candidate{File: files[0]}, sim.Candidate{File: files[1]}
	var errA, errB, logErr error
	a.Config, errA = config.Load(a.File)
	b.Config, errB = config.Load(b.File)
	run.Log, logErr = trace.Load(f.log)
	if err := errors.Join(errA, errB, logErr); err != nil {
		return err
	}
	comparison, err := run.Compare(cmd.Context(), a, b)
	if err != nil {
		return err
	}
	if err := out.print(cmd, comparison, comparison.Draw); err != nil {
		return err
	}
	for _, side := range []*sim.Side{&comparison.A, &comparison.B} {
		if len(side.Problems) > 0 && out.isJSON() {
			warn(cmd, fmt.Sprintf(`under %s, %d of the jobs did not succeed; "problems" lists them`, side.File, len(side.Problems)))
		}
	}
	if problems := comparison.A.Problems; len(problems) > 0 && comparison.A.Summary.Apps+comparison.B.Summary.Apps == 0 {
		return fmt.Errorf("no job could start under either file: %s: %s", problems[0].Job, problems[0].Message)
	}
	return nil
}
