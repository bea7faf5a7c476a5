package state_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var seeds = flag.Uint64("seeds", 12, "how many random histories are recorded")

// durable is all that a restart must keep.
type durable struct {
	Snapshot  *scheduler.Snapshot
	Draining  map[config.Path]*config.Queue
	Apps      []*state.App
	Processes map[model.ContainerID]string
	Attempts  map[model.AppID][]model.Attempt
	// Bytes has the total under 0.
	Bytes map[model.AppID]int
}

func durableOf(opened *state.Opened, apps []*state.App) durable {
	d := durable{
		Snapshot: opened.Core.Snapshot(), Draining: map[config.Path]*config.Queue{}, Apps: apps, Attempts: map[model.AppID][]model.Attempt{},
		Processes: map[model.ContainerID]string{}, Bytes: map[model.AppID]int{0: opened.Recorder.LiveMemory()},
	}
	for _, q := range d.Snapshot.Queues {
		if spec := *q.Spec; q.Draining {
			// The rest is about apps that have yet to come, or about the file.
			spec.Line, spec.Children, spec.AutoCreate, spec.Formerly = 0, nil, nil, ""
			d.Draining[spec.Path] = &spec
		}
	}
	for _, a := range apps {
		d.Attempts[a.ID], _ = a.Attempts().Decode() // One that fails differs from what was recorded.
		d.Bytes[a.ID] = a.Memory()
		if a.Final != nil {
			a.Unacknowledged = nil
		}
		for _, c := range opened.Core.AppContainers(a.ID) {
			d.Processes[c.ID] = strings.Join(opened.Recorder.Process(c.ID).GetCommand(), " ")
		}
	}
	return d
}

var alike = cmp.Options{
	cmpopts.EquateEmpty(), protocmp.Transform(),
	cmpopts.IgnoreUnexported(scheduler.Snapshot{}, scheduler.TaskRecord{}, state.App{}),
	cmpopts.IgnoreFields(scheduler.Snapshot{}, "Config", "Queues", "History"),
	cmpopts.IgnoreFields(scheduler.NodeRecord{}, "UncountedSince"), // A restart sets it.
	// The groups are compared as they were admitted, in Asks.
	cmpopts.IgnoreFields(model.Job{}, "Tasks", "Master"),
	cmp.FilterValues(func(x, y *model.TaskGroup) bool { return x != nil && y != nil && x.Name != "" }, cmp.Comparer(func(x, y *model.TaskGroup) bool {
		return x.Name == y.Name && maps.Equal(x.Resources, y.Resources)
	})),
	cmpopts.AcyclicTransformer("extras", func(e *scheduler.TaskExtras) scheduler.TaskExtras {
		return *slices.DeleteFunc([]*scheduler.TaskExtras{e, {}}, func(e *scheduler.TaskExtras) bool { return e == nil })[0]
	}),
	cmpopts.IgnoreMapEntries(func(_ resource.Name, amount resource.Quantity) bool { return amount == 0 }),
	cmpopts.SortSlices(func(x, y scheduler.TaskRecord) bool { return x.Index < y.Index }),
	cmpopts.SortSlices(func(x, y scheduler.NodeRecord) bool { return x.Spec.ID < y.Spec.ID }),
	cmpopts.SortSlices(func(x, y model.NodeID) bool { return x < y }),
	cmpopts.SortSlices(func(x, y model.Receipt) bool { return x.Container.Serial < y.Container.Serial }),
}

func TestWhatIsOpenedIsWhatWasRecorded(t *testing.T) {
	kinds := map[string]bool{}
	for seed := range *seeds {
		w := newWorld(t, seed)
		for step := range 200 {
			w.act()
			if w.IntN(3) == 0 {
				w.commit()
			}
			if step%25 != 24 {
				continue
			}
			w.commit()
			for key := range w.store.Records() {
				if segments := strings.Split(string(key), "/"); segments[0] == "app" {
					kinds[segments[2]] = true
				} else {
					kinds[segments[0]] = true
				}
			}
			before, epoch := durableOf(w.Opened, w.apps), w.Recorder.Epoch()
			reopened, err := w.open(w.store)
			w.must(err)
			if diff := cmp.Diff(before, durableOf(reopened, reopened.Apps), alike); diff != "" || len(reopened.Orphans) > 0 {
				t.Fatalf("seed %d, step %d: strays %v, and (-recorded +opened):\n%s", seed, step, reopened.Orphans, diff)
			}
			if w.IntN(2) == 0 {
				w.restart()
				if w.Recorder.Epoch() <= epoch {
					t.Fatalf("epoch %d follows %d", w.Recorder.Epoch(), epoch)
				}
			}
		}
		w.checkThatNothingIsLeftBehind()
	}
	want := []string{"ask", "attempts", "cluster", "counters", "decayed", "ended", "failed", "final", "host", "job", "node", "progress", "queue", "receipt", "standing", "task", "usage"}
	if got := slices.Sorted(maps.Keys(kinds)); !slices.Equal(got, want) {
		t.Errorf("the histories made records of kinds %v, so not all of %v were tried", got, want)
	}
}

func (w *world) checkThatNothingIsLeftBehind() {
	for _, a := range w.apps {
		if a.Final == nil {
			w.must(w.Core.Kill(operator, a.ID, ""))
			w.note()
		}
		w.Recorder.Forget(a)
	}
	w.commit()
	for key := range w.store.Records() {
		if kind, _, _ := strings.Cut(string(key), "/"); !slices.Contains([]string{"cluster", "node", "counters", "decayed", "usage"}, kind) {
			w.t.Fatalf("every app has gone, and %s is still stored", key)
		}
	}
	if bytes := w.Recorder.LiveMemory(); bytes != 0 {
		w.t.Fatalf("every app has gone, and %d bytes are still counted", bytes)
	}
}

func busyWorld(t *testing.T, seed uint64) *world {
	w := newWorld(t, seed)
	for range 120 {
		w.act()
	}
	w.commit()
	return w
}

// changed returns a copy of the store with one change.
func (w *world) changed(change store.Change) *statetest.Memory {
	var changes []store.Change
	for key, value := range w.store.Records() {
		changes = append(changes, store.Change{Key: key, Value: value})
	}
	copied := &statetest.Memory{}
	w.must(copied.Commit(w.t.Context(), append(changes, change)))
	return copied
}

func TestAnyOneRecordCanBeSetAside(t *testing.T) {
	for seed := range *seeds / 3 {
		w := busyWorld(t, seed)
		for key := range w.store.Records() {
			opened, err := w.open(w.changed(store.Change{Key: key}))
			w.must(err)
			output := opened.Core.TakeOutput()
			opened.Recorder.Note(&output)
			opened.Recorder.Take()
			if problems := opened.Core.Audit().Problems; len(problems) > 0 {
				t.Fatalf("seed %d, without %s: %v", seed, key, problems)
			}
			for _, a := range w.apps {
				ownRecord := strings.HasPrefix(string(key), fmt.Sprintf("app/%d/", a.ID))
				if was, is := len(w.Core.AppContainers(a.ID)), len(opened.Core.AppContainers(a.ID)); !ownRecord && was != is {
					t.Fatalf("seed %d, without %s: %s had %d containers, and has %d", seed, key, a.ID, was, is)
				}
			}
		}
	}
}

func TestARecordThatMakesNoSenseIsNamed(t *testing.T) {
	w := busyWorld(t, 1)
	for _, key := range append(slices.Collect(maps.Keys(w.store.Records())), "app/x/job", "app/1/task/0/-1", "app/1/what/0") {
		if strings.Contains(string(key), "/host/") || strings.Contains(string(key), "/failed/") {
			continue // It has no content.
		}
		_, err := w.open(w.changed(store.Change{Key: key, Value: []byte{0xff}}))
		if damage, ok := errors.AsType[*store.DamagedError](err); !ok || !slices.Equal(damage.Keys, []store.Key{key}) {
			t.Errorf("with %s damaged, got %v", key, err)
		}
	}
}
