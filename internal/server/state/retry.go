package state

import (
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// failedRun is some of a group's tasks that have ended for good, and not well. Unlike attempts, these
// are all kept, so that a retry leaves none out. As runs, the million that one kill may end take a few records.
type failedRun struct{ ask, first, last int32 }

func (r *Recorder) noteFailed(a *App, ask, index int32) {
	if len(a.failed) > a.failedStored {
		if run := &a.failed[len(a.failed)-1]; run.ask == ask && (index == run.last+1 || index == run.first-1) {
			run.first, run.last = min(run.first, index), max(run.last, index)
			return
		}
	}
	a.failed = append(a.failed, failedRun{ask, index, index})
	r.grow(a, bytesPerFailedRun)
}

// Rerun is what is kept of a finished app in order to submit it again. It is empty for one that
// finished before such things were kept. It never changes, and may be read on any goroutine.
type Rerun struct {
	// job is an encoded heddlev1.Job.
	job []byte
	// unsuccessful has the indexes of each group that did not succeed. It is nil if they are not known.
	unsuccessful []string
}

// Job returns the job, or nil if it was not kept.
func (r Rerun) Job() (*model.Job, error) {
	if len(r.job) == 0 {
		return nil, nil // Not kept is no error.
	}
	m, err := decode[heddlev1.Job](r.job)
	if err != nil {
		return nil, err
	}
	return wire.ParseJob(m)
}

// Unsuccessful returns, for each group, the tasks that did not succeed. It is nil if they are not known.
func (r Rerun) Unsuccessful() (groups []model.Indexes, err error) {
	for _, text := range r.unsuccessful {
		set, err := readIndexes(text)
		if err != nil {
			return nil, err
		}
		groups = append(groups, set)
	}
	return groups, nil
}

// readIndexes takes "" for none.
func readIndexes(text string) (model.Indexes, error) {
	if text == "" {
		return nil, nil
	}
	return model.ParseIndexes(text)
}

// noteCancelled records a task that was killed while it waited.
func (r *Recorder) noteCancelled(t *scheduler.CancelledTask) {
	a := r.live[t.App]
	r.addAttempt(a, &t.Attempt)
	r.noteFailed(a, t.Ask, t.Index)
	if t.Number > 0 {
		r.drop(a, appKey(a.ID, taskPart, t.Ask, t.Index))
	}
	if !slices.Contains(a.progressed, t.Ask) {
		a.progressed = append(a.progressed, t.Ask)
	}
}

// Rerun is for an app that has finished.
func (a *App) Rerun() Rerun { return a.rerun }

func readRerun(m *storedv1.Final) Rerun {
	return Rerun{job: m.GetJob(), unsuccessful: m.GetUnsuccessful()}
}

// storeFailed writes the failures that are new.
func (r *Recorder) storeFailed(a *App) {
	for _, run := range a.failed[a.failedStored:] {
		key := appKey(a.ID, failedPart, run.ask, run.first, run.last)
		a.keys[key] = struct{}{}
		r.Add(store.Change{Key: key, Value: []byte{}})
	}
	a.failedStored = len(a.failed)
}

// readFailed takes what follows failedPart in a key.
func readFailed(name string) (failedRun, error) {
	askText, name, _ := strings.Cut(name, "/")
	firstText, lastText, _ := strings.Cut(name, "/")
	ask, askError := parseIndex(askText)
	first, firstError := parseIndex(firstText)
	last, err := parseIndex(lastText)
	return failedRun{ask, first, last}, cmp.Or(askError, firstError, err)
}

// keepForRerun completes the last record of an app. Waiting has the tasks of each group that had yet to run.
func (a *App) keepForRerun(final *storedv1.Final, status *model.AppStatus, waiting []model.Indexes) {
	final.Job, _ = proto.Marshal(wire.Job(a.job)) // It was encoded at its admission.
	if !status.Driven && !status.Gang {
		final.Unsuccessful = a.unsuccessful(status.Groups, waiting)
	}
	a.rerun, a.job, a.failed = readRerun(final), nil, nil
}

// unsuccessful returns nil unless every task is accounted for, which it is not if some failed under
// a release that kept no record of which.
func (a *App) unsuccessful(groups []model.GroupStatus, waiting []model.Indexes) []string {
	ranges := make([][]model.IndexRange, len(groups))
	for i := range waiting {
		ranges[i] = slices.Clone(waiting[i])
	}
	for _, run := range a.failed {
		if int(run.ask) < len(ranges) {
			ranges[run.ask] = append(ranges[run.ask], model.IndexRange{First: run.first, Last: run.last})
		}
	}
	texts := make([]string, len(groups))
	for i := range groups {
		set := model.NewIndexes(ranges[i]...)
		if set.Len()+groups[i].Succeeded != groups[i].Count {
			return nil
		}
		texts[i] = set.String()
	}
	return texts
}
