package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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
	describing   *jobFlags
	key          string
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

func newAdmissionJSON(reply *heddlev1.SubmitAppResponse) admissionJSON {
	return admissionJSON{reply.GetAppId(), config.Path(reply.GetQueue()), report.List(reply.GetWarnings()), reply.GetDuplicate()}
}

// announceID leaves a script the id alone, as for id=$(heddle submit -- COMMAND).
func announceID(page *report.Page, id, rest string) {
	if page.Interactive() {
		page.Line(report.Bold.Text(id), report.Plain.Text(" "+rest))
	} else {
		page.Linef("%s", id)
	}
}

func newSubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [flags] {FILE | -- COMMAND [ARG...]}",
		Short: "Submit a job or a command, and leave it to run",
		Long: "Submit a job, print its app's id, and return without waiting, like sbatch.\n\n" +
			"Give a YAML job file, or - to read one from standard input. Or give a command after --, with the\n" +
			"same flags as 'heddle run'. The command starts in your directory, with your PATH.\n" +
			"See its output with 'heddle logs ID'.",
		Example: `  heddle submit job.yaml --wait
  heddle submit job.yaml --queue dev --dry-run
  heddle submit -n 100 --memory 4Gi --env-all -- python sweep.py`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch dash := cmd.ArgsLenAtDash(); {
			case dash == 0:
				return operands("COMMAND...")(cmd, args)
			case dash > 0:
				return usagef("give a FILE or -- COMMAND, not both")
			case len(args) > 1:
				return usagef("unexpected argument %q: a command goes after --, as in 'heddle submit -- python train.py'", args[1])
			}
			return operands("FILE, or -- COMMAND")(cmd, args)
		},
	}
	s := &submission{cmd: cmd, out: addOutputFlag(cmd), describing: addJobFlags(cmd)}
	conn := addConnectionFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&s.wait, "wait", false, "wait for the app to finish, and exit 1 unless it succeeds")
	flags.BoolVar(&s.dryRun, "dry-run", false, "say whether the job would start, and submit nothing")
	flags.StringVar(&s.key, "idempotency-key", "", "submit only once for this `KEY`, however often the command is run")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if s.wait && s.dryRun {
			return usagef("--dry-run submits nothing, so there is nothing to --wait for")
		}
		job, err := s.job(args)
		if err != nil {
			return err
		}
		return conn.with(func(ctx context.Context, manager *remote.Manager) error {
			if s.dryRun {
				return s.try(ctx, manager, job)
			}
			return s.submit(ctx, manager, job)
		})
	}
	return cmd
}

func (s *submission) isCommand() bool { return s.cmd.ArgsLenAtDash() == 0 }

func (s *submission) job(args []string) (*model.Job, error) {
	if s.isCommand() {
		return s.describing.commandJob(args)
	}
	if err := s.describing.checkForFile(); err != nil {
		return nil, err
	}
	job, err := readInput(s.cmd, args[0], jobfile.Load, jobfile.Parse)
	if err == nil {
		return job, s.describing.override(job)
	}
	if command := commandFor(args[0]); command != "" {
		return nil, withAdvice(fmt.Errorf("%s is a program, and not a job file", args[0]), "To run it as a job: heddle submit -- %s", command)
	}
	return nil, err
}

// commandFor returns how to run a file that is not a job file, or "" unless it seems to be a program.
func commandFor(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		if _, err := exec.LookPath(path); err == nil {
			return path
		}
		return ""
	}
	extension := strings.ToLower(filepath.Ext(path))
	if !info.Mode().IsRegular() || slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
		return ""
	}
	var start [512]byte
	if file, err := os.Open(path); err == nil {
		_, _ = file.Read(start[:]) // One that cannot be read goes by its name.
		_ = file.Close()
	}
	line, _, _ := strings.Cut(string(start[:]), "\n")
	interpreter, isScript := strings.CutPrefix(line, "#!")
	if info.Mode()&0o111 != 0 && (isScript || strings.HasPrefix(line, "\x7fELF")) {
		if !strings.Contains(path, "/") {
			return "./" + path
		}
		return path
	}
	if !isScript {
		interpreter = map[string]string{".sh": "bash", ".bash": "bash", ".sbatch": "bash", ".slurm": "bash", ".py": "python3", ".r": "Rscript"}[extension]
	}
	if interpreter = strings.Trim(interpreter, " \r\x00"); interpreter == "" {
		return ""
	}
	return interpreter + " " + path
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
	return printExplanation(ctx, s.cmd, s.out, manager, reply.GetExplanation())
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
		if rest := fmt.Sprintf("%s to %s", verb, admission.Queue); s.isCommand() {
			announceID(page, admission.ID.String(), rest)
		} else {
			page.Line(report.Bold.Text(admission.ID.String()), report.Plain.Text(" "+rest))
		}
	}
	if s.wait && s.out.isJSON() {
		remark(s.cmd, announce) // Standard output is kept for the app's last state.
	} else {
		err = s.out.print(s.cmd, newAdmissionJSON(reply), announce)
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
