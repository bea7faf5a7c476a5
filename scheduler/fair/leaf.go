package fair

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// RankApp serves the app with the lowest dominant share, and of equals the older.
func (Policy) RankApp(app policy.Seniority, allocated []resource.Quantity, cluster *vec.Portion) policy.Rank {
	load, _ := vec.Dominant(allocated, cluster, 1)
	return policy.Rank{Load: load, Seniority: policy.Seniority{Age: app.Age}}
}

// EntitleApps divides equally, and gives what an app cannot use to the others.
func (Policy) EntitleApps(whole float64, apps []policy.Part) {
	for i := range apps {
		apps[i].Weight = 1
	}
	policy.Fill(whole, apps)
}

// Rules lets apps take their fair share from each other, whatever their users and priorities.
func (Policy) Rules(*config.Queue) policy.Rules { return policy.Rules{FairShare: true} }

// RuleAgainst lets an app take only the kinds of which it is under its share.
func (Policy) RuleAgainst(claimant *policy.Claimant, victim policy.Victim) model.ClaimRule {
	if victim.Lacked.Within(claimant.Under) {
		return model.ByFairShare
	}
	return ""
}
