package exporter

import (
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// row is a queue, or a user in one. Its labels are escaped once, and serve every series.
type row[Record any] struct {
	queue, user label
	record      *Record
}

// table writes series that have a prefix and rows in common.
type table[Record any] struct {
	text   *text
	prefix string
	kinds  *[resource.MaxKinds]resource.Name
	rows   []row[Record]
}

// column is one value of the label that splits a series, and how to read it.
type column[Record any] struct {
	value string
	read  func(*Record) float64
}

func (t table[Record]) series(kind metricType, name, help string, read func(*Record) float64) {
	t.text.family(kind, t.prefix+name, help)
	for _, r := range t.rows {
		t.text.sample(read(r.record), r.queue, r.user)
	}
}

// split writes a series that has one more label.
func (t table[Record]) split(kind metricType, name, help, by string, columns []column[Record]) {
	t.text.family(kind, t.prefix+name, help)
	// Labels go in the order of their names, as in the rest of a scrape.
	first, second := make([]label, len(columns)), make([]label, len(columns))
	place := second
	if by < "queue" {
		place = first
	}
	for i, c := range columns {
		place[i] = t.text.label(by, c.value)
	}
	for _, r := range t.rows {
		for i, c := range columns {
			t.text.sample(c.read(r.record), first[i], r.queue, second[i], r.user)
		}
	}
}

func (t table[Record]) amounts(name, help string, read func(*Record) *model.Figures) {
	t.figures(gauge, name+"_cpu_cores", name+"_memory_bytes", name+"_resource", help, read)
}

func (t table[Record]) amountSeconds(name, help string, read func(*Record) *model.Figures) {
	t.figures(counter, name+"_cpu_core_seconds_total", name+"_memory_byte_seconds_total", name+"_resource_seconds_total", help, read)
}

// figures writes one figure for every kind of resource, under three names.
func (t table[Record]) figures(kind metricType, cpu, memory, other, help string, read func(*Record) *model.Figures) {
	var others []column[Record]
	for k, name := range t.kinds {
		figure := func(record *Record) float64 { return read(record)[k] }
		switch name {
		case "":
		case resource.CPU:
			t.series(kind, cpu, help+": cpu.", figure)
		case resource.Memory:
			t.series(kind, memory, help+": memory.", figure)
		default:
			others = append(others, column[Record]{string(name), figure})
		}
	}
	t.split(kind, other, help+": other kinds.", "resource", others)
}
