package scheduler

import (
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// failuresToAvoid is how many of an app's tasks must fail on a node, with none succeeding there,
	// for the app to stop using it. It takes more where one has succeeded, or a job whose tasks often fail
	// for their own reasons would in time give up every node.
	failuresToAvoid       = 3
	failuresToAvoidProven = 12
	// firstPause is how long an app stays off nodes when it cannot tell that others will do.
	firstPause   = 10 * time.Minute
	longestPause = 48 * time.Hour
	// mostLookedAt bounds the tasks that are looked through after a failure, or for a grant.
	mostLookedAt = 64
)

// failureLog is where an app's tasks have failed. Most apps have none.
type failureLog struct {
	// inARow counts the failures on each node since a task last succeeded there.
	inARow map[model.NodeID]int
	byTask map[taskID][]model.NodeID
	// suspects have had enough failures to be avoided. They become bad when a task succeeds elsewhere.
	suspects, bad map[model.NodeID]bool
	// proven has the nodes on which a task has succeeded.
	proven map[model.NodeID]bool
	// runsElsewhere has the suspects avoided too, since a task is still running on a node with no failures,
	// or none has been tried elsewhere.
	runsElsewhere bool
	// After pause, with no task running to show that other nodes will do, avoided ones are tried again.
	pause   time.Duration
	retryAt model.Time
}

type taskID struct{ ask, index int32 }

func (f *failureLog) clone() *failureLog {
	c := *f
	c.inARow, c.byTask, c.suspects, c.bad = maps.Clone(f.inARow), maps.Clone(f.byTask), maps.Clone(f.suspects), maps.Clone(f.bad)
	c.proven = maps.Clone(f.proven)
	return &c
}

// nodesOf returns the nodes that a retry should pass over if it can. Any member may have failed a gang.
func (f *failureLog) nodesOf(k *ask, t task) []model.NodeID {
	if k.app.gang {
		return f.byTask[taskID{}]
	}
	return f.byTask[taskID{k.number, t.index}]
}

func (a *app) avoidsNodes() bool {
	f := a.failures
	return f != nil && (len(f.bad) > 0 || f.runsElsewhere && len(f.suspects) > 0)
}

func (k *ask) avoidsNodes() bool { return len(k.group.Avoid) > 0 || k.app.avoidsNodes() }

// avoids reports whether the ask must stay off a node, for its app's failures or because it says so.
func (k *ask) avoids(n *node) bool {
	f := k.app.failures
	return f != nil && (f.bad[n.Spec.ID] || f.runsElsewhere && f.suspects[n.Spec.ID]) || k.excludes(n)
}

func (k *ask) excludes(n *node) bool {
	_, listed := slices.BinarySearch(k.group.Avoid, n.Spec.ID)
	return listed
}

// noteOutcome follows the end of a container. One bad node must not fail a job, and a job that fails
// everywhere must not be kept waiting, so a node is avoided only on evidence that others are better.
func (as *appSet) noteOutcome(c *container, outcome model.Outcome) {
	a, id := c.ask.app, c.node.Spec.ID
	if a.failures == nil {
		if !isFailure(outcome) {
			return
		}
		a.failures = &failureLog{
			inARow: map[model.NodeID]int{}, byTask: map[taskID][]model.NodeID{},
			suspects: map[model.NodeID]bool{}, bad: map[model.NodeID]bool{}, proven: map[model.NodeID]bool{}, pause: firstPause,
		}
	}
	f, key := a.failures, taskID{c.ask.number, c.index}
	if a.gang {
		key = taskID{}
	}
	switch {
	case isFailure(outcome):
		if c.mayRunAgain(outcome) {
			earlier := f.byTask[key]
			f.byTask[key] = append(slices.Clip(earlier[max(len(earlier)-mostLookedAt, 0):]), id)
		} else {
			delete(f.byTask, key)
		}
		f.inARow[id]++
		// With no evidence either way, it waits once for another node before it spends more retries here.
		hasTriedNoOther := len(f.inARow) == 1 && len(f.proven) == 0 && f.pause == firstPause && c.ask.hosts() > 1
		runsElsewhere := !a.gang && (hasTriedNoOther || a.runsOnANodeWithoutFailures())
		if runsElsewhere != f.runsElsewhere {
			as.changeAvoided(a, func() { f.runsElsewhere = runsElsewhere })
		}
		if f.isSuspect(id) && !f.bad[id] && !f.suspects[id] {
			f.suspects[id] = true
			if f.runsElsewhere {
				as.cluster.countAvoided(id, 1)
				as.avoidedChanged(a)
			}
		}
	case outcome == model.Succeeded && !a.gang:
		delete(f.byTask, key)
		delete(f.inARow, id)
		f.proven[id] = true
		if len(f.suspects) > 0 || f.bad[id] {
			as.changeAvoided(a, func() {
				maps.Copy(f.bad, f.suspects)
				clear(f.suspects)
				delete(f.bad, id)
			})
		}
	}
	if !f.runsElsewhere {
		f.retryAt = as.now.Add(f.pause)
		as.armAvoidedRetry(a)
	}
}

func (f *failureLog) isSuspect(id model.NodeID) bool {
	return f.inARow[id] >= failuresToAvoidProven || f.inARow[id] >= failuresToAvoid && !f.proven[id]
}

func (a *app) runsOnANodeWithoutFailures() bool {
	for _, k := range a.asks {
		for _, c := range k.containers[:min(len(k.containers), mostLookedAt)] {
			if !k.master && a.failures.inARow[c.node.Spec.ID] == 0 {
				return true
			}
		}
	}
	return false
}

// changeAvoided makes a change to the nodes that an app avoids.
func (as *appSet) changeAvoided(a *app, change func()) {
	as.countAllAvoided(a, -1)
	change()
	as.countAllAvoided(a, 1)
	as.avoidedChanged(a)
}

func (as *appSet) countAllAvoided(a *app, sign int) {
	for id := range a.failures.bad {
		as.cluster.countAvoided(id, sign)
	}
	if a.failures.runsElsewhere {
		for id := range a.failures.suspects {
			as.cluster.countAvoided(id, sign)
		}
	}
}

func (cl *cluster) countAvoided(id model.NodeID, sign int) {
	cl.avoidedBy[id] += sign
	if cl.avoidedBy[id] == 0 {
		delete(cl.avoidedBy, id)
	}
}

func (as *appSet) avoidedChanged(a *app) {
	a.failures.retryAt = as.now.Add(a.failures.pause)
	as.armAvoidedRetry(a)
	as.backlog.appChanged(a)
	for _, k := range a.asks {
		k.listCandidates()
		as.backlog.retry(k)
	}
}

// armAvoidedRetry sees that an app does not wait for ever for other nodes, which may be full or gone.
func (as *appSet) armAvoidedRetry(a *app) {
	f := a.failures
	if !a.avoidsNodes() {
		as.disarm(a.avoidedRetry)
		return
	}
	as.arm(&a.avoidedRetry, f.retryAt, func() {
		isIdle := !slices.ContainsFunc(a.asks, func(k *ask) bool { return !k.master && k.running > 0 })
		if !isIdle && !f.runsElsewhere {
			return // The next end of a task sets this again.
		}
		f.pause = min(2*f.pause, longestPause)
		as.changeAvoided(a, func() {
			f.runsElsewhere = false
			if isIdle {
				clear(f.bad)
			}
		})
	})
}

// takeRetry removes and returns a task that is to run again, if the node is a good place for one. A
// task that has failed there goes only if no other can.
func (k *ask) takeRetry(n *node) (t task, ok bool) {
	at := 0
	if f := k.app.failures; f != nil && !k.app.gang {
		at = slices.IndexFunc(k.again[:min(len(k.again), mostLookedAt)], func(t task) bool { return !slices.Contains(f.nodesOf(k, t), n.Spec.ID) })
	}
	if len(k.again) == 0 || at < 0 && k.unbegun() > 0 {
		return t, false
	}
	at = max(at, 0)
	t = k.again[at]
	copy(k.again[1:], k.again[:at])
	k.again = k.again[1:]
	return t, true
}
