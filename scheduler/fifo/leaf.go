package fifo

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Leaf serves apps by priority, then age. The capacity policy's leaves do so too.
type Leaf struct{ policy.FairAmongUsers }

// RankApp goes by seniority alone.
func (Leaf) RankApp(app policy.Seniority, _ []resource.Quantity, _ *vec.Portion) policy.Rank {
	return policy.Rank{Seniority: app}
}

// EntitleApps gives each app its demand, while there is any left.
func (Leaf) EntitleApps(whole float64, apps []policy.Part) {
	for i := range apps {
		apps[i].Got = min(apps[i].Cap, whole)
		whole -= apps[i].Got
	}
}

// Rules are those that the leaf's settings turn on.
func (Leaf) Rules(leaf *config.Queue) policy.Rules {
	return policy.Rules{MinShare: leaf.Users.MinShare > 0, Priority: leaf.Preemption.ByPriority}
}

// RuleAgainst goes by users' shares where those apply. Priority then counts only among one user's apps.
func (Leaf) RuleAgainst(claimant *policy.Claimant, victim policy.Victim) model.ClaimRule {
	switch {
	case claimant.MinShare && !victim.SameUser:
		if claimant.WithinUserShare {
			return model.ByMinShare
		}
	case claimant.Priority && victim.Priority < claimant.AppPriority:
		return model.ByPriority
	}
	return ""
}
