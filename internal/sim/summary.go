package sim

import (
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Summary is the outcome of a whole run. Times are in seconds.
type Summary struct {
	Totals
	// Skipped counts a log's records that lack a size or a time, and Refused the jobs that were
	// not admitted. Unfinished apps were waiting or running when the run ended.
	Skipped    int `json:"skipped"`
	Refused    int `json:"refused"`
	Unfinished int `json:"unfinished"`
	// Makespan runs from the first admission to the end of the last task, or to the end of the
	// run if tasks were still running.
	Makespan float64 `json:"makespan"`
	// Queues has the queues that had apps, and their ancestors. An app counts where it ended.
	Queues map[config.Path]Totals `json:"queues"`
}

// Totals describe the apps of the cluster, or of one queue's subtree.
type Totals struct {
	// Apps and Containers count those that started.
	Apps       int `json:"apps"`
	Containers int `json:"containers"`
	Preempted  int `json:"preempted"`
	// A wait runs from an app's submission to its first start.
	MeanWait float64 `json:"meanWait"`
	P50Wait  float64 `json:"p50Wait"`
	P95Wait  float64 `json:"p95Wait"`
	MaxWait  float64 `json:"maxWait"`
	// MeanSlowdown is the mean of max(1, (wait+run)/max(run, 10s)).
	MeanSlowdown float64 `json:"meanBoundedSlowdown"`
	// Utilization is the part of the whole cluster that the apps held over the makespan, from 0
	// to 1, in the resource where that is highest.
	Utilization float64 `json:"utilization"`
}

// summarize sums up the run so far, given the apps that are still live.
func (t *tally) summarize(now model.Time, live []model.AppStatus) Summary {
	end := t.last
	if t.running > 0 {
		end = now
	}
	apps := slices.Clone(t.finished)
	for i := range live {
		apps = append(apps, t.update(&live[i]))
	}
	subtrees := map[config.Path][]*appRecord{}
	for _, app := range apps {
		for path := app.queue; path != ""; path = path.Parent() {
			subtrees[path] = append(subtrees[path], app)
		}
	}
	summary := Summary{Unfinished: len(live), Makespan: end.Sub(t.first).Seconds(), Queues: map[config.Path]Totals{}}
	capacity := t.capacity(t.first, end)
	for path, members := range subtrees {
		summary.Queues[path] = total(members, capacity, end)
	}
	summary.Totals = summary.Queues[config.Root]
	return summary
}

func total(apps []*appRecord, capacity integral, end model.Time) Totals {
	var totals Totals
	var waits []time.Duration
	used := map[resource.Name]float64{}
	for _, app := range apps {
		if app.containers == 0 {
			continue
		}
		waits = append(waits, app.wait)
		totals.MeanWait += app.wait.Seconds()
		totals.MeanSlowdown += app.boundedSlowdown(end)
		totals.Containers += app.containers
		totals.Preempted += app.preempted
		for name, area := range app.used {
			used[name] += area.until(end)
		}
	}
	totals.Apps = len(waits)
	if totals.Apps == 0 {
		return totals
	}
	slices.Sort(waits)
	totals.MeanWait /= float64(len(waits))
	totals.MeanSlowdown /= float64(len(waits))
	totals.P50Wait = percentile(waits, 50).Seconds()
	totals.P95Wait = percentile(waits, 95).Seconds()
	totals.MaxWait = percentile(waits, 100).Seconds()
	for name, area := range capacity {
		if offered := area.until(end); offered > 0 {
			totals.Utilization = max(totals.Utilization, used[name]/offered)
		}
	}
	return totals
}

// percentile returns the least value that the given percentage of sorted does not exceed.
func percentile(sorted []time.Duration, percent int) time.Duration {
	return sorted[(len(sorted)*percent+99)/100-1]
}
