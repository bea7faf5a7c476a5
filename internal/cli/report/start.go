package report

import (
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// StartEstimate is the JSON form of when waiting work is expected to start.
type StartEstimate struct {
	At       float64 `json:"at"`
	Bound    bool    `json:"bound"`
	WaitsFor string  `json:"waitsFor,omitempty"`
}

func newStartEstimate(start *model.StartEstimate) *StartEstimate {
	if start == nil {
		return nil
	}
	form := &StartEstimate{At: Seconds(start.At), Bound: start.Bound}
	if start.WaitsFor != 0 {
		form.WaitsFor = start.WaitsFor.String()
	}
	return form
}

// Moment writes an instant with its zone, and how far off it is: "2026-03-31 14:00 CEST (in 2h10m)".
func Moment(t, now model.Time, zone *time.Location) string {
	return time.Unix(0, int64(t)).In(zone).Format("2006-01-02 15:04 MST") + " (in " + Duration(t.Sub(now)) + ")"
}

func (p *Page) estimatedStart(app model.AppID, start *model.StartEstimate, now model.Time) {
	if start == nil {
		return
	}
	when, basis := "about ", "a guess"
	if start.Bound {
		when, basis = "by ", "a bound, unless the nodes or queues change, or other work has the right to go first"
	}
	line := Bold.Text(when + Moment(start.At, now, time.Local))
	if start.WaitsFor != 0 && start.WaitsFor == app {
		line = Join(line, Plain.Text(", after its own running tasks"))
	} else if start.WaitsFor != 0 {
		line = Join(line, Plain.Textf(", after %s", start.WaitsFor))
	}
	p.field("Starts", line)
	p.field("", Faint.Text("This is "+basis+"."))
}
