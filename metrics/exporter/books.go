// Package exporter serves the scheduler's books, and the server's own metrics, to Prometheus.
//
// The names of the series are stable. This Go package is not an API: it may change in any release.
package exporter

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler"
)

const namespace = "heddle"

// Source returns the books to export, which are not changed afterwards, and the settings that
// were in force with them. A standby has no books.
type Source func() (*scheduler.Books, config.Metrics, error)

// books keeps nothing between scrapes, so no series can outlive its queue or its user.
type books struct {
	source      Source
	descs       []*prometheus.Desc
	queue, user usageSeries

	share, entitlement, max, marked, held, reserved, used, lost figureSeries
	activeUsers, grants, starved, nodes, omitted                series
}

// NewBooks returns a collector of QueueMetrics, and of nodes by state.
func NewBooks(source Source) prometheus.Collector {
	b := &books{source: source}
	queue := family{descs: &b.descs, prefix: namespace + "_queue_", labels: []string{"queue"}}
	user := family{descs: &b.descs, prefix: namespace + "_user_", labels: []string{"queue", "user"}}
	cluster := family{descs: &b.descs, prefix: namespace + "_"}

	b.queue = queue.usage("The share less what is allocated, never below 0")
	b.user = user.usage("In a leaf, the user's limit less what is allocated, never below 0")
	b.share = queue.amounts("share", "What the queue gets when every queue is busy")
	b.entitlement = queue.amounts("entitlement", "What the queue should hold now, given every queue's demand")
	b.max = queue.amounts("max", "The most that the queue may hold")
	b.marked = queue.amounts("marked", "Allocated, and marked to be preempted")
	b.held = queue.amounts("held", "Idle, and held for the queue's waiting work")
	b.reserved = queue.amounts("reserved", "Idle, and reserved for the queue")
	b.used = queue.amountSeconds("used", "Allocation over time")
	b.lost = queue.amountSeconds("lost", "Work thrown away by preemption")
	b.activeUsers = queue.gauge("active_users", "Users with an app that has not finished.")
	b.grants = queue.counter("grants_total", "Containers granted, by how near they came to where they preferred to be.", "locality")
	b.starved = queue.counter("starved_seconds_total", "Time for which work has waited past preemption.after in a leaf under its entitlement.")
	b.nodes = cluster.gauge("nodes", "Registered nodes, by state.", "state")
	b.omitted = cluster.gauge("metrics_omitted_user_records", "Records of a user in a queue that metrics.maxUsers keeps out of this scrape.")
	return b
}

func (b *books) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range b.descs {
		descs <- desc
	}
}

func (b *books) Collect(metrics chan<- prometheus.Metric) {
	books, settings, err := b.source()
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(b.nodes.desc, err)
		return
	}
	if books == nil {
		return
	}
	cluster := row{metrics: metrics, kinds: &books.Kinds}
	for _, state := range []scheduler.NodeState{
		scheduler.NodeReady, scheduler.NodeDisconnected, scheduler.NodeUnhealthy,
		scheduler.NodeBackingOff, scheduler.NodeDraining, scheduler.NodeDrained,
	} {
		cluster.put(b.nodes, float64(books.Nodes[state]), string(state))
	}

	leaves := map[config.Path]bool{}
	for i := range books.Queues {
		queue := &books.Queues[i]
		leaves[queue.Path] = queue.Leaf
		b.collectQueue(cluster.of(string(queue.Path)), queue)
	}

	omitted := 0
	if settings.PerUser {
		exported := pickUsers(books.Users, settings.MaxUsers)
		omitted = len(books.Users) - len(exported)
		for _, user := range exported {
			cluster.of(string(user.Queue), string(user.User)).usage(&b.user, &user.Usage, leaves[user.Queue])
		}
	}
	cluster.put(b.omitted, float64(omitted))
}

func (b *books) collectQueue(r row, q *scheduler.QueueStatus) {
	r.usage(&b.queue, &q.Usage, true)
	r.figures(b.share, &q.Share)
	r.figures(b.entitlement, &q.Entitlement)
	r.figures(b.max, &q.Max)
	r.figures(b.marked, &q.Marked)
	r.figures(b.held, &q.Held)
	r.figures(b.reserved, &q.Reserved)
	r.figures(b.used, &q.UsedSeconds)
	r.figures(b.lost, &q.LostSeconds)
	r.put(b.activeUsers, float64(q.ActiveUsers))
	r.put(b.grants, float64(q.Grants.NodeLocal), "node-local")
	r.put(b.grants, float64(q.Grants.RackLocal), "rack-local")
	r.put(b.grants, float64(q.Grants.OffRack), "off-rack")
	r.put(b.grants, float64(q.Grants.NoPreference), "no-preference")
	r.put(b.starved, q.StarvedSeconds)
}

// pickUsers returns no more than most records, and prefers those with work to idle ones.
func pickUsers(users []scheduler.UserStatus, most int) (picked []*scheduler.UserStatus) {
	for _, busy := range []bool{true, false} {
		for i := range users {
			if user := &users[i]; len(picked) < most && (user.AppsPending+user.AppsRunning > 0) == busy {
				picked = append(picked, user)
			}
		}
	}
	return picked
}
