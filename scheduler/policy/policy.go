// Package policy is what the scheduler asks of a policy, and the arithmetic that policies share.
// A policy orders and divides, among a parent's children and among a leaf's apps. Limits, fit, holds
// and the search for victims are the scheduler's.
//
// This package is not an API: it may change in any release.
package policy

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Policy orders and divides. The tests of this package hold every policy to the same laws.
type Policy interface {
	Parent
	Leaf
}

// Parent is a policy as it applies to a queue's direct children.
type Parent interface {
	// Share sets each child's Share of one resource: what it gets when all of them are busy.
	Share(whole float64, children []Child)
	// Entitle sets each child's Entitlement to one resource: what it should hold now.
	Entitle(whole float64, children []Child, below AppsBelow)
	// Reclaimable returns how much of one resource a child may take back by preemption, at most.
	Reclaimable(child *Child) float64
	// Rank says when a child with waiting work is served.
	Rank(child *Usage) Rank
	// WeighChild returns a child's Discount in a parent with history, or false if the policy has no use for one.
	WeighChild(past Past) (Discount, bool)
}

// Leaf is a policy as it applies to a queue's apps.
type Leaf interface {
	// RankApp says when a waiting app is served. A rank whose Load is 0 does not depend on the
	// size of the cluster.
	RankApp(app Seniority, allocated []resource.Quantity, cluster *vec.Portion) Rank
	// RankUser says when a user is served in a leaf with history. It comes after an app's priority, and
	// before the rest of its rank.
	RankUser(allocated []resource.Quantity, cluster *vec.Portion, weight float64, discount Discount) float64
	// WeighUser returns a user's Discount in a leaf with history.
	WeighUser(past Past) Discount
	// EntitleApps sets each app's Got of one resource. Their Caps are their demands, and they come
	// in order of seniority.
	EntitleApps(whole float64, apps []Part)
	// Rules returns the rules under which the apps of a leaf may take from each other.
	Rules(leaf *config.Queue) Rules
	// RuleAgainst returns the rule under which a claimant may take from another app of its leaf, or
	// none. The scheduler then checks that the victim keeps what that rule says it is due.
	RuleAgainst(claimant *Claimant, victim Victim) model.ClaimRule
}

// Child is one queue's part in the division of one resource.
type Child struct {
	// Guaranteed says that the queue has a guarantee, though it may be 0 of this resource.
	Guaranteed             bool
	Guarantee, Weight, Max float64
	// Discount bears on the entitlement, and not on the share.
	Discount Discount
	// Demand is what the queue could use, and Floor what cannot be taken from it.
	// Floor <= Demand <= Max.
	Floor, Demand      float64
	Share, Entitlement float64
}

// AppsBelow gives a policy the apps under a parent.
type AppsBelow struct {
	// List is costly the first time. It gives the same slice for each resource, which the policy may sort.
	List func() []App
	// Kind is the position of the resource that is being divided.
	Kind int
}

// App is an app somewhere under a parent.
type App struct {
	Seniority
	// Child is the position of the parent's child that it is under.
	Child  int
	Demand *resource.Vector
}

// Usage is what a child's rank may depend on.
type Usage struct {
	// Allocated ends with the last kind that is known. It may be 0 for those that the cluster has run
	// out of.
	Allocated                 []resource.Quantity
	Guarantee, Share, Cluster *vec.Portion
	Weight                    float64
	Discount                  Discount
	// First is the child's first waiting app.
	First Seniority
}

// Rules is a set of the rules for preemption within a leaf.
type Rules struct{ FairShare, MinShare, Priority bool }

// Claimant is how an app stands under each of its leaf's rules.
type Claimant struct {
	Rules
	// Under has the kinds of which it is under its fair share, if it would stay within that.
	Under vec.Set
	// WithinUserShare says that its user would stay within their share.
	WithinUserShare bool
	// AppPriority is 0 unless the rule of priority holds.
	AppPriority int32
}

// Victim is an app that a claimant might take from.
type Victim struct {
	SameUser bool
	Priority int32
	// Lacked has the kinds that the claimant is short of.
	Lacked vec.Set
}
