package client

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/retry"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// The kinds of error, for [errors.Is].
var (
	// ErrInvalid refuses a request that would be wrong at any time.
	ErrInvalid = errors.New("invalid request")
	// ErrNotFound says that there is no such app, queue or container, or no longer.
	ErrNotFound = errors.New("not found")
	// ErrUnauthenticated says that the credential is unknown, expired or revoked.
	ErrUnauthenticated = errors.New("not authenticated")
	// ErrDenied says that the caller may not do this.
	ErrDenied = errors.New("permission denied")
	// ErrConflict refuses a request that is wrong as things stand: the queue is stopped, the
	// idempotency key belongs to another job, or the grant is launched already.
	ErrConflict = errors.New("conflict")
	// ErrLimit says that a limit on how many is reached, such as a queue's maxApps. The limit on
	// the rate of submissions is waited out, and is no error.
	ErrLimit = errors.New("limit reached")
	// ErrUnavailable says that the context ended while the manager was away. The error matches the
	// context's too. The request may or may not have taken effect.
	ErrUnavailable = errors.New("the manager is unavailable")

	// ErrFinished says that a driven app has succeeded, failed or been killed.
	ErrFinished = errors.New("the app has finished")
	// ErrReplaced says that another driver has taken over the app. Do not take it back.
	ErrReplaced = errors.New("another driver has taken over the app")
	// ErrClosed says that the client or the driver was closed.
	ErrClosed = errors.New("closed")
)

// Error says why a request was refused.
type Error struct {
	// Field is the part of the request at fault, named as in a job file: tasks[0].resources.cpu.
	// It is empty if no one field is.
	Field   string
	Message string

	kind, cause error
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Message
	}
	return e.Field + ": " + e.Message
}

// Is reports whether the error is of the given kind.
func (e *Error) Is(kind error) bool { return kind == e.kind }

// Unwrap returns the error that lies behind this one, if there is one.
func (e *Error) Unwrap() error { return e.cause }

func invalid(message string) error {
	return &Error{Message: message, kind: ErrInvalid}
}

// gaveUp is the error of a call whose context has ended. The outage is nil if there was none.
func gaveUp(why, outage error) error {
	if outage == nil {
		return why
	}
	return fmt.Errorf("%w: %w: %s", why, ErrUnavailable, status.Convert(outage).Message())
}

// refusal converts the error that ended a call or a stream.
func refusal(err error) error {
	if errors.Is(err, retry.ErrLost) {
		return &Error{Message: err.Error(), kind: ErrNotFound}
	}
	field, message := protocol.Violation(err)
	return &Error{Field: field, Message: message, kind: kindOf(status.Code(err))}
}

// readRefusal converts a refusal on a stream that stays open.
func readRefusal(m *heddlev1.Refusal) error {
	kinds := map[heddlev1.RefusalCode]error{
		heddlev1.RefusalCode_REFUSAL_CODE_INVALID_ARGUMENT:    ErrInvalid,
		heddlev1.RefusalCode_REFUSAL_CODE_NOT_FOUND:           ErrNotFound,
		heddlev1.RefusalCode_REFUSAL_CODE_PERMISSION_DENIED:   ErrDenied,
		heddlev1.RefusalCode_REFUSAL_CODE_FAILED_PRECONDITION: ErrConflict,
		heddlev1.RefusalCode_REFUSAL_CODE_RESOURCE_EXHAUSTED:  ErrLimit,
	}
	return &Error{Field: m.GetField(), Message: m.GetMessage(), kind: kinds[m.GetCode()]}
}

func kindOf(code codes.Code) error {
	switch code {
	case codes.InvalidArgument:
		return ErrInvalid
	case codes.NotFound:
		return ErrNotFound
	case codes.Unauthenticated:
		return ErrUnauthenticated
	case codes.PermissionDenied:
		return ErrDenied
	case codes.FailedPrecondition, codes.AlreadyExists:
		return ErrConflict
	case codes.ResourceExhausted:
		return ErrLimit
	default:
		return nil
	}
}

// checkSendable refuses a message that gRPC would, which on a stream would break it each time.
func checkSendable(message proto.Message) error {
	const envelope = 16
	if size := proto.Size(message) + envelope; size > protocol.MaxRequestBytes {
		return invalid(fmt.Sprintf("the request takes %d bytes, and the limit is %d", size, protocol.MaxRequestBytes))
	}
	if _, err := proto.Marshal(message); err != nil {
		return invalid("the request has text that is not valid UTF-8")
	}
	return nil
}
