package config

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

func (p *parser) placement(node yamldoc.Node) []Rule {
	items := node.Items()
	if len(items) > MaxRules {
		node.Fail(fmt.Sprintf("there are more than %d rules", MaxRules), "use groups, patterns or placeholders to cover many apps with one")
		return nil
	}
	p.top.add(p.queues[Root])
	var rules []Rule
	for _, item := range items {
		rules = append(rules, p.rule(item))
	}
	return rules
}

func (p *parser) rule(node yamldoc.Node) Rule {
	fields := node.Fields("user", "group", "app", "requested", "queue", "reject")
	rule := Rule{
		Line:      node.Line(),
		App:       readPattern(fields.Get("app")),
		Requested: readPattern(fields.Get("requested")),
		Reject:    fields.Get("reject").Bool(false),
	}
	if name, ok := fields.Get("user").Name(); ok {
		rule.User = checkUser(fields.Get("user"), name)
	}
	if name, ok := fields.Get("group").Name(); ok {
		rule.Group = checkGroup(fields.Get("group"), name)
	}
	switch queue := fields.Get("queue"); {
	case queue.IsSet() && rule.Reject:
		node.Fail("the rule both names a queue and rejects", "keep one of queue and reject")
	case queue.IsMapping():
		queue.Fail("YAML reads a placeholder without quotes as a mapping", `put quotes around it, as in "{requested}"`)
	case queue.IsSet():
		rule.Queue = p.destination(queue)
	case !rule.Reject && (node.IsMapping() || node.IsNull()):
		node.Fail("the rule does nothing", "add a queue, or reject: true")
	}
	return rule
}

func readPattern(node yamldoc.Node) string {
	pattern, _ := node.Name()
	if _, err := path.Match(pattern, ""); err != nil {
		node.Fail(yamldoc.Quote(pattern)+" is not a valid pattern", `use * for any text, ? for one character and [a-z] for one of a set; \ makes the next character plain`)
	}
	return pattern
}

func isPlaceholder(segment string) bool {
	return segment == UserSegment || segment == GroupSegment || segment == AppSegment
}

// destination reads a rule's queue as a path from the root.
func (p *parser) destination(node yamldoc.Node) string {
	name, ok := node.Name()
	if !ok || name == RequestedQueue {
		return name
	}
	full := Rooted(name)
	segments := strings.Split(string(full), ".")[1:]
	for _, segment := range segments {
		if !ValidName(segment) && !isPlaceholder(segment) {
			node.Fail(yamldoc.Quote(name)+" is not the path of a queue", badSegmentRemedy(segment))
			return ""
		}
	}
	switch {
	case p.partial:
		return ""
	case !slices.ContainsFunc(segments, isPlaceholder):
		return string(p.literalDestination(node, name))
	case !p.top.reachesLeaf(segments):
		node.Fail(yamldoc.Quote(name)+" matches no leaf, and no queue that could be created", "add autoCreate to the parent, or correct the path")
	}
	return string(full)
}

func badSegmentRemedy(segment string) string {
	if strings.ContainsAny(segment, "{}%$") {
		return "{user}, {group} and {app} each stand for a whole part between dots, and {requested} for the whole path"
	}
	return "between dots, " + nameRemedy
}

// literalDestination resolves a name as an app's is: as a path first, then as a leaf's name.
func (p *parser) literalDestination(node yamldoc.Node, name string) Path {
	full := Rooted(name)
	queue, parent, namesakes := p.queues[full], p.queues[full.Parent()], p.leaves[name]
	switch {
	case queue != nil && queue.IsLeaf():
		return full
	case queue != nil:
		remedy := "name one of its leaves"
		if queue.AutoCreate != nil {
			remedy = fmt.Sprintf("name a queue under it, as in %q", full.Child(UserSegment))
		}
		node.Fail(fmt.Sprintf("%s is a parent, and apps go in leaves", full), remedy)
	case len(namesakes) == 1:
		return namesakes[0]
	case len(namesakes) > 1:
		node.Fail(fmt.Sprintf("%s could be any of %s", yamldoc.Quote(name), join(namesakes)), "write the full path")
	case parent != nil && parent.AutoCreate != nil:
		return full
	default:
		node.Fail("there is no queue "+yamldoc.Quote(name), missingQueueRemedy(full, parent))
	}
	return ""
}

func missingQueueRemedy(missing Path, parent *Queue) string {
	// Comparing with every sibling, for every rule, would make a large bad file slow to refuse.
	const maxCompared = 1000
	if parent != nil && len(parent.Children) <= maxCompared {
		names := make([]string, len(parent.Children))
		for i, child := range parent.Children {
			names[i] = child.Path.Name()
		}
		if nearest, ok := yamldoc.Nearest(missing.Name(), names); ok {
			return fmt.Sprintf("did you mean %q?", parent.Path.Child(nearest))
		}
	}
	return "add the queue, or add autoCreate to its parent"
}

// frontier is the queues that the first segments of a rule's path could stand for. Rules that
// start alike share frontiers, so the tree is not walked again for each.
type frontier struct {
	queues           []*Queue
	hasLeaf, creates bool
	// next holds the frontier for each following name, and under "" that for a placeholder.
	next map[string]*frontier
}

func (f *frontier) add(queue *Queue) {
	f.queues = append(f.queues, queue)
	f.hasLeaf = f.hasLeaf || queue.IsLeaf()
	f.creates = f.creates || queue.AutoCreate != nil
}

// reachesLeaf reports whether some values of the placeholders lead to a leaf that exists or could
// be created.
func (f *frontier) reachesLeaf(segments []string) bool {
	switch {
	case len(segments) == 0:
		return f.hasLeaf
	case len(segments) == 1 && f.creates:
		return true
	case f.next == nil:
		f.expand()
	}
	name := segments[0]
	if isPlaceholder(name) {
		name = ""
	}
	return f.next[name] != nil && f.next[name].reachesLeaf(segments[1:])
}

func (f *frontier) expand() {
	f.next = map[string]*frontier{}
	for _, queue := range f.queues {
		for _, child := range queue.Children {
			for _, name := range []string{child.Path.Name(), ""} {
				if f.next[name] == nil {
					f.next[name] = &frontier{}
				}
				f.next[name].add(child)
			}
		}
	}
}
