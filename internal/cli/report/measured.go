package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// MeasuredUse is the JSON form of what an attempt, or a group, really used. It is empty if no node has said.
type MeasuredUse struct {
	CPUSeconds *float64 `json:"cpuSeconds,omitempty"`
	// PeakMemory is in bytes.
	PeakMemory *int64 `json:"peakMemory,omitempty"`
}

func newMeasuredUse(use model.MeasuredUse) MeasuredUse {
	if !use.IsKnown() {
		return MeasuredUse{}
	}
	return MeasuredUse{CPUSeconds: new(use.CPUSeconds), PeakMemory: new(int64(use.PeakMemory))}
}

func measuredCells(use model.MeasuredUse) (cpuTime, peak Text) {
	if use.IsKnown() {
		cpuTime = Plain.Text(Duration(time.Duration(use.CPUSeconds * float64(time.Second))))
	}
	if use.PeakMemory > 0 {
		peak = Plain.Text(measuredMemory(use.PeakMemory))
	}
	return cpuTime, peak
}

// measuredMemory rounds up, so that to ask for what it says is enough.
func measuredMemory(bytes resource.Quantity) string {
	const mebibyte = float64(resource.MiB)
	return Amount(resource.Memory, math.Ceil(float64(bytes)/mebibyte)*mebibyte)
}

// measured sets what each group's tasks used against what they asked for.
func (p *Page) measured(groups []model.GroupStatus) {
	label := "Measured"
	for i := range groups {
		group := &groups[i]
		if !group.Measured.IsKnown() {
			continue
		}
		var parts []string
		if peak := group.Measured.PeakMemory; peak > 0 {
			parts = append(parts, measuredMemory(peak)+ofRequest(group, resource.Memory)+" at the peak")
		}
		parts = append(parts, fmt.Sprintf("%.2f%s cpu on average", group.Measured.Cores(), ofRequest(group, resource.CPU)))
		who := "a task"
		if len(groups) > 1 {
			who += " of " + cmp.Or(group.Name, "-")
		}
		p.field(label, Plain.Textf("%s used %s", who, strings.Join(parts, ", and ")))
		label = ""
	}
}

func ofRequest(group *model.GroupStatus, kind resource.Name) string {
	if group.Resources[kind] == 0 {
		return ""
	}
	return " of " + Amount(kind, group.Resources[kind])
}
