package wire

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/config"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Cluster converts all of the totals but their queues and users.
func Cluster(totals *model.Totals) *heddlev1.Cluster {
	m := &heddlev1.Cluster{ReadTime: Time(totals.At), Warnings: totals.Warnings, AvoidedNodes: int64(totals.AvoidedNodes)}
	for _, kind := range totals.Kinds {
		if kind != "" {
			m.ResourceKinds = append(m.ResourceKinds, string(kind))
		}
	}
	for state, count := range totals.Nodes {
		m.Nodes = append(m.Nodes, &heddlev1.NodeStateCount{State: NodeStates.Value(state), Count: int64(count)})
	}
	slices.SortFunc(m.Nodes, func(a, b *heddlev1.NodeStateCount) int { return cmp.Compare(a.GetState(), b.GetState()) })
	return m
}

// Queue converts one of the totals' queues.
func Queue(totals *model.Totals, q *model.QueueStatus) *heddlev1.Queue {
	return &heddlev1.Queue{
		Path:        string(q.Path),
		Policy:      Policies.Value(q.Policy),
		State:       QueueStates.Value(q.State),
		Leaf:        q.Leaf,
		AutoCreated: q.AutoCreated,
		Usage:       usage(totals, &q.Usage),
		Share:       figures(totals, &q.Share),
		Entitlement: figures(totals, &q.Entitlement),
		Max:         figures(totals, &q.Max),
		Marked:      figures(totals, &q.Marked),
		Held:        figures(totals, &q.Held),
		Reserved:    figures(totals, &q.Reserved),
		ActiveUsers: int64(q.ActiveUsers),
		Grants: &heddlev1.GrantCounts{
			NodeLocal:    q.Grants.NodeLocal,
			RackLocal:    q.Grants.RackLocal,
			OffRack:      q.Grants.OffRack,
			NoPreference: q.Grants.NoPreference,
		},
		UsedSeconds:    figures(totals, &q.UsedSeconds),
		LostSeconds:    figures(totals, &q.LostSeconds),
		StarvedSeconds: q.StarvedSeconds,
	}
}

// User converts one of the totals' user records.
func User(totals *model.Totals, u *model.UserStatus) *heddlev1.UserUsage {
	return &heddlev1.UserUsage{Queue: string(u.Queue), User: string(u.User), Usage: usage(totals, &u.Usage)}
}

// ReadTotals puts the pages of ListQueues, of ListUsers or of both together again. Give it the
// cluster of the last page, which knows the most kinds.
func ReadTotals(cluster *heddlev1.Cluster, queues []*heddlev1.Queue, users []*heddlev1.UserUsage) *model.Totals {
	totals := &model.Totals{
		At:           ReadTime(cluster.GetReadTime()),
		Nodes:        map[model.NodeState]int{},
		Warnings:     cluster.GetWarnings(),
		AvoidedNodes: int(cluster.GetAvoidedNodes()),
	}
	copy(totals.Kinds[:], Strings[resource.Name](cluster.GetResourceKinds()))
	for _, nodes := range cluster.GetNodes() {
		totals.Nodes[NodeStates.Word(nodes.GetState())] += int(nodes.GetCount())
	}
	totals.Queues = readEach(queues, func(m *heddlev1.Queue) model.QueueStatus { return readQueue(totals, m) })
	totals.Users = readEach(users, func(m *heddlev1.UserUsage) model.UserStatus {
		return model.UserStatus{
			Queue: config.Path(m.GetQueue()),
			User:  config.User(m.GetUser()),
			Usage: readUsage(totals, m.GetUsage()),
		}
	})
	return totals
}

func readQueue(totals *model.Totals, m *heddlev1.Queue) model.QueueStatus {
	q := model.QueueStatus{
		Path:           config.Path(m.GetPath()),
		Policy:         Policies.Word(m.GetPolicy()),
		State:          QueueStates.Word(m.GetState()),
		Leaf:           m.GetLeaf(),
		AutoCreated:    m.GetAutoCreated(),
		Usage:          readUsage(totals, m.GetUsage()),
		Share:          readFigures(totals, m.GetShare()),
		Entitlement:    readFigures(totals, m.GetEntitlement()),
		Max:            readFigures(totals, m.GetMax()),
		Marked:         readFigures(totals, m.GetMarked()),
		Held:           readFigures(totals, m.GetHeld()),
		Reserved:       readFigures(totals, m.GetReserved()),
		ActiveUsers:    int(m.GetActiveUsers()),
		UsedSeconds:    readFigures(totals, m.GetUsedSeconds()),
		LostSeconds:    readFigures(totals, m.GetLostSeconds()),
		StarvedSeconds: m.GetStarvedSeconds(),
	}
	q.Grants.NodeLocal = m.GetGrants().GetNodeLocal()
	q.Grants.RackLocal = m.GetGrants().GetRackLocal()
	q.Grants.OffRack = m.GetGrants().GetOffRack()
	q.Grants.NoPreference = m.GetGrants().GetNoPreference()
	return q
}

func usage(totals *model.Totals, u *model.Usage) *heddlev1.Usage {
	return &heddlev1.Usage{
		Pending:             figures(totals, &u.Pending),
		Allocated:           figures(totals, &u.Allocated),
		Available:           figures(totals, &u.Available),
		History:             history(totals, u.History),
		PendingContainers:   int64(u.PendingContainers),
		AllocatedContainers: int64(u.AllocatedContainers),
		AppsPending:         int64(u.AppsPending),
		AppsRunning:         int64(u.AppsRunning),
		AppsSubmitted:       u.AppsSubmitted,
		AppsSucceeded:       u.AppsSucceeded,
		AppsFailed:          u.AppsFailed,
		AppsKilled:          u.AppsKilled,
		ContainersAllocated: u.ContainersAllocated,
		ContainersReleased:  u.ContainersReleased,
		ContainersPreempted: u.ContainersPreempted,
		Measured:            figures(totals, &u.Measured),
		MeasuredSeconds:     Amounts(u.MeasuredSeconds()),
	}
}

func readUsage(totals *model.Totals, m *heddlev1.Usage) model.Usage {
	seconds := ReadAmounts(m.GetMeasuredSeconds())
	return model.Usage{
		Pending:             readFigures(totals, m.GetPending()),
		Allocated:           readFigures(totals, m.GetAllocated()),
		Available:           readFigures(totals, m.GetAvailable()),
		Measured:            readFigures(totals, m.GetMeasured()),
		History:             readHistory(totals, m.GetHistory()),
		PendingContainers:   int(m.GetPendingContainers()),
		AllocatedContainers: int(m.GetAllocatedContainers()),
		AppsPending:         int(m.GetAppsPending()),
		AppsRunning:         int(m.GetAppsRunning()),
		Counters: model.Counters{
			AppsSubmitted:       m.GetAppsSubmitted(),
			AppsSucceeded:       m.GetAppsSucceeded(),
			AppsFailed:          m.GetAppsFailed(),
			AppsKilled:          m.GetAppsKilled(),
			ContainersAllocated: m.GetContainersAllocated(),
			ContainersReleased:  m.GetContainersReleased(),
			ContainersPreempted: m.GetContainersPreempted(),

			MeasuredCPU:    model.IntegralOfSeconds(seconds[resource.CPU]),
			MeasuredMemory: model.IntegralOfSeconds(seconds[resource.Memory]),
		},
	}
}

func figures(totals *model.Totals, f *model.Figures) *heddlev1.Amounts {
	return Amounts(totals.Amounts(f))
}

func readFigures(totals *model.Totals, m *heddlev1.Amounts) (f model.Figures) {
	amounts := ReadAmounts(m)
	for k, kind := range totals.Kinds {
		f[k] = amounts[kind]
	}
	return f
}

// Audit converts the result of an audit.
func Audit(r *model.AuditReport) *heddlev1.AuditResponse {
	return &heddlev1.AuditResponse{
		Queues:     int64(r.Queues),
		Users:      int64(r.Users),
		Apps:       int64(r.Apps),
		Nodes:      int64(r.Nodes),
		Containers: int64(r.Containers),
		Problems:   r.Problems,
	}
}

// ReadAudit is the inverse of Audit.
func ReadAudit(m *heddlev1.AuditResponse) model.AuditReport {
	return model.AuditReport{
		Queues:     int(m.GetQueues()),
		Users:      int(m.GetUsers()),
		Apps:       int(m.GetApps()),
		Nodes:      int(m.GetNodes()),
		Containers: int(m.GetContainers()),
		Problems:   m.GetProblems(),
	}
}
