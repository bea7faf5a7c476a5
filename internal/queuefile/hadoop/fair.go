package hadoop

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// section is the elements that set one queue, or the whole file. It may be written in several places.
type section struct {
	journal  *journal
	elements []*element
	byName   map[string][]*element
}

func (s *section) add(e *element) {
	if s.byName == nil {
		s.byName = map[string][]*element{}
	}
	s.elements, s.byName[e.name] = append(s.elements, e), append(s.byName[e.name], e)
}

// last returns the last element that has one of the names, and marks them all as read.
func (s *section) last(names ...string) (last *element) {
	var all []*element
	for _, name := range names {
		for _, e := range s.byName[name] {
			all = append(all, e)
			if last == nil || e.line >= last.line {
				last = e
			}
		}
	}
	for _, e := range all {
		if !e.used && e != last && (e.value != last.value || len(e.children) > 0) {
			s.journal.dropElement(e, fmt.Sprintf("it is set again on line %d, and the last value wins", last.line))
		}
		e.used = true
	}
	return last
}

// verbatim returns the text of a setting as it is written, even if there is none.
func (s *section) verbatim(names ...string) *setting {
	e := s.last(names...)
	if e == nil {
		return nil
	}
	s.journal.checkEncoding(&e.setting)
	s.journal.dropAttributes(e)
	for _, inner := range e.children {
		s.journal.dropElement(inner, "YARN reads only text here")
	}
	return &e.setting
}

func (s *section) get(names ...string) *setting {
	found := s.verbatim(names...)
	if found != nil && found.text() == "" {
		s.journal.note(Repaired, found, "it is empty, and is taken as not set")
		return nil
	}
	return found
}

func (s *section) dropUnread(known reasons, names []string) {
	for _, e := range s.elements {
		if e.used {
			continue
		}
		reason, ok := known.explain(e.name)
		if !ok {
			reason = "YARN does not read this element here"
			if nearest, ok := yamldoc.Nearest(e.name, names); ok && nearest != e.name {
				reason += "; did you mean " + nearest + "?"
			}
		}
		s.journal.dropElement(e, reason)
	}
}

// fairQueue is a queue of an allocation file.
type fairQueue struct {
	section
	*config.Queue
	// name is as the XML spells it.
	name string
	// parentType is the attribute that makes it a parent even without children.
	parentType *setting
}

// fairImporter reads an allocation file: first the tree, then which queues create children, since
// that makes them parents, then their settings, and last the rules.
type fairImporter struct {
	*importer
	top    section
	byPath map[config.Path]*fairQueue
	// defaults holds what a queue that sets nothing gets.
	defaults fairDefaults
}

func (im *importer) importFair(allocations *element) {
	f := &fairImporter{importer: im, top: section{journal: &im.journal}, byPath: map[config.Path]*fairQueue{}}
	root := f.track(im.cfg.Root, "root")
	root.Line = allocations.line
	im.importSite(Fair)
	im.importFairSite()
	im.dropAttributes(allocations)
	f.readTop(allocations, root)

	steps := f.readPolicy(f.top.last("queuePlacementPolicy"))
	for queue := range im.cfg.Queues() {
		if q := f.byPath[queue.Path]; q.IsLeaf() && f.isParent(queue) {
			f.allowCreation(queue)
			f.note(Changed, q.parentType.orDefault("root"), "a parent with no children needs autoCreate, though no rule leads here")
		}
	}
	f.readDefaults()
	f.importQueue(root, nil, f.defaults.lineage)
	im.plan(steps, Fair)

	known := unreadElements()
	f.top.dropUnread(known, topElements())
	for queue := range im.cfg.Queues() {
		f.byPath[queue.Path].dropUnread(known, queueElements())
	}
	im.props.dropUnread(im.explainKeys())
}

func (f *fairImporter) track(queue *config.Queue, name string) *fairQueue {
	q := &fairQueue{section: section{journal: &f.journal}, Queue: queue, name: name}
	f.byPath[queue.Path] = q
	return q
}

func (f *fairImporter) isParent(queue *config.Queue) bool {
	return !queue.IsLeaf() || queue.Path == config.Root || f.byPath[queue.Path].parentType != nil
}

func isQueue(e *element) bool { return e.name == "queue" || e.name == "pool" }

func (f *fairImporter) readTop(allocations *element, root *fairQueue) {
	var explicitRoot, beside *element
	for _, e := range allocations.children {
		switch {
		case isQueue(e) && strings.EqualFold(e.attribute("name").text(), "root"):
			explicitRoot = e
			f.readQueue(e, root)
		case isQueue(e):
			beside = cmp.Or(beside, e)
			f.readChild(e, root)
		case e.name == "user":
			f.dropUser(e)
		default:
			f.top.add(e)
		}
	}
	if explicitRoot != nil && beside != nil {
		f.note(Repaired, &setting{name: beside.name, value: beside.attribute("name").text(), line: beside.line}, "no queue may stand beside root, so those that do are put under it")
	}
}

func (f *fairImporter) dropUser(user *element) {
	name := user.attribute("name").text()
	f.dropAttributes(user)
	for _, e := range user.children {
		at := &setting{name: fmt.Sprintf("%s of the user %s", e.name, name), value: e.text(), line: e.line}
		if e.name == "maxRunningApps" {
			f.note(Dropped, at, noLimitByUser)
		} else {
			f.note(Dropped, at, "YARN reads only maxRunningApps here")
		}
	}
}

func (f *fairImporter) readChild(e *element, parent *fairQueue) {
	name := e.attribute("name").text()
	at := &setting{name: e.name, value: name, line: e.line}
	f.checkEncoding(at)
	if strings.Contains(name, ".") {
		f.fail(at, "the name "+yamldoc.Quote(name)+" holds a dot", "nest one <queue> in another, or write _dot_ for a dot in a user's name")
	} else if q := f.child(parent, name, at); q != nil {
		f.readQueue(e, q)
	}
}

// child returns a queue, which it adds if need be, or nil after a problem.
func (f *fairImporter) child(parent *fairQueue, name string, at *setting) *fairQueue {
	if q := f.byPath[parent.Path.Child(queueName(name))]; q != nil && q.name == name {
		return q
	}
	if queue := f.addQueue(parent.Queue, name, at); queue != nil {
		return f.track(queue, name)
	}
	return nil
}

func (f *fairImporter) readQueue(e *element, q *fairQueue) {
	e.queue = q.Path
	if kind := e.attribute("type"); kind.text() == "parent" {
		q.parentType = kind.about(q.Path)
	} else if kind != nil && kind.text() != "leaf" {
		f.note(Dropped, kind.about(q.Path), `YARN knows only type="parent"`)
	}
	f.dropAttributes(e)
	if e.text() != "" {
		f.note(Dropped, &setting{name: "text", value: e.text(), line: e.line, queue: q.Path}, "it is in no element of the queue")
	}
	for _, child := range e.children {
		child.queue = q.Path
		if isQueue(child) {
			f.readChild(child, q)
		} else {
			q.add(child)
		}
	}
}

// allowCreation lets rules create leaves under a queue. YARN puts no limit on their number.
func (f *fairImporter) allowCreation(queue *config.Queue) {
	queue.AutoCreate = &config.AutoCreate{Template: queue.Heir(""), Limit: config.MaxQueues, Idle: config.DefaultCreateIdle}
}

func topElements() []string {
	return []string{
		"queue", "user", "queuePlacementPolicy", "userMaxAppsDefault", "queueMaxAppsDefault", "queueMaxResourcesDefault", "queueMaxAMShareDefault",
		"defaultQueueSchedulingPolicy", "defaultFairSharePreemptionTimeout", "defaultMinSharePreemptionTimeout", "defaultFairSharePreemptionThreshold",
	}
}

func queueElements() []string {
	return []string{
		"queue", "weight", "minResources", "maxResources", "maxChildResources", "maxContainerAllocation", "maxRunningApps", "maxAMShare",
		"schedulingPolicy", "aclSubmitApps", "aclAdministerApps", "allowPreemptionFrom",
		"minSharePreemptionTimeout", "fairSharePreemptionTimeout", "fairSharePreemptionThreshold",
	}
}
