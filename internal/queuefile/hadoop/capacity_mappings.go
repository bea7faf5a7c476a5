package hadoop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// mapping is a rule of the Capacity Scheduler, in the form of its JSON.
type mapping struct {
	Type            string `json:"type"`
	Matches         string `json:"matches"`
	Policy          string `json:"policy"`
	ParentQueue     string `json:"parentQueue"`
	Create          *bool  `json:"create"`
	Value           string `json:"value"`
	CustomPlacement string `json:"customPlacement"`
	FallbackResult  string `json:"fallbackResult"`

	at *setting
}

// mapper turns mappings into steps.
type mapper struct {
	*importer
	steps []step
	// override lets mappings decide for an app that asks for a queue.
	override bool
	// defaults are what %default stands for, and for whom, the latest first.
	defaults []defaultQueue
	// named lists the queues that have each short name.
	named map[string][]*config.Queue
}

type defaultQueue struct {
	when   config.Rule
	target string
}

func (im *importer) importMappings() {
	m := &mapper{
		importer: im, named: map[string][]*config.Queue{},
		override: im.boolean(im.props.get(capacityPrefix+"queue-mappings-override.enable"), false),
		defaults: []defaultQueue{{target: string(config.DefaultLeaf)}},
	}
	for queue := range im.cfg.Queues() {
		m.named[queue.Path.Name()] = append(m.named[queue.Path.Name()], queue)
	}
	implied := step{at: &setting{name: "queue-mappings"}, implied: true}
	follow := implied
	follow.requested, follow.create, follow.final = true, true, true
	if !m.override {
		m.steps = append(m.steps, follow)
	}
	for _, rule := range im.readMappings() {
		m.addMapping(&rule)
	}
	m.steps = append(m.steps, follow)
	m.addTarget(implied, noRequest)
	im.plan(m.steps, Capacity)
}

func (im *importer) readMappings() []mapping {
	switch format := im.props.get(capacityPrefix + "mapping-rule-format"); format.text() {
	case "", "legacy":
		return slices.Concat(
			im.readLegacyMappings(im.props.get(capacityPrefix+"queue-mappings"), ""),
			im.readLegacyMappings(im.props.get("yarn.scheduler.queue-placement-rules.app-name"), "application"))
	case "json":
		return im.readJSONMappings(im.props.get(capacityPrefix + "mapping-rule-json"))
	default:
		im.fail(format, yamldoc.Quote(format.text())+" is not a format", "write legacy or json")
		return nil
	}
}

// readLegacyMappings reads "u:NAME:QUEUE, g:NAME:QUEUE", or if the type is given "NAME:QUEUE".
func (im *importer) readLegacyMappings(s *setting, ofType string) (rules []mapping) {
	for _, item := range splitList(s.text()) {
		at := *s
		at.value = item
		parts := strings.Split(item, ":")
		for i := range parts {
			parts[i] = strings.TrimSpace(parts[i])
		}
		rule := mapping{Type: ofType, Policy: "custom", FallbackResult: "placeDefault", at: &at}
		if ofType == "" {
			rule.Type, parts = map[string]string{"u": "user", "g": "group"}[parts[0]], parts[1:]
		}
		if rule.Type == "" || len(parts) != 2 || slices.Contains(parts, "") {
			im.fail(s, yamldoc.Quote(item)+" is not a mapping", "write u:USER:QUEUE or g:GROUP:QUEUE, or for an app's name NAME:QUEUE, with commas between them")
			continue
		}
		rule.Matches, rule.CustomPlacement = parts[0], parts[1]
		if rule.Matches == "*" {
			im.note(Dropped, &at, "YARN takes * here as a name, so the mapping matches nothing; %%user stands for every user")
			continue
		}
		rules = append(rules, rule)
	}
	return rules
}

func (im *importer) readJSONMappings(s *setting) (rules []mapping) {
	if s.text() == "" {
		return nil
	}
	const remedy = `write {"rules": [...]}, as in Hadoop's manual`
	var document map[string][]json.RawMessage
	if err := json.Unmarshal([]byte(s.value), &document); err != nil {
		message := "the JSON is not a list of rules"
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			message = fmt.Sprintf("line %d of the JSON is not valid: %v", 1+strings.Count(s.value[:syntax.Offset], "\n"), err)
		}
		im.fail(s, message, remedy)
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if key != "rules" {
			im.fail(s, "the JSON has the unknown key "+yamldoc.Quote(key), remedy)
		}
	}
	for i, raw := range document["rules"] {
		rule := mapping{at: &setting{name: fmt.Sprintf("%s, rule %d", s.name, i+1), file: s.file, line: s.line}}
		decoder := json.NewDecoder(strings.NewReader(string(raw)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&rule); err != nil {
			im.fail(rule.at, strings.TrimPrefix(err.Error(), "json: "), "a rule has type, matches, policy, parentQueue, create, value, customPlacement and fallbackResult")
			continue
		}
		rules = append(rules, rule)
	}
	return rules
}

var patternCharacter = regexp.MustCompile(`[*?\[\\]`)

// conditions returns whom a rule is for. It is not ok if that cannot be said.
func (m *mapper) conditions(rule *mapping) (when config.Rule, ok bool) {
	switch name := strings.TrimSpace(rule.Matches); {
	case name == "" || !slices.Contains([]string{"user", "group", "application"}, rule.Type):
		m.fail(rule.at, "the rule does not say whom it is for", "give it a type of user, group or application, and a name that it matches")
	case rule.Type == "user" && (name == "*" || name == "%user"), rule.Type == "application" && name == "%application",
		rule.Type == "group" && name == "%primary_group":
		return when, true
	case strings.HasPrefix(name, "%"), rule.Type != "application" && strings.Contains(name, "*"):
		m.note(Dropped, rule.at, "a rule cannot match %s", yamldoc.Quote(name))
	case rule.Type == "user":
		return config.Rule{User: config.User(name)}, true
	case rule.Type == "group":
		return config.Rule{Group: config.Group(name)}, true
	default:
		return config.Rule{App: patternCharacter.ReplaceAllString(name, `\$0`)}, true
	}
	return when, false
}

func (m *mapper) addMapping(rule *mapping) {
	when, ok := m.conditions(rule)
	if !ok {
		return
	}
	s := step{at: rule.at, when: when, create: rule.Create == nil || *rule.Create}
	switch rule.Policy {
	case "reject":
		s.reject = true
		m.steps = append(m.steps, s)
		return
	case "setDefaultQueue":
		if rule.Value == "" || strings.Contains(rule.Value, "%default") {
			m.fail(rule.at, "the rule does not name a default queue", "give it a value")
		} else if m.spend(rule.at, len(m.defaults)) {
			m.defaults = slices.Insert(m.defaults, 0, defaultQueue{when, rule.Value})
			m.note(Changed, rule.at, "there is no default queue to set, so later rules that use it name %s themselves", yamldoc.Quote(rule.Value))
		}
		return
	case "defaultQueue":
		s.create = false
	}
	target := rule.target()
	if target == "" {
		m.fail(rule.at, "the policy "+yamldoc.Quote(rule.Policy)+" is not known, or lacks its customPlacement", "write one from Hadoop's manual, such as user, primaryGroup or custom")
		return
	}
	m.addTarget(s, target)

	fallback := step{at: rule.at, when: when, implied: true}
	switch rule.FallbackResult {
	case "", "skip":
	case "placeDefault":
		m.addTarget(fallback, "%default")
		fallthrough
	case "reject":
		fallback.reject = true
		m.steps = append(m.steps, fallback)
	default:
		m.fail(rule.at, yamldoc.Quote(rule.FallbackResult)+" is not a fallbackResult", "write skip, placeDefault or reject")
	}
}

// target returns the path that a rule's policy stands for, with YARN's variables.
func (rule *mapping) target() string {
	switch rule.Policy {
	case "custom":
		return rule.CustomPlacement
	case "specified":
		return "%specified"
	case "defaultQueue":
		return "%default"
	}
	target := map[string]string{
		"user": "%user", "applicationName": "%application",
		"primaryGroup": "%primary_group", "primaryGroupUser": "%primary_group.%user",
		"secondaryGroup": "%secondary_group", "secondaryGroupUser": "%secondary_group.%user",
	}[rule.Policy]
	if target != "" && rule.ParentQueue != "" {
		return rule.ParentQueue + "." + target
	}
	return target
}

func (m *mapper) addTarget(s step, target string) {
	if !m.spend(s.at, 1) {
		return
	}
	switch head, tail, _ := strings.Cut(target, "."); {
	case head == "%default":
		for _, d := range m.defaults {
			one := s
			var ok bool
			one.when, ok = both(s.when, d.when)
			if ok {
				m.addTarget(one, strings.TrimSuffix(d.target+"."+tail, "."))
			} else if s.when.Group != "" && d.when.Group != "" {
				m.note(Changed, s.at, "a rule cannot ask for two groups, so the default queue of %s is not used", yamldoc.Quote(string(d.when.Group)))
			}
			if !m.spend(s.at, 1) || ok && one.when == s.when {
				return
			}
		}
	case target == "%specified":
		// Without the override, an app that asks for a queue never meets the mappings.
		s.requested = true
		if m.override {
			m.steps = append(m.steps, s)
		}
	case strings.Contains(target, "%specified"):
		m.note(Dropped, s.at, "the queue that an app asks for cannot be one part of a path")
	default:
		m.addPath(s, target)
	}
}

// addPath finds the queues that a target can stand for: YARN lets it start at any queue's short name.
func (m *mapper) addPath(s step, target string) {
	variables := map[string]string{
		"%user": config.UserSegment, "%primary_group": config.GroupSegment,
		"%secondary_group": secondarySegment, "%application": config.AppSegment,
	}
	var path []string
	for segment := range strings.SplitSeq(target, ".") {
		path = append(path, cmp.Or(variables[segment], queueName(segment)))
	}
	// With no parent named, YARN creates nothing.
	s.create = s.create && len(path) > 1
	switch first := m.named[path[0]]; {
	case path[0] == string(config.Root):
		s.path = path
	case isPlaceholder(path[0]):
		s.implied = true
		for _, parent := range m.allQueues(s.at) {
			if len(parent.Children) > 0 && m.spend(s.at, len(path)) {
				s.path = slices.Concat(segments(parent.Path), path)
				m.steps = append(m.steps, s)
			}
		}
		m.note(Changed, s.at, "YARN looks for a queue of that name anywhere, so there is a rule for each parent that could have one, if any")
		return
	case len(first) == 1:
		s.path = slices.Concat(segments(first[0].Path), path[1:])
	default:
		s.path = slices.Concat([]string{string(config.Root)}, path)
		if len(first) > 1 && !s.implied {
			m.note(Repaired, s.at, "several queues are called %s, so it is taken as the one under root", path[0])
		}
	}
	m.steps = append(m.steps, s)
}
