package hadoop

import (
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

const (
	capacityPrefix = "yarn.scheduler.capacity."
	legacyCreation = "auto-create-child-queue."
	creationV2     = "auto-queue-creation-v2."
)

// capacityQueue is a queue or a template, with what its children need to know of it.
type capacityQueue struct {
	*config.Queue
	// key is the queue's path as the XML spells it, and prefixes are where its keys are looked
	// for, in order. A template has its parent's key and home.
	key      string
	prefixes []string
	home     config.Path
	props    *properties

	// submitters is nil for everyone.
	submitters *config.Access
	// fractions holds the queue's part of the cluster under "", and of each node label. It has no
	// "" where that depends on the cluster's size.
	fractions map[string]float64
	// noIntraQueue is intra-queue-preemption.disable_preemption, as inherited.
	noIntraQueue bool
	// flexible is for a template of auto-queue-creation-v2, which has defaults of its own.
	flexible bool
}

func (q *capacityQueue) get(key string) *setting {
	for _, prefix := range q.prefixes {
		if s := q.props.get(prefix + key); s != nil {
			s.queue = q.home
			return s
		}
	}
	return nil
}

// getOrShared falls back on the key without a path.
func (q *capacityQueue) getOrShared(key string) *setting {
	if s := q.get(key); s != nil {
		return s
	}
	return q.props.get(capacityPrefix + key)
}

func (q *capacityQueue) under(prefix string) (rests []string) {
	for _, start := range q.prefixes {
		rests = append(rests, q.props.under(start+prefix)...)
	}
	return rests
}

func (q *capacityQueue) child(queue *config.Queue, name string) *capacityQueue {
	key := q.key + "." + name
	return &capacityQueue{
		Queue: queue, key: key, prefixes: []string{capacityPrefix + key + "."}, home: queue.Path, props: q.props,
		submitters: q.submitters, noIntraQueue: q.noIntraQueue,
	}
}

func (im *importer) importCapacity(top *element) {
	root := &capacityQueue{
		Queue: im.cfg.Root, key: "root", prefixes: []string{capacityPrefix + "root."}, home: config.Root, props: im.props,
		fractions: map[string]float64{"": 1},
	}
	root.Line = top.line
	im.importSite(Capacity)
	im.importMonitor()
	im.importCapacityDefaults(root)
	im.importRootCapacity(root)
	im.importCapacityQueue(root)
	if root.IsLeaf() {
		if len(im.problems) == 0 {
			im.refuseEmpty(top)
		}
		return
	}
	im.importClusterMaxApps()
	narrowProtection(root.Queue)
	im.importMappings()
	im.props.dropUnread(im.explainKeys())
}

func (im *importer) refuseEmpty(top *element) {
	const missing = "root has no queues: " + capacityPrefix + "root.queues is not set"
	at := &setting{line: top.line}
	switch {
	case im.props.under("mapred.capacity-scheduler.") != nil:
		im.fail(at, "this is a Hadoop 1 file, with mapred.capacity-scheduler keys, and YARN would find no queues in it",
			"give the capacity-scheduler.xml of Hadoop 2 or later, whose keys start with "+capacityPrefix)
	case im.props.hasIncludes:
		im.fail(at, missing, "includes are never fetched, so paste in the files that this one includes")
	default:
		im.fail(at, missing, "give the whole of capacity-scheduler.xml; yarn-site.xml goes after --site")
	}
}

// importCapacityDefaults reads the keys that have no path.
func (im *importer) importCapacityDefaults(root *capacityQueue) {
	const calculatorKey, mastersKey = capacityPrefix + "resource-calculator", capacityPrefix + "maximum-am-resource-percent"
	if s := im.props.get(calculatorKey); !strings.HasSuffix(s.text(), "DominantResourceCalculator") {
		im.note(Changed, s.orDefault(calculatorKey), "Heddle counts every resource, where YARN's default calculator counts memory alone")
	}
	masters := im.props.get(mastersKey)
	root.MaxMasterShare = im.masterShare(masters, 10)
	im.note(Changed, masters.orDefault(mastersKey), "maxMasterShare is a part of a queue's share, and not of all that it could borrow, and users have no limit of their own on masters")

	root.Users.MaxRunningApps = im.runningLimit(im.props.get(capacityPrefix + "user.max-parallel-apps"))
	im.cfg.Metrics.PerUser = im.boolean(im.props.get(capacityPrefix+"user-metrics.enable"), im.cfg.Metrics.PerUser)
	im.importDelay(im.props.get(capacityPrefix+"node-locality-delay"), 40, &im.cfg.Locality.NodeWait)
	if s := im.props.get(capacityPrefix + "rack-locality-additional-delay"); s.text() != "-1" {
		im.importDelay(s, 1, &im.cfg.Locality.RackWait)
	} else {
		im.note(Changed, s, "the wait for a rack is a time that does not depend on the ask, and has its default of %v", im.cfg.Locality.RackWait)
	}
}

func (im *importer) importCapacityQueue(q *capacityQueue) {
	im.importCommon(q)
	list := q.get("queues")
	children := im.declareChildren(q, list)
	im.importCreation(q)
	if q.IsLeaf() {
		im.importLeaf(q)
		return
	}
	im.importParentOrder(q)
	im.divideCapacity(q, children, list)
	for _, child := range children {
		im.importCapacityQueue(child)
	}
}

func (im *importer) declareChildren(q *capacityQueue, list *setting) (children []*capacityQueue) {
	listed := map[string]bool{}
	for _, name := range splitList(list.text()) {
		if listed[name] {
			im.note(Repaired, list, "%s is listed twice, and is one queue", yamldoc.Quote(name))
			continue
		}
		listed[name] = true
		queue := im.addQueue(q.Queue, name, list)
		if queue == nil {
			break
		}
		children = append(children, q.child(queue, name))
	}
	return children
}

func (im *importer) importParentOrder(q *capacityQueue) {
	switch s := q.get("ordering-policy"); strings.ToLower(s.text()) {
	case "", "utilization":
	case "fair", "fifo":
		if q.AutoCreate == nil {
			im.note(Repaired, s, "only a leaf may have this policy, so it is left out, and the children are served by utilization")
			return
		}
		if template := q.AutoCreate.Template; strings.EqualFold(s.text(), "fair") && template.Policy == config.Capacity {
			template.Policy = config.Fair
		}
		im.note(Repaired, s, "only a leaf may have this policy, so it goes to the leaves that are created here")
	default:
		im.note(Dropped, s, "the children are served by utilization alone, since queues have no priority")
	}
}

// importCreation reads either sort of automatic creation.
func (im *importer) importCreation(q *capacityQueue) {
	legacy, flexible := q.get(legacyCreation+"enabled"), q.get(creationV2+"enabled")
	template := q.child(q.Heir(""), "")
	template.key, template.home, template.Line = q.key, q.Path, q.Line
	auto := &config.AutoCreate{Template: template.Queue, Limit: config.DefaultCreateLimit, Idle: config.DefaultCreateIdle}
	var limit, enabled *setting
	switch {
	case im.boolean(legacy, false):
		enabled, limit = legacy, q.get(legacyCreation+"max-queues")
		template.prefixes = []string{q.prefixes[0] + "leaf-queue-template."}
		im.note(Changed, legacy, "created leaves share the parent equally, and each goes %v after its last app", auto.Idle)
		if im.boolean(flexible, false) {
			im.note(Repaired, flexible, "a queue has one way to create children, so this one is left out")
		}
	case im.boolean(flexible, false):
		enabled, limit = flexible, q.get(creationV2+"max-queues")
		template.prefixes, template.flexible = templatePrefixes(q.key), true
		if im.whole(q.get(creationV2+"maximum-queue-depth"), 2, 0) > 1 {
			im.note(Changed, flexible, "only leaves are created, directly under this queue, and never a parent for them")
		}
		if idle, ok := im.duration(im.props.get(capacityPrefix+creationV2+"queue-expiration-time"), time.Second); ok {
			auto.Idle = idle
		}
	default:
		return
	}
	count := im.whole(limit, int64(auto.Limit), 0)
	auto.Limit = int(min(max(count, 1), config.MaxQueues))
	if int64(auto.Limit) != count {
		im.note(Changed, limit, "the limit becomes %d, the nearest that is allowed", auto.Limit)
	}
	q.AutoCreate = auto
	if len(q.Children) > 0 && !template.flexible {
		im.note(Changed, enabled, "created leaves get only what the guarantees of the listed children leave")
	}
	im.sizeTemplate(q, template)
	im.importCommon(template)
	im.importLeaf(template)
	if !template.flexible && template.get("capacity") == nil {
		template.Users.MaxMultiple = 0 // YARN guarantees such a leaf nothing, and lets a user go up to its maximum.
	}
}

// templatePrefixes lists where the leaves that are created under a queue find their keys: a
// leaf's template comes before the common one, and a path before the same with * for its end.
func templatePrefixes(key string) (prefixes []string) {
	for _, template := range []string{"leaf-template.", "template."} {
		path := strings.Split(key, ".")
		for i := len(path) - 1; i >= 0; i-- {
			prefixes = append(prefixes, capacityPrefix+strings.Join(path, ".")+"."+creationV2+template)
			path[i] = "*"
		}
	}
	return prefixes
}

// narrowProtection moves protection down to where it holds throughout: in YARN a child can opt
// back in to preemption, and in Heddle it cannot.
func narrowProtection(queue *config.Queue) (whole bool) {
	whole = queue.Preemption.Protected && (queue.AutoCreate == nil || queue.AutoCreate.Template.Preemption.Protected)
	for _, child := range queue.Children {
		whole = narrowProtection(child) && whole
	}
	queue.Preemption.Protected = whole
	return whole
}
