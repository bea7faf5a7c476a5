package e2e

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// monitor scrapes a manager as Prometheus would, and fails the test if a counter falls or goes.
type monitor struct {
	t        *testing.T
	url      string
	counters map[string]float64
}

// scrape returns every sample, by its series as written: name{labels}.
func (m *monitor) scrape() map[string]float64 {
	m.t.Helper()
	reply, err := http.Get(m.url)
	if err != nil {
		m.t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		m.t.Fatalf("scrape: %s, %v", reply.Status, err)
	}

	samples, counters, counting := map[string]float64{}, map[string]float64{}, false
	for line := range strings.Lines(string(text)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "# TYPE ") {
			counting = strings.HasSuffix(line, " counter") || strings.HasSuffix(line, " histogram")
		}
		if strings.HasPrefix(line, "#") {
			continue
		}
		split := strings.LastIndexByte(line, ' ')
		series := line[:split]
		if samples[series], err = strconv.ParseFloat(line[split+1:], 64); err != nil {
			m.t.Fatal(err)
		}
		if counting {
			counters[series] = samples[series]
		}
	}
	for series, before := range m.counters {
		if now, present := counters[series]; !present || now < before {
			m.t.Fatalf("%s was %v, and is now %v (present: %t)", series, before, now, present)
		}
	}
	m.counters = counters
	return samples
}

// await scrapes until a series has reached a value.
func (m *monitor) await(series string, least float64) {
	m.t.Helper()
	eventually(m.t, series, func() bool { return m.scrape()[series] >= least })
}
