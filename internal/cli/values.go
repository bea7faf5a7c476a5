package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/resource"
)

// resourcesValue is a flag that takes "cpu=4,memory=8Gi".
type resourcesValue resource.List

func (v *resourcesValue) String() string { return resource.List(*v).String() }
func (v *resourcesValue) Type() string   { return "RESOURCES" }

func (v *resourcesValue) Set(text string) error {
	list, err := resource.ParseList(text)
	if err == nil {
		*v = resourcesValue(list)
	}
	return err
}

// durationValue is a flag that takes a length of time as files spell it, so 2d too.
type durationValue time.Duration

func (v *durationValue) Type() string { return "DURATION" }

func (v *durationValue) String() string {
	const day = 24 * time.Hour
	switch d := time.Duration(*v); {
	case d == 0:
		return ""
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	default:
		return d.String()
	}
}

func (v *durationValue) Set(text string) error {
	duration, err := yamldoc.ParseDuration(text)
	if err == nil {
		*v = durationValue(duration)
	}
	return err
}

// statesValue is a flag that takes any of a few states, with commas or by being repeated.
type statesValue[State ~string] struct {
	allowed, chosen []State
}

func (v *statesValue[State]) String() string {
	return strings.Join(wire.Strings[string](v.chosen), ",")
}
func (v *statesValue[State]) Type() string { return "STATES" }

func (v *statesValue[State]) choices() string {
	return strings.Join(wire.Strings[string](v.allowed), ", ")
}

func (v *statesValue[State]) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		state := State(strings.ToLower(strings.TrimSpace(word)))
		if !slices.Contains(v.allowed, state) {
			return fmt.Errorf("%q is not one of %s", word, v.choices())
		}
		v.chosen = append(v.chosen, state)
	}
	return nil
}

// ownersValue is a flag that takes a stack of queues: "eng,eng.web", or the same in brackets.
type ownersValue []config.Path

func (v *ownersValue) String() string { return report.Owners(*v) }
func (v *ownersValue) Type() string   { return "QUEUES" }

func (v *ownersValue) Set(text string) error {
	for name := range strings.SplitSeq(strings.Trim(text, "[] "), ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			*v = append(*v, config.Rooted(name))
		}
	}
	return nil
}
