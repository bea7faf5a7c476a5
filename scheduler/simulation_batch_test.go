package scheduler

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// From firstBatchSeed on, runs also have dependencies, sweeps, pauses, updates and kills of tasks.
const firstBatchSeed = 1_000_000_000

func TestSimulationOfBatchWork(t *testing.T) {
	t.Parallel()
	for seed := range *seeds / 4 {
		simulate(t, firstBatchSeed+seed)
	}
}

func (sim *simulation) addOrder(job *model.Job) {
	d := sim.batch
	if d.IntN(3) == 0 {
		*oneOf(d, &job.After, &job.AfterAny) = []model.AppID{sim.someApp(), sim.someApp()}
	}
	for i := 0; i < len(job.Tasks) && !job.Gang; i++ {
		group := &job.Tasks[i]
		group.Name, group.MaxParallel = fmt.Sprint("g", i), d.IntN(3)
		if i > 0 && d.IntN(2) == 0 {
			group.After = []string{fmt.Sprint("g", d.IntN(i))}
		}
	}
}

func (sim *simulation) manage(id model.AppID) {
	d, s := sim.batch, sim.s
	var update model.AppUpdate
	switch d.IntN(4) {
	case 0:
		first := d.Int32N(3)
		indexes := model.NewIndexes(model.IndexRange{First: first, Last: first + d.Int32N(2)})
		sim.command(fmt.Sprint("kill tasks ", indexes, " of ", id), func() error { _, err := s.KillTasks(operator, id, "g0", indexes, ""); return err })
		return
	case 1:
		update.Priority = new(d.Int32N(3))
	case 2:
		update.Timeout = new(oneOf(d, 0, 10*time.Second, 2*time.Minute))
	default:
		update.Paused = new(s.apps.byID[id] != nil && !s.apps.byID[id].paused)
	}
	text, _ := json.Marshal(update)
	sim.command(fmt.Sprintf("update %s %s", id, text), func() error { return s.Update(operator, id, update) })
}
