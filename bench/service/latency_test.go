//go:build linux

package service

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/internal/server"
)

// probe submits jobs of one short task at random times, whether or not earlier ones have been
// answered. Each span runs from when a job was due to when its node had the launch.
func (c *cluster) probe(w *witness) []span {
	random := rand.New(rand.NewPCG(1, 1))
	probes := make([]span, max(int(c.submitRate*c.window.Seconds()), 1))
	var submissions errgroup.Group
	due := time.Now()
	for i := range probes {
		due = due.Add(time.Duration(random.ExpFloat64() / c.submitRate * float64(time.Second)))
		probes[i].from = due
		request := job(fmt.Sprint("probe-", i), c.leaves[random.IntN(len(c.leaves))], 1, &c.shortTask)
		time.Sleep(time.Until(due))
		submissions.Go(func() error {
			_, err := c.SubmitApp(c.tb.Context(), request)
			return err
		})
	}
	must(c.tb, submissions.Wait())
	for i := range probes {
		probes[i].to = c.awaitLaunch(w, fmt.Sprint("probe-", i))
	}
	return probes
}

// probeHalfFull returns the probes of a half-full cluster, the scrapes meanwhile, and one more.
func probeHalfFull(tb testing.TB, s scale, scrapeEvery time.Duration) (probes, scrapes []span, found figures, last exposition) {
	if s.submitRate > server.DefaultSubmitRate/2 {
		tb.Fatalf("the probes are one user's, whom the server allows %d a second", server.DefaultSubmitRate)
	}
	c, half := startCluster(tb, s, setup{unscraped: true}), s.nodes*slotsPerNode/2
	w := c.startWitness(slotsPerNode)
	c.fill(w, half)

	finishProfile, scraper := c.profile(s.window), startScraper(tb, c.http, scrapeEvery)
	began, cpu := time.Now(), c.server.cpu()
	probes = c.probe(w)
	found = figures{"server-cores": (c.server.cpu() - cpu) / time.Since(began).Seconds()}
	scrapes = scraper.stop()
	finishProfile()

	c.awaitRunning(half)
	expect(tb, "launches", int(w.launches.Load()), half+len(probes))
	expect(tb, "tasks that succeeded", c.succeeded(), len(probes))
	expect(tb, "containers in the audit", c.audit(s.nodes).Containers, half)
	last = c.readMetrics()
	found["commit-mean-ms"] = 1000 * last.value("heddle_store_commit_duration_seconds_sum") / last.value("heddle_store_commit_duration_seconds_count")
	return probes, scrapes, found, last
}

// addQuantiles adds nothing if there are no spans.
func (f figures) addQuantiles(prefix string, spans []span) {
	if len(spans) == 0 {
		return
	}
	milliseconds := make([]float64, len(spans))
	for i, s := range spans {
		milliseconds[i] = s.length().Seconds() * 1000
	}
	slices.Sort(milliseconds)
	for name, q := range map[string]float64{"p50": 0.5, "p99": 0.99, "max": 1} {
		f[prefix+name+"-ms"] = milliseconds[int(math.Ceil(q*float64(len(spans))))-1]
	}
}

// latency times submissions to their launch at the node.
func latency(tb testing.TB, s scale) figures {
	probes, _, found, _ := probeHalfFull(tb, s, s.scrapeEvery)
	found.addQuantiles("", probes)
	found["submissions"] = float64(len(probes))
	return found
}

// scrapeUnderLoad times scrapes, and the launches that overlap one apart from the rest. Scrapes
// come faster than usual, so that there are enough such launches.
func scrapeUnderLoad(tb testing.TB, s scale) figures {
	const defaultMaxUsers = 10_000
	probes, scrapes, found, last := probeHalfFull(tb, s, s.rapidScrapeEvery)
	var during, between []span
	for _, probe := range probes {
		if slices.ContainsFunc(scrapes, probe.overlaps) {
			during = append(during, probe)
		} else {
			between = append(between, probe)
		}
	}
	found.addQuantiles("scrape-", scrapes)
	found.addQuantiles("launch-during-", during)
	found.addQuantiles("launch-between-", between)
	found["launches-during"] = float64(len(during))

	queues, records := last.counts["heddle_queue_pending_containers"], last.counts["heddle_user_pending_containers"]
	if queues <= s.queues || records < min(s.queues*appsPerLeaf, s.nodes*slotsPerNode/2, defaultMaxUsers) {
		tb.Fatalf("a scrape has only %d queues and %d user records", queues, records)
	}
	found["queues"], found["user-records"] = float64(queues), float64(records)
	for _, count := range last.counts {
		found["samples"] += float64(count)
	}
	return found
}
