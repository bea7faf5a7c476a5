// Package tracetest makes job logs for tests.
package tracetest

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/internal/sim/trace"
)

const (
	generatedUsers  = 6
	generatedGroups = 2
)

// Generate makes a log of count jobs for a cluster of the given cpus; a seed always gives the
// same one. It keeps the cluster busy enough for jobs to wait, and has the awkward parts of real
// logs: jobs that arrive together, end together, take no time, or need every cpu.
func Generate(seed uint64, count, cpus int) *trace.Log {
	random := rand.New(rand.NewPCG(seed, 0))
	log := &trace.Log{Jobs: make([]trace.Job, count)}
	var now time.Duration
	for i := range log.Jobs {
		user := random.Int64N(generatedUsers)
		widest := min(cpus, 1<<random.IntN(bits.Len(uint(cpus))+1))
		job := trace.Job{
			Number:  int64(i + 1),
			Line:    i + 1,
			Submit:  now,
			Runtime: time.Duration(random.IntN(12)) * 10 * time.Second,
			Tasks:   widest - random.IntN((widest+1)/2),
			User:    1 + user,
			Group:   1 + user%generatedGroups,
		}
		log.Jobs[i] = job
		// On average the next job comes a little later than the cluster could have done this one.
		work := job.Runtime.Seconds() * float64(job.Tasks) / float64(cpus)
		now += time.Duration(random.Float64()*3*work/5+0.5) * 5 * time.Second
	}
	return log
}

// Format writes the jobs in the Standard Workload Format, one to a line.
func Format(l *trace.Log) string {
	var text strings.Builder
	for _, job := range l.Jobs {
		fmt.Fprintf(&text, "%d %s -1 %s %d -1 -1 %[4]d -1 -1 1 %d %d -1 -1 -1 -1 -1\n",
			job.Number, formatSeconds(job.Submit), formatSeconds(job.Runtime), job.Tasks, job.User, job.Group)
	}
	return text.String()
}

func formatSeconds(d time.Duration) string {
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.6f", d.Seconds()), "0"), ".")
}
