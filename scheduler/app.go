package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// appSet has the apps that have not finished, and takes them and their containers through their lives.
type appSet struct {
	*env
	cluster  *cluster
	tree     *queueTree
	shapes   *shapeCatalog
	backlog  *backlog
	promises *promiseSet
	marks    *markSet
	placer   *placer

	byID    map[model.AppID]*app
	inOrder ordered.Tree[model.AppID, *app]
	lastApp model.AppID
	// unmetApps can never start, and are yet to be ended.
	unmetApps []model.AppID

	containers directory
	// lastSerial goes on from one epoch to the next.
	lastSerial uint64
	unstarted  expiryList
	// endingApps are those that are too large to finish in one command.
	endingApps []*app
}

type app struct {
	id   model.AppID
	user config.User
	job  *model.Job
	// These repeat the job, since every grant reads them.
	priority                int32
	driven, gang, hasMaster bool
	// entered and waits say that the app is among its leaf's apps, and among those that wait.
	entered, waits bool
	// changed says that it is listed for the next output.
	changed bool
	// isEnding says that it finishes with its result as soon as its containers have all been ended.
	isEnding bool

	// asks leaves out those that are freed, whose counts are in freedCounts.
	asks []*ask
	// feasibleAsks counts the asks that wait for something that a node could hold.
	feasibleAsks int
	// rank is what its waiting asks were last ranked by.
	rank policy.Rank
	// alike is nil unless it has many asks, and its rank has moved.
	alike map[*requestGroup]*alikeAsks
	// failures is nil until a task has failed.
	failures   *failureLog
	memberSlot int
	// onNode counts its containers on each node, once they are too many to count for each status.
	onNode map[*node]int

	leaf      *queue
	userUsage *userUsage
	metrics.AppMetrics

	appTransient
	dependencies
	// timeoutChanged says that its nodes may have been told another timeout at first.
	paused, timeoutChanged bool
	// withheld is the sum of its asks', and promised that of their claims and holds.
	withheld, promised int
	// everyAsk is by number.
	everyAsk    []*ask
	freedCounts model.TaskCounts
	// askByName is for driven apps.
	askByName map[string]*ask

	// turn is the app's place in a strict leaf.
	turn *turn
	// A waiting gang waits as one, through its lead ask.
	gangNeed *need
	lead     *ask
	// gangPrefers says that some group of a gang names nodes or racks.
	gangPrefers bool
	// entitlement is the app's part of its leaf's, if the policy gives apps one.
	entitlement *portion

	submitted, started model.Time
	// granted says that it has had a container.
	granted bool
	// failure describes the first task that ran out of retries, and exitCode is its status.
	failure  string
	exitCode int32
	// result is how a driven app is to finish when its master ends, if it has said.
	result                 Result
	receipts               []model.Receipt
	lifetime, avoidedRetry *timer

	listed          ordered.Entry[model.AppID, *app]
	inLeaf, waiting ordered.Place
}

type appTransient struct {
	// rejoinedAt is when it last took a new place in line: with another priority, or after it was withheld.
	rejoinedAt model.Time
	// shortestFirstAge stands in for its age under order: shortest.
	shortestFirstAge uint64
	// bounded says that one of its claims stands only while it ends within its fair share.
	bounded bool
}

func newApp(id model.AppID, user config.User, job *model.Job, submitted model.Time) *app {
	a := &app{id: id, job: job, user: user, submitted: submitted, priority: job.Priority, driven: job.Driven, gang: job.Gang, hasMaster: job.Master != nil}
	a.listed.Value, a.AppMetrics = a, metrics.NewApp()
	return a
}

func (a *app) seniority() policy.Seniority {
	return policy.Seniority{Priority: a.priority, Age: uint64(a.id)}
}

func (a *app) hasRun() bool { return a.AppsRunning() > 0 }

func (a *app) master() *ask {
	if !a.hasMaster {
		return nil
	}
	return a.asks[0]
}

// enter puts an app, with all that it has, in a leaf.
func (as *appSet) enter(a *app, leaf *queue) {
	a.leaf, a.userUsage = leaf, leaf.join(a.user)
	leaf.apps.Put(a, &a.inLeaf, bySeniority(a.seniority()), ordered.None{})
	leaf.members.add(a)
	a.entered = true
	if a.shortestFirstAge == 0 {
		a.shortestFirstAge = as.tree.shortestFirstAge(a)
	}
	a.Enter(as.now, &leaf.QueueMetrics, a.user)
	for _, k := range a.asks { // Beside its executors, this leaf may have room that the last had not.
		k.listCandidates()
	}
	as.tree.carryMaster(a, 1)
	as.backlog.updateYield(a.userUsage)
	as.backlog.appChanged(a)
}

// leave undoes enter.
func (as *appSet) leave(a *app) {
	for _, k := range a.asks {
		as.promises.dropPromises(k)
	}
	a.leaf.apps.Remove(a, &a.inLeaf)
	a.leaf.members.remove(a)
	a.entered = false
	as.backlog.appChanged(a)
	a.Leave(as.now)
	as.tree.carryMaster(a, -1)
	as.backlog.relieveLimits(a)
}

func (qt *queueTree) carryMaster(a *app, sign int) {
	if master := a.master(); master != nil && master.running > 0 {
		a.countMaster(&master.cost, sign)
	}
	qt.usageChanged(a)
}

// startClocks stops the idle clocks of an app's queue and user, and starts that of its lifetime.
func (as *appSet) startClocks(a *app) {
	as.disarm(a.leaf.idleTimer)
	for u := a.userUsage; u != nil; u = u.parent {
		as.tree.trackIdleness(u)
	}
	as.limitLifetime(a)
}

// noteDeparture starts the idle clocks that an app's departure calls for.
func (qt *queueTree) noteDeparture(left *userUsage) {
	for m := left; m != nil; m = m.parent {
		qt.trackIdleness(m)
	}
	qt.retireIfEmpty(left.queue)
}

func (as *appSet) limitLifetime(a *app) {
	limit := a.leaf.Spec.MaxLifetime
	if limit == 0 || as.waives(a.submitted.Add(limit)) {
		as.disarm(a.lifetime)
		return
	}
	as.arm(&a.lifetime, a.submitted.Add(limit), func() {
		if as.cluster.missing > 0 && a.awaitsNodes() { // It may have finished in time, with nobody to tell.
			as.arm(&a.lifetime, as.now.Add(time.Second), a.lifetime.Value)
			return
		}
		as.finish(a, model.AppKilled, fmt.Sprintf("it passed the maxLifetime of %s, %s", a.leaf.path(), limit))
	})
}

func (a *app) awaitsNodes() bool {
	return slices.ContainsFunc(a.asks, func(k *ask) bool {
		return slices.ContainsFunc(k.containers, func(c *container) bool { return c.node.missing })
	})
}

const appEnded = "its app ended"

// finish ends an app, and forgets it.
func (as *appSet) finish(a *app, state model.AppState, message string) {
	if a.isEnding || a.AllocatedContainers() > mostEndedAtOnce {
		as.beginEnding(a, Result{State: state, Message: message})
		return
	}
	for _, k := range a.asks {
		for len(k.containers) > 0 {
			as.retire(k.containers[len(k.containers)-1], model.Exit{Outcome: model.Killed, Message: appEnded}, true)
		}
	}
	switch state {
	case model.AppSucceeded:
		a.Count(model.Counters{AppsSucceeded: 1})
	case model.AppFailed:
		a.Count(model.Counters{AppsFailed: 1})
	default:
		a.Count(model.Counters{AppsKilled: 1})
	}
	as.noteUnrun(a)
	as.withdraw(a)
	as.disarm(a.lifetime)
	if a.failures != nil {
		as.countAllAvoided(a, -1)
		as.disarm(a.avoidedRetry)
	}
	status := a.status(&as.kinds)
	status.State, status.Message, status.Ended, status.ExitCode = state, message, as.now, a.exitCode
	as.output.Finished = append(as.output.Finished, status)
	as.noteChange(a)
	delete(as.byID, a.id)
	as.unlink(a, state)
	as.inOrder.Remove(&a.listed)
	as.tree.noteDeparture(a.userUsage)
}

// withdraw takes an app that has no containers out of the backlog and the metrics.
func (as *appSet) withdraw(a *app) {
	for _, k := range a.asks {
		as.promises.dropPromises(k)
		as.tree.setWithheld(k, 0)
		if k.pending > 0 {
			as.tree.addPending(k, -k.pending)
		}
	}
	as.leave(a)
	for _, k := range a.asks {
		as.shapes.releaseShape(k.shape)
	}
}

func (as *appSet) findApp(id model.AppID) (*app, error) {
	if a := as.byID[id]; a != nil {
		return a, nil
	}
	return nil, model.Refuse(model.NotFound, "", "%s does not exist, or has finished", id)
}

// Kill ends an app and all its containers.
func (s *Scheduler) Kill(caller model.Caller, id model.AppID, message string) error {
	a, err := s.apps.managedApp(caller, id)
	if err != nil {
		return err
	}
	if message == "" {
		message = "killed by " + string(caller.User)
	}
	s.apps.finish(a, model.AppKilled, message)
	return nil
}

func (as *appSet) managedApp(caller model.Caller, id model.AppID) (*app, error) {
	a, err := as.findApp(id)
	if err == nil && a.user != caller.User && !as.tree.checker().Administers(caller, a.leaf.path()) {
		return nil, model.Refuse(model.Denied, "", "%s belongs to %s, and %s is not an admin of %s", id, a.user, caller.User, a.leaf.path())
	}
	return a, err
}
