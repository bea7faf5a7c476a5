// Package cli is the command line of heddle.
//
// A command is a function that returns a *cobra.Command, listed in newRoot. It does its work in
// RunE, stops when cmd.Context() ends, and uses the command's streams, never the process's. An
// error from RunE exits 1 unless it is a usageError; whatever cobra refuses before RunE exits 2.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
)

// programAnnotation is on the root command of a process that is heddle, and has its path.
const programAnnotation = "program"

// Streams are where a command reads and writes.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main is the program heddle. It returns the exit status.
func Main() int { return runProcess(newRoot()) }

// MainOf is one of heddle's commands as a program of its own. It returns the exit status.
func MainOf(program, command string) int { return runProcess(detach(program, command)) }

func runProcess(root *cobra.Command) int {
	// The node agent runs this program again to look after each task.
	if len(os.Args) > 1 && os.Args[1] == supervisor.Command {
		return supervisor.Main(os.Args[2:])
	}
	// A node runs it again for each of YARN's containers.
	if len(os.Args) == 2 && os.Args[1] == launch.Command {
		return runYarnContainer()
	}
	// The store runs it again to check a file that could crash it.
	if len(os.Args) == 3 && os.Args[1] == store.CheckCommand {
		store.CheckMain(os.Args[2])
		return exitDone
	}
	program, _ := os.Executable() // Without it, the file is opened unchecked.
	root.Annotations = map[string]string{programAnnotation: program}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal asks for a clean stop, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	return execute(ctx, root, os.Args[1:], Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

func execute(ctx context.Context, root *cobra.Command, args []string, streams Streams) int {
	root.SetArgs(append([]string{}, args...)) // With nil, cobra would read the process's.
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	root.SilenceErrors, root.SilenceUsage = true, true

	// Left to itself, cobra's completion command exits 0 for a shell that it does not know.
	root.InitDefaultCompletionCmd()
	if completion, _, _ := root.Find([]string{"completion"}); completion.HasSubCommands() {
		completion.RunE = demandCommand
	}

	began := false
	noteBeginning(root, &began)
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !began {
		err = usageError{suggestFlag(cmd, rewordNumberError(err))}
	}
	return conclude(ctx, cmd, err)
}

// noteBeginning sets began once cobra has accepted the command line and a command's work starts.
func noteBeginning(cmd *cobra.Command, began *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if err := refuseEmptyNames(cmd); err != nil {
				return err
			}
			*began = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteBeginning(child, began)
	}
}
