// Package exporter serves the scheduler's totals, and the server's own metrics, to Prometheus.
//
// The names of the series are stable. This Go package is not an API: it may change in any release.
package exporter

import (
	"slices"
	"unicode/utf8"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

const (
	namespace   = "heddle"
	queuePrefix = namespace + "_queue_"
	userPrefix  = namespace + "_user_"
)

type (
	usage   = model.Usage
	queue   = model.QueueStatus
	figures = model.Figures
)

// writeTotals writes QueueMetrics, and nodes by state. It keeps nothing between scrapes, so no
// series can outlive its queue or its user.
//
// A large cluster has hundreds of thousands of samples here. A prometheus.Collector would make
// objects of each, and check and sort them, at many times the cost.
func writeTotals(t *text, totals *model.Totals, settings config.Metrics) {
	t.family(gauge, namespace+"_nodes", "Registered nodes, by state.")
	for _, state := range []model.NodeState{
		model.NodeReady, model.NodeDisconnected, model.NodeUnhealthy,
		model.NodeBackingOff, model.NodeDraining, model.NodeDrained, model.NodeLost,
	} {
		t.sample(float64(totals.Nodes[state]), t.label("state", string(state)))
	}
	t.family(gauge, namespace+"_nodes_avoided", "Nodes that some app has stopped using, because its tasks keep failing there.")
	t.sample(float64(totals.AvoidedNodes))

	queues, usages := make([]row[queue], len(totals.Queues)), make([]row[usage], len(totals.Queues))
	byPath := make(map[config.Path]row[queue], len(totals.Queues))
	for i := range totals.Queues {
		q := &totals.Queues[i]
		queues[i] = row[queue]{queue: t.label("queue", string(q.Path)), record: q}
		usages[i], byPath[q.Path] = row[usage]{queue: queues[i].queue, record: &q.Usage}, queues[i]
	}
	writeUsage(table[usage]{t, queuePrefix, &totals.Kinds, usages}, usages, "The share less what is allocated, never below 0")
	writeQueues(table[queue]{t, queuePrefix, &totals.Kinds, queues})

	omitted := 0
	if settings.PerUser {
		picked := pickUsers(totals.Users, settings.MaxUsers)
		omitted = len(totals.Users) - len(picked)
		users, inLeaves := make([]row[usage], len(picked)), make([]row[usage], 0, len(picked))
		for i, user := range picked {
			q := byPath[user.Queue]
			if users[i] = (row[usage]{q.queue, t.label("user", string(user.User)), &user.Usage}); q.record.Leaf {
				inLeaves = append(inLeaves, users[i])
			}
		}
		writeUsage(table[usage]{t, userPrefix, &totals.Kinds, users}, inLeaves, "In a leaf, the user's limit less what is allocated, never below 0")
	}
	t.family(gauge, namespace+"_metrics_omitted_user_records", "Records of a user in a queue that metrics.maxUsers keeps out of this scrape.")
	t.sample(float64(omitted))
}

// writeUsage writes the series that queues and users both have. Not every row has an available amount.
func writeUsage(t table[usage], withAvailable []row[usage], availableHelp string) {
	t.amounts("pending", "Asked for, and not granted", func(u *usage) *figures { return &u.Pending })
	t.amounts("allocated", "Held by live containers and their executors", func(u *usage) *figures { return &u.Allocated })
	some := t
	some.rows = withAvailable
	some.amounts("available", availableHelp, func(u *usage) *figures { return &u.Available })

	t.series(gauge, "measured_cpu_cores", "Really in use, as nodes last measured: cpu.", func(u *usage) float64 { return u.Measured[vec.CPU] })
	t.series(gauge, "measured_memory_bytes", "Really in use, as nodes last measured: memory.", func(u *usage) float64 { return u.Measured[vec.Memory] })
	t.series(counter, "measured_cpu_core_seconds_total", "Measured use over time: cpu.", func(u *usage) float64 { return u.MeasuredCPU.Seconds() })
	t.series(counter, "measured_memory_byte_seconds_total", "Measured use over time: memory.", func(u *usage) float64 { return u.MeasuredMemory.Seconds() })

	t.series(gauge, "pending_containers", "Containers asked for, and not granted.", func(u *usage) float64 { return float64(u.PendingContainers) })
	t.series(gauge, "allocated_containers", "Live containers.", func(u *usage) float64 { return float64(u.AllocatedContainers) })
	t.split(gauge, "apps", "Apps that have not finished, by state.", "state", []column[usage]{
		{string(model.AppPending), func(u *usage) float64 { return float64(u.AppsPending) }},
		{string(model.AppRunning), func(u *usage) float64 { return float64(u.AppsRunning) }},
	})
	t.series(counter, "apps_submitted_total", "Apps admitted.", func(u *usage) float64 { return float64(u.AppsSubmitted) })
	t.split(counter, "apps_finished_total", "Apps that have finished, by outcome.", "outcome", []column[usage]{
		{string(model.AppSucceeded), func(u *usage) float64 { return float64(u.AppsSucceeded) }},
		{string(model.AppFailed), func(u *usage) float64 { return float64(u.AppsFailed) }},
		{string(model.AppKilled), func(u *usage) float64 { return float64(u.AppsKilled) }},
	})
	t.series(counter, "containers_allocated_total", "Containers granted.", func(u *usage) float64 { return float64(u.ContainersAllocated) })
	t.series(counter, "containers_released_total", "Containers that have ended.", func(u *usage) float64 { return float64(u.ContainersReleased) })
	t.series(counter, "containers_preempted_total", "Containers that were preempted.", func(u *usage) float64 { return float64(u.ContainersPreempted) })
	writeHistory(t)
}

// writeHistory writes the series of the rows for which history counts.
func writeHistory(t table[usage]) {
	t.rows = slices.DeleteFunc(slices.Clone(t.rows), func(r row[usage]) bool { return r.record.History == nil })
	t.figures(gauge, "history_cpu_core_seconds", "history_memory_byte_seconds", "history_resource_seconds", "Decayed usage",
		func(u *usage) *figures { return &u.History.DecayedSeconds })
	t.series(gauge, "history_used_ratio", "The fraction of the decayed usage, among those beside it that have apps.", func(u *usage) float64 { return u.History.Used })
	t.series(gauge, "history_part_ratio", "The fraction of the weights, among those beside it that have apps.", func(u *usage) float64 { return u.History.Part })
	t.series(gauge, "history_factor", "What history multiplies the weight by.", func(u *usage) float64 { return u.History.Factor })
}

// writeQueues writes the series that only queues have.
func writeQueues(t table[queue]) {
	t.amounts("share", "What the queue gets when every queue is busy", func(q *queue) *figures { return &q.Share })
	t.amounts("entitlement", "What the queue should hold now, given every queue's demand", func(q *queue) *figures { return &q.Entitlement })
	t.amounts("max", "The most that the queue may hold", func(q *queue) *figures { return &q.Max })
	t.amounts("marked", "Allocated, and marked to be preempted", func(q *queue) *figures { return &q.Marked })
	t.amounts("held", "Idle, and held for the queue's waiting work", func(q *queue) *figures { return &q.Held })
	t.amounts("reserved", "Idle, and reserved for the queue", func(q *queue) *figures { return &q.Reserved })
	t.amountSeconds("used", "Allocation over time", func(q *queue) *figures { return &q.UsedSeconds })
	t.amountSeconds("lost", "Work thrown away by preemption", func(q *queue) *figures { return &q.LostSeconds })

	t.series(gauge, "active_users", "Users with an app that has not finished.", func(q *queue) float64 { return float64(q.ActiveUsers) })
	t.split(counter, "grants_total", "Containers granted, by how near they came to where they preferred to be.", "locality", []column[queue]{
		{"node-local", func(q *queue) float64 { return float64(q.Grants.NodeLocal) }},
		{"rack-local", func(q *queue) float64 { return float64(q.Grants.RackLocal) }},
		{"off-rack", func(q *queue) float64 { return float64(q.Grants.OffRack) }},
		{"no-preference", func(q *queue) float64 { return float64(q.Grants.NoPreference) }},
	})
	t.series(counter, "starved_seconds_total", "Time for which work has waited past preemption.after in a leaf under its entitlement.",
		func(q *queue) float64 { return q.StarvedSeconds })
}

// pickUsers returns no more than most records, and prefers those with work to idle ones. It leaves
// out a name that is not UTF-8, for which Prometheus would refuse the whole scrape.
func pickUsers(users []model.UserStatus, most int) []*model.UserStatus {
	picked := make([]*model.UserStatus, 0, min(len(users), most))
	for _, busy := range []bool{true, false} {
		for i := range users {
			if user := &users[i]; len(picked) < most && (user.AppsPending+user.AppsRunning > 0) == busy && utf8.ValidString(string(user.User)) {
				picked = append(picked, user)
			}
		}
	}
	return picked
}
