package cli

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/demo"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/resource"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run a simulated cluster, and watch its queues",
		Long: "Run a server, simulated nodes and a few teams' made-up jobs, and show the queue tree live.\n" +
			"It prints the dashboard's address, a queue file that you can edit, and commands to try.\n" +
			"When it stops, it checks the server's totals and removes its files.",
		Example: "  heddle demo\n  heddle demo --for 10s",
		Args:    operands(),
	}
	out := addOutputFlag(cmd)
	build := currentBuild()
	options := demo.Options{Program: os.Args[0], Version: build.Version, Commit: build.Commit}
	flags := cmd.Flags()
	flags.Var((*durationValue)(&options.For), "for", "stop after this long (default: when interrupted)")
	flags.Uint64Var(&options.Seed, "seed", 1, "seed the random jobs with this `NUMBER`")
	flags.StringVar(&options.Listen, "listen", "", "serve gRPC on this `HOST:PORT` (default "+server.DefaultListen+" if free)")
	flags.StringVar(&options.HTTP, "http", "", "serve the dashboard and metrics on this `HOST:PORT` (default "+server.DefaultHTTP+" if free)")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.Changed("for") && options.For == 0 {
			return usagef("--for must be more than 0")
		}
		// A closed terminal or pipe would otherwise end the process before it has cleaned up.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		brokenPipes := make(chan os.Signal, 1)
		signal.Notify(brokenPipes, syscall.SIGPIPE)
		defer signal.Stop(brokenPipes)

		options.Out = cmd.OutOrStdout()
		if out.isJSON() {
			options.Out = cmd.ErrOrStderr()
		}
		result, err := demo.Run(ctx, options)
		if err != nil {
			return err
		}
		form := struct {
			Seconds float64                      `json:"seconds"`
			Queues  map[config.Path]report.Queue `json:"queues"`
			Audit   report.Audit                 `json:"audit"`
		}{result.Ran.Seconds(), report.NewQueues(result.Totals), report.NewAudit(&result.Audit)}
		return out.verdict(cmd, form.Audit.Clean, form, func(page *report.Page) {
			root := &result.Totals.Queues[0]
			page.Line()
			page.QueuesIn(result.Totals, resource.CPU)
			page.Line()
			page.Hanging(nil, report.Plain.Textf("In %s: %s submitted, %s started, %d preempted.",
				report.Duration(result.Ran.Round(time.Second/10)), report.Count(root.AppsSubmitted, "app"),
				report.Count(root.ContainersAllocated, "container"), root.ContainersPreempted))
			page.Audit(&result.Audit)
		})
	}
	return cmd
}
