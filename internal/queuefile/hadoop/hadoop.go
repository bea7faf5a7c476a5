// Package hadoop turns YARN's capacity-scheduler.xml and fair-scheduler.xml into queue files.
// It also reads the former's keys as EMR, Ambari and YARN's REST API keep them.
//
// An import works out what YARN would do, defaults included, as a config.Config, and then writes
// the shortest file that means it. A setting is marked when it is read, and whatever is left
// unmarked is reported, so none can go silently. Nothing but the given bytes is read: no include,
// no external entity and no environment variable.
package hadoop

import (
	"errors"
	"fmt"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

// Limits on an import. Those past the first two keep a small file from standing for a huge one.
const (
	maxSize   = yamldoc.MaxSize
	maxQueues = 20_000
	// maxWork counts the names and rules that are copied from queue to queue, and the queues that
	// rules are tried against.
	maxWork = 2_000_000
	// entryBytes is how much of a name counts as one more.
	entryBytes = 32
)

// File is the content of a file, and what messages call it.
type File struct {
	Name string
	Data []byte
}

// Scheduler is the YARN scheduler that a file is for.
type Scheduler string

// The schedulers that have a file.
const (
	Capacity Scheduler = "capacity"
	Fair     Scheduler = "fair"
)

// Result is an imported file.
type Result struct {
	Scheduler Scheduler
	// Text is the queue file, with the notes as comments, and Config is what it parses to.
	Text   string
	Config *config.Config
	// Notes are in the order of the input, after those that have no line.
	Notes []Note
}

// Import converts a scheduler's file. site is the cluster's yarn-site.xml, or nil. The error is a
// config.Problems, whose lines are those of the input.
func Import(file File, site *File) (*Result, error) {
	im := newImporter(file.Name)
	scheduler := im.read(file, site)
	if len(im.problems) > 0 {
		return nil, im.sortedProblems()
	}
	return im.result(scheduler)
}

// importer is one import in progress. Its readers never stop at a fault: they note a problem and
// return a fallback, so that one run finds them all.
type importer struct {
	journal
	cfg *config.Config
	// queues leaves out templates. A queue's Line is in the input.
	queues map[config.Path]*config.Queue
	props  *properties
	// hasSite says that yarn-site.xml was given, so that a key which it lacks has YARN's default.
	hasSite bool
	kinds   map[resource.Name]bool
	// headings introduce the placement rules that start at each index.
	headings map[int]string
	work     int
}

func newImporter(file string) *importer {
	im := &importer{
		journal:  journal{file: file, seen: map[Note]bool{}},
		cfg:      config.Default(),
		kinds:    map[resource.Name]bool{resource.CPU: true, resource.Memory: true, resource.GPU: true},
		headings: map[int]string{},
	}
	im.cfg.Root.Children = nil
	im.queues = map[config.Path]*config.Queue{config.Root: im.cfg.Root}
	im.props = &properties{journal: &im.journal, byName: map[string]*property{}}
	return im
}

func (im *importer) read(file File, site *File) Scheduler {
	im.hasSite = site != nil
	if im.hasSite {
		switch top := im.parse(*site); {
		case top == nil:
		case top.name != "configuration":
			im.fail(&top.setting, "this is not a yarn-site.xml", "give a file whose top element is <configuration>")
		default:
			im.props.load(top, true)
		}
	}
	switch top := im.parse(file); {
	case top == nil:
	case top.name == "configuration":
		im.props.load(top, false)
		im.importCapacity(top)
		return Capacity
	case top.name == "allocations":
		im.importFair(top)
		return Fair
	default:
		im.fail(&top.setting, "this is not the file of a YARN scheduler",
			"give capacity-scheduler.xml, whose top element is <configuration>, or fair-scheduler.xml, with <allocations>")
	}
	return ""
}

// result writes the queue file, and has the validator pass it before anyone sees it.
func (im *importer) result(scheduler Scheduler) (*Result, error) {
	result := &Result{Scheduler: scheduler, Notes: im.sortedNotes()}
	text := im.write(result)
	cfg, err := config.Parse(text)
	result.Text, result.Config = string(text), cfg
	if problems, ok := errors.AsType[config.Problems](err); ok {
		for i := range problems {
			p := &problems[i]
			p.File, p.Line, p.Message = im.file, 0, "the queue file would not be valid: "+p.Message
			if queue := im.queues[p.Queue]; queue != nil {
				p.Line = queue.Line
			}
		}
		return nil, problems
	}
	return result, err
}

// spend counts work towards maxWork, and reports whether there was room for it.
func (im *importer) spend(at *setting, amount int) bool {
	if im.work <= maxWork && im.work+amount > maxWork {
		im.fail(at, fmt.Sprintf("the lists and rules come to more than %d entries once they are written out for each queue", maxWork),
			"use groups in place of long lists of users")
	}
	im.work += amount
	return im.work <= maxWork
}

// addQueue gives parent a child with what it inherits. It returns nil, after a problem, if it cannot.
func (im *importer) addQueue(parent *config.Queue, name string, at *setting) *config.Queue {
	path := parent.Path.Child(queueName(name))
	switch {
	case !config.ValidName(path.Name()):
		im.fail(at, "the queue name "+yamldoc.Quote(name)+" is empty or too long", fmt.Sprintf("use 1 to %d bytes", config.MaxNameLength))
	case len(segments(path)) > config.MaxDepth+1:
		im.fail(at, fmt.Sprintf("queues are nested more than %d levels below root", config.MaxDepth), "flatten the tree")
	case len(im.queues) >= maxQueues:
		im.fail(at, fmt.Sprintf("the file has more than %d queues", maxQueues), "have placement rules create the queues that are alike")
	case im.queues[path] != nil:
		im.fail(at, fmt.Sprintf("two queues would both be %s", path), "rename one of them")
	default:
		queue := parent.Heir(path)
		queue.Line = at.line
		im.queues[path], parent.Children = queue, append(parent.Children, queue)
		if path.Name() != name {
			im.note(Changed, at.about(path), "the queue %s is renamed %s, since a name holds only letters, digits, - and _", yamldoc.Quote(name), path.Name())
		}
		return queue
	}
	return nil
}

// queueName returns what Heddle calls the queue that YARN calls name.
func queueName(name string) string {
	if config.ValidName(name) {
		return name
	}
	return config.EscapeName(name)
}
