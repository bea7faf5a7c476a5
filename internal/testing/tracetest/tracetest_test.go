package tracetest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/internal/sim/trace"
)

func TestAGeneratedLogReadsBackAndHasTheAwkwardCases(t *testing.T) {
	const cpus = 12
	log := Generate(7, 300, cpus)
	read, err := trace.Read(strings.NewReader(Format(Generate(7, 300, cpus))))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(log, read); diff != "" {
		t.Errorf("(-generated +read):\n%s", diff)
	}
	var instant, whole, together bool
	for i, job := range log.Jobs {
		instant = instant || job.Runtime == 0
		whole = whole || job.Tasks == cpus
		together = together || i > 0 && job.Submit == log.Jobs[i-1].Submit
		if job.Tasks > cpus {
			t.Errorf("job %d has %d tasks", job.Number, job.Tasks)
		}
	}
	if !instant || !whole || !together {
		t.Errorf("takes no time: %t, needs every cpu: %t, arrives together: %t", instant, whole, together)
	}
}
