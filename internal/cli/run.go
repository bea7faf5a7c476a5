package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/cli/tasklog"
	"github.com/heddle-sched/heddle/internal/rpc/logs"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// What a shell reports for a command that Ctrl-C, or a closed pipe, has ended.
const (
	exitInterrupted = 128 + exitStatus(syscall.SIGINT)
	exitPipeClosed  = 128 + exitStatus(syscall.SIGPIPE)
)

// killTimeout is how long an interrupted run tries to kill its app.
const killTimeout = 15 * time.Second

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARG...]",
		Short: "Run a command on the cluster, and wait for it",
		Long: "Run a command on the cluster, print its output as it comes, and exit with its status. Ctrl-C kills it.\n\n" +
			"The command starts in your directory, with your PATH, umask and standard input. With -n, only the\n" +
			"first task gets the input. Pass other variables with --env or --env-all. For pipes or $VARIABLES,\n" +
			"wrap the command in sh -c '...'.",
		Example: "  heddle run -- make test\n" +
			"  heddle run --queue research --gpu 1 --memory 16Gi --env-all -- python train.py\n" +
			"  heddle run --pty --gpu 1 -- bash\n" +
			"  heddle run -n 8 -- sh -c 'echo I am task $HEDDLE_TASK_INDEX'",
		Args: operands("COMMAND..."),
	}
	conn, out := addConnectionFlags(cmd), addOutputFlag(cmd)
	describing, flags := addJobFlags(cmd), cmd.Flags()
	flags.SetInterspersed(false) // All after the command's name is the command's.
	noStdin := flags.Bool("no-stdin", false, "leave standard input unread, and give the task an empty one")
	requeue := flags.Bool("requeue", false, "restart a preempted or lost task even if it has printed output or consumed input")
	pty := flags.Bool("pty", false, "run the command on a pseudo-terminal, as for a shell")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		describing.env.terminal = *pty
		job, err := describing.commandJob(args)
		if err != nil {
			return err
		}
		group := &job.Tasks[0]
		job.PacedStdout = true
		if !*noStdin {
			job.Stdin = stdinNeed(cmd.InOrStdin())
		}
		if *pty && (*requeue || group.Retries > 0) {
			return usagef("--pty cannot go with --requeue or --retries, since all that you typed would be typed again")
		}
		if *pty && (*noStdin || group.Count > 1) {
			return usagef("--pty is for one task that reads your input; 'heddle exec --pty' reaches any task of a larger job")
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			r := &run{cmd: cmd, manager: manager, requeue: *requeue, result: tasklog.NewResult(group, *requeue)}
			if *pty {
				ctx, r.terminal = openLocalTerminal(cmd)
				defer r.terminal.close()
				job.Stdin, job.Terminal = model.StdinRequired, r.terminal.size()
			}
			r.printer = newLogPrinter(cmd, tasklog.Format{Label: group.Count > 1, JSON: out.isJSON()})
			return r.execute(ctx, job)
		})
	}
	return cmd
}

// run is one "heddle run", from its submission to its exit status.
type run struct {
	cmd     *cobra.Command
	manager *remote.Manager
	id      model.AppID
	requeue bool
	// terminal is nil without --pty.
	terminal *localTerminal
	// mu keeps the output and the news of the app from mixing on standard error.
	mu      sync.Mutex
	printer *tasklog.Printer
	result  *tasklog.Result
	// broken is the first failure to pass on output or input, and abort then kills the app.
	broken error
	abort  context.CancelCauseFunc
}

// fail kills the app, with a message that everyone may read. The caller holds mu.
func (r *run) fail(err error, message string) {
	if r.broken == nil {
		r.broken = err
		r.abort(errors.New(message))
	}
}

func (r *run) execute(interrupt context.Context, job *model.Job) error {
	// A write to a closed pipe must fail, and not end this process with the app still running.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)

	// A terminal that closes ends the command as it would a local one, unless under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		var stop context.CancelFunc
		interrupt, stop = signal.NotifyContext(interrupt, syscall.SIGHUP)
		defer stop()
	}

	// An interrupt is the start of the end: the app must be found, killed and heard out.
	ctx := context.WithoutCancel(interrupt)
	if err := r.submit(ctx, interrupt, job); err != nil {
		return err
	}
	// The tasks outlast any outage, so this does too.
	r.manager.Retry = retry.Policy{Timeout: math.MaxInt64, OnOutage: r.reportOutage()}
	aborted, abort := context.WithCancelCause(interrupt)
	defer abort(nil)
	r.abort = abort

	var app *model.AppStatus
	finished := make(chan struct{})
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() (err error) {
		defer close(finished)
		app, err = r.manager.Await(ctx, r.id, r.reportChanges())
		return err
	})
	work.Go(func() error {
		request := &heddlev1.ReadLogsRequest{AppId: r.id.String(), Follow: true, ForbidRequeue: !r.requeue, Pace: true}
		return logs.Read(ctx, r.manager, r.manager.Retry, request, r)
	})
	if job.Stdin != "" {
		work.Go(func() error { return r.writeInput(ctx, job) })
	}
	work.Go(func() error {
		select {
		case <-aborted.Done():
			return r.kill(ctx, context.Cause(aborted).Error(), interrupt.Err() != nil)
		case <-finished:
			return nil
		}
	})
	if err := work.Wait(); err != nil {
		return withAdvice(err, "%s may still be running: see 'heddle app %[1]s', or end it with 'heddle kill %[1]s'.", r.id)
	}
	r.broken = cmp.Or(r.broken, r.printer.Flush())
	switch {
	case errors.Is(r.broken, syscall.EPIPE):
		return exitPipeClosed
	case r.broken != nil:
		return r.broken
	case interrupt.Err() != nil && app.State == model.AppKilled:
		return exitInterrupted
	}
	return r.conclude(app, job.Tasks[0].Count == 1)
}

func (r *run) submit(ctx, interrupt context.Context, job *model.Job) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A submission that is on its way gets a moment to come back, so that its app can be killed.
	defer context.AfterFunc(interrupt, func() { time.AfterFunc(2*time.Second, cancel) })()
	reportDelays(r.cmd, r.manager)
	reply, err := r.manager.Submit(ctx, job, rand.Text())
	if retry.Unanswered(err) {
		return withAdvice(err, "The command may have been admitted: look for it in 'heddle apps'.")
	} else if err != nil {
		return err
	}
	admission := wire.ReadAdmission(reply)
	r.id = admission.ID
	warn(r.cmd, admission.Warnings...)
	return nil
}

// kill does not wait for standard error, which a reader who has stopped may be holding up.
func (r *run) kill(ctx context.Context, message string, interrupted bool) error {
	request := &heddlev1.KillAppRequest{AppId: r.id.String(), Message: message}
	if interrupted {
		request.Message = "heddle run was interrupted"
	}
	_, err := retry.Call(ctx, retry.Policy{Timeout: killTimeout}, r.manager.KillApp, request)
	if err == nil && interrupted {
		r.mu.Lock()
		defer r.mu.Unlock()
		note(r.cmd, fmt.Sprintf("killed %s; interrupt again to leave before its tasks have ended", r.id))
	}
	return err
}

// conclude says how the app ended, unless the command's own output and status are the whole story.
func (r *run) conclude(app *model.AppStatus, single bool) error {
	if app.State == model.AppSucceeded {
		if err := r.result.Missing(); err != nil {
			return fmt.Errorf("%s succeeded, but %w", r.id, err)
		}
		return nil
	}
	interrupted := !r.requeue && app.State == model.AppFailed && strings.Contains(app.Message, "may not be requeued")
	code, told := app.ExitCode, false
	if end := r.printer.LastEnd; single && end != nil {
		outcome := wire.Outcomes.Word(end.GetOutcome())
		told = !interrupted && app.State == model.AppFailed && outcome.IsFailure()
		if told || outcome == model.Killed { // The manager does not wait for the status of a task that it kills.
			code = cmp.Or(code, end.GetExitCode())
		}
	}
	if !told {
		remark(r.cmd, func(page *report.Page) { page.Progress(app) })
	}
	if interrupted {
		note(r.cmd, "it was not restarted, since output had been passed on or input consumed; --requeue allows that")
	}
	if code < 1 || code > math.MaxUint8 {
		return errReported
	}
	return exitStatus(code)
}

// reportChanges tells of restarts, and says why the app waits whenever that changes, and when it no
// longer does.
func (r *run) reportChanges() func(*model.AppStatus) {
	var told model.Reason
	return func(app *model.AppStatus) {
		r.mu.Lock()
		defer r.mu.Unlock()
		for i := range app.Restarts {
			r.result.Restart(&app.Restarts[i])
		}
		r.printer.Restarts(app.Restarts)
		if app.State.Finished() || app.Reason == told {
			return
		}
		told = app.Reason
		remark(r.cmd, func(page *report.Page) { page.Progress(app) })
	}
}

// reportOutage speaks once for each outage, during which it is called several times a second.
func (r *run) reportOutage() func(error) {
	const quiet = 30 * time.Second
	var last time.Time
	return func(cause error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if time.Since(last) > quiet {
			note(r.cmd, fmt.Sprintf("%s goes on, and this waits for the manager: %s", r.id, status.Convert(cause).Message()))
		}
		last = time.Now()
	}
}

// Entry implements logs.Sink. Once the run has failed, it only waits for the tasks to end.
func (r *run) Entry(node string, entry *heddlev1.LogEntry, dropped int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.broken != nil {
		return nil
	}
	wanted, err := r.result.Admit(node, entry, dropped)
	if err != nil {
		r.fail(err, "heddle run would have printed a task's output twice")
	} else if wanted {
		if err := r.printer.Entry(node, entry, dropped); err != nil {
			r.fail(err, "the output of heddle run could not be written")
		}
	}
	return nil
}

// Problem implements logs.Sink.
func (r *run) Problem(node, problem string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.result.Problem(node, problem)
	r.printer.Problem(node, problem)
}
