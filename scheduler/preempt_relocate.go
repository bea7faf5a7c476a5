package scheduler

import (
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// restartRoom is the idle room in which the victims of ByRelocation are to restart. It is not promised to
// them. It is counted, so that no two of them rely on the same room.
type restartRoom struct {
	on     map[*node]vector
	nodeOf map[*container]*node
}

func (r *restartRoom) add(c *container, n *node) {
	if n == nil {
		return
	}
	if r.on == nil {
		r.on, r.nodeOf = map[*node]vector{}, map[*container]*node{}
	}
	r.on[n], r.nodeOf[c] = plus(r.on[n], &c.ask.cost), n
}

func (r *restartRoom) remove(c *container) {
	if n := r.nodeOf[c]; n != nil {
		r.on[n] = minus(r.on[n], &c.ask.cost)
		delete(r.nodeOf, c)
	}
}

// findRestartNodes counts the room of the victims that earlier plans have marked.
func (pr *preemptor) findRestartNodes() {
	if !pr.anyRelocating {
		return
	}
	pr.anyRelocating = false
	for c := range pr.marks.byDeadline.All() {
		if c.mark.receipt.Rule == model.ByRelocation {
			pr.anyRelocating = true
			pr.restarts.add(c, pr.otherNodeFor(c))
		}
	}
}

// restartNode returns a node on which the task of c would start again as soon as it was killed, or nil.
func (pr *preemptor) restartNode(p *plan, c *container) *node {
	a := c.ask.app
	if a.gang || c.ask.master || !c.mayRunAgain(model.Preempted) || c.ask.prefers || a.leaf.strict && a.leaf.PendingContainers() > 0 {
		return nil
	}
	// The room that it leaves under its limits must be there for it to take again.
	for u := a.userUsage; u != nil && u.queue.limited; u = u.parent {
		q := u.queue
		used := plus(plus(*q.Allocated(), q.Claimed()), &q.reserved)
		if q.contains(p.leader.app.leaf) {
			used.Add(&p.placing.cost)
		}
		if vec.Lacking(&used, &q.Limit)|vec.Lacking(u.Allocated(), &q.userLimit) != 0 {
			return nil
		}
	}
	return pr.otherNodeFor(c)
}

func (pr *preemptor) otherNodeFor(c *container) *node {
	k := c.ask
	outlasts := pr.cluster.lastDrainOutlasted(k)
	return k.findIdle(func(n *node) bool {
		room := minus(pr.cluster.room(n, view{scope: k.app.leaf.scope, outlasts: outlasts}, nil), new(pr.restarts.on[n]))
		return n != c.node && !k.avoids(n) && !k.willFill(n) && k.cost.Fits(&room)
	})
}
