package shares

import (
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Owner is one user of a leaf.
type Owner struct {
	Weight float64
	// Apps has the places of their apps among all the leaf's.
	Apps []int
}

// EntitleAppsByUser is EntitleApps that first divides among the apps' owners, by weight.
func (q *Division) EntitleAppsByUser(demands []resource.Vector, owners []Owner) []vec.Portion {
	entitlements, users := make([]vec.Portion, len(demands)), make([]policy.Part, len(owners))
	var apps []policy.Part
	for k, whole := range q.Entitlement {
		if whole == 0 {
			continue
		}
		for i, owner := range owners {
			users[i] = policy.Part{Weight: owner.Weight}
			for _, app := range owner.Apps {
				users[i].Cap += float64(demands[app][k])
			}
		}
		policy.Fill(whole, users)
		for i, owner := range owners {
			apps = apps[:0]
			for _, app := range owner.Apps {
				apps = append(apps, policy.Part{Cap: float64(demands[app][k])})
			}
			q.Policy.EntitleApps(users[i].Got, apps)
			for j, app := range owner.Apps {
				entitlements[app][k] = apps[j].Got
			}
		}
	}
	return entitlements
}
