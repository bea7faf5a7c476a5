package hadoop

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

// fairPolicy is a schedulingPolicy.
type fairPolicy string

const (
	memoryFair   fairPolicy = "fair"
	dominantFair fairPolicy = "drf"
	firstCome    fairPolicy = "fifo"
)

// fairDefaults are the top-level elements.
type fairDefaults struct {
	max, maxRunningApps *setting
	policy              fairPolicy
	// timesOut says that the file has a preemption timeout somewhere.
	timesOut bool
	lineage
}

// lineage is what a queue takes from those above it.
type lineage struct {
	// submitters is nil for everyone.
	submitters                         *config.Access
	minTimeout, fairTimeout, threshold *setting
	parentPolicy                       fairPolicy
	// ceiling is the parent's maximum as a percentage of the cluster, for each kind and under ""
	// for the rest. It is negative where a queue above has an amount.
	ceiling map[resource.Name]config.Percent
}

func (f *fairImporter) readDefaults() {
	d, root := &f.defaults, f.cfg.Root
	d.max, d.maxRunningApps = f.top.get("queueMaxResourcesDefault"), f.top.get("queueMaxAppsDefault")
	policy := f.top.get("defaultQueueSchedulingPolicy", "defaultQueueSchedulingMode")
	d.policy = f.readFairPolicy(policy, memoryFair)
	if d.policy == firstCome {
		f.note(Repaired, policy, "the default may not be fifo, which is for leaves, so leaves get it and parents are fair")
	}
	d.minTimeout, d.threshold = f.top.get("defaultMinSharePreemptionTimeout"), f.top.get("defaultFairSharePreemptionThreshold")
	d.fairTimeout = f.top.get("defaultFairSharePreemptionTimeout")
	if old := f.top.get("fairSharePreemptionTimeout"); d.fairTimeout == nil {
		d.fairTimeout = old
	} else if old != nil {
		f.note(Dropped, old, "defaultFairSharePreemptionTimeout takes the place of this older name")
	}
	d.ceiling = map[resource.Name]config.Percent{"": 100}
	d.timesOut = d.minTimeout != nil || d.fairTimeout != nil
	for _, q := range f.byPath {
		d.timesOut = d.timesOut || q.byName["minSharePreemptionTimeout"] != nil || q.byName["fairSharePreemptionTimeout"] != nil
	}
	if d.timesOut && !f.cfg.Preemption.Enabled {
		f.note(Kept, f.props.get(fairPrefix+"preemption").orDefault(fairPrefix+"preemption"),
			"preemption is off unless yarn-site.xml turns it on, so the timeouts take nothing until you set preemption.enabled")
	}
	root.Users.MaxRunningApps = f.runningLimit(f.top.get("userMaxAppsDefault"))
	root.MaxMasterShare = f.masterShare(f.top.get("queueMaxAMShareDefault"), 50)
}

func (f *fairImporter) readFairPolicy(s *setting, fallback fairPolicy) fairPolicy {
	switch name := strings.ToLower(config.Path(s.text()).Name()); name {
	case "fair", "fairsharepolicy":
		return memoryFair
	case "drf", "dominantresourcefairnesspolicy":
		return dominantFair
	case "fifo", "fifopolicy":
		return firstCome
	}
	if strings.Contains(s.text(), ".") {
		f.note(Dropped, s, "a Java class cannot be imported, so the policy is %s", fallback)
	} else if s != nil {
		f.fail(s, yamldoc.Quote(s.text())+" is not a policy", "write fair, drf or fifo")
	}
	return fallback
}

// importQueue reads the settings of a queue and those below it. parent is nil for root.
func (f *fairImporter) importQueue(q *fairQueue, parent *config.Queue, above lineage) {
	if parent != nil {
		// The queue was added before its parent's settings were read.
		heir := parent.Heir(q.Path)
		heir.Line, heir.Children, heir.AutoCreate = q.Line, q.Children, q.AutoCreate
		*q.Queue = *heir
		f.importShare(q)
	}
	below := above
	below.parentPolicy = f.importPolicy(q, above.parentPolicy)
	below.ceiling = f.importMax(q, above.ceiling)
	f.importLimits(q)
	below.submitters = f.importFairACLs(q, above.submitters)
	f.importPreemption(q, &below)

	childMax := q.get("maxChildResources")
	if q.AutoCreate != nil {
		// A created leaf is a queue that sets nothing, but for the maximum that its parent gives it.
		template := &fairQueue{section: section{journal: &f.journal}, Queue: q.AutoCreate.Template}
		if childMax != nil {
			template.byName = map[string][]*element{"maxResources": {{setting: *childMax}}}
		}
		f.importQueue(template, q.Queue, below)
	} else if childMax != nil {
		f.note(Dropped, childMax, "it is for created queues, and no rule creates any here")
	}
	for _, child := range q.Children {
		f.importQueue(f.byPath[child.Path], q.Queue, below)
	}
	if parent == nil {
		f.dropRootShare(q)
	}
}

func (f *fairImporter) importShare(q *fairQueue) {
	if s := q.get("weight"); s != nil {
		q.Weight = f.weight(s, s.text())
	}
	s := q.get("minResources")
	size := f.fairSize(s)
	if size.All != nil || slices.ContainsFunc(slices.Collect(maps.Values(size.Kinds)), func(a config.Amount) bool { return a.Relative }) {
		f.note(Dropped, s, "YARN takes no percentage here")
		return
	}
	q.Guarantee = f.asGuarantee(s, size.Kinds)
}

func (f *fairImporter) dropRootShare(root *fairQueue) {
	for _, name := range []string{"weight", "minResources"} {
		if s := root.get(name); s != nil {
			f.note(Dropped, s, "root always has the whole cluster")
		}
	}
}

func (f *fairImporter) importPolicy(q *fairQueue, parent fairPolicy) fairPolicy {
	s := q.get("schedulingPolicy", "schedulingMode")
	policy := f.readFairPolicy(s, f.defaults.policy)
	switch {
	case policy == firstCome && !q.IsLeaf():
		policy = memoryFair
		if s != nil {
			f.note(Repaired, s, "only a leaf may be fifo, so this queue is fair")
		}
	case policy == dominantFair && parent == memoryFair:
		f.note(Repaired, s.orDefault("schedulingPolicy"), "YARN allows no drf queue under a fair one, but in Heddle the two are one policy")
	}
	if policy == memoryFair {
		f.note(Changed, &setting{name: "schedulingPolicy", value: "fair"}, "Heddle's fair counts every resource, as drf does, where YARN's counts memory alone")
	}
	q.Policy = config.Fair
	if policy == firstCome {
		q.Policy = config.FIFO
	}
	return policy
}

// importMax sets a queue's max, and returns the ceiling for its children. YARN's percentages are
// of the cluster, and Heddle's of the parent's max.
func (f *fairImporter) importMax(q *fairQueue, above map[resource.Name]config.Percent) map[resource.Name]config.Percent {
	s := cmp.Or(q.get("maxResources"), f.defaults.max)
	size := f.asMax(s, f.fairSize(s))
	if !size.IsSet() {
		return above
	}
	if s == f.defaults.max && q.Path == config.Root {
		f.note(Kept, s, defaultBindsRoot)
	}
	ceiling := maps.Clone(above)
	rebase := func(kind resource.Name, ofCluster config.Percent) config.Percent {
		parent, named := above[kind]
		if !named {
			parent = above[""]
		}
		ceiling[kind] = min(parent, ofCluster)
		switch {
		case parent < 0:
			f.note(Changed, s, "under a queue whose max is an amount, a percentage is of that amount and not of the cluster; write an amount here")
			return ofCluster
		case ofCluster >= parent:
			return 100
		}
		return config.Percent(tidy(100 * float64(ofCluster/parent)))
	}
	if size.All != nil && len(above) > 1 {
		// The parent's kinds differ, so the child's must be given one by one.
		size.Kinds = amounts{}
		for kind := range f.kinds {
			size.Kinds[kind] = config.Amount{Relative: true, Percent: *size.All}
		}
		size.All = nil
	}
	if size.All != nil {
		size.All = new(rebase("", *size.All))
	}
	for kind, amount := range size.Kinds {
		if amount.Relative {
			amount.Percent = rebase(kind, amount.Percent)
		} else {
			ceiling[kind] = -1
			if q.Guarantee.Kinds[kind].Quantity > amount.Quantity {
				amount = q.Guarantee.Kinds[kind]
				f.note(Kept, s.about(q.Path), "YARN raises a maximum to the queue's minResources")
			}
		}
		size.Kinds[kind] = amount
	}
	q.Max = f.asMax(s, size)
	return ceiling
}

func (f *fairImporter) importLimits(q *fairQueue) {
	running := cmp.Or(q.get("maxRunningApps"), f.defaults.maxRunningApps)
	q.MaxRunningApps = f.runningLimit(running)
	if q.MaxRunningApps != nil && running == f.defaults.maxRunningApps && q.Path == config.Root {
		f.note(Kept, running, defaultBindsRoot)
	}
	if s := q.get("maxContainerAllocation"); s != nil {
		f.limitContainers(s, f.fairSize(s), q.Queue)
	}
	masters := q.get("maxAMShare")
	q.MaxMasterShare = f.masterShare(masters, q.MaxMasterShare)
	if masters != nil && !q.IsLeaf() {
		f.note(Repaired, masters, "only a leaf may have it, so it goes to the leaves below that have none")
	}
}

func (f *fairImporter) importFairACLs(q *fairQueue, above *config.Access) *config.Access {
	submit, admin := q.verbatim("aclSubmitApps"), q.verbatim("aclAdministerApps")
	for _, s := range []*setting{submit, admin} {
		if s != nil && s.value == "" {
			f.note(Repaired, s, "it is empty, and is taken as a space, which is nobody")
		}
	}
	if q.Path == config.Root {
		admin = rootAdmins(admin, "aclAdministerApps")
	}
	return f.importACLs(q.Queue, submit, admin, above)
}

// importPreemption folds YARN's two timeouts into one. A leaf with neither never claims.
func (f *fairImporter) importPreemption(q *fairQueue, l *lineage) {
	if s := q.get("allowPreemptionFrom"); s != nil && !f.boolean(s, false) {
		q.Preemption.Protected = true
		f.note(Changed, s, protectionChange)
	} else if s != nil && q.Preemption.Protected {
		f.note(Dropped, s, "a queue above forbids preemption, and that covers this one")
	}
	l.minTimeout = cmp.Or(q.get("minSharePreemptionTimeout"), l.minTimeout)
	l.fairTimeout = cmp.Or(q.get("fairSharePreemptionTimeout"), l.fairTimeout)
	l.threshold = cmp.Or(q.get("fairSharePreemptionThreshold"), l.threshold)
	threshold := config.Percent(tidy(100 * min(max(f.number(l.threshold, 0.5, -maxFactor, maxFactor), 0), 1)))

	forShare, claimsShare := f.duration(l.fairTimeout, time.Second)
	forMin, claimsMin := f.duration(l.minTimeout, time.Second)
	if claimsMin && q.IsLeaf() && !q.Guarantee.IsSet() {
		claimsMin = false
		if l.minTimeout.queue == q.Path && q.Path != "" {
			f.note(Dropped, l.minTimeout, "the queue has no minResources to claim")
		}
	}
	switch preemption := &q.Preemption; {
	case claimsShare && claimsMin:
		preemption.After, preemption.Threshold = min(forShare, forMin), threshold
		f.note(Changed, l.minTimeout, "one preemption.after stands for both timeouts, and is the shorter; the threshold also applies to claims for the guarantee")
	case claimsShare:
		preemption.After, preemption.Threshold = forShare, threshold
	case claimsMin:
		preemption.After, preemption.Threshold = forMin, 100
		f.note(Changed, l.minTimeout, "after this time a queue may claim its whole entitlement, and not only its guarantee")
	case q.IsLeaf() && (f.defaults.timesOut || f.cfg.Preemption.Enabled):
		preemption.Threshold = 0
		f.note(Kept, &setting{name: "fairSharePreemptionTimeout"}, "a leaf with no timeout never preempts in YARN, which here is a threshold of 0%%")
	case l.threshold != nil:
		preemption.Threshold = threshold
	}
	if l.threshold != nil && q.IsLeaf() && q.Preemption.Threshold != threshold {
		f.note(Dropped, l.threshold, "it has no effect on a leaf with no fairSharePreemptionTimeout")
	}
}
