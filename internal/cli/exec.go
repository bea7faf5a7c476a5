package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/cli/tasklog"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/remoteexec"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// execution is one "heddle exec".
type execution struct {
	cmd          *cobra.Command
	out          *output
	task         string
	pty, noStdin bool
}

func newExecCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec ID [flags] -- COMMAND [ARG...]",
		Short: "Run a command inside one of your running tasks",
		Long: "Run a command beside a running task of yours: on its node, in its directory, with its environment and\n" +
			"within its limits. Exit with the command's status. Ctrl-C ends the command, and leaves the task.",
		Example: "  heddle exec app-12 -- nvidia-smi\n  heddle exec app-12 --task train/3 --pty -- bash",
		Args:    operands("ID", "COMMAND..."),
	}
	e := &execution{cmd: cmd, out: addOutputFlag(cmd)}
	conn, flags := addConnectionFlags(cmd), cmd.Flags()
	flags.StringVar(&e.task, "task", "", "in this `TASK`: an index, a group's name, or GROUP/INDEX (default: the first that is running)")
	flags.BoolVar(&e.pty, "pty", false, "run the command on a pseudo-terminal, as for a shell")
	flags.BoolVar(&e.noStdin, "no-stdin", false, "leave standard input unread, and give the command an empty one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.ArgsLenAtDash() != 1:
			return usagef("the command goes after the ID and --, as in 'heddle exec app-12 -- top'")
		case e.pty && e.noStdin:
			return usagef("give --pty or --no-stdin, not both")
		case slices.ContainsFunc(args, func(text string) bool { return !utf8.ValidString(text) }):
			return usagef("the command is not UTF-8 text")
		}
		return conn.withApp(args[0], func(ctx context.Context, manager *remote.Manager, id string) error {
			request := &heddlev1.ExecRequest{AppId: id, Command: args[1:]}
			if e.task != "" {
				reply, err := manager.GetApp(ctx, &heddlev1.GetAppRequest{AppId: id})
				if err != nil {
					return err
				}
				request.Group, request.Index = parseTask(reply.GetApp(), e.task)
			}
			return e.run(ctx, manager, request)
		})
	}
	return cmd
}

func (e *execution) run(ctx context.Context, manager *remote.Manager, request *heddlev1.ExecRequest) error {
	// A write to a closed pipe must fail, and not end this process with the terminal raw.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	defer signal.Stop(pipes)

	var streams remoteexec.Streams
	if e.pty {
		var terminal *localTerminal
		ctx, terminal = openLocalTerminal(e.cmd)
		defer terminal.close()
		streams.Input, streams.Windows = terminal, terminal.windows
		request.Terminal, request.Term = wire.WindowSize(terminal.size()), os.Getenv("TERM")
	} else if !e.noStdin && stdinNeed(e.cmd.InOrStdin()) != "" {
		streams.Input = foregroundReader(ctx, e.cmd.InOrStdin())
	}
	printer := newLogPrinter(e.cmd, tasklog.Format{JSON: e.out.isJSON()})
	streams.Output = func(node string, entry *heddlev1.LogEntry) error {
		if !e.out.isJSON() {
			entry.Attempt = 0 // That the task has been restarted is no news of this command.
		}
		return printer.Entry(node, entry, 0)
	}
	end, err := remoteexec.Run(ctx, manager, request, streams)
	switch err, code := cmp.Or(err, printer.Flush()), end.GetExitCode(); {
	case ctx.Err() != nil:
		return exitInterrupted
	case errors.Is(err, syscall.EPIPE):
		return exitPipeClosed
	case status.Code(err) == codes.Aborted || status.Code(err) == codes.Unavailable:
		return withAdvice(err, "The command was sent SIGHUP, if it had begun. The task goes on.")
	case err != nil || code == 0:
		return err
	default:
		return exitStatus(min(max(code, 1), math.MaxUint8))
	}
}
