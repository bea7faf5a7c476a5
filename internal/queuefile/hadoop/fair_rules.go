package hadoop

import (
	"cmp"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// fairRule is a <rule>.
type fairRule struct {
	at *setting
	// name is in lower case.
	name, queue string
	create      bool
	// parent yields the queue that this rule's goes under.
	parent *fairRule
}

// readPolicy returns the steps of a placement policy, or of the default one if it is nil, and
// gives autoCreate to the queues that they create leaves under.
func (f *fairImporter) readPolicy(policy *element) (steps []step) {
	var rules []*fairRule
	if policy != nil {
		f.dropAttributes(policy)
		rules = f.readRules(policy)
		if len(rules) == 0 {
			f.note(Repaired, &setting{name: policy.name, line: policy.line}, "it has no rules, so the default ones apply")
		} else if last := rules[len(rules)-1]; !last.isTerminal() {
			f.note(Repaired, last.at, "the last rule may pass an app on, and such an app is refused")
		}
	}
	if len(rules) == 0 {
		rules = f.defaultRules()
	}
	reached := true
	for _, rule := range rules {
		if !reached {
			f.note(Repaired, rule.at, "the rule can never be reached, and is left out")
			continue
		}
		steps = append(steps, f.steps(rule)...)
		// One that depends on the user's groups passes on a user who has none.
		reached = !rule.isTerminal() || rule.name == "primarygroup" || rule.parent != nil && rule.parent.name == "primarygroup"
	}
	return steps
}

func (f *fairImporter) defaultRules() []*fairRule {
	create := f.boolean(f.props.get(fairPrefix+"allow-undeclared-pools"), true)
	byUser := f.boolean(f.props.get(fairPrefix+"user-as-default-queue"), true)
	at := &setting{name: "queuePlacementPolicy"}
	f.note(Kept, at, "the file has none, so the rules are YARN's for user-as-default-queue=%t and allow-undeclared-pools=%t", byUser, create)
	rules := []*fairRule{{at: at, name: "specified", create: create}}
	if byUser {
		rules = append(rules, &fairRule{at: at, name: "user", create: create})
	}
	if !byUser || !create {
		rules = append(rules, &fairRule{at: at, name: "default", create: true})
	}
	return rules
}

func (f *fairImporter) readRules(parent *element) (rules []*fairRule) {
	for _, e := range parent.children {
		if !strings.EqualFold(e.name, "rule") {
			f.dropElement(e, "YARN reads only <rule> here")
		} else if rule := f.readRule(e); rule != nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (f *fairImporter) readRule(e *element) *fairRule {
	name, create := e.attribute("name").text(), e.attribute("create")
	rule := &fairRule{
		at: &setting{name: "rule", value: name, line: e.line}, name: strings.ToLower(name),
		create: create.text() == "" || f.boolean(create, false),
	}
	if rule.name == "default" {
		rule.queue = e.attribute("queue").text()
	}
	f.dropAttributes(e)
	inner := f.readRules(e)
	for _, shadowed := range inner[:max(len(inner)-1, 0)] {
		f.note(Dropped, shadowed.at, "a rule has one rule inside it, and YARN takes the last")
	}
	if len(inner) > 0 {
		rule.parent = inner[len(inner)-1]
	}

	switch nests := rule.placeholder() != ""; {
	case !nests && !slices.Contains([]string{"specified", "default", "reject"}, rule.name):
		f.fail(rule.at, yamldoc.Quote(name)+" is not a rule", "name it specified, user, primaryGroup, secondaryGroupExistingQueue, nestedUserQueue, default or reject")
	case rule.name == "nesteduserqueue" && rule.parent == nil:
		f.fail(rule.at, "nestedUserQueue has no rule inside it", "add the rule that gives the parent queue")
	case rule.parent != nil && (!nests || rule.parent.name == "reject" || rule.parent.parent != nil):
		f.fail(rule.parent.at, "this rule cannot be inside "+name, "put one rule that names a queue inside one for users or groups")
	default:
		return rule
	}
	return nil
}

func (r *fairRule) placeholder() string {
	return map[string]string{
		"user": config.UserSegment, "nesteduserqueue": config.UserSegment,
		"primarygroup": config.GroupSegment, "secondarygroupexistingqueue": secondarySegment,
	}[r.name]
}

// isTerminal reports whether YARN takes the rule never to pass an app on.
func (r *fairRule) isTerminal() bool {
	return r.name == "reject" || r.create && r.name != "specified" && r.placeholder() != secondarySegment && (r.parent == nil || r.parent.isTerminal())
}

func (r *fairRule) path() []string {
	if r.name == "default" {
		path := segments(config.Rooted(cmp.Or(r.queue, "default")))
		for i, name := range path {
			path[i] = queueName(name)
		}
		return path
	}
	if r.parent != nil {
		return append(r.parent.path(), r.placeholder())
	}
	return []string{string(config.Root), r.placeholder()}
}

func (f *fairImporter) steps(rule *fairRule) (steps []step) {
	s := step{at: rule.at, create: rule.create && rule.placeholder() != secondarySegment}
	switch {
	case rule.name == "reject":
		s.reject = true
	case rule.name == "specified":
		s.requested, s.final = true, s.create
		if s.create {
			f.createUnder(f.allQueues(s.at))
			f.note(Changed, s.at, "a request creates a leaf under a parent that exists, and no parents; a name alone stands for a leaf of that name, wherever it is")
		}
	case rule.parent != nil && rule.parent.name == "specified":
		f.note(Changed, s.at, "the queue that an app asks for cannot be one part of a path, so there is a rule for each parent in the file")
		for _, parent := range f.allQueues(s.at) {
			if f.isParent(parent) {
				s.when.Requested, s.path, s.implied = string(parent.Path), append(segments(parent.Path), rule.placeholder()), true
				steps = append(steps, s)
				if s.create {
					f.allowCreation(parent)
				}
			}
		}
		return steps
	default:
		s.path = rule.path()
		if s.create {
			f.prepareParents(rule, s.path)
		}
	}
	return []step{s}
}

// prepareParents makes it possible to create the leaves that a path stands for.
func (f *fairImporter) prepareParents(rule *fairRule, path []string) {
	parentPath := path[:len(path)-1]
	if len(parentPath) == 0 || f.queues[config.Path(strings.Join(path, "."))] != nil {
		return
	}
	switch mayAdd := rule.parent == nil || rule.parent.create; {
	case !mayAdd:
	case !slices.ContainsFunc(parentPath, isPlaceholder):
		f.addParents(rule.at, parentPath)
	case rule.parent.placeholder() != secondarySegment:
		f.note(Changed, rule.at, "parents are never created, so the rule passes on an app whose parent queue is not in the file; add those parents, with autoCreate")
	}
	f.createUnder(f.matching(rule.at, parentPath))
}

// addParents adds the queues on a path that YARN would create when an app first needed them.
func (f *fairImporter) addParents(at *setting, path []string) {
	q := f.byPath[config.Root]
	for _, name := range path[1:] {
		if !f.isParent(q.Queue) {
			return
		}
		child := f.byPath[q.Path.Child(name)]
		if child == nil {
			child = f.child(q, name, at)
			if child == nil {
				return
			}
			child.parentType = at.about(child.Path)
			f.note(Changed, child.parentType, "the parent that this rule would create is in the file from the start")
		}
		q = child
	}
}

func (f *fairImporter) createUnder(queues []*config.Queue) {
	for _, queue := range queues {
		if f.isParent(queue) && !creates(queue) {
			f.allowCreation(queue)
		}
	}
}
