package web

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/dates"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/usage"
	"github.com/heddle-sched/heddle/resource"
)

const (
	// A longer period is charted by month.
	longestByDay = 100 * 24 * time.Hour
	// mostColumns bounds a chart to the latest months of a period that reaches very far back.
	mostColumns = 120
)

// Usage is what the dashboard reads of a *usage.History.
type Usage interface {
	Report(ctx context.Context, query usage.Query) (*usage.Report, error)
}

type usageReport struct {
	Since float64         `json:"since"`
	Until float64         `json:"until"`
	Kinds []resource.Name `json:"kinds"`
	Kind  resource.Name   `json:"kind"`
	// The totals are in seconds of Kind.
	Used     float64               `json:"used"`
	Measured float64               `json:"measured"`
	Lost     float64               `json:"lost"`
	Rows     page[report.UsageRow] `json:"rows"`
	// Dates are days or months. Bands has a value for each, of the top rows and then of the rest, which has no name.
	Dates []string    `json:"dates"`
	Bands []usageBand `json:"bands"`
}

type usageBand struct {
	Name string    `json:"name"`
	Used []float64 `json:"used"`
}

func nameOf(row report.UsageRow) string { return row.Queue + row.User }

func (r request) usageQuery() (query usage.Query, err error) {
	query.Zone, err = dates.Zone(cmp.Or(r.Get("zone"), "UTC"))
	if err != nil {
		query.Zone = time.UTC // A browser may have a zone that has no name.
	}
	now := time.Now().In(query.Zone)
	since, sinceErr := dates.Parse(cmp.Or(r.Get("since"), "30d"), now)
	until, untilErr := dates.Parse(cmp.Or(r.Get("until"), "now"), now)
	switch err := cmp.Or(sinceErr, untilErr); {
	case err != nil:
		return query, invalid("%v", err)
	case !since.Start.Before(until.End):
		return query, invalid("the period ends before it begins")
	case until.End.Before(now):
		query.Until = until.End
	}
	query.Since, query.User = since.Start, config.User(r.Get("user"))
	query.ByUser = r.Get("by") == "user"
	query.ByQueue = !query.ByUser
	return query, nil
}

func (r request) usageReport(ctx context.Context, query usage.Query) (made *usage.Report, err error) {
	err = r.Manager.Charge(ctx, allowance.Report, func() (err error) {
		made, err = r.Usage.Report(ctx, query)
		return err
	})
	return made, err
}

func (d *Dashboard) usage(ctx context.Context, r request) (*usageReport, error) {
	query, err := r.usageQuery()
	if err != nil {
		return nil, err
	}
	query.Queue = d.queueFilter(ctx, r)
	whole, err := r.usageReport(ctx, query)
	if err != nil {
		return nil, err
	}
	var rows []report.UsageRow
	kinds := resource.List{resource.CPU: 1, resource.Memory: 1}
	for m := range whole.Rows() {
		rows = append(rows, report.NewUsageRow(m))
		for kind, used := range rows[len(rows)-1].UsedSeconds {
			if used > 0 {
				kinds[kind] = 1
			}
		}
	}
	form := &usageReport{Since: seconds(whole.Since), Until: seconds(whole.Until), Kinds: kinds.Names(), Kind: resource.Name(r.Get("resource"))}
	if kinds[form.Kind] == 0 {
		form.Kind = resource.CPU
	}
	for i := range rows {
		form.Used += rows[i].UsedSeconds[form.Kind]
		form.Measured += rows[i].MeasuredSeconds[form.Kind]
		form.Lost += rows[i].LostSeconds[form.Kind]
	}
	list := usageListing(form.Kind)
	form.Rows, err = list.page(r, rows)
	if err != nil {
		return nil, err
	}

	query.ByDay = whole.Until.Sub(whole.Since) <= longestByDay
	query.ByMonth = !query.ByDay
	dated, err := r.usageReport(ctx, query)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(rows, list.orders[""])
	form.chart(dated, &query, rows[:min(len(rows), bandsShown)])
	return form, nil
}

func (f *usageReport) chart(dated *usage.Report, query *usage.Query, top []report.UsageRow) {
	f.Dates = datesOf(dated, query)
	for _, row := range append(slices.Clip(top), report.UsageRow{}) {
		f.Bands = append(f.Bands, usageBand{nameOf(row), make([]float64, len(f.Dates))})
	}
	for m := range dated.Rows() {
		row := report.NewUsageRow(m)
		band := slices.IndexFunc(f.Bands, func(b usageBand) bool { return b.Name == nameOf(row) || b.Name == "" })
		if column, found := slices.BinarySearch(f.Dates, row.Day+row.Month); found {
			f.Bands[band].Used[column] += row.UsedSeconds[f.Kind]
		}
	}
}

// datesOf returns every day or month of a report, with those in which nothing was used.
func datesOf(dated *usage.Report, query *usage.Query) (all []string) {
	layout, until := time.DateOnly, cmp.Or(query.Until, dated.Until)
	if query.ByMonth {
		layout = "2006-01"
	}
	for t := until.Add(-time.Nanosecond).In(query.Zone); !t.Before(query.Since) && len(all) < mostColumns; {
		all = append(all, t.Format(layout))
		year, month, day := t.Date()
		if query.ByMonth {
			day = 1
		}
		t = dates.StartOfDay(year, month, day, query.Zone).Add(-time.Nanosecond)
	}
	slices.Reverse(all)
	return report.List(all)
}

func usageListing(kind resource.Name) listing[report.UsageRow, report.UsageRow] {
	type row = report.UsageRow
	byUse := most(func(r row) float64 { return r.UsedSeconds[kind] })
	return listing[row, row]{
		name: "rows", form: itself[row],
		words: func(r row) []string { return []string{nameOf(r)} },
		orders: map[string]func(x, y row) int{
			"": byUse, "used": byUse, "name": byName(nameOf),
			"measured":  most(func(r row) float64 { return r.MeasuredSeconds[kind] }),
			"lost":      most(func(r row) float64 { return r.LostSeconds[kind] }),
			"succeeded": most(func(r row) uint64 { return r.Apps.Succeeded }),
			"failed":    most(func(r row) uint64 { return r.Apps.Failed }),
			"wait":      most(func(r row) float64 { return r.MeanWait }),
			"p95":       most(func(r row) float64 { return r.P95Wait }),
		},
	}
}
