// Package protocol has the conventions of the API that its .proto files cannot state: limits on
// size, the words for enum values, and the details of errors. It knows nothing of the scheduler, so
// that client can use it; conversions to the scheduler's types are in wire.
package protocol

import (
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Limits on what the server accepts, in bytes.
const (
	// MaxRequestBytes bounds every message to the server.
	MaxRequestBytes = 4 << 20
	// MaxProcessBytes keeps a launch well under the 4 MiB that gRPC clients accept by default.
	MaxProcessBytes = 1 << 20
	// MaxMessageBytes is how much of a peer's free text is kept.
	MaxMessageBytes = 1024
	// MaxWorkdirBytes is the longest directory that a node reports for a task.
	MaxWorkdirBytes = 512
)

// ExecWindow is how many chunks of input may be on their way to a command that Exec runs.
const ExecWindow = 8

// CheckJobSize refuses a request that its job makes too large to send, and names the largest group.
func CheckJobSize(request proto.Message, job *heddlev1.Job) error {
	size := proto.Size(request)
	if size <= MaxRequestBytes {
		return nil
	}
	field, largest := "master", proto.Size(job.GetMaster())
	for i, group := range job.GetTasks() {
		if bytes := proto.Size(group); bytes > largest {
			field, largest = fmt.Sprintf("tasks[%d]", i), bytes
		}
	}
	return fmt.Errorf("the job takes %d bytes, and the limit is %d (%d MiB); its largest group, %s, takes %d: "+
		"put long arguments and variables in files, or submit the groups as several jobs", size, MaxRequestBytes, MaxRequestBytes>>20, field, largest)
}

// Clip makes free text fit for a message: UTF-8, without which it could not be encoded, and cut to
// MaxMessageBytes between characters.
func Clip(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= MaxMessageBytes {
		return text
	}
	return strings.Clone(strings.ToValidUTF8(text[:MaxMessageBytes], ""))
}

// Duration returns nil for 0.
func Duration(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

// Int32 saturates, so that a number too large for the wire is still too large when it arrives.
func Int32(n int) int32 { return int32(max(min(n, math.MaxInt32), math.MinInt32)) }

// Word returns "never-fits" for REASON_NEVER_FITS, and so on. A value that is unspecified or unknown
// has the empty word.
func Word(value protoreflect.Enum) string {
	values := value.Descriptor().Values()
	declared := values.ByNumber(value.Number())
	if declared == nil || value.Number() == 0 {
		return ""
	}
	prefix := strings.TrimSuffix(string(values.Get(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(declared.Name()), prefix), "_", "-"))
}
