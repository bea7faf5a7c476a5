package scheduler

import (
	"math"
	"slices"

	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/policy"
	"github.com/heddle-sched/heddle/scheduler/shares"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Percentages may pass 100 by the rounding of thirds.
const roundingTolerance = 1.001

// version tells one state of a subtree's demand from the next.
type version uint64

// divisionCache says what has been worked out from a queue's demand. That is done only when somebody
// asks: see entitle.
type divisionCache struct {
	measuredAt, entitledAt    version
	trimmed                   bool
	appsDivided, usersDivided bool
	// sample is for a leaf with too many apps for each to have an entitlement of its own.
	sample *appSample

	// The entitlement and the active users' total weight that a leaf's users' shares come from.
	userBasis   portion
	userWeights float64
}

// appSample is the most that one of a leaf's apps is entitled to, and what that was worked out from.
type appSample struct {
	mostForApp, entitlement portion
	apps, containers        int
}

// stands reports whether the leaf is within a hundredth of what it was.
func (s *appSample) stands(q *queue) bool {
	isNear := func(then, now float64) bool { return math.Abs(now-then) <= then/100 }
	return s != nil && slices.EqualFunc(s.entitlement[:], q.Entitlement[:], isNear) && isNear(float64(s.apps), float64(q.apps.Len())) &&
		isNear(float64(s.containers), float64(q.AllocatedContainers()+q.PendingContainers()))
}

// redivide works out every share and limit again, and forgets the verdicts that rested on them.
func (qt *queueTree) redivide() {
	qt.sharesMoved, qt.warnings, qt.anyLifetime = false, nil, false
	qt.root.ResolveMax(&qt.kinds, &qt.cluster.total)
	qt.root.Share = qt.root.Max
	for _, q := range qt.root.subtree() {
		qt.resolveShareLimits(q)
		qt.anyLifetime = qt.anyLifetime || q.Spec.MaxLifetime > 0
		if len(q.children) > 0 {
			qt.warnIfUncovered(q, q.Divide(&qt.kinds, q.childDivisions()))
		}
		q.sharesOverlap = q.childrenSharesOverlap()
	}
	qt.requestCycle()
}

func (qt *queueTree) resolveShareLimits(q *queue) {
	q.userLimit = qt.kinds.Limit(q.Spec.Users.Max)
	if multiple := q.Spec.Users.MaxMultiple; multiple > 0 {
		q.userLimit = vec.WholePart(&q.Share, multiple)
	}
	q.masterLimit = vec.WholePart(&q.Share, q.Spec.MaxMasterShare.Of(1))
}

func (q *queue) childrenSharesOverlap() bool {
	for k, share := range q.Share {
		var total float64
		for _, child := range q.children {
			total += child.Share[k]
		}
		if total > share*roundingTolerance {
			return true
		}
	}
	return false
}

func (q *queue) childDivisions() []*shares.Division {
	divisions := make([]*shares.Division, len(q.children))
	for i, child := range q.children {
		divisions[i] = &child.Division
	}
	return divisions
}

func (qt *queueTree) warnIfUncovered(parent *queue, promised portion) {
	for k, name := range qt.kinds {
		if promised[k] > parent.Share[k]*roundingTolerance && qt.cluster.nodesByID.Len() > 0 {
			qt.warnings = append(qt.warnings, explain.Overpromised(parent.path(), name, promised[k], parent.Share[k]))
		}
	}
}

// entitle brings every entitlement up to date, and skips the subtrees where nothing has moved.
func (qt *queueTree) entitle() {
	qt.measure(qt.root)
	qt.entitleBelow(qt.root, &qt.root.Share, 0)
}

func (qt *queueTree) entitleBelow(q *queue, entitlement *portion, squeezed vec.Set) {
	if q.entitledAt == q.measuredAt && q.Entitlement == *entitlement && q.Squeezed == squeezed {
		return
	}
	q.entitledAt, q.Entitlement, q.Squeezed = q.measuredAt, *entitlement, squeezed
	q.appsDivided, q.usersDivided = false, false
	if len(q.children) == 0 {
		return
	}
	var apps []policy.App
	entitlements, squeezed := q.Entitle(q.childDivisions(), func() []policy.App {
		if apps == nil {
			apps = q.appsBelow()
		}
		return apps
	})
	qt.appsWalked += len(apps)
	for i, child := range q.children {
		qt.entitleBelow(child, &entitlements[i], squeezed)
	}
}

// appsBelow lists the apps of the subtree. In a leaf that has many, the last that is listed stands for all the rest.
func (q *queue) appsBelow() (apps []policy.App) {
	for i, child := range q.children {
		for _, below := range child.subtree() {
			left := mostWalked
			for a := range below.apps.All() {
				apps, left = append(apps, policy.App{Seniority: a.seniority(), Child: i, Demand: new(a.demand())}), left-1
				if left == 0 {
					*apps[len(apps)-1].Demand = vec.WholePart(&below.Demand, 1)
					break
				}
			}
		}
	}
	return apps
}

// fairShare returns an app's part of its leaf's entitlement, as of the last entitle.
func (a *app) fairShare() portion {
	if a.leaf.apps.Len() > mostWalked && !a.leaf.ranksUsers {
		share, most := vec.PortionOf(new(a.demand())), a.leaf.mostForOneApp()
		for k := range share {
			share[k] = min(share[k], most[k])
		}
		return share
	}
	if leaf := a.leaf; !leaf.appsDivided || leaf.sample != nil || a.entitlement == nil {
		leaf.appsDivided, leaf.sample = true, nil
		apps := slices.Collect(leaf.apps.All())
		demands := make([]vector, len(apps))
		for i, other := range apps {
			demands[i] = other.demand()
		}
		entitlements := leaf.entitleApps(&leaf.Division, apps, demands)
		for i, other := range apps {
			other.entitlement = new(entitlements[i])
		}
	}
	return *a.entitlement
}

// entitleApps divides the entitlement of a leaf, or of its part of some nodes, among some of its apps.
func (q *queue) entitleApps(whole *shares.Division, apps []*app, demands []vector) []portion {
	if !q.ranksUsers {
		return whole.EntitleApps(demands)
	}
	var owners []shares.Owner
	places := map[*userUsage]int{}
	for i, a := range apps {
		place, listed := places[a.userUsage]
		if !listed {
			place, places[a.userUsage] = len(owners), len(owners)
			owners = append(owners, shares.Owner{Weight: a.userUsage.discount.Of(q.Spec.Users.Weight(a.user))})
		}
		owners[place].Apps = append(owners[place].Apps, i)
	}
	return whole.EntitleAppsByUser(demands, owners)
}

// mostForOneApp divides a leaf among a sample of its apps, and returns the most that any app is then entitled to.
func (q *queue) mostForOneApp() *portion {
	if q.sample.stands(q) {
		return &q.sample.mostForApp
	}
	apps := q.members.sample()
	demands := make([]vector, len(apps))
	for i, a := range apps {
		demands[i] = a.demand()
	}
	part := float64(len(apps)) / float64(q.apps.Len())
	sampled := shares.Division{Policy: q.Policy, Entitlement: vec.Scaled(q.Entitlement, part)}
	left := q.Entitlement
	q.sample = &appSample{entitlement: q.Entitlement, apps: q.apps.Len(), containers: q.AllocatedContainers() + q.PendingContainers()}
	most := &q.sample.mostForApp
	for _, entitlement := range sampled.EntitleApps(demands) {
		for k := range entitlement {
			most[k], left[k] = max(most[k], entitlement[k]), left[k]-entitlement[k]/part
		}
	}
	// What the sample leaves is for larger apps than it has.
	for k := range left {
		most[k] = max(most[k], left[k])
	}
	return most
}

// treeChanged follows any change to the queues, their settings, or the cluster that they share.
func (qt *queueTree) treeChanged() { qt.sharesMoved = true }
