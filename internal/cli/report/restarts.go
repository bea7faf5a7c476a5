package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// shownRestarts is how many the text lists. JSON has all that are kept.
const shownRestarts = 10

// Restart is the JSON form of an attempt after which its task was to run again.
type Restart struct {
	Number    int           `json:"number"`
	Group     string        `json:"group"`
	Index     int32         `json:"index"`
	Attempt   int32         `json:"attempt"`
	Container string        `json:"container"`
	Node      model.NodeID  `json:"node"`
	Outcome   model.Outcome `json:"outcome"`
	ExitCode  int32         `json:"exitCode"`
	Message   string        `json:"message,omitempty"`
	EndedAt   float64       `json:"endedAt"`
}

func newRestart(r *model.Restart) Restart {
	return Restart{
		Number: r.Number, Group: r.Group, Index: r.Index, Attempt: r.Attempt, Container: r.Container.String(), Node: r.Node,
		Outcome: r.Outcome, ExitCode: r.Code, Message: r.Message, EndedAt: Seconds(r.Ended),
	}
}

// TaskName names a task as "heddle logs --task" takes it.
func TaskName(group string, index int32) string {
	if group == "" {
		return strconv.Itoa(int(index))
	}
	return fmt.Sprintf("%s/%d", group, index)
}

// Ending completes a sentence about an attempt, as in "was preempted".
func Ending(exit *model.Exit) string {
	var text string
	switch exit.Outcome {
	case model.Failed:
		text = fmt.Sprintf("failed with status %d", exit.Code)
	case model.TimedOut:
		text = "timed out"
	case model.OutOfMemory:
		text = "ran out of memory"
	default:
		text = "was " + string(exit.Outcome)
	}
	if exit.Outcome == model.Preempted && strings.HasPrefix(exit.Message, "preempted ") {
		return "was " + exit.Message
	}
	if exit.Message != "" {
		text += ": " + exit.Message
	}
	return text
}

func (p *Page) restarts(restarts []model.Restart, now model.Time) {
	latest := restarts[max(len(restarts)-shownRestarts, 0):]
	if len(latest) == 0 {
		return
	}
	p.Line()
	title := Bold.Text("Restarts")
	if total := latest[len(latest)-1].Number; total > len(latest) {
		title = Join(title, Faint.Textf(" (the latest %d of %d)", len(latest), total))
	}
	p.Line(title)
	for i := range latest {
		r := &latest[i]
		p.Hanging(Plain.Textf("task %s: ", TaskName(r.Group, r.Index)),
			Plain.Textf("%s ago, attempt %d on %s %s", Duration(now.Sub(r.Ended)), r.Attempt, r.Node, Ending(&r.Exit)))
	}
}
