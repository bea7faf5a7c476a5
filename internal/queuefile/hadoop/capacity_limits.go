package hadoop

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

const protectionChange = "what a protected queue borrows comes out of its siblings' entitlements, so give it a max"

// importCommon reads the keys that parents, leaves and templates all have.
func (im *importer) importCommon(q *capacityQueue) {
	im.importMax(q)
	q.MaxRunningApps = im.runningLimit(q.getOrShared("max-parallel-apps"))
	if q.Path == config.Root && q.MaxRunningApps != nil && q.get("max-parallel-apps") == nil {
		im.note(Kept, q.getOrShared("max-parallel-apps"), defaultBindsRoot)
	}
	if s := q.get("maximum-application-lifetime"); im.whole(s, -1, math.MinInt64) >= 0 {
		q.MaxLifetime, _ = im.duration(s, time.Second)
	}
	im.importState(q)
	im.importMaxAllocation(q)
	im.importUserWeights(q)

	admin := q.get("acl_administer_queue")
	if q.Path == config.Root {
		admin = rootAdmins(admin, q.prefixes[0]+"acl_administer_queue")
	}
	q.submitters = im.importACLs(q.Queue, q.get("acl_submit_applications"), admin, q.submitters)

	disabled := q.get("disable_preemption")
	q.Preemption.Protected = im.boolean(disabled, q.Preemption.Protected)
	if q.Preemption.Protected && disabled != nil {
		im.note(Changed, disabled, protectionChange)
	}
	if im.boolean(im.props.get(monitorPrefix+"intra-queue-preemption.enabled"), false) {
		q.noIntraQueue = im.boolean(q.get("intra-queue-preemption.disable_preemption"), q.noIntraQueue)
		q.Preemption.ByPriority = !q.noIntraQueue
	}
}

func (im *importer) importState(q *capacityQueue) {
	switch s := q.get("state"); strings.ToUpper(s.text()) {
	case "":
	case "RUNNING":
		if q.Stopped {
			im.note(Repaired, s, "a queue above is stopped, so this one is too")
		}
	case "DRAINING":
		im.note(Repaired, s, "a file cannot set this state, so the queue is stopped")
		fallthrough
	case "STOPPED":
		q.Stopped = true
	default:
		im.fail(s, yamldoc.Quote(s.text())+" is not a state", "write RUNNING or STOPPED")
	}
}

func (im *importer) importMaxAllocation(q *capacityQueue) {
	if s := q.get("maximum-allocation"); s != nil {
		im.limitContainers(s, config.Size{Kinds: im.amounts(s, im.pairs(s, strings.Trim(s.text(), "[]")))}, q.Queue)
		return
	}
	for _, old := range []struct {
		key  string
		kind resource.Name
	}{{"maximum-allocation-mb", resource.Memory}, {"maximum-allocation-vcores", resource.CPU}} {
		if s := q.get(old.key); s != nil && s.text() != "-1" {
			im.limitContainers(s, config.Size{Kinds: im.amounts(s, []term{{old.kind, s.text()}})}, q.Queue)
		}
	}
}

func (im *importer) importUserWeights(q *capacityQueue) {
	own := map[config.User]float64{}
	var last *setting
	for _, rest := range q.under("user-settings.") {
		user, ok := strings.CutSuffix(rest, ".weight")
		if !ok || user == "" || strings.Contains(user, "*") {
			continue
		}
		if s := q.get("user-settings." + rest); s != nil {
			own[config.User(user)], last = max(im.weight(s, s.text()), minFactor), s
			im.note(Changed, s, "a weight scales the user's part of a leaf that has users.minShare, but not users.max")
		}
	}
	if last != nil && im.spend(last, 2*(len(own)+len(q.Users.Weights))) {
		weights := map[config.User]float64{}
		maps.Copy(weights, q.Users.Weights)
		maps.Copy(weights, own)
		q.Users.Weights = weights
	}
}

// importLeaf reads the keys that YARN reads on leaves alone, and that no queue inherits.
func (im *importer) importLeaf(q *capacityQueue) {
	im.importLeafOrder(q)
	defaultFactor := 1.0
	factorKey := q.getOrShared("user-limit-factor")
	if q.flexible {
		q.MaxMasterShare, defaultFactor, factorKey = 100, -1, q.get("user-limit-factor")
	}
	q.MaxMasterShare = im.masterShare(q.get("maximum-am-resource-percent"), q.MaxMasterShare)

	minShareKey := q.getOrShared("minimum-user-limit-percent")
	minShare := im.percent(minShareKey, 100, 0)
	if minShare < 100 {
		const least = 0.01 // because 0 is off, where in YARN it is an equal split among any number
		q.Users.MinShare = max(minShare, least)
		im.note(Changed, minShareKey, "a user at this limit yields to others whose work fits, but is not stopped by it")
	}

	// ByPriority says here whether YARN preempts within the leaf.
	if p := q.Preemption; im.cfg.Preemption.Enabled && !p.Protected && !p.ByPriority && (q.Policy == config.Fair || q.Users.MinShare > 0) {
		const key = monitorPrefix + "intra-queue-preemption.enabled"
		im.note(Changed, im.props.get(key).orDefault(key),
			"in a leaf that is fair or has users.minShare, apps and users preempt one another whenever preemption is on, even where YARN had that turned off")
	}

	factor := im.number(factorKey, defaultFactor, -1, maxFactor)
	// YARN lets a user of a queue that is guaranteed nothing go up to its maximum.
	if fraction, known := q.fractions[""]; factor >= 0 && (!known || fraction > 0) {
		q.Users.MaxMultiple = max(factor, minFactor)
		if factorKey == nil {
			im.note(Kept, &setting{name: "user-limit-factor"}, "it is 1 where it is not set, so users.max is 1x and a lone user cannot borrow, even on an idle cluster")
		}
	} else if factor >= 0 && factorKey != nil {
		im.note(Dropped, factorKey.about(q.home), "the queue is guaranteed nothing, so there is nothing to take a multiple of")
	}

	im.importMaxApps(q)
	if perUser := minShare.Of(factor); factor >= 0 && perUser < 1 && q.MaxApps != nil && *q.MaxApps > 0 {
		im.note(Changed, cmp.Or(minShareKey, factorKey).about(q.home), "in YARN this also limits each user to %d unfinished apps here, and in Heddle it does not", floor(float64(*q.MaxApps)*perUser))
	}
}

func (im *importer) importLeafOrder(q *capacityQueue) {
	switch s := q.get("ordering-policy"); strings.ToLower(s.text()) {
	case "":
	case "fifo":
		q.Policy = config.FIFO
	case "fair":
		q.Policy = config.Fair
	case "fifo-with-partitions", "fifo-for-pending-apps":
		q.Policy = config.FIFO
		im.note(Changed, s, "it becomes plain fifo")
	case "utilization", "priority-utilization":
		im.note(Repaired, s, "only a parent may have this policy, so apps are served by priority and then age")
	default:
		switch class := s.text(); {
		case !strings.Contains(class, "."):
			im.fail(s, yamldoc.Quote(class)+" is not an ordering policy", "write fifo or fair")
		case strings.HasSuffix(class, ".FairOrderingPolicy"):
			q.Policy = config.Fair
		case !strings.HasSuffix(class, ".FifoOrderingPolicy"):
			im.note(Dropped, s, "a Java class cannot be imported, so apps are served by priority and then age")
		}
	}
}

// importMaxApps takes a leaf's own limit, else the one for every queue, else its part of the cluster's.
func (im *importer) importMaxApps(q *capacityQueue) {
	const key = "maximum-applications"
	clusterKey, cluster := im.clusterMaxApps()
	each := im.whole(im.props.get(capacityPrefix+"global-queue-max-application"), -1, math.MinInt32)
	if own := q.get(key); im.whole(own, -1, math.MinInt32) >= 0 {
		q.MaxApps = im.limit(own)
		return
	}
	_, known := q.fractions[""]
	switch {
	case each > 0:
		q.MaxApps = new(int(min(each, cluster)))
	case !known:
		q.MaxApps = new(int(cluster))
		im.note(Changed, clusterKey.orDefault(capacityPrefix+key), "a leaf whose part of the cluster is not fixed gets all of this limit, and not a part")
	default:
		q.MaxApps = new(floor(float64(cluster) * slices.Max(slices.Collect(maps.Values(q.fractions)))))
	}
	if *q.MaxApps == 0 {
		im.note(Kept, clusterKey.orDefault(capacityPrefix+key).about(q.home), "the queue's part of this limit is 0, so it refuses every app, as it does in YARN; remove maxApps to open it")
	}
}

func (im *importer) clusterMaxApps() (*setting, int64) {
	s := im.props.get(capacityPrefix + "maximum-applications")
	return s, min(im.whole(s, 10_000, 0), math.MaxInt32)
}

// importClusterMaxApps gives root the limit on all apps together, unless the leaves' own keep them within it.
func (im *importer) importClusterMaxApps() {
	_, cluster := im.clusterMaxApps()
	var total float64
	add := func(leaf *config.Queue, count int) {
		if leaf.MaxApps == nil {
			total = math.Inf(1)
		} else {
			total += float64(*leaf.MaxApps) * float64(count)
		}
	}
	for queue := range im.cfg.Queues() {
		if queue.IsLeaf() {
			add(queue, 1)
		} else if auto := queue.AutoCreate; auto != nil {
			add(auto.Template, auto.Limit)
		}
	}
	if total > float64(cluster) && cluster < math.MaxInt32 {
		im.cfg.Root.MaxApps = new(int(cluster))
	}
}

// floor rounds down what may be a hair under a whole number.
func floor(number float64) int { return int(min(number+1e-6, math.MaxInt32)) }
