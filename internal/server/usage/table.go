package usage

import (
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/resource"
)

// measure is one of the ways in which resource-seconds are counted.
type measure int

const (
	used measure = iota
	measured
	lost
	measures
)

// cell is the usage of one row.
type cell struct {
	// sums are quantity-seconds, at the place of the kind times measures, plus the measure.
	sums                      []float64
	succeeded, failed, killed uint64
	waits                     metrics.Waits
}

func (c *cell) addSum(slot int, sum float64) {
	if slot >= len(c.sums) {
		c.sums = append(c.sums, make([]float64, (slot/int(measures)+2)*int(measures)-len(c.sums))...)
	}
	c.sums[slot] += sum
}

// dictionary numbers names in the order in which they come.
type dictionary[Name ~string] struct {
	names   []Name
	numbers map[Name]int32
}

func (d *dictionary[Name]) number(name Name) int32 {
	number, known := d.numbers[name]
	if !known {
		if d.numbers == nil {
			d.numbers = map[Name]int32{}
		}
		number = int32(len(d.names))
		d.names, d.numbers[name] = append(d.names, name), number
	}
	return number
}

// grouping says which usage goes in a table, and what its rows are for.
type grouping struct {
	byQueue, byUser bool
	// queue and user, unless empty, leave out all others.
	queue config.Path
	user  config.User
}

// table sums the usage of one stretch of time.
type table struct {
	grouping
	*names
	cells map[rowKey]*cell
}

// names may be shared among tables.
type names struct {
	queues dictionary[config.Path]
	users  dictionary[config.User]
	kinds  dictionary[resource.Name]
}

// rowKey has numbers from the table's names, or 0 for what it is not split by.
type rowKey struct{ queue, user int32 }

// leftOut is the number of a queue that the grouping leaves out.
const leftOut = -1

func newTable(g grouping, n *names) *table { return &table{g, n, map[rowKey]*cell{}} }

func (t *table) queueNumber(path config.Path) int32 {
	switch {
	case t.queue != "" && !t.queue.Contains(path):
		return leftOut
	case t.byQueue:
		return t.queues.number(path)
	}
	return 0
}

// cell returns where a user's usage in a queue goes, or nil. The name is copied only if it is new.
func (t *table) cell(queue int32, user []byte) *cell {
	if queue == leftOut || t.user != "" && string(t.user) != string(user) {
		return nil
	}
	key := rowKey{queue: queue}
	if t.byUser {
		var known bool
		key.user, known = t.users.numbers[config.User(user)]
		if !known {
			key.user = t.users.number(config.User(user))
		}
	}
	c := t.cells[key]
	if c == nil {
		c = &cell{}
		t.cells[key] = c
	}
	return c
}

// addPeriod adds the part of a period that lies between two times.
func (t *table) addPeriod(p *metrics.Period, from, to time.Time) {
	start, end := timeOf(p.From), timeOf(p.To)
	begins := !start.Before(from) && start.Before(to)
	part := 0.0
	switch {
	case end.After(start):
		part = float64(earlier(end, to).Sub(later(start, from))) / float64(end.Sub(start))
	case begins:
		part = 1
	}
	var sums []float64
	add := func(name resource.Name, m measure, sum float64) {
		if sum > 0 {
			slot := int(t.kinds.number(name))*int(measures) + int(m)
			sums = append(sums, make([]float64, max(slot+1-len(sums), 0))...)
			sums[slot] = sum
		}
	}
	for k, name := range p.Kinds.Names() {
		add(name, used, p.Used[k].Seconds()*part)
		if begins {
			add(name, lost, p.Lost[k].Seconds())
		}
	}
	if begins {
		add(resource.CPU, measured, p.MeasuredCPU.Seconds()*float64(resource.Core))
		add(resource.Memory, measured, p.MeasuredMemory.Seconds())
	}
	hasApps := begins && p.AppsSucceeded+p.AppsFailed+p.AppsKilled+p.Waits.Count() > 0
	if len(sums) == 0 && !hasApps {
		return
	}
	c := t.cell(t.queueNumber(p.Queue), []byte(p.User))
	if c == nil {
		return
	}
	for slot, sum := range sums {
		c.addSum(slot, sum)
	}
	if hasApps {
		c.succeeded, c.failed, c.killed = c.succeeded+p.AppsSucceeded, c.failed+p.AppsFailed, c.killed+p.AppsKilled
		c.waits.Add(&p.Waits)
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
