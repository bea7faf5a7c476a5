package scheduler

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// TaskQuery picks some of the attempts of an app that have not ended.
type TaskQuery struct {
	// From is the first that may be returned.
	From             model.AttemptKey
	Pending, Running bool
	Limit            int
}

// Tasks returns the first attempts that pass a query, in order.
func (s *Scheduler) Tasks(id model.AppID, query TaskQuery) (found []model.Attempt) {
	a := s.apps.byID[id]
	for i := 0; a != nil && i < len(a.asks) && len(found) < query.Limit; i++ {
		if k := a.asks[i]; k.number >= query.From.Ask {
			found = append(found, k.tasks(&query, query.Limit-len(found))...)
		}
	}
	return found
}

// FirstRunning returns the first of an app's launched containers, in order of group and index, that
// has the group and the index, where those are given.
func (s *Scheduler) FirstRunning(id model.AppID, group string, index *int32) (_ model.Container, found bool) {
	a := s.apps.byID[id]
	for i := 0; a != nil && i < len(a.asks); i++ {
		k := a.asks[i]
		if group != "" && k.name() != group {
			continue
		}
		var first *container
		for _, c := range k.containers {
			if c.launched && (index == nil || c.index == *index) && (first == nil || c.index < first.index) {
				first = c
			}
		}
		if first != nil {
			return first.describe(), true
		}
	}
	return model.Container{}, false
}

// liveTask is a task with its container, which is nil while it waits.
type liveTask struct {
	index, attempt int32
	container      *container
}

func (k *ask) tasks(query *TaskQuery, limit int) []model.Attempt {
	first := firstTasks{ask: k.number, from: query.From, limit: limit}
	for i := 0; query.Running && i < len(k.containers); i++ {
		c := k.containers[i]
		first.offer(liveTask{c.index, c.attempt, c})
	}
	if query.Pending {
		k.offerWaiting(&first)
	}
	first.trim()
	attempts := make([]model.Attempt, len(first.tasks))
	for i, t := range first.tasks {
		attempts[i] = model.Attempt{AttemptKey: first.key(t), Group: k.group.Name, State: model.TaskPending}
		if c, attempt := t.container, &attempts[i]; c != nil {
			attempt.State, attempt.Container, attempt.Node, attempt.Started = model.TaskRunning, c.id, c.node.Spec.ID, c.granted
			attempt.Measured = c.measuredUse()
		}
	}
	return attempts
}

func (k *ask) offerWaiting(first *firstTasks) {
	again := k.again[:min(len(k.again), k.outstanding())] // A driven app may have lowered its total.
	for _, t := range again {
		first.offer(liveTask{index: t.index, attempt: t.attempt})
	}
	next, end := int(k.nextIndex), int(k.nextIndex)+k.outstanding()-len(again)
	if first.from.Ask == k.number {
		from, _ := k.order.Position(first.from.Index)
		next = max(next, int(from))
	}
	for position := next; position < min(end, next+first.limit+1); position++ {
		first.offer(liveTask{index: k.order.At(int32(position))})
	}
}

// noteUnrun lists the tasks that still wait, or were skipped, as a job finishes.
func (as *appSet) noteUnrun(a *app) {
	if a.driven || a.gang || !slices.ContainsFunc(a.asks, func(k *ask) bool { return k.spent() < k.total }) {
		return
	}
	unrun := make([]model.Indexes, len(a.asks))
	for i, k := range a.asks {
		ranges := k.order.Between(k.nextIndex, k.nextIndex+int32(k.unbegun()))
		for _, t := range k.again {
			ranges = append(ranges, model.IndexRange{First: t.index, Last: t.index})
		}
		unrun[i] = model.NewIndexes(ranges...)
	}
	if as.output.Unrun == nil {
		as.output.Unrun = map[model.AppID][]model.Indexes{}
	}
	as.output.Unrun[a.id] = unrun
}

// firstTasks keeps the lowest of the tasks that it is offered, in memory that follows the limit.
type firstTasks struct {
	ask   int32
	from  model.AttemptKey
	limit int
	tasks []liveTask
	// full says that tasks begins with as many as are wanted, in order.
	full bool
}

func (f *firstTasks) key(t liveTask) model.AttemptKey {
	return model.AttemptKey{Ask: f.ask, Index: t.index, Number: t.attempt}
}

func (f *firstTasks) offer(t liveTask) {
	if f.key(t).Compare(f.from) < 0 || f.full && t.index > f.tasks[f.limit-1].index {
		return
	}
	f.tasks = append(f.tasks, t)
	if len(f.tasks) >= 2*f.limit {
		f.trim()
	}
}

func (f *firstTasks) trim() {
	slices.SortFunc(f.tasks, func(x, y liveTask) int { return cmp.Compare(x.index, y.index) })
	f.tasks, f.full = f.tasks[:min(len(f.tasks), f.limit)], len(f.tasks) >= f.limit
}
