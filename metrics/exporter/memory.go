package exporter

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// MemoryUse is what the server keeps memory for.
type MemoryUse string

// The uses.
const (
	LiveMemory     MemoryUse = "live"
	FinishedMemory MemoryUse = "finished"
)

const (
	// A user who has met a bound is named for overAge afterwards, unless maxOver others are.
	overAge = 10 * time.Minute
	maxOver = 100
)

// memoryCollector exports the memory that apps take up, and names the users who have met its bounds.
type memoryCollector struct {
	usedDesc, overDesc *prometheus.Desc
	live, finished     atomic.Int64

	mu   sync.Mutex
	over map[overKey]overUser
}

type overKey struct {
	user string
	use  MemoryUse
}

type overUser struct {
	bytes int
	at    time.Time
}

func newMemoryCollector() *memoryCollector {
	return &memoryCollector{
		usedDesc: prometheus.NewDesc(namespace+"_app_heap_bytes", "The server's memory that live and finished apps take up.", []string{"use"}, nil),
		overDesc: prometheus.NewDesc(namespace+"_app_heap_over_bytes",
			"What a user held when they were last refused, or lost history, for being over their part.", []string{"user", "use"}, nil),
		over: map[overKey]overUser{},
	}
}

func (c *memoryCollector) Describe(to chan<- *prometheus.Desc) {
	to <- c.usedDesc
	to <- c.overDesc
}

func (c *memoryCollector) Collect(to chan<- prometheus.Metric) {
	to <- prometheus.MustNewConstMetric(c.usedDesc, prometheus.GaugeValue, float64(c.live.Load()), string(LiveMemory))
	to <- prometheus.MustNewConstMetric(c.usedDesc, prometheus.GaugeValue, float64(c.finished.Load()), string(FinishedMemory))
	c.mu.Lock()
	maps.DeleteFunc(c.over, func(_ overKey, u overUser) bool { return time.Since(u.at) >= overAge })
	over := maps.Clone(c.over)
	c.mu.Unlock()
	for key, u := range over {
		to <- prometheus.MustNewConstMetric(c.overDesc, prometheus.GaugeValue, float64(u.bytes), key.user, string(key.use))
	}
}

// Memory notes how many bytes live and finished apps take up.
func (s *Service) Memory(live, finished int) {
	s.memory.live.Store(int64(live))
	s.memory.finished.Store(int64(finished))
}

// UserOverMemory notes that a user was refused, or lost history, while holding so many bytes.
func (s *Service) UserOverMemory(user string, use MemoryUse, bytes int) {
	c, key := s.memory, overKey{user, use}
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, named := c.over[key]; named || len(c.over) < maxOver {
		c.over[key] = overUser{bytes, time.Now()}
	}
}
