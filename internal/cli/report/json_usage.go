package report

import (
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// UsageDimension is a way to split usage.
type UsageDimension string

// The dimensions.
const (
	ByQueue UsageDimension = "queue"
	ByUser  UsageDimension = "user"
	ByDay   UsageDimension = "day"
	ByMonth UsageDimension = "month"
)

// Value returns the dimension as the API has it.
func (d UsageDimension) Value() heddlev1.UsageDimension {
	return heddlev1.UsageDimension(heddlev1.UsageDimension_value["USAGE_DIMENSION_"+strings.ToUpper(string(d))])
}

// UsageReport is who used what between two times.
type UsageReport struct {
	Since    float64    `json:"since"`
	Until    float64    `json:"until"`
	TimeZone string     `json:"timeZone"`
	Usage    []UsageRow `json:"usage"`

	by           []UsageDimension
	since, until time.Time
}

// UsageRow is one row of a UsageReport.
type UsageRow struct {
	Queue           string    `json:"queue,omitempty"`
	User            string    `json:"user,omitempty"`
	Day             string    `json:"day,omitempty"`
	Month           string    `json:"month,omitempty"`
	UsedSeconds     Resources `json:"usedSeconds"`
	MeasuredSeconds Resources `json:"measuredSeconds"`
	LostSeconds     Resources `json:"lostSeconds"`
	Apps            Outcomes  `json:"apps"`
	// The waits are those of the apps that got their first container.
	AppsStarted uint64  `json:"appsStarted"`
	MeanWait    float64 `json:"meanWait"`
	P95Wait     float64 `json:"p95Wait"`
}

// Outcomes counts apps by how they ended.
type Outcomes struct {
	Succeeded uint64 `json:"succeeded"`
	Failed    uint64 `json:"failed"`
	Killed    uint64 `json:"killed"`
}

// NewUsageReport converts a whole reply. Tables have the dimensions in the given order.
func NewUsageReport(m *heddlev1.ReportUsageResponse, by []UsageDimension, zone *time.Location) *UsageReport {
	r := &UsageReport{
		Since: Seconds(wire.ReadTime(m.GetSince())), Until: Seconds(wire.ReadTime(m.GetUntil())), TimeZone: zone.String(),
		Usage: convert(m.GetRows(), func(row **heddlev1.UsageRow) UsageRow { return NewUsageRow(*row) }),
		since: m.GetSince().AsTime().In(zone), until: m.GetUntil().AsTime().In(zone),
	}
	for _, dimension := range by {
		if !slices.Contains(r.by, dimension) {
			r.by = append(r.by, dimension)
		}
	}
	slices.SortStableFunc(r.Usage, func(a, b UsageRow) int {
		for _, dimension := range r.by {
			if order := strings.Compare(a.label(dimension), b.label(dimension)); order != 0 {
				return order
			}
		}
		return 0
	})
	return r
}

// NewUsageRow converts one row.
func NewUsageRow(m *heddlev1.UsageRow) UsageRow {
	return UsageRow{
		Queue: m.GetQueue(), User: m.GetUser(), Day: m.GetDay(), Month: m.GetMonth(),
		UsedSeconds:     NewResources(wire.ReadAmounts(m.GetUsedSeconds())),
		MeasuredSeconds: NewResources(wire.ReadAmounts(m.GetMeasuredSeconds())),
		LostSeconds:     NewResources(wire.ReadAmounts(m.GetLostSeconds())),
		Apps:            Outcomes{m.GetAppsSucceeded(), m.GetAppsFailed(), m.GetAppsKilled()},
		AppsStarted:     m.GetAppsStarted(), MeanWait: m.GetMeanWait().AsDuration().Seconds(), P95Wait: m.GetP95Wait().AsDuration().Seconds(),
	}
}

func (r *UsageRow) label(dimension UsageDimension) string {
	switch dimension {
	case ByQueue:
		return r.Queue
	case ByUser:
		return r.User
	case ByDay:
		return r.Day
	default:
		return r.Month
	}
}

// total sums all that can be summed, which leaves out the percentile.
func (r *UsageReport) total() UsageRow {
	total := UsageRow{UsedSeconds: NewResources(nil), MeasuredSeconds: NewResources(nil), LostSeconds: NewResources(nil)}
	for i := range r.Usage {
		row := &r.Usage[i]
		for name := range row.UsedSeconds {
			total.UsedSeconds[name] += row.UsedSeconds[name]
			total.MeasuredSeconds[name] += row.MeasuredSeconds[name]
			total.LostSeconds[name] += row.LostSeconds[name]
		}
		total.Apps = Outcomes{total.Apps.Succeeded + row.Apps.Succeeded, total.Apps.Failed + row.Apps.Failed, total.Apps.Killed + row.Apps.Killed}
		total.AppsStarted += row.AppsStarted
		total.MeanWait += row.MeanWait * float64(row.AppsStarted)
	}
	total.MeanWait /= float64(max(total.AppsStarted, 1))
	return total
}
