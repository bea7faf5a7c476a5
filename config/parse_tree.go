package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

const nameRemedy = "use 1 to 255 letters, digits, - and _"

func queueFields(node yamldoc.Node) yamldoc.Fields {
	return node.Fields("queues", "policy", "guarantee", "weight", "max", "order", "strict", "state",
		"maxContainer", "maxApps", "maxRunningApps", "maxLifetime", "maxPriority", "maxMasterShare",
		"users", "acl", "preemption", "history", "autoCreate", "formerly")
}

// forbid refuses keys that are known, but have no meaning in this queue.
func forbid(fields yamldoc.Fields, why, remedy string, keys ...string) {
	for _, key := range keys {
		if value := fields.Get(key); value.IsSet() {
			value.Fail(why, remedy)
		}
	}
}

func (p *parser) root(node yamldoc.Node, root *Queue) {
	node = node.About(string(Root))
	fields := queueFields(node)
	forbid(fields, "root has the whole cluster, and no sibling to share it with", "set this on its children", "guarantee", "weight")
	forbid(fields, "root cannot be moved", "remove the key", "formerly")
	root.Line = node.Line()
	p.settings(fields, root)
	p.subtree(node, fields, root)
	if root.IsLeaf() {
		leaf := root.Heir(DefaultLeaf)
		root.Children = []*Queue{leaf}
		p.queues[leaf.Path] = leaf
		p.leaves[leaf.Path.Name()] = []Path{leaf.Path}
	}
}

func (p *parser) child(node yamldoc.Node, parent *Queue, path Path) *Queue {
	node = node.About(string(path))
	queue := parent.Heir(path)
	queue.Line = node.Line()
	if node.IsScalar() {
		node.Fail("expected the queue's settings, found "+yamldoc.Quote(node.Verbatim()), "write them as in {guarantee: 50%}, or {} for none")
		p.queues[path], p.partial = queue, true
		return queue
	}
	fields := queueFields(node)
	p.portion(fields, parent, queue)
	p.settings(fields, queue)
	p.formerly(fields.Get("formerly"), queue)
	p.subtree(node, fields, queue)
	if queue.IsLeaf() {
		p.leaves[path.Name()] = append(p.leaves[path.Name()], path)
	}
	return queue
}

// subtree reads what lies under a queue whose own settings are known.
func (p *parser) subtree(node yamldoc.Node, fields yamldoc.Fields, queue *Queue) {
	p.queues[queue.Path] = queue
	queue.AutoCreate = p.autoCreate(fields.Get("autoCreate"), queue)

	children := fields.Get("queues")
	if children.IsList() || children.IsScalar() {
		children.Fail("expected queues by name", "write them as in {prod: {guarantee: 60%}, dev: {}}")
		p.partial = true
		return
	}
	for _, entry := range children.Entries() {
		at := entry.Value.About(string(queue.Path))
		switch {
		case p.full:
			return
		case len(p.queues) >= MaxQueues:
			at.Fail(fmt.Sprintf("the file has more than %d queues", MaxQueues), "use autoCreate for queues that are alike")
			p.full, p.partial = true, true
			return
		case queue.Path.depth() == MaxDepth:
			at.Fail(fmt.Sprintf("queues are nested more than %d levels below root", MaxDepth), "flatten the tree")
			p.partial = true
			return
		case !ValidName(entry.Key):
			at.Fail(yamldoc.Quote(entry.Key)+" cannot be the name of a queue", badNameRemedy(entry.Key))
			p.partial = true
			// Its settings are still worth checking, under a path that no other queue has.
			entry.Key = yamldoc.Quote(entry.Key)
		}
		queue.Children = append(queue.Children, p.child(entry.Value, queue, queue.Path.Child(entry.Key)))
	}
	checkGuarantees(node, queue)
}

func badNameRemedy(name string) string {
	switch {
	case strings.Contains(name, "."):
		return "a dot separates levels, so put the child under the parent's queues key"
	case strings.Contains(name, ":"):
		return "put a space after the colon"
	}
	return nameRemedy
}

func (p *parser) autoCreate(node yamldoc.Node, parent *Queue) *AutoCreate {
	if !node.Exists() {
		return nil
	}
	auto := &AutoCreate{Template: parent.Heir(""), Limit: DefaultCreateLimit, Idle: DefaultCreateIdle}
	if node.IsScalar() {
		node.Fail("expected settings, found "+yamldoc.Quote(node.Verbatim()), "write autoCreate: {} for the defaults, or remove the key")
		return auto
	}
	fields := node.Fields("template", "limit", "idle")
	auto.Limit = fields.Get("limit").Int(auto.Limit, 1, MaxQueues)
	auto.Idle = fields.Get("idle").Duration(auto.Idle)

	auto.Template.Line = fields.Get("template").Line()
	template := queueFields(fields.Get("template"))
	forbid(template, "a created queue is a leaf", "remove the key", "queues", "autoCreate")
	forbid(template, "a template is not one queue, so it cannot take another's place", "remove the key", "formerly")
	forbid(template, "nothing can be guaranteed to each of an unknown number of queues", "guarantee the parent, and use weight or max here", "guarantee")
	readWeight(template.Get("weight"), parent, auto.Template)
	p.settings(template, auto.Template)
	return auto
}

// claim is a formerly key, which is checked once every queue is known.
type claim struct {
	node  yamldoc.Node
	queue *Queue
}

func (p *parser) formerly(node yamldoc.Node, queue *Queue) {
	name, ok := node.Name()
	if !ok {
		return
	}
	path := Rooted(name)
	if slices.ContainsFunc(strings.Split(string(path), "."), func(segment string) bool { return !ValidName(segment) }) {
		node.Fail(yamldoc.Quote(name)+" is not the path of a queue", "write the old path, as in root.nightly")
		return
	}
	queue.Formerly = path
	p.claims = append(p.claims, claim{node, queue})
}

func (p *parser) checkClaims() {
	claimant := map[Path]*Queue{}
	for _, c := range p.claims {
		old := c.queue.Formerly
		switch first := claimant[old]; {
		case old == Root:
			c.node.Fail("root cannot be moved", "write the old path of this queue, as in root.nightly")
		case old == c.queue.Path:
			c.node.Fail("this is the queue's own path", "write its old path, or remove the key")
		case p.queues[old] != nil && !old.Contains(c.queue.Path):
			c.node.Fail(fmt.Sprintf("%s is still in the file, on line %d", old, p.queues[old].Line), "remove that queue, or this key")
		case first != nil:
			c.node.Fail(fmt.Sprintf("%s, on line %d, already takes the place of %s", first.Path, first.Line, old), "keep formerly on one of them")
		default:
			claimant[old] = c.queue
		}
	}
}
