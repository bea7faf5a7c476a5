package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/resource"
)

// Minute writes a time to the minute, in its own zone.
func Minute(t time.Time) string { return t.Format("2006-01-02 15:04") }

// resourceHours converts resource-seconds to core-hours, GiB-hours, GPU-hours and so on.
func resourceHours(seconds Resources, name resource.Name) float64 {
	hours := seconds[name] / time.Hour.Seconds()
	if name == resource.Memory {
		return hours / (1 << 30)
	}
	return hours
}

func hoursUnit(name resource.Name) string {
	switch name {
	case resource.CPU:
		return "core"
	case resource.Memory:
		return "GiB"
	default:
		return string(name)
	}
}

// UsageReport adds a table in resource-hours, with a total.
func (p *Page) UsageReport(r *UsageReport) {
	when := "from " + Minute(r.since) + " to " + Minute(r.until) + ", " + r.TimeZone
	if len(r.Usage) == 0 {
		p.Linef("No usage %s.", when)
		return
	}
	p.Line(Faint.Textf("Usage %s", when))
	total := r.total()
	kinds := total.UsedSeconds.names()
	table := Table{}
	for _, dimension := range r.by {
		column := Column{Title: strings.ToUpper(string(dimension))}
		if dimension == ByQueue || dimension == ByUser {
			column.Shrink = 8
		}
		table.Columns = append(table.Columns, column)
	}
	for _, name := range kinds {
		table.Columns = append(table.Columns, Column{Title: strings.ToUpper(hoursUnit(name)) + "-HOURS", Right: true})
	}
	for _, title := range []string{"CPU MEASURED", "CPU LOST", "GPU LOST", "SUCCEEDED", "FAILED", "KILLED", "MEAN WAIT", "P95 WAIT"} {
		table.Columns = append(table.Columns, Column{Title: title, Right: true, Optional: true})
	}
	for i := range r.Usage {
		row := &r.Usage[i]
		var labels []Text
		for _, dimension := range r.by {
			labels = append(labels, Plain.Text(row.label(dimension)))
		}
		table.Row(append(labels, row.cells(kinds, &total)...)...)
	}
	if len(r.Usage) > 1 && len(r.by) > 0 {
		labels, cells := make([]Text, len(r.by)), total.cells(kinds, &total)
		labels[0], cells[len(cells)-1] = Faint.Text("total"), nil
		table.Row(append(labels, cells...)...)
	}
	p.Table(&table)
}

// cells leaves empty the optional columns of which the total has nothing.
func (r *UsageRow) cells(kinds []resource.Name, total *UsageRow) (cells []Text) {
	for _, name := range kinds {
		cells = append(cells, hoursCell(resourceHours(r.UsedSeconds, name)))
	}
	optional := func(seconds, all Resources, name resource.Name) Text {
		if all[name] == 0 {
			return nil
		}
		return hoursCell(resourceHours(seconds, name))
	}
	cells = append(cells,
		optional(r.MeasuredSeconds, total.MeasuredSeconds, resource.CPU),
		optional(r.LostSeconds, total.LostSeconds, resource.CPU), optional(r.LostSeconds, total.LostSeconds, resource.GPU),
		tally(Plain, int(r.Apps.Succeeded)), tally(Plain, int(r.Apps.Failed)), tally(Plain, int(r.Apps.Killed)))
	for _, wait := range []float64{r.MeanWait, r.P95Wait} {
		cell := none()
		if r.AppsStarted > 0 {
			cell = Plain.Text(Duration(time.Duration(wait * float64(time.Second))))
		}
		cells = append(cells, cell)
	}
	return cells
}

func hoursCell(hours float64) Text {
	switch {
	case hours == 0:
		return none()
	case hours < 0.005:
		return Plain.Text("<0.01")
	}
	return Plain.Text(strconv.FormatFloat(hours, 'f', 2, 64))
}

// WriteCSV writes the report in resource-hours, with a row of titles and no total.
func (r *UsageReport) WriteCSV(w io.Writer) error {
	total := r.total()
	kinds := total.UsedSeconds.names()
	var titles []string
	for _, dimension := range r.by {
		titles = append(titles, string(dimension))
	}
	for _, measure := range []string{"used", "measured", "lost"} {
		for _, name := range kinds {
			titles = append(titles, measure+"_"+strings.ToLower(hoursUnit(name))+"_hours")
		}
	}
	rows := [][]string{append(titles, "apps_succeeded", "apps_failed", "apps_killed", "apps_started", "mean_wait_seconds", "p95_wait_seconds")}
	ascii := true
	for i := range r.Usage {
		row := &r.Usage[i]
		var fields []string
		for _, dimension := range r.by {
			fields = append(fields, spreadsheetText(row.label(dimension)))
		}
		ascii = ascii && !slices.ContainsFunc(fields, func(field string) bool { return len(field) != len([]rune(field)) })
		for _, seconds := range []Resources{row.UsedSeconds, row.MeasuredSeconds, row.LostSeconds} {
			for _, name := range kinds {
				fields = append(fields, strconv.FormatFloat(resourceHours(seconds, name), 'f', 6, 64))
			}
		}
		for _, count := range []uint64{row.Apps.Succeeded, row.Apps.Failed, row.Apps.Killed, row.AppsStarted} {
			fields = append(fields, strconv.FormatUint(count, 10))
		}
		rows = append(rows, append(fields, strconv.FormatFloat(row.MeanWait, 'f', 3, 64), strconv.FormatFloat(row.P95Wait, 'f', 3, 64)))
	}
	// Excel takes a file for UTF-8 only if it starts with a byte order mark, which other programs may trip on.
	if !ascii {
		rows[0][0] = "\uFEFF" + rows[0][0]
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// spreadsheetText keeps a name from being run as a formula. Some locales split a row at semicolons, so
// a formula could start after one too.
func spreadsheetText(text string) string {
	parts := strings.Split(Escape(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(part, ` "`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
