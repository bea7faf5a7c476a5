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

type app struct {
	id   model.AppID
	user config.User
	job  *model.Job
	// These repeat the job, since every grant reads them.
	priority                int32
	driven, gang, hasMaster bool

	leaf   *queue
	member *member
	account
	asks []*ask

	// entered and waits say that the app is among its leaf's apps, and among those that wait.
	entered, waits bool
	// changed says that it is listed for the next output.
	changed bool
	// feasibleAsks counts the asks that wait for something that a node could hold.
	feasibleAsks int
	// turn is the app's place in a strict leaf.
	turn *turn
	// A waiting gang stands in line as one, through its lead ask.
	gangNeed *need
	lead     *ask
	// entitlement is the app's part of its leaf's, if the policy gives apps one.
	entitlement *portion

	submitted, started model.Time
	// failure describes the first task that ran out of retries, and exitCode is its status.
	failure  string
	exitCode int32
	receipts []model.Receipt
	lifetime *timer

	listed          ordered.Entry[model.AppID, *app]
	inLeaf, waiting ordered.Place
}

func newApp(id model.AppID, user config.User, job *model.Job, submitted model.Time) *app {
	a := &app{id: id, job: job, user: user, submitted: submitted, priority: job.Priority, driven: job.Driven, gang: job.Gang, hasMaster: job.Master != nil}
	a.listed.Value = a
	return a
}

// ask is a number of like containers that an app wants: a task group, or a driven app's Ask.
type ask struct {
	app   *app
	line  *line
	place ordered.Place
	group *model.TaskGroup
	*shape
	index int
	// managed containers are launched by Heddle, and the others by their app.
	managed, master bool
	// prefers says that it names nodes or racks.
	prefers bool

	// again holds the tasks that are to run once more. New ones are numbered from nextIndex.
	nextIndex  int32
	again      []task
	containers []*container
	// finished holds the members of a gang that have succeeded, since they run again if it restarts.
	finished []finishedMember

	total, pending, running, succeeded, failed, dropped int
	// wanted is the part of pending that counts towards the leaf's demand.
	wanted int
	// servedAt is when the ask began to wait, or its latest grant.
	servedAt model.Time
	ties

	// allowed is the part of wanted that limits let through; see trimDemand.
	allowed, marked, preempted int
	// since is when the ask began to wait.
	since         model.Time
	localityTimer *timer
	// stated is a driven app's shape as it gave it, before rounding.
	stated *model.Shape
}

// task is the identity that a container takes on.
type task struct {
	index, attempt, failures int32
	// evictions counts the times that it has been preempted in one lull.
	evictions int32
	lull      lull
	// noRequeue is set by ForbidRequeue, for one attempt.
	noRequeue bool
}

// next returns the task's next attempt.
func (t task) next() task { return task{index: t.index, attempt: t.attempt + 1, failures: t.failures} }

func (a *app) seniority() policy.Seniority {
	return policy.Seniority{Priority: a.priority, Age: uint64(a.id)}
}

func (a *app) hasRun() bool { return a.books.AppsRunning > 0 }

func (a *app) master() *ask {
	if !a.hasMaster {
		return nil
	}
	return a.asks[0]
}

// unit returns the asks that are placed together with k: all of a gang, or k alone.
func (k *ask) unit() []*ask {
	if k.app.gang {
		return k.app.asks
	}
	return k.app.asks[k.index : k.index+1]
}

// leader returns the ask that stands in line for k's unit. It is nil for a gang that is running.
func (k *ask) leader() *ask {
	if k.app.gang {
		return k.app.lead
	}
	return k
}

// need returns what must be found for the ask to go on.
func (k *ask) need() *need {
	if k.app.gang {
		return k.app.gangNeed
	}
	return &k.alone
}

func (s *Scheduler) addAsk(a *app, r *request) *ask {
	k := &ask{
		app: a, group: r.group, shape: s.useShape(r), index: len(a.asks),
		managed: r.managed, master: r.master, total: r.group.Count,
		prefers: len(r.group.Prefer.Nodes)+len(r.group.Prefer.Racks) > 0,
	}
	a.asks = append(a.asks, k)
	return k
}

// outstanding returns what the ask wants in all, less what it has had.
func (k *ask) outstanding() int { return max(k.total-k.running-k.succeeded-k.failed-k.dropped, 0) }

// recount brings pending up to date, after a container ended or the total changed.
func (s *Scheduler) recount(k *ask) {
	pending := k.outstanding()
	if pending == k.pending {
		return
	}
	if k.pending == 0 {
		k.since, k.servedAt = s.now, s.now
	}
	s.postPending(k, pending-k.pending)
	s.trimPromises(k)
}

// enter puts an app, with all that it has, in a leaf.
func (s *Scheduler) enter(a *app, leaf *queue) {
	a.leaf, a.member = leaf, leaf.join(a.user)
	leaf.apps.Put(a, &a.inLeaf, bySeniority(a.seniority()), ordered.None{})
	a.entered = true
	s.postApp(a, 1)
	s.updateYield(a.member)
	s.reconsider(a)
}

// leave undoes enter.
func (s *Scheduler) leave(a *app) {
	for _, k := range a.asks {
		s.dropPromises(k)
	}
	a.leaf.apps.Remove(a, &a.inLeaf)
	a.entered = false
	s.reconsider(a)
	s.postApp(a, -1)
	s.relieveLimits(a)
}

// startClocks stops the idle clocks of an app's queue and user, and starts that of its lifetime.
func (s *Scheduler) startClocks(a *app) {
	s.disarm(a.leaf.idleTimer)
	for m := a.member; m != nil; m = m.parent {
		s.trackIdleness(m)
	}
	s.limitLifetime(a)
}

// vacated starts the idle clocks that an app's departure calls for.
func (s *Scheduler) vacated(left *member) {
	for m := left; m != nil; m = m.parent {
		s.trackIdleness(m)
	}
	s.retireIfEmpty(left.queue)
}

func (s *Scheduler) limitLifetime(a *app) {
	limit := a.leaf.spec.MaxLifetime
	if limit == 0 || s.waives(a.submitted.Add(limit)) {
		s.disarm(a.lifetime)
		return
	}
	s.arm(&a.lifetime, a.submitted.Add(limit), func() {
		if s.missing > 0 && a.awaitsNodes() { // It may have finished in time, with nobody to tell.
			s.arm(&a.lifetime, s.now.Add(time.Second), a.lifetime.Value)
			return
		}
		s.finish(a, model.AppKilled, fmt.Sprintf("it passed the maxLifetime of %s, %s", a.leaf.path(), limit))
	})
}

func (a *app) awaitsNodes() bool {
	return slices.ContainsFunc(a.asks, func(k *ask) bool {
		return slices.ContainsFunc(k.containers, func(c *container) bool { return c.node.missing })
	})
}

// finish ends an app, and forgets it.
func (s *Scheduler) finish(a *app, state model.AppState, message string) {
	for _, k := range a.asks {
		for len(k.containers) > 0 {
			s.retire(k.containers[len(k.containers)-1], model.Exit{Outcome: model.Killed, Message: "its app ended"}, true)
		}
	}
	s.withdraw(a)
	s.disarm(a.lifetime)
	switch state {
	case model.AppSucceeded:
		a.count(metrics.Counters{AppsSucceeded: 1})
	case model.AppFailed:
		a.count(metrics.Counters{AppsFailed: 1})
	default:
		a.count(metrics.Counters{AppsKilled: 1})
	}
	status := s.appStatus(a)
	status.State, status.Message, status.Ended, status.ExitCode = state, message, s.now, a.exitCode
	s.output.Finished = append(s.output.Finished, status)
	s.noteChange(a)
	delete(s.apps, a.id)
	s.appsByID.Remove(&a.listed)
	s.vacated(a.member)
}

// withdraw takes an app that has no containers out of every line and every book.
func (s *Scheduler) withdraw(a *app) {
	for _, k := range a.asks {
		s.dropPromises(k)
		if k.pending > 0 {
			s.postPending(k, -k.pending)
		}
	}
	s.leave(a)
	for _, k := range a.asks {
		s.releaseShape(k.shape)
	}
}

func (s *Scheduler) findApp(id model.AppID) (*app, error) {
	if a := s.apps[id]; a != nil {
		return a, nil
	}
	return nil, model.Refuse(model.NotFound, "", "%s does not exist, or has finished", id)
}

// Kill ends an app and all its containers.
func (s *Scheduler) Kill(caller model.Caller, id model.AppID, message string) error {
	a, err := s.managedApp(caller, id)
	if err != nil {
		return err
	}
	if message == "" {
		message = "killed by " + string(caller.User)
	}
	s.finish(a, model.AppKilled, message)
	return nil
}

// Move takes an app, with its containers and its gauges, to another leaf, and returns its path.
// The app keeps its age, and what it added to counters stays behind.
func (s *Scheduler) Move(caller model.Caller, id model.AppID, name string) (config.Path, error) {
	a, err := s.managedApp(caller, id)
	if err != nil {
		return "", err
	}
	target, err := s.resolve(name)
	if err != nil {
		return "", err
	}
	if target.leaf == a.leaf {
		return a.leaf.path(), nil
	}
	if err := s.checkEntry(caller, target, a.leaf); err != nil {
		return "", err
	}
	if err := checkPriority(a.priority, target.spec); err != nil {
		return "", err
	}
	leaf := s.open(target)
	if err := s.checkMove(a, leaf); err != nil {
		s.closeUnused(target, leaf)
		return "", err
	}
	left := a.member
	s.leave(a)
	s.enter(a, leaf)
	// Its marks were justified by the queue that it left.
	s.liftMarks(a)
	s.startClocks(a)
	s.vacated(left)
	s.noteChange(a)
	return leaf.path(), nil
}

func (s *Scheduler) checkMove(a *app, leaf *queue) error {
	s.settle()
	for _, k := range a.asks {
		if err := s.checkSize(&k.size, leaf.spec, "resources"); err != nil && k.pending+k.running > 0 {
			return err
		}
		for _, c := range k.containers {
			for _, d := range c.allDraws() {
				if !d.slice.owner().contains(leaf) {
					return model.Refuse(model.Conflict, "queue", "%s uses capacity on %s that is reserved for %s, which %s may not use",
						a.id, c.node.spec.ID, d.slice.owner().path(), leaf.path())
				}
			}
		}
	}
	if l := s.limitOnMove(a, leaf); l.binds() {
		return model.Refuse(model.Conflict, "queue", "%s cannot move: %s", a.id, s.describeLimit(l))
	}
	return nil
}
