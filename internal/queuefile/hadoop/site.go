package hadoop

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

const (
	monitorPrefix = "yarn.resourcemanager.monitor.capacity.preemption."
	fairPrefix    = "yarn.scheduler.fair."
)

// importSite reads the settings that both schedulers take from yarn-site.xml.
func (im *importer) importSite(scheduler Scheduler) {
	if !im.hasSite {
		im.note(Changed, &setting{name: "yarn-site.xml"},
			"it was not given with --site, so unless this file says otherwise, preemption is off, container sizes are neither rounded nor capped, and ACLs are enforced")
	}
	const aclKey = "yarn.acl.enable"
	if s := im.props.get(aclKey); !im.boolean(s, false) && (im.hasSite || s != nil) {
		im.note(Changed, s.orDefault(aclKey), "YARN was not enforcing ACLs, but Heddle enforces those that are imported")
	}
	if s := im.props.get("yarn.resourcemanager.scheduler.class"); s != nil && schedulerOf(s.text()) != scheduler {
		im.note(Dropped, s, "the cluster does not run the %s scheduler, whose file this is", scheduler)
	}
	const priorityKey = "yarn.cluster.max-application-priority"
	priority := im.props.get(priorityKey)
	im.cfg.Root.MaxPriority = new(int32(min(im.whole(priority, 0, 0), math.MaxInt32)))
	im.note(Changed, priority.orDefault(priorityKey),
		"maxPriority is %d: YARN lowers a higher priority to this cap, where Heddle refuses the app", *im.cfg.Root.MaxPriority)
	im.importAllocation(scheduler)
}

func schedulerOf(class string) Scheduler {
	return map[string]Scheduler{"CapacityScheduler": Capacity, "FairScheduler": Fair}[config.Path(class).Name()]
}

func (im *importer) importAllocation(scheduler Scheduler) {
	allocation := &im.cfg.Allocation
	allocation.Min, allocation.Step, allocation.Max = resource.List{}, resource.List{}, resource.List{}
	for _, kind := range []struct {
		name          resource.Name
		suffix, typed string
		min, max      resource.Quantity
	}{
		{resource.Memory, "mb", "memory-mb", resource.GiB, 8 * resource.GiB},
		{resource.CPU, "vcores", "vcores", resource.Core, 4 * resource.Core},
	} {
		read := func(bound string, fallback resource.Quantity, into resource.List) *setting {
			// The newer key wins, and leaves the older to be reported.
			s := im.props.get("yarn.resource-types." + kind.typed + "." + bound + "-allocation")
			if s == nil {
				s = im.props.get("yarn.scheduler." + bound + "-allocation-" + kind.suffix)
			}
			if s != nil {
				fallback = im.amounts(s, []term{{kind.name, s.text()}})[kind.name].Quantity
			}
			if (s != nil || im.hasSite) && fallback > 0 {
				into[kind.name] = fallback
			}
			return s
		}
		least, most := read("minimum", kind.min, allocation.Min), read("maximum", kind.max, allocation.Max)
		var step *setting
		if scheduler == Fair {
			step = read("increment", kind.min, allocation.Step)
		} else if quantity, set := allocation.Min[kind.name]; set {
			allocation.Step[kind.name] = quantity
		}
		switch largest, set := allocation.Max[kind.name]; {
		case set && allocation.Min[kind.name] > largest:
			im.fail(cmp.Or(least, most), "the minimum allocation is above the maximum", "lower the one or raise the other")
		case set && allocation.Step[kind.name] > largest:
			allocation.Step[kind.name] = largest
			im.note(Changed, cmp.Or(step, most), "the increment is lowered to the maximum allocation")
		}
	}
}

// importMonitor reads the Capacity Scheduler's preemption settings.
func (im *importer) importMonitor() {
	preemption := &im.cfg.Preemption
	enabled := im.props.get("yarn.resourcemanager.scheduler.monitor.enable")
	preemption.Enabled = im.boolean(enabled, false) && im.monitorPreempts()
	if preemption.Enabled {
		im.cfg.Root.Preemption.After = 3 * time.Second
		im.note(Changed, enabled, "all that a claim needs is taken at once, with no margin over the victim's guarantee, and only if the waiting work then fits")
	}
	// A starved queue waits for nothing but the monitor's next round.
	if interval, ok := im.duration(im.props.get(monitorPrefix+"monitoring_interval"), time.Millisecond); ok {
		im.cfg.Root.Preemption.After = interval
	}
	if grace, ok := im.duration(im.props.get(monitorPrefix+"max_wait_before_kill"), time.Millisecond); ok {
		preemption.Grace = grace
	}
	preemption.ObserveOnly = im.boolean(im.props.get(monitorPrefix+"observe_only"), false)
}

// monitorPreempts reports whether preemption is among the monitor's policies, as it is by default.
func (im *importer) monitorPreempts() bool {
	const policy = "ProportionalCapacityPreemptionPolicy"
	s := im.props.get("yarn.resourcemanager.scheduler.monitor.policies")
	classes := splitList(s.text())
	preempts := s == nil || slices.ContainsFunc(classes, func(class string) bool { return strings.HasSuffix(class, policy) })
	if !preempts {
		im.note(Dropped, s, "%s is not among these, so preemption is off, and Heddle has no other policies to run", policy)
	} else if len(classes) > 1 {
		im.note(Changed, s, "%s turns preemption on, and Heddle has no other policies to run", policy)
	}
	return preempts
}

// importFairSite reads the Fair Scheduler's own keys, but for those of placement.
func (im *importer) importFairSite() {
	enabled := im.props.get(fairPrefix + "preemption")
	im.cfg.Preemption.Enabled = im.boolean(enabled, false)
	if im.cfg.Preemption.Enabled {
		im.note(Changed, enabled, "work may claim however full the cluster is, and marks are lifted if the need goes")
	}
	if grace, ok := im.duration(im.props.get(fairPrefix+"waitTimeBeforeKill"), time.Millisecond); ok {
		im.cfg.Preemption.Grace = grace
	}
	if s := im.props.get(fairPrefix + "reservable-nodes"); s != nil {
		im.cfg.Holds.Max = config.Percent(tidy(100 * im.number(s, 0, 0, 1)))
		im.note(Changed, s, "holds.max is for all apps together, and not for each")
	}
	if im.hasSite {
		im.importDelay(im.props.get(fairPrefix+"locality.threshold.node"), -1, &im.cfg.Locality.NodeWait)
		im.importDelay(im.props.get(fairPrefix+"locality.threshold.rack"), -1, &im.cfg.Locality.RackWait)
	}
}

// importDelay reads a wait for locality, which YARN counts in offers of nodes. Only none carries over.
func (im *importer) importDelay(s *setting, fallback float64, wait *time.Duration) {
	if im.number(s, fallback, math.MinInt32, math.MaxInt32) <= 0 {
		*wait = 0
	} else if s != nil {
		im.note(Changed, s, "the wait for locality is a time and not a count of offers, and has its default of %v", *wait)
	}
}
