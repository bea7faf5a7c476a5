package hadoop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
)

// secondarySegment stands for the first of a user's other groups that has a queue. Heddle has no
// such placeholder, so it is always written out, queue by queue.
const secondarySegment = "{secondary}"

// YARN takes a request for "default" as no request, but one for "root.default" as it is. A plain
// pattern matches with or without "root.", and one that hides the word does not.
const (
	noRequest       = "default"
	onlyRootDefault = "[r]oot.default"
)

// step is one thing that a YARN rule tries: to reject, to follow the request, or a path. An app
// that it has no queue for goes on to the next.
type step struct {
	at *setting
	// when holds the conditions.
	when              config.Rule
	reject, requested bool
	// path starts with root, and may hold placeholders.
	path   []string
	create bool
	// final refuses an app that asks for a queue which does not exist.
	final bool
	// implied is for a fallback, or one of several tries, which is no loss if it never applies.
	implied bool
}

// planner turns steps into placement rules, once the tree of queues is whole.
type planner struct {
	*importer
	scheduler Scheduler
	rules     []config.Rule
	// covered holds the conditions under which an earlier rule takes every app.
	covered map[config.Rule]bool
	// follows is the index of the rule that follows every request, or -1.
	follows int
}

func (im *importer) plan(steps []step, scheduler Scheduler) {
	p := &planner{importer: im, scheduler: scheduler, covered: map[config.Rule]bool{}, follows: -1}
	for i, s := range steps {
		before := len(p.rules)
		switch {
		case p.isSettled(s.when):
			p.drop(s, "the rule is never reached, since those before it leave it no app")
		case s.reject:
			p.add(s.when, "", true)
		case s.requested:
			restRefuses := i+1 == len(steps) || steps[i+1].reject && steps[i+1].when == config.Rule{}
			p.followRequest(s, restRefuses)
		default:
			p.place(s)
			if len(p.rules) == before {
				p.drop(s, fmt.Sprintf("the rule can place no app, since %s is not a leaf and cannot be created", strings.Join(s.path, ".")))
			}
		}
		// Half the limit leaves room for the rules to be repeated.
		if most := config.MaxRules/2 - 1; len(p.rules) > most {
			im.fail(s.at, fmt.Sprintf("the rules come to more than %d", most), "use groups or placeholders to cover many users with one")
			return
		}
	}
	im.cfg.Placement = p.finish()
}

func (p *planner) drop(s step, reason string) {
	if !s.implied {
		p.note(Dropped, s.at, "%s", reason)
	}
}

func (p *planner) isSettled(when config.Rule) bool {
	return p.covered[config.Rule{}] || p.covered[when]
}

// add appends a rule, which rejects if it has no queue. It is certain if it passes no app on.
func (p *planner) add(when config.Rule, queue string, certain bool) {
	if p.isSettled(when) {
		return
	}
	p.covered[when] = certain
	when.Queue, when.Reject = queue, queue == ""
	p.rules = append(p.rules, when)
}

// matching returns the queues in the file that a path with placeholders can stand for.
func (im *importer) matching(at *setting, path []string) []*config.Queue {
	found := []*config.Queue{im.cfg.Root}
	for _, segment := range path[1:] {
		var below []*config.Queue
		for _, queue := range found {
			if isPlaceholder(segment) {
				below = append(below, queue.Children...)
			} else if child := im.queues[queue.Path.Child(segment)]; child != nil {
				below = append(below, child)
			}
		}
		found = below
		if !im.spend(at, 1+len(found)) {
			return nil
		}
	}
	return found
}

func isPlaceholder(segment string) bool { return strings.HasPrefix(segment, "{") }

func creates(queue *config.Queue) bool { return queue.AutoCreate != nil }

func (p *planner) place(s step) {
	last := len(s.path) - 1
	if last == 0 || !isPlaceholder(s.path[last]) && !config.ValidName(s.path[last]) {
		return
	}
	targets := p.matching(s.at, s.path)
	exists := slices.ContainsFunc(targets, (*config.Queue).IsLeaf)
	literal := !slices.ContainsFunc(s.path, isPlaceholder)
	wouldCreate := slices.ContainsFunc(p.matching(s.at, s.path[:last]), creates) && (!literal || len(targets) == 0)

	switch secondary := slices.Index(s.path, secondarySegment); {
	case !exists && (!wouldCreate || !s.create):
	case secondary >= 0:
		p.note(Changed, s.at, "a rule cannot ask for a secondary group, so there is one for each queue, which takes every member of the group of its name")
		p.spellOut(s, secondary)
	case wouldCreate && !s.create:
		// Heddle creates a queue wherever it can, so the rule must name those that exist.
		p.note(Changed, s.at, "the rule may not create queues where others may, so it is written out for each queue that it can lead to, and a group in it need not be the user's first")
		p.spellOut(s, slices.IndexFunc(s.path, isPlaceholder))
	default:
		if s.when.Group != "" && slices.Contains(s.path, config.GroupSegment) {
			p.note(Changed, s.at, "{group} is the group that the rule matches, which need not be the user's first")
		}
		if wouldCreate && (s.path[last] == config.UserSegment || s.path[last] == config.GroupSegment) {
			p.note(Changed, s.at, "a leaf that is created where this rule leads is kept for the user or group of its name, so others cannot ask for it")
		}
		if p.scheduler == Capacity && !literal && slices.ContainsFunc(targets, func(q *config.Queue) bool { return !q.IsLeaf() }) {
			p.note(Changed, s.at, "an app that this rule leads to a parent queue is refused, where YARN would pass it on")
		}
		alwaysCreates := wouldCreate && s.path[last] == config.UserSegment && !slices.ContainsFunc(s.path[:last], isPlaceholder)
		p.add(s.when, strings.Join(s.path, "."), literal || alwaysCreates)
	}
}

// spellOut places a step once for each queue that the placeholder at an index can stand for, on
// the condition that it does.
func (p *planner) spellOut(s step, index int) {
	for _, queue := range p.matching(s.at, s.path[:index+1]) {
		name := strings.ReplaceAll(queue.Path.Name(), "_dot_", ".")
		var only config.Rule
		switch s.path[index] {
		case config.UserSegment:
			only.User = config.User(name)
		case config.AppSegment:
			only.App = name
		default:
			only.Group = config.Group(name)
		}
		if when, ok := both(s.when, only); ok {
			one := s
			one.when, one.path = when, slices.Concat(segments(queue.Path), s.path[index+1:])
			p.place(one)
		}
	}
}

// both joins two sets of conditions, if one rule can hold them.
func both(a, b config.Rule) (_ config.Rule, ok bool) {
	join := func(x, y config.Rule) config.Rule {
		return config.Rule{User: cmp.Or(x.User, y.User), Group: cmp.Or(x.Group, y.Group), App: cmp.Or(x.App, y.App), Requested: cmp.Or(x.Requested, y.Requested)}
	}
	return join(a, b), join(a, b) == join(b, a)
}

// followRequest sends an app where it asks. In Heddle a refusal there is final, so if YARN would
// pass the app on to rules that place it, or would not create the queue, each leaf gets a rule.
func (p *planner) followRequest(s step, restRefuses bool) {
	queues := p.allQueues(s.at)
	if s.final || restRefuses && (s.create || !slices.ContainsFunc(queues, creates)) {
		if s.when != (config.Rule{}) {
			p.add(s.when, config.RequestedQueue, false)
		} else if p.follows < 0 {
			p.follows = len(p.rules)
			p.add(s.when, config.RequestedQueue, false)
		}
		return
	}
	if p.follows >= 0 {
		p.drop(s, "the rule is never reached, since an earlier one follows every request")
		return
	}
	p.note(Changed, s.at, "an app that asks for an unknown queue goes on to the next rule, so each leaf has a rule of its own; add one for each leaf that you add")
	namesakes := map[string]int{}
	for _, queue := range queues {
		namesakes[queue.Path.Name()]++
	}
	ask := func(pattern, queue string) {
		when := s.when
		when.Requested = pattern
		p.add(when, queue, true)
	}
	for _, queue := range queues {
		switch path, name := string(queue.Path), queue.Path.Name(); {
		case queue.Path == config.DefaultLeaf && queue.IsLeaf():
			ask(onlyRootDefault, path)
		case queue.IsLeaf():
			ask(path, path)
			// The Capacity Scheduler also knows a leaf by its name alone.
			if p.scheduler == Capacity && namesakes[name] == 1 && queue.Path.Parent() != config.Root && name != noRequest {
				ask(name, path)
			}
		case s.create && creates(queue):
			ask(path+".*", config.RequestedQueue)
		}
	}
}

// allQueues returns every queue, each before its children.
func (im *importer) allQueues(at *setting) []*config.Queue {
	if !im.spend(at, len(im.queues)) {
		return nil
	}
	return slices.Collect(im.cfg.Queues())
}

// finish makes a request for "default" count as none, and leaves out rules that say no more than
// having none does.
func (p *planner) finish() []config.Rule {
	follow, toDefault := config.Rule{Queue: config.RequestedQueue}, config.Rule{Queue: string(config.DefaultLeaf)}
	defaultLeaf := p.queues[config.DefaultLeaf]
	usual := []config.Rule{follow}
	if defaultLeaf != nil {
		usual = append(usual, toDefault)
	}
	switch {
	case len(p.rules) == 0:
		return []config.Rule{{Reject: true}}
	case slices.Equal(p.rules, usual) && !slices.ContainsFunc(slices.Collect(p.cfg.Queues()), creates):
		return nil
	case p.follows < 0:
		return p.rules
	}
	rest := slices.DeleteFunc(slices.Clone(p.rules[p.follows+1:]), func(rule config.Rule) bool {
		return rule.Requested != "" || rule.Queue == config.RequestedQueue
	})
	rules := slices.Clone(p.rules[:p.follows])
	onlyRefuses := len(rest) == 0 || rest[0] == config.Rule{Reject: true}
	if !slices.Equal(rest, []config.Rule{toDefault}) && (!onlyRefuses || creates(p.cfg.Root) || defaultLeaf != nil && defaultLeaf.IsLeaf()) {
		p.headings[len(rules)] = `# YARN takes a request for "default", but not for "root.default", as no request.` + "\n# Remove these rules if none of your jobs relies on that."
		if defaultLeaf != nil || creates(p.cfg.Root) {
			rules = append(rules, config.Rule{Requested: onlyRootDefault, Queue: config.RequestedQueue})
		}
		if !p.covered[config.Rule{}] {
			rest = append(rest, config.Rule{Reject: true})
		}
		for _, rule := range rest {
			rule.Requested = noRequest
			rules = append(rules, rule)
		}
		p.headings[len(rules)] = "# All other apps."
	}
	return append(rules, slices.DeleteFunc(p.rules[p.follows:], func(rule config.Rule) bool { return rule.Requested != "" })...)
}
