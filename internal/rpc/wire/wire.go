// Package wire converts between the messages of the API and the scheduler's types.
//
// X makes a message from the scheduler's X. ParseX reads a message that anyone may have sent, and
// refuses a malformed one with a *model.Refusal that names the field; whether it is allowed
// is for the scheduler to say. ReadX reads a reply from the server, and leaves out what it does
// not understand, since that may come from a newer release.
package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// Invalid refuses a malformed field.
func Invalid(field, format string, args ...any) error {
	return model.Refuse(model.Invalid, field, format, args...)
}

// Within puts a refusal's field under a parent. It passes on nil, and other errors.
func Within(parent string, err error) error {
	refusal, ok := errors.AsType[*model.Refusal](err)
	if !ok {
		return err
	}
	nested := *refusal
	nested.Field = strings.TrimSuffix(parent+"."+refusal.Field, ".")
	return &nested
}

// Time returns nil for 0, which on a server's clock means never.
func Time(t model.Time) *timestamppb.Timestamp {
	if t == 0 {
		return nil
	}
	return timestamppb.New(time.Unix(0, int64(t)))
}

// ReadTime returns 0 for nil.
func ReadTime(t *timestamppb.Timestamp) model.Time {
	return model.Time(t.GetSeconds()*int64(time.Second) + int64(t.GetNanos()))
}

// ParseDuration returns nil for nil.
func ParseDuration(field string, m *durationpb.Duration) (*time.Duration, error) {
	switch {
	case m == nil:
		return nil, nil // Left out is not the same as 0, and is no error.
	case m.CheckValid() != nil:
		return nil, Invalid(field, "is not a valid duration")
	case m.AsDuration() < 0:
		return nil, Invalid(field, "is negative")
	}
	return new(m.AsDuration()), nil
}

// AppID returns an empty string for 0.
func AppID(id model.AppID) string {
	if id == 0 {
		return ""
	}
	return id.String()
}

// ParseAppID reads the id in a field.
func ParseAppID(field, text string) (model.AppID, error) {
	id, err := model.ParseAppID(text)
	if err != nil {
		return 0, Invalid(field, "%v", err)
	}
	return id, nil
}

// ParseContainerID reads the id in a field.
func ParseContainerID(field, text string) (model.ContainerID, error) {
	id, err := model.ParseContainerID(text)
	if err != nil {
		return id, Invalid(field, "%v", err)
	}
	return id, nil
}

// ParseContainerIDs reads the ids in a repeated field.
func ParseContainerIDs(field string, texts []string) ([]model.ContainerID, error) {
	return parseEach(field, texts, func(text string) (model.ContainerID, error) { return ParseContainerID("", text) })
}

func readAppID(text string) model.AppID {
	id, _ := model.ParseAppID(text) // No app is 0.
	return id
}

// Strings converts between slices of kinds of string.
func Strings[To, From ~string](from []From) []To {
	return readEach(from, func(text From) To { return To(text) })
}

// each converts a slice of structs, and leaves an empty one nil.
func each[From, To any](from []From, convert func(*From) To) []To {
	if len(from) == 0 {
		return nil
	}
	to := make([]To, len(from))
	for i := range from {
		to[i] = convert(&from[i])
	}
	return to
}

func readEach[From, To any](from []From, read func(From) To) []To {
	return each(from, func(item *From) To { return read(*item) })
}

func parseEach[From, To any](field string, from []From, parse func(From) (To, error)) ([]To, error) {
	to := slices.Grow([]To(nil), len(from))
	for i, item := range from {
		parsed, err := parse(item)
		if err != nil {
			return nil, Within(fmt.Sprintf("%s[%d]", field, i), err)
		}
		to = append(to, parsed)
	}
	return to, nil
}
