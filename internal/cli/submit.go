package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type submission struct {
	cmd          *cobra.Command
	out          *output
	queue, key   string
	wait, dryRun bool
}

// admissionJSON is what "submit -o json" prints.
type admissionJSON struct {
	ID       string      `json:"id"`
	Queue    config.Path `json:"queue"`
	Warnings []string    `json:"warnings"`
	// Duplicate means that the key had admitted the app before.
	Duplicate bool `json:"duplicate"`
}

func newSubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit FILE",
		Short: "Submit a job",
		Long:  "Submit the job in a YAML file, or with - the one on standard input.",
		Example: `  heddle submit job.yaml --wait
  heddle submit job.yaml --queue dev --dry-run`,
		Args: operands("FILE"),
	}
	s := &submission{cmd: cmd, out: addOutputFlag(cmd)}
	conn := addConnectionFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&s.queue, "queue", "", "ask for this `QUEUE`, whatever the file says")
	flags.BoolVar(&s.wait, "wait", false, "wait for the app to finish, and exit 1 unless it succeeds")
	flags.BoolVar(&s.dryRun, "dry-run", false, "say whether the job would start, and submit nothing")
	flags.StringVar(&s.key, "idempotency-key", "", "submit only once for this `KEY`, however often the command is run")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.wait && s.dryRun {
			return usagef("--dry-run submits nothing, so there is nothing to --wait for")
		}
		job, err := readInput(cmd, args[0], jobfile.Load, jobfile.Parse)
		if err != nil {
			return err
		}
		job.Queue, job.Umask = cmp.Or(s.queue, job.Queue), currentUmask()
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			if s.dryRun {
				return s.try(ctx, manager, job)
			}
			return s.submit(ctx, manager, job)
		})
	}
	return cmd
}

// readInput loads a file, or for - parses standard input.
func readInput[T any](cmd *cobra.Command, path string, load func(string) (T, error), parse func([]byte) (T, error)) (value T, err error) {
	if path != "-" {
		return load(path)
	}
	// A read from a terminal cannot be cancelled, so it is left behind on an interrupt.
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = yamldoc.ReadAll(cmd.InOrStdin())
		done <- err
	}()
	select {
	case <-cmd.Context().Done():
		return value, cmd.Context().Err()
	case err := <-done:
		if err != nil {
			return value, fmt.Errorf("standard input: %w", err)
		}
		return parse(data)
	}
}

func (s *submission) try(ctx context.Context, manager *remote.Manager, job *model.Job) error {
	request := &heddlev1.DryRunAppRequest{Job: wire.Job(job)}
	if err := protocol.CheckJobSize(request, request.GetJob()); err != nil {
		return wire.Invalid("", "%v", err)
	}
	reply, err := manager.DryRunApp(ctx, request)
	if err != nil {
		return err
	}
	return printExplanation(s.cmd, s.out, reply.GetExplanation())
}

func (s *submission) submit(ctx context.Context, manager *remote.Manager, job *model.Job) error {
	key := cmp.Or(s.key, rand.Text())
	reportDelays(s.cmd, manager)
	reply, err := manager.Submit(ctx, job, key)
	if retry.Unanswered(err) {
		return withAdvice(err, "The job may have been admitted. To be sure that it runs once, submit it again with --idempotency-key %s", key)
	}
	if err != nil {
		return err
	}
	admission := wire.ReadAdmission(reply)
	announce := func(page *report.Page) {
		verb := "submitted"
		if reply.GetDuplicate() {
			verb = "was already submitted"
		}
		page.Line(report.Bold.Text(admission.ID.String()), report.Plain.Textf(" %s to %s", verb, admission.Queue))
	}
	if s.wait && s.out.isJSON() {
		remark(s.cmd, announce) // Standard output is kept for the app's last state.
	} else {
		form := admissionJSON{admission.ID.String(), admission.Queue, report.List(admission.Warnings), reply.GetDuplicate()}
		err = s.out.print(s.cmd, form, announce)
	}
	warn(s.cmd, admission.Warnings...)
	if err != nil || !s.wait {
		return err
	}
	return s.await(ctx, manager, admission.ID)
}

// reportDelays says, once for each kind, why a command has to try again.
func reportDelays(cmd *cobra.Command, manager *remote.Manager) {
	once := func(format string) func(error) {
		var said sync.Once
		return func(cause error) {
			said.Do(func() { warn(cmd, fmt.Sprintf(format, status.Convert(cause).Message())) })
		}
	}
	manager.Retry.OnOutage = once("%s; trying again for up to " + report.Duration(manager.Retry.Timeout))
	manager.Retry.OnThrottle = once("%s; waiting")
}

func (s *submission) await(ctx context.Context, manager *remote.Manager, id model.AppID) error {
	var told model.AppStatus
	app, err := manager.Await(ctx, id, func(app *model.AppStatus) {
		if !app.State.Finished() && (app.State != told.State || app.Reason != told.Reason) {
			told = *app
			remark(s.cmd, func(page *report.Page) { page.Progress(app) })
		}
	})
	if retry.Unanswered(err) {
		return withAdvice(err, "%s was not killed: see 'heddle app %[1]s', or end it with 'heddle kill %[1]s'.", id)
	}
	if err != nil {
		return err
	}
	return s.out.verdict(s.cmd, app.State == model.AppSucceeded, report.NewApp(app), func(page *report.Page) { page.Progress(app) })
}
