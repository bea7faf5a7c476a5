package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	exitDone   = 0
	exitFailed = 1
	exitUsage  = 2
	// exitReplaced ends a node whose name another has taken. To start it again would take the name back.
	exitReplaced = 3
)

// errReported fails a command that has already said what went wrong.
var errReported = errors.New("failed")

// exitStatus fails, with a status of its own, a command that has nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a fault in the command line itself.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// advisedError is an error with a line on what to do about it.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

func withAdvice(err error, format string, args ...any) error {
	return advisedError{err, fmt.Sprintf(format, args...)}
}

// conclude says what went wrong, if anything did, and returns the exit status.
func conclude(ctx context.Context, cmd *cobra.Command, err error) int {
	if err == nil {
		return exitDone
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	_, wrongUsage := errors.AsType[usageError](err)
	// A reader that has seen enough, such as head, needs no complaint.
	if !errors.Is(err, errReported) && !errors.Is(err, syscall.EPIPE) {
		page := report.NewPage(cmd.ErrOrStderr())
		label := report.Bad.Text(cmd.Root().Name() + ": ")
		for line := range strings.SplitSeq(strings.TrimSpace(describe(ctx, err)), "\n") {
			page.Hanging(label, report.Plain.Text(line))
			label = nil
		}
		if wrongUsage {
			page.Linef("Run '%s --help' for usage.", cmd.CommandPath())
		}
		_ = page.Print(cmd.ErrOrStderr()) // There is nowhere left to say that this failed.
	}
	if wrongUsage {
		return exitUsage
	}
	if errors.Is(err, nodeclient.ErrReplaced) {
		return exitReplaced
	}
	return exitFailed
}

// describe puts an error in plain words, without gRPC's wrapping.
func describe(ctx context.Context, err error) string {
	if advised, ok := errors.AsType[advisedError](err); ok {
		return describe(ctx, advised.error) + "\n" + advised.advice
	}
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || status.Code(err) == codes.Canceled) {
		return "interrupted"
	}
	if unreachable, ok := errors.AsType[*dial.UnreachableError](err); ok {
		if unreachable.Passing() {
			return err.Error() + "\nNone of them leads now. Try again soon, and if that lasts, see the servers' logs."
		} else if unreachable.Answered() { // Each server's own words say what is wrong.
			return err.Error()
		}
		return err.Error() + "\nCheck that 'heddle server' is running there, or give another address with --server or HEDDLE_SERVER."
	}
	rpc, ok := errors.AsType[rpcError](err)
	if !ok {
		return err.Error()
	}
	message := rpc.GRPCStatus().Message()
	switch rpc.GRPCStatus().Code() {
	case codes.Unavailable:
		message = "the manager is unavailable: " + message
	case codes.DeadlineExceeded:
		message = "the manager did not answer in time"
	case codes.Unimplemented:
		message = "the server does not know this request; is it an older Heddle, or something else? " + message
	default:
		if refusal, refused := wire.ReadStatus(rpc); refused {
			message = describeRefusal(refusal)
		}
	}
	return strings.Replace(err.Error(), rpc.Error(), message, 1)
}

// describeRefusal adds the command that helps, which the server cannot name: it has other clients too.
func describeRefusal(r *model.Refusal) string {
	switch missing, denied := r.Code == model.NotFound, r.Code == model.Denied; {
	case missing && r.Field == "queue":
		return r.Message + "\nRun 'heddle queues' to list the queues."
	case missing && r.Field == "node":
		return r.Message + "\nRun 'heddle nodes' to list the nodes."
	case missing && strings.HasPrefix(r.Message, "there is no app-"):
		return r.Error() + "\nRun 'heddle apps' to list the apps."
	case denied && r.Field == "queue":
		return r.Message + "\nChoose a queue with --queue, or ask an admin for access. 'heddle creds show' prints your user and groups."
	case denied && strings.HasSuffix(r.Message, " is not an admin of root"):
		return r.Error() + "\nThis needs a cluster admin, or a user in the acl.admin of the queue root."
	case r.Field == "queue" || r.Field == "node": // The message names it.
		return r.Message
	}
	return r.Error()
}

type rpcError interface {
	error
	GRPCStatus() *status.Status
}
