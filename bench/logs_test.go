package bench

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/sim"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/internal/testing/publicdata"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The log is from the Parallel Workloads Archive, and EASY's waits from a separate model. All is in virtual time.
func TestWaitsAgainstEASYBackfill(t *testing.T) {
	const easyMean, easyLongest = 6858.5, 262_194
	log, err := trace.Load(filepath.Join(publicdata.Folder(t, "traces"), "KTH-SP2-1996-2.1-cln.swf"))
	if err != nil {
		t.Fatal(err)
	}
	blank := *log
	blank.Jobs = slices.Clone(log.Jobs)
	for i := range blank.Jobs {
		blank.Jobs[i].Limit = 0
	}
	for _, c := range []struct {
		name, queues  string
		log           *trace.Log
		mean, longest float64
	}{
		{"default", "root: {}", log, 0.9, 1.25},
		{"no limits", "root: {}", &blank, 1.1, 2},
		{"shortest", "root: {order: shortest}", log, 0.78, 1.5},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			cfg, err := config.Parse([]byte(c.queues))
			if err != nil {
				t.Fatal(err)
			}
			nodes := sim.Numbered(model.NodeSpec{ID: "n", Resources: resource.List{resource.CPU: resource.Core}}, 100)
			result, err := (&sim.Trace{Config: cfg, Nodes: nodes, Log: c.log}).Run(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			mean, longest := result.Summary.MeanWait/easyMean, result.Summary.MaxWait/easyLongest
			if mean > c.mean || longest > c.longest || result.Summary.Apps != len(log.Jobs) {
				t.Errorf("%d jobs ran, with a mean wait of %.3f times EASY's and a longest of %.3f", result.Summary.Apps, mean, longest)
			}
		})
	}
}
