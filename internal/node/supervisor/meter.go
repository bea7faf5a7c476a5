package supervisor

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"syscall"
	"time"
)

const (
	// exactDuty keeps the costly way to count memory to one part in so many of the time.
	exactDuty = 100
	// briefRun is a life too short for samples to say how much memory it took.
	briefRun = time.Second
)

// sample is a measurement of a task's processes.
type sample struct {
	cpu    time.Duration
	memory int64
	// groups has the process group of each.
	groups []int
	// isCurrent, unless nil, tells cheaply that there is no need for another. One other goroutine may call it.
	isCurrent func() bool
}

// treeMeter is what a tree keeps between samples.
type treeMeter struct {
	// limit is the task's, or 0.
	limit int64
	// memory is the last exact count, and nextExact is when another can be afforded.
	memory    int64
	nextExact time.Time
}

func (t *tree) measure() sample {
	// These come first. A process that has not run since has neither grown nor forked.
	before := t.known
	clocks, hasClocks := readClocks(before)
	reaped, _ := t.family.spent()
	members := t.scan()

	s := sample{cpu: reaped}
	for _, m := range members {
		s.cpu += m.cpu
		s.groups = append(s.groups, m.group)
	}
	var isExact bool
	s.memory, isExact = t.meter.count(withOwnMemory(members))
	if hasClocks && isExact && slices.Equal(before, t.known) {
		s.isCurrent = func() bool {
			for pid, then := range clocks {
				if now, ok := cpuClock(pid); !ok || now != then {
					return false
				}
			}
			return true
		}
	}
	return s
}

func readClocks(processes []Process) (clocks map[int]time.Duration, ok bool) {
	clocks = make(map[int]time.Duration, len(processes))
	for _, p := range processes {
		clocks[p.PID], ok = cpuClock(p.PID)
		if !ok {
			break
		}
	}
	return clocks, ok
}

// withOwnMemory leaves out those that are between vfork and exec, and so seem to hold all of their
// parent's memory again.
func withOwnMemory(members []member) []member {
	byPID := make(map[int]member, len(members))
	for _, m := range members {
		byPID[m.PID] = m
	}
	return slices.DeleteFunc(slices.Collect(maps.Values(byPID)), func(m member) bool {
		return m.pages != [2]uint64{} && byPID[m.parent].pages == m.pages
	})
}

// count is exact whenever the limit may have been passed.
func (m *treeMeter) count(members []member) (bytes int64, isExact bool) {
	began := time.Now()
	switch {
	case len(members) <= 1:
		m.memory = memoryOf(members, math.MaxInt64)
	case began.After(m.nextExact):
		m.memory = memoryOf(members, 0)
		m.nextExact = began.Add(exactDuty * time.Since(began))
	default:
		limit := cmp.Or(m.limit, math.MaxInt64)
		atMost := memoryOf(members, limit)
		if atMost <= limit {
			return min(atMost, m.memory), false
		}
		m.memory = atMost
	}
	return m.memory, true
}

func (t *tree) total(age time.Duration) (usage Usage) {
	var peak int64
	usage.CPU, peak = t.family.spent()
	// The kernel's figure includes mapped files, and is at least the size of the process that forked.
	var own syscall.Rusage
	if age < briefRun && syscall.Getrusage(syscall.RUSAGE_SELF, &own) == nil && peak > peakResident(&own) {
		usage.PeakMemory = peak
	}
	return usage
}
