package scheduler

import (
	"cmp"
	"fmt"

	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// mostProblems is how many discrepancies an audit lists.
const mostProblems = 100

// auditor recounts the metrics from the containers and the asks. It shares no arithmetic with the
// ledger, and follows the tree where the ledger follows its own links.
type auditor struct {
	*Scheduler
	report   model.AuditReport
	accounts map[*account]*metrics.Gauges
	// nodes are by serial.
	nodes    []*nodeTally
	drawn    map[*slice]vector
	reserved map[*queue]vector
	masters  map[*queue]vector
	withheld vector
}

type nodeTally struct{ used, marked, claimed vector }

func (au *auditor) tally(n *node) *nodeTally {
	if missing := int(n.Serial) + 1 - len(au.nodes); missing > 0 {
		au.nodes = append(au.nodes, make([]*nodeTally, missing)...)
	}
	if au.nodes[n.Serial] == nil {
		au.nodes[n.Serial] = &nodeTally{}
	}
	return au.nodes[n.Serial]
}

// Audit recounts every gauge, of every queue, user, app and node, from the containers.
func (s *Scheduler) Audit() model.AuditReport {
	s.backlog.refresh()
	au := &auditor{
		Scheduler: s, accounts: map[*account]*metrics.Gauges{},
		drawn: map[*slice]vector{}, reserved: map[*queue]vector{}, masters: map[*queue]vector{},
	}
	for a := range s.apps.inOrder.All() {
		au.recountApp(a)
	}
	au.amount("the cluster", "withheld", s.tree.withheld, au.withheld)
	au.checkNodes()
	for _, q := range s.tree.root.subtree() {
		au.checkQueue(q)
	}
	counters := s.tree.root.Counters()
	au.count("root", "containers allocated less released", int(counters.ContainersAllocated-counters.ContainersReleased), au.report.Containers)
	au.count("root", "apps submitted less finished",
		int(counters.AppsSubmitted-counters.AppsSucceeded-counters.AppsFailed-counters.AppsKilled), au.report.Apps)
	au.count("the cluster", "containers by id", s.apps.containers.count, au.report.Containers)
	return au.report
}

func (au *auditor) problem(format string, args ...any) {
	if len(au.report.Problems) < mostProblems {
		au.report.Problems = append(au.report.Problems, fmt.Sprintf(format, args...))
	}
}

func (au *auditor) count(subject, what string, booked, found int) {
	if booked != found {
		au.problem("%s: %s is %d in the metrics, and %d by recount", subject, what, booked, found)
	}
}

func (au *auditor) amount(subject, what string, booked, found vector) {
	if booked != found {
		au.problem("%s: %s is {%s} in the metrics, and {%s} by recount", subject, what, au.kinds.List(&booked), au.kinds.List(&found))
	}
}

func (au *auditor) compare(subject string, acc *account, recounted *metrics.Gauges) {
	booked, found := acc.Gauges(), cmp.Or(recounted, &metrics.Gauges{})
	au.amount(subject, "pending", booked.Pending, found.Pending)
	au.amount(subject, "allocated", booked.Allocated, found.Allocated)
	au.amount(subject, "marked", booked.Marked, found.Marked)
	au.amount(subject, "claimed", booked.Claimed, found.Claimed)
	au.count(subject, "pending containers", booked.PendingContainers, found.PendingContainers)
	au.count(subject, "allocated containers", booked.AllocatedContainers, found.AllocatedContainers)
	au.count(subject, "pending apps", booked.AppsPending, found.AppsPending)
	au.count(subject, "running apps", booked.AppsRunning, found.AppsRunning)
	au.count(subject, "measured millicores", int(booked.InUse.CPU), int(found.InUse.CPU))
	au.count(subject, "measured bytes", int(booked.InUse.Memory), int(found.InUse.Memory))
	au.count(subject, "claims", booked.Claims, found.Claims)
	au.count(subject, "starting apps", booked.Starting, found.Starting)
}

func (au *auditor) recountApp(a *app) {
	au.report.Apps++
	found := &metrics.Gauges{AppsPending: 1}
	if a.granted {
		found.AppsPending, found.AppsRunning = 0, 1
	}
	au.checkDependencies(a)
	promised := 0
	for _, k := range a.asks {
		au.recountAsk(k, found)
		promised += k.claims + k.holds
	}
	au.count(a.id.String(), "promised containers", a.promised, promised)
	if found.Claims > 0 {
		found.Starting = found.AppsPending
	}
	au.compare(a.id.String(), &a.Account, found)
	for q := range a.leaf.upwards() {
		u := q.userUsage(a.user)
		if u == nil || au.tree.queues[q.path()] != q {
			au.problem("%s: %s has no record of it, or is not in the tree", a.id, q.path())
			continue
		}
		for _, acc := range []*account{&q.Account, &u.Account} {
			if au.accounts[acc] == nil {
				au.accounts[acc] = &metrics.Gauges{}
			}
			au.accounts[acc].Add(found, 1)
		}
	}
}

func (au *auditor) recountAsk(k *ask, found *metrics.Gauges) {
	subject := fmt.Sprintf("%s of %s", k.name(), k.app.id)
	pending, withheld := au.recountWaiting(k)
	au.withheld.AddTimes(&k.size, withheld)
	au.count(subject, "withheld", k.withheld, withheld)
	au.count(subject, "pending", k.pending, pending)
	au.count(subject, "running", k.running, len(k.containers))
	found.Pending.AddTimes(&k.size, pending)
	found.PendingContainers += pending
	found.AllocatedContainers += len(k.containers)
	au.report.Containers += len(k.containers)

	charge := func(n *node, amount *vector, draws []draw, marked bool) {
		found.Allocated.Add(amount)
		au.tally(n).used.Add(amount)
		for _, d := range draws {
			au.drawn[d.slice] = plus(au.drawn[d.slice], &d.amount)
			if !d.slice.serves(k.app.leaf) {
				au.problem("%s: it uses capacity on %s that is reserved for %s", subject, n.Spec.ID, d.slice.owners)
			}
		}
		if marked {
			found.Marked.Add(amount)
			au.tally(n).marked.Add(amount)
		}
		if k.master {
			for q := range k.app.leaf.upwards() {
				au.masters[q] = plus(au.masters[q], amount)
			}
		}
	}
	// For each node with an executor: whether any of its tasks will stay.
	stays, onNode := map[*node]bool{}, map[*node]int{}
	for _, c := range k.containers {
		n := c.node
		if au.apps.containers.find(c.id) != c || !n.present || int(c.nodeSlot) >= len(n.containers) || n.containers[c.nodeSlot] != c {
			au.problem("%s: %s is not on record, or not on %s", subject, c.id, n.Spec.ID)
		}
		charge(n, &k.size, c.draws, c.marked)
		if c.measured != nil {
			found.InUse.Add(c.measured.inUse, 1)
		}
		if k.perNode > 0 {
			onNode[n]++
		}
		if k.hasExecutor {
			stays[n] = stays[n] || !c.marked
		}
	}
	au.count(subject, "executors", k.executors, len(stays))
	for _, ns := range k.nodeStateList {
		if k.perNode > 0 && (ns.tasks != onNode[ns.node] || ns.tasks > k.perNode) {
			au.problem("%s: it has %d tasks on %s, counts %d, and may have %d", subject, onNode[ns.node], ns.node.Spec.ID, ns.tasks, k.perNode)
		}
		staying, hasExecutor := stays[ns.node]
		if hasExecutor {
			charge(ns.node, &k.executor, ns.draws, !staying)
		}
		claimed := times(&k.size, ns.claims)
		if ns.claims > 0 && !staying {
			claimed.Add(&k.executor)
		}
		found.Claimed.Add(&claimed)
		found.Claims += ns.claims
		au.tally(ns.node).claimed.Add(&claimed)
	}
}

func (au *auditor) checkNodes() {
	var registered, idle vector
	containers := 0
	for n := range au.cluster.nodesByID.All() {
		au.report.Nodes++
		subject, used := "node "+string(n.Spec.ID), au.tally(n).used
		au.amount(subject, "allocated", minus(n.Capacity, &n.idle), used)
		au.amount(subject, "marked", n.Marked, au.tally(n).marked)
		au.amount(subject, "claimed", n.Claimed, au.tally(n).claimed)
		containers += len(n.containers)
		registered.Add(&n.Capacity)
		if free := atLeastZero(minus(n.Capacity, &used)); n.ready {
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
	}
	for _, id := range au.cluster.index.Audit() {
		au.problem("node %s: the index of nodes has the wrong room for it", id)
	}
	au.count("the cluster", "containers on nodes", containers, au.report.Containers)
	au.amount("the cluster", "capacity", au.cluster.registered, registered)
	au.amount("the cluster", "idle", au.cluster.idle, idle)
}

func (au *auditor) checkQueue(q *queue) {
	au.report.Queues++
	subject := string(q.path())
	au.compare(subject, &q.Account, au.accounts[&q.Account])
	au.amount(subject, "reserved", q.reserved, au.reserved[q])
	au.amount(subject, "masters", q.masters.held, au.masters[q])
	for _, u := range q.users {
		au.report.Users++
		au.compare(subject+"/"+string(u.user), &u.Account, au.accounts[&u.Account])
	}
}
