package wire

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

type protoEnum interface {
	~int32
	protoreflect.Enum
}

// Enum pairs the values of one of the API's enums with the words that the scheduler has for them:
// REASON_NEVER_FITS is "never-fits". Unspecified is the empty word.
type Enum[Word ~string, Value protoEnum] struct {
	values map[Word]Value
	words  map[Value]Word
}

// The enums.
//
//nolint:gochecknoglobals // Tables that never change.
var (
	AccessRights  = newEnum[AccessRight, heddlev1.AccessRight]()
	AppChanges    = newEnum[AppChange, heddlev1.AppChange]()
	AppStates     = newEnum[model.AppState, heddlev1.AppState]()
	ClaimRules    = newEnum[model.ClaimRule, heddlev1.ClaimRule]()
	ConfigSources = newEnum[string, heddlev1.ConfigSource]()
	Enforcements  = newEnum[model.Enforcement, heddlev1.Enforcement]()
	NodeStates    = newEnum[model.NodeState, heddlev1.NodeState]()
	NodeVerdicts  = newEnum[model.NodeVerdict, heddlev1.NodeVerdict]()
	Outcomes      = newEnum[model.Outcome, heddlev1.Outcome]()
	Policies      = newEnum[config.Policy, heddlev1.Policy]()
	QueueStates   = newEnum[model.QueueState, heddlev1.QueueState]()
	Reasons       = newEnum[model.Reason, heddlev1.Reason]()
	Stdins        = newEnum[model.Stdin, heddlev1.Stdin]()
	TaskStates    = newEnum[model.TaskState, heddlev1.TaskState]()
)

func newEnum[Word ~string, Value protoEnum]() Enum[Word, Value] {
	enum := Enum[Word, Value]{values: map[Word]Value{}, words: map[Value]Word{}}
	declared := Value(0).Descriptor().Values()
	for i := 1; i < declared.Len(); i++ {
		value := Value(declared.Get(i).Number())
		word := Word(protocol.Word(value))
		enum.values[word], enum.words[value] = value, word
	}
	return enum
}

// Value returns unspecified for a word that it does not know.
func (e Enum[Word, Value]) Value(word Word) Value { return e.values[word] }

// Word returns the empty word for a value that it does not know.
func (e Enum[Word, Value]) Word(value Value) Word { return e.words[value] }

// Parse refuses a value that is unspecified or unknown.
func (e Enum[Word, Value]) Parse(field string, value Value) (Word, error) {
	word, ok := e.words[value]
	if !ok {
		return "", Invalid(field, "%d is not a known %s", int32(value), value.Descriptor().Name())
	}
	return word, nil
}

// ParseAll is Parse for a repeated field.
func (e Enum[Word, Value]) ParseAll(field string, values []Value) ([]Word, error) {
	return parseEach(field, values, func(value Value) (Word, error) { return e.Parse("", value) })
}

// Workload converts a set of kinds of process.
func Workload(w model.Workload) heddlev1.Workload {
	switch w {
	case model.Commands:
		return heddlev1.Workload_WORKLOAD_COMMANDS
	case model.Simulated:
		return heddlev1.Workload_WORKLOAD_SIMULATED
	case model.AnyWorkload:
		return heddlev1.Workload_WORKLOAD_ANY
	}
	return heddlev1.Workload_WORKLOAD_UNSPECIFIED
}

// ReadWorkload is the inverse of Workload.
func ReadWorkload(w heddlev1.Workload) model.Workload {
	switch w {
	case heddlev1.Workload_WORKLOAD_COMMANDS:
		return model.Commands
	case heddlev1.Workload_WORKLOAD_SIMULATED:
		return model.Simulated
	case heddlev1.Workload_WORKLOAD_ANY:
		return model.AnyWorkload
	default:
		return 0
	}
}
