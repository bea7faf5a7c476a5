package wire

import (
	"cmp"
	"slices"

	"github.com/heddle-sched/heddle/config"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Cluster converts all of the books but their queues and users.
func Cluster(books *model.Books) *heddlev1.Cluster {
	m := &heddlev1.Cluster{ReadTime: Time(books.At), Warnings: books.Warnings}
	for _, kind := range books.Kinds {
		if kind != "" {
			m.ResourceKinds = append(m.ResourceKinds, string(kind))
		}
	}
	for state, count := range books.Nodes {
		m.Nodes = append(m.Nodes, &heddlev1.NodeStateCount{State: NodeStates.Value(state), Count: int64(count)})
	}
	slices.SortFunc(m.Nodes, func(a, b *heddlev1.NodeStateCount) int { return cmp.Compare(a.GetState(), b.GetState()) })
	return m
}

// Queue converts one of the books' queues.
func Queue(books *model.Books, q *model.QueueStatus) *heddlev1.Queue {
	return &heddlev1.Queue{
		Path:        string(q.Path),
		Policy:      Policies.Value(q.Policy),
		State:       QueueStates.Value(q.State),
		Leaf:        q.Leaf,
		AutoCreated: q.AutoCreated,
		Usage:       usage(books, &q.Usage),
		Share:       figures(books, &q.Share),
		Entitlement: figures(books, &q.Entitlement),
		Max:         figures(books, &q.Max),
		Marked:      figures(books, &q.Marked),
		Held:        figures(books, &q.Held),
		Reserved:    figures(books, &q.Reserved),
		ActiveUsers: int64(q.ActiveUsers),
		Grants: &heddlev1.GrantCounts{
			NodeLocal:    q.Grants.NodeLocal,
			RackLocal:    q.Grants.RackLocal,
			OffRack:      q.Grants.OffRack,
			NoPreference: q.Grants.NoPreference,
		},
		UsedSeconds:    figures(books, &q.UsedSeconds),
		LostSeconds:    figures(books, &q.LostSeconds),
		StarvedSeconds: q.StarvedSeconds,
	}
}

// User converts one of the books' user records.
func User(books *model.Books, u *model.UserStatus) *heddlev1.UserUsage {
	return &heddlev1.UserUsage{Queue: string(u.Queue), User: string(u.User), Usage: usage(books, &u.Usage)}
}

// ReadBooks puts the pages of ListQueues, of ListUsers or of both together again. Give it the
// cluster of the last page, which knows the most kinds.
func ReadBooks(cluster *heddlev1.Cluster, queues []*heddlev1.Queue, users []*heddlev1.UserUsage) *model.Books {
	books := &model.Books{
		At:       ReadTime(cluster.GetReadTime()),
		Nodes:    map[model.NodeState]int{},
		Warnings: cluster.GetWarnings(),
	}
	copy(books.Kinds[:], Strings[resource.Name](cluster.GetResourceKinds()))
	for _, nodes := range cluster.GetNodes() {
		books.Nodes[NodeStates.Word(nodes.GetState())] += int(nodes.GetCount())
	}
	books.Queues = readEach(queues, func(m *heddlev1.Queue) model.QueueStatus { return readQueue(books, m) })
	books.Users = readEach(users, func(m *heddlev1.UserUsage) model.UserStatus {
		return model.UserStatus{
			Queue: config.Path(m.GetQueue()),
			User:  config.User(m.GetUser()),
			Usage: readUsage(books, m.GetUsage()),
		}
	})
	return books
}

func readQueue(books *model.Books, m *heddlev1.Queue) model.QueueStatus {
	q := model.QueueStatus{
		Path:           config.Path(m.GetPath()),
		Policy:         Policies.Word(m.GetPolicy()),
		State:          QueueStates.Word(m.GetState()),
		Leaf:           m.GetLeaf(),
		AutoCreated:    m.GetAutoCreated(),
		Usage:          readUsage(books, m.GetUsage()),
		Share:          readFigures(books, m.GetShare()),
		Entitlement:    readFigures(books, m.GetEntitlement()),
		Max:            readFigures(books, m.GetMax()),
		Marked:         readFigures(books, m.GetMarked()),
		Held:           readFigures(books, m.GetHeld()),
		Reserved:       readFigures(books, m.GetReserved()),
		ActiveUsers:    int(m.GetActiveUsers()),
		UsedSeconds:    readFigures(books, m.GetUsedSeconds()),
		LostSeconds:    readFigures(books, m.GetLostSeconds()),
		StarvedSeconds: m.GetStarvedSeconds(),
	}
	q.Grants.NodeLocal = m.GetGrants().GetNodeLocal()
	q.Grants.RackLocal = m.GetGrants().GetRackLocal()
	q.Grants.OffRack = m.GetGrants().GetOffRack()
	q.Grants.NoPreference = m.GetGrants().GetNoPreference()
	return q
}

func usage(books *model.Books, u *model.Usage) *heddlev1.Usage {
	return &heddlev1.Usage{
		Pending:             figures(books, &u.Pending),
		Allocated:           figures(books, &u.Allocated),
		Available:           figures(books, &u.Available),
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
	}
}

func readUsage(books *model.Books, m *heddlev1.Usage) model.Usage {
	return model.Usage{
		Pending:             readFigures(books, m.GetPending()),
		Allocated:           readFigures(books, m.GetAllocated()),
		Available:           readFigures(books, m.GetAvailable()),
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
		},
	}
}

func figures(books *model.Books, f *model.Figures) *heddlev1.Amounts {
	return Amounts(books.Amounts(f))
}

func readFigures(books *model.Books, m *heddlev1.Amounts) (f model.Figures) {
	amounts := ReadAmounts(m)
	for k, kind := range books.Kinds {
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
