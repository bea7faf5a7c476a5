package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// workPerFinish is what it costs, in the units of Schedule, to end an app.
const workPerFinish = 16

// dependencies are an app's ties to others. Each is looked at once, when the earlier app ends.
type dependencies struct {
	// awaited counts the unfinished apps that it comes after.
	awaited int
	// unmet, if set, says why it can never start. It is then listed in unmetApps.
	unmet string
	// dependents come after it. Those that are true need it to succeed.
	dependents map[model.AppID]bool
}

// prerequisites returns the apps that a job comes after, and for each whether it must succeed.
func prerequisites(job *model.Job) map[model.AppID]bool {
	if len(job.After)+len(job.AfterAny) == 0 {
		return nil
	}
	all := map[model.AppID]bool{}
	for _, id := range job.AfterAny {
		all[id] = false
	}
	for _, id := range job.After {
		all[id] = true
	}
	return all
}

// checkDependencies returns those that a job would start with. A job can name only apps that are
// older than it, so there is no cycle to look for.
func (as *appSet) checkDependencies(job *model.Job, ended []model.EndedApp) (d dependencies, err error) {
	needed := prerequisites(job)
	for _, earlier := range ended {
		if needed[earlier.ID] && earlier.State != model.AppSucceeded && d.unmet == "" {
			d.unmet = describeUnmet(earlier)
		}
		delete(needed, earlier.ID)
	}
	for _, id := range slices.Concat(job.After, job.AfterAny) {
		if _, isAwaited := needed[id]; isAwaited && as.byID[id] == nil {
			return d, model.Refuse(model.NotFound, "after", "there is no %s, or it finished too long ago", id)
		}
	}
	d.awaited = len(needed)
	return d, nil
}

func describeUnmet(earlier model.EndedApp) string {
	if earlier.State == model.AppKilled {
		return fmt.Sprintf("its dependency %s was killed", earlier.ID)
	}
	return fmt.Sprintf("its dependency %s failed", earlier.ID)
}

// link ties an app to those that it waits for, and returns how many it found.
func (as *appSet) link(a *app) (found int) {
	for id, mustSucceed := range prerequisites(a.job) {
		if earlier := as.byID[id]; earlier != nil {
			if earlier.dependents == nil {
				earlier.dependents = map[model.AppID]bool{}
			}
			earlier.dependents[a.id] = mustSucceed
			found++
		}
	}
	if a.unmet != "" {
		as.unmetApps = append(as.unmetApps, a.id)
	}
	return found
}

// unlink follows the end of an app. Those that can now never start are ended by Schedule, so that
// a long chain of them takes many turns and not one long one.
func (as *appSet) unlink(a *app, state model.AppState) {
	for id := range prerequisites(a.job) {
		if earlier := as.byID[id]; earlier != nil {
			delete(earlier.dependents, a.id)
		}
	}
	if len(a.dependents) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(a.dependents)) {
		later := as.byID[id]
		later.awaited--
		if a.dependents[id] && state != model.AppSucceeded && later.unmet == "" {
			later.unmet, as.unmetApps = describeUnmet(model.EndedApp{ID: a.id, State: state}), append(as.unmetApps, id)
		}
		if later.isWithheld() {
			as.noteChange(later)
		} else {
			as.recountApp(later)
		}
	}
}

// endUnmet ends one of the apps that can never start, and returns the work done.
func (as *appSet) endUnmet() (work int) {
	a := as.byID[as.unmetApps[0]]
	as.unmetApps = as.unmetApps[1:]
	if a == nil {
		return 1
	}
	as.finish(a, model.AppFailed, a.unmet)
	return workPerFinish
}

// groupDependencies are an ask's ties to the other groups of its job. They follow from the counts
// of tasks, and so are not stored.
type groupDependencies struct {
	// awaitedGroups counts those that it comes after, and that have tasks left to succeed.
	awaitedGroups int
	// skippedFor is a group that it comes after, directly or not, and that has a failed task.
	skippedFor *ask
	followers  []*ask
}

// linkGroups comes before the app's waiting work is first counted.
func (a *app) linkGroups() {
	if !slices.ContainsFunc(a.asks, func(k *ask) bool { return len(k.group.After) > 0 }) {
		return
	}
	named := make(map[string]*ask, len(a.asks))
	for _, k := range a.asks {
		named[k.group.Name] = k
	}
	for _, k := range a.asks {
		for _, name := range k.group.After {
			earlier := named[name]
			earlier.followers = append(earlier.followers, k)
			if earlier.succeeded < earlier.total {
				k.awaitedGroups++
			}
		}
	}
	for _, k := range a.asks {
		if k.failed > 0 {
			k.skipFollowers(k, func(*ask) {})
		}
	}
}

func (k *ask) skipFollowers(failed *ask, skipped func(*ask)) {
	for _, later := range k.followers {
		if later.skippedFor == nil {
			later.skippedFor = failed
			skipped(later)
			later.skipFollowers(failed, skipped)
		}
	}
}

// tellFollowers follows the end of some of an ask's tasks.
func (as *appSet) tellFollowers(k *ask) {
	switch {
	case k.failed > 0:
		k.skipFollowers(k, as.recount)
	case k.succeeded == k.total:
		for _, later := range k.followers {
			later.awaitedGroups--
			as.recount(later)
			as.backlog.askChanged(later)
		}
	}
}
