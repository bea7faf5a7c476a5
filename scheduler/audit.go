package scheduler

import (
	"fmt"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// mostProblems is how many discrepancies an audit lists.
const mostProblems = 100

// auditor recounts the books from the containers and the asks. It shares no arithmetic with the
// ledger, and follows the tree where the ledger follows its own links.
type auditor struct {
	*Scheduler
	report   model.AuditReport
	accounts map[*account]*account
	used     map[*node]vector
	marked   map[*node]vector
	claimed  map[*node]vector
	drawn    map[*slice]vector
	reserved map[*queue]vector
	masters  map[*queue]vector
	pooled   map[*pool][]*node
}

// Audit recounts every gauge, of every queue, user, app and node, from the containers.
func (s *Scheduler) Audit() model.AuditReport {
	s.settle()
	s.endStreak()
	au := &auditor{
		Scheduler: s, accounts: map[*account]*account{}, used: map[*node]vector{}, marked: map[*node]vector{},
		claimed: map[*node]vector{}, drawn: map[*slice]vector{}, reserved: map[*queue]vector{}, masters: map[*queue]vector{},
		pooled: map[*pool][]*node{},
	}
	for a := range s.appsByID.All() {
		au.recountApp(a)
	}
	au.checkNodes()
	for _, q := range s.root.subtree() {
		au.checkQueue(q)
	}
	counters := &s.root.books.Counters
	au.count("root", "containers allocated less released", int(counters.ContainersAllocated-counters.ContainersReleased), au.report.Containers)
	au.count("root", "apps submitted less finished",
		int(counters.AppsSubmitted-counters.AppsSucceeded-counters.AppsFailed-counters.AppsKilled), au.report.Apps)
	au.count("the cluster", "containers by id", s.containers.count, au.report.Containers)
	return au.report
}

func (au *auditor) problem(format string, args ...any) {
	if len(au.report.Problems) < mostProblems {
		au.report.Problems = append(au.report.Problems, fmt.Sprintf(format, args...))
	}
}

func (au *auditor) count(subject, what string, booked, found int) {
	if booked != found {
		au.problem("%s: %s is %d in the books, and %d by recount", subject, what, booked, found)
	}
}

func (au *auditor) amount(subject, what string, booked, found vector) {
	if booked != found {
		au.problem("%s: %s is {%s} in the books, and {%s} by recount", subject, what, au.kinds.list(&booked), au.kinds.list(&found))
	}
}

func (au *auditor) compare(subject string, booked, found *account) {
	if found == nil {
		found = &account{}
	}
	au.amount(subject, "pending", booked.books.Pending, found.books.Pending)
	au.amount(subject, "allocated", booked.books.Allocated, found.books.Allocated)
	au.amount(subject, "marked", booked.marked, found.marked)
	au.amount(subject, "claimed", booked.claimed, found.claimed)
	au.count(subject, "pending containers", booked.books.PendingContainers, found.books.PendingContainers)
	au.count(subject, "allocated containers", booked.books.AllocatedContainers, found.books.AllocatedContainers)
	au.count(subject, "pending apps", booked.books.AppsPending, found.books.AppsPending)
	au.count(subject, "running apps", booked.books.AppsRunning, found.books.AppsRunning)
	au.count(subject, "claims", booked.claims, found.claims)
	au.count(subject, "starting apps", booked.starting, found.starting)
}

func (au *auditor) recountApp(a *app) {
	au.report.Apps++
	found := &account{books: metrics.QueueMetrics{Gauges: metrics.Gauges{AppsPending: 1}}}
	if a.books.ContainersAllocated > 0 {
		found.books.AppsPending, found.books.AppsRunning = 0, 1
	}
	for _, k := range a.asks {
		au.recountAsk(k, found)
	}
	if found.claims > 0 {
		found.starting = found.books.AppsPending
	}
	au.compare(a.id.String(), &a.account, found)
	for q := range a.leaf.upwards() {
		m := q.members[a.user]
		if m == nil || au.queues[q.path()] != q {
			au.problem("%s: %s has no record of it, or is not in the tree", a.id, q.path())
			continue
		}
		for _, acc := range []*account{&q.account, &m.account} {
			if au.accounts[acc] == nil {
				au.accounts[acc] = &account{}
			}
			au.accounts[acc].add(found, 1)
		}
	}
}

func (au *auditor) recountAsk(k *ask, found *account) {
	subject := fmt.Sprintf("%s of %s", k.name(), k.app.id)
	pending := max(k.total-len(k.containers)-k.succeeded-k.failed-k.dropped, 0)
	au.count(subject, "pending", k.pending, pending)
	au.count(subject, "running", k.running, len(k.containers))
	found.books.Pending.AddTimes(&k.size, pending)
	found.books.PendingContainers += pending
	found.books.AllocatedContainers += len(k.containers)
	au.report.Containers += len(k.containers)

	charge := func(n *node, amount *vector, draws []draw, marked bool) {
		found.books.Allocated.Add(amount)
		au.used[n] = plus(au.used[n], amount)
		for _, d := range draws {
			if au.drawn[d.slice] = plus(au.drawn[d.slice], &d.amount); !d.slice.serves(k.app.leaf) {
				au.problem("%s: it uses capacity on %s that is reserved for %s", subject, n.spec.ID, d.slice.owners)
			}
		}
		if marked {
			found.marked.Add(amount)
			au.marked[n] = plus(au.marked[n], amount)
		}
		if k.master {
			au.masters[k.app.leaf] = plus(au.masters[k.app.leaf], amount)
		}
	}
	// For each node with an executor: whether any of its tasks will stay.
	stays := map[*node]bool{}
	for _, c := range k.containers {
		n := c.node
		if au.containers.find(c.id) != c || !n.present || int(c.nodeSlot) >= len(n.containers) || n.containers[c.nodeSlot] != c {
			au.problem("%s: %s is not on record, or not on %s", subject, c.id, n.spec.ID)
		}
		charge(n, &k.size, c.draws, c.marked)
		if k.hasExecutor {
			stays[n] = stays[n] || !c.marked
		}
	}
	au.count(subject, "executors", k.executors, len(stays))
	for _, f := range k.footholdList {
		staying, hasExecutor := stays[f.node]
		if hasExecutor {
			charge(f.node, &k.executor, f.draws, !staying)
		}
		claimed := times(&k.size, f.claims)
		if f.claims > 0 && !staying {
			claimed.Add(&k.executor)
		}
		found.claimed.Add(&claimed)
		found.claims += f.claims
		au.claimed[f.node] = plus(au.claimed[f.node], &claimed)
	}
}

func (au *auditor) checkNodes() {
	var registered, idle vector
	containers := 0
	for n := range au.nodesByID.All() {
		au.report.Nodes++
		subject, used := "node "+string(n.spec.ID), au.used[n]
		au.amount(subject, "allocated", minus(n.capacity, &n.idle), used)
		au.amount(subject, "marked", n.marked, au.marked[n])
		au.amount(subject, "claimed", n.claimed, au.claimed[n])
		containers += len(n.containers)
		registered.Add(&n.capacity)
		if free := atLeastZero(minus(n.capacity, &used)); n.ready {
			idle.Add(&free)
		}
		for _, sl := range n.slices {
			drawn := au.drawn[sl]
			free := minus(sl.size, &drawn)
			au.amount(subject, "the idle part of "+sl.owners.String(), sl.idle, atLeastZero(free))
			for q := range sl.owner().upwards() {
				au.reserved[q] = plus(au.reserved[q], &free)
			}
		}
		for _, e := range n.indexed {
			au.pooled[e.pool] = append(au.pooled[e.pool], n)
		}
	}
	for _, p := range au.poolList.items {
		au.checkIndex(p)
	}
	au.count("the cluster", "containers on nodes", containers, au.report.Containers)
	au.amount("the cluster", "capacity", au.registered, registered)
	au.amount("the cluster", "idle", au.idle, idle)
}

func (au *auditor) checkIndex(p *pool) {
	indexed := map[*node]vector{}
	for tier := range p.shelves {
		for k := range p.shelves[tier] {
			for n, room := range p.shelves[tier][k].Summaries() {
				if indexed[n] = vector(room); !n.isIn(p) {
					au.problem("node %s: it is in an index of nodes that it has left", n.spec.ID)
				}
			}
		}
	}
	for _, n := range au.pooled[p] {
		room := au.room(n, p.scope, nil)
		if !p.stocks(&room) {
			room = vector{}
		}
		if indexed[n] != room {
			au.problem("node %s: the index of nodes has the wrong room for it", n.spec.ID)
		}
	}
}

func (au *auditor) checkQueue(q *queue) {
	au.report.Queues++
	subject := string(q.path())
	au.compare(subject, &q.account, au.accounts[&q.account])
	au.amount(subject, "reserved", q.reserved, au.reserved[q])
	au.amount(subject, "masters", q.masters, au.masters[q])
	for _, m := range q.byName {
		au.report.Users++
		au.compare(subject+"/"+string(m.user), &m.account, au.accounts[&m.account])
	}
}
