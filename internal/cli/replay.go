package cli

import (
	"fmt"
	"math"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/sim/replay"
	"github.com/heddle-sched/heddle/internal/sim/trace"
)

// progressLineGap is the time between two lines of progress where no bar can be drawn.
const progressLineGap = 10 * time.Second

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay LOG",
		Short: "Replay a job log against a running server",
		Long: "Replay a job log in the Standard Workload Format: submit each job at its time and as its user, and\n" +
			"wait for them all. Exit 1 unless every job succeeds. The tasks are simulated, so start nodes for\n" +
			"them with 'heddle nm-sim'.",
		Example: "  heddle replay LOG.swf --queue root.batch --speed 100000",
		Args:    operands("LOG"),
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd)
	var options replay.Options
	cmd.Flags().StringVar(&options.Queue, "queue", "", "the `QUEUE` that every job asks for (default: the placement rules decide)")
	cmd.Flags().Float64Var(&options.Speed, "speed", 1, "replay `FACTOR` times as fast as the log")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if options.Speed <= 0 || math.IsNaN(options.Speed) {
			return usagef("--speed must be above 0")
		}
		server, err := conn.options()
		if err != nil {
			return err
		}
		options.Log, err = trace.Load(args[0])
		if err != nil {
			return err
		}
		link, err := conn.connect()
		if err != nil {
			return err
		}
		defer link.Close()

		view := newReplayView(cmd, len(options.Log.Jobs))
		options.Insecure, options.Observer = server.Insecure, view
		summary, err := replay.Run(cmd.Context(), remote.New(link), options)
		view.clear()
		if summary == nil {
			return err
		}
		switch printErr := out.print(cmd, summary, summary.Draw); {
		case err != nil:
			return err
		case printErr != nil:
			return printErr
		case summary.Succeeded < summary.Jobs:
			return fmt.Errorf("%d of %s did not succeed", summary.Jobs-summary.Succeeded, report.Count(summary.Jobs, "job"))
		}
		return nil
	}
	return cmd
}

// replayView shows progress on standard error: a bar on a terminal, and otherwise a line now and
// then. A failure to draw is no reason to stop the replay.
type replayView struct {
	cmd      *cobra.Command
	bar      *progressbar.ProgressBar
	lastLine time.Time
}

func newReplayView(cmd *cobra.Command, jobs int) *replayView {
	view := &replayView{cmd: cmd, lastLine: time.Now()}
	if report.TerminalOf(cmd.ErrOrStderr()).Interactive() && jobs > 0 {
		view.bar = progressbar.NewOptions(jobs,
			progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionSetWidth(20), progressbar.OptionShowCount(),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(true))
	}
	return view
}

func (v *replayView) Progress(p replay.Progress) {
	rest := fmt.Sprintf("%d running, %d waiting", p.Running, p.Waiting)
	if v.bar != nil {
		v.bar.Describe(rest)
		_ = v.bar.Set(p.Done)
	} else if time.Since(v.lastLine) >= progressLineGap {
		v.lastLine = time.Now()
		remark(v.cmd, func(page *report.Page) { page.Linef("%d of %d jobs done, %s", p.Done, p.Jobs, rest) })
	}
}

func (v *replayView) Notice(message string) {
	v.clear()
	warn(v.cmd, message)
}

func (v *replayView) clear() {
	if v.bar != nil {
		_ = v.bar.Clear()
	}
}
