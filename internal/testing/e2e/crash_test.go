package e2e

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

var (
	rounds = flag.Int("rounds", 2, "how often the crash tests kill the leader")
	seed   = flag.Uint64("seed", 1, "draws the crash tests' work, and their moments")
)

func TestKillsOnBolt(t *testing.T) {
	t.Parallel()
	killRepeatedly(t, startCluster(t, 1))
}

func TestKillsOnEtcd(t *testing.T) {
	t.Parallel()
	killRepeatedly(t, startCluster(t, 2, "--etcd", etcdtest.Start(t).Endpoint))
}

// The sleeps here pick the moments of the kills. Nothing depends on what happens during them.
func killRepeatedly(t *testing.T, c *cluster) {
	w, counters := startWorkload(t, c), watchCounters(c)
	random := rand.New(rand.NewPCG(*seed, 0))
	dawdle := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	var outages []time.Duration
	for round := range *rounds {
		leader, epoch := c.leader(0)
		// The kill may come before the reload, during it or after it.
		c.rename()
		dawdle(600 * time.Millisecond)
		killed := time.Now()
		leader.kill()
		if round%4 == 1 {
			// Once more, while it starts and recovers.
			leader.launch()
			dawdle(100 * time.Millisecond)
			_ = leader.cmd.Process.Kill() // It has ended by itself if its port was taken.
			<-leader.ended
		}
		leader.restart()
		outages = append(outages, w.grantAfter(epoch).Sub(killed).Round(time.Millisecond))
		w.check()
	}
	w.finish()
	// Tasks this short hold their containers for a good part longer than they run.
	used, ran := counters.checkTotals(w.witness, w.client), w.runTime().Seconds()
	if used < 0.99*ran {
		t.Errorf("tasks ran for %.1f core-seconds, and only %.1f are counted", ran, used)
	}
	t.Logf("tasks ran for %.1f core-seconds, and %.1f were allocated", ran, used)
	slices.Sort(outages)
	t.Logf("%d rounds; from the kill to the next grant: median %v, longest %v", len(outages), outages[len(outages)/2], outages[len(outages)-1])
}
