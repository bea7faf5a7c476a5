package hadoop

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// The defaults of autoCreate, which are also the Capacity Scheduler's.
const (
	defaultLimit = 1000
	defaultIdle  = 5 * time.Minute
)

// writer makes the queue file. It leaves out whatever a queue would inherit or have by default.
type writer struct {
	*importer
	notesOf map[config.Path][]Note
}

func (im *importer) write(result *Result) ([]byte, error) {
	w := &writer{importer: im, notesOf: map[config.Path][]Note{}}
	for _, note := range result.Notes {
		w.notesOf[note.Queue] = append(w.notesOf[note.Queue], note)
	}
	var file bytes.Buffer
	const maxName = 200
	fmt.Fprintf(&file, "# Imported from %s, a file of YARN's %s scheduler.\n", printable(filepath.Base(im.file), maxName), result.Scheduler)
	if general := w.comment(""); general != "" {
		fmt.Fprintf(&file, "#\n%s\n", general)
	}
	for _, section := range w.sections() {
		file.WriteByte('\n')
		encoder := yaml.NewEncoder(&file)
		encoder.SetIndent(2)
		if err := encoder.Encode(section); err != nil {
			return nil, err
		}
		if err := encoder.Close(); err != nil {
			return nil, err
		}
	}
	return file.Bytes(), nil
}

// comment writes the notes about a queue, or for no queue the rest.
func (w *writer) comment(queue config.Path) string {
	const width = 96
	var lines []string
	for _, note := range w.notesOf[queue] {
		place := "not set"
		if note.Line > 0 {
			place = "line " + strconv.Itoa(note.Line)
		}
		if note.File != printable(w.file, len(note.File)) {
			place = strings.TrimSuffix(filepath.Base(note.File)+", "+place, ", not set")
		}
		lines = append(lines, fmt.Sprintf("# %s: %s (%s)", note.Fate, note.subject(), place), "#  ")
		for word := range strings.FieldsSeq(note.Message) {
			if len(lines[len(lines)-1])+len(word) > width {
				lines = append(lines, "#  ")
			}
			lines[len(lines)-1] += " " + word
		}
	}
	return strings.Join(lines, "\n")
}

// sections returns each top-level key as a document of its own, so that a blank line can part them.
func (w *writer) sections() (sections []*yaml.Node) {
	add := func(key string, value *yaml.Node, comment string) {
		if value != nil {
			sections = append(sections, entries{}.commented(key, value, comment).block())
		}
	}
	cfg, base := w.cfg, config.Default()
	// Root's times for claims go in the top-level section, where people look for them.
	above := base.Root.Heir("")
	above.Preemption.After, above.Preemption.Threshold = cfg.Root.Preemption.After, cfg.Root.Preemption.Threshold
	add("root", w.queue(cfg.Root, above).block(), w.comment(config.Root))
	add("placement", w.placement(), "")

	preemption := claimTiming(entries{}, &cfg.Root.Preemption, &base.Root.Preemption).
		with("grace", unless(cfg.Preemption.Grace, base.Preemption.Grace, duration)).
		with("observeOnly", unless(cfg.Preemption.ObserveOnly, false, plain))
	if cfg.Preemption.Enabled || len(preemption) > 0 {
		add("preemption", slices.Concat(entries{}.with("enabled", plain(cfg.Preemption.Enabled)), preemption).flow(), "")
	}
	add("holds", entries{}.with("max", unless(cfg.Holds.Max, base.Holds.Max, percent)).flow(), "")
	if allocation := (entries{}).with("min", list(cfg.Allocation.Min, nil)).with("step", list(cfg.Allocation.Step, nil)).
		with("max", list(cfg.Allocation.Max, nil)); len(allocation) > 0 {
		add("allocation", allocation.block(), "")
	}
	add("locality", entries{}.
		with("nodeWait", unless(cfg.Locality.NodeWait, base.Locality.NodeWait, duration)).
		with("rackWait", unless(cfg.Locality.RackWait, base.Locality.RackWait, duration)).flow(), "")
	add("metrics", entries{}.with("perUser", unless(cfg.Metrics.PerUser, base.Metrics.PerUser, plain)).flow(), "")
	return sections
}

func (w *writer) queue(q, parent *config.Queue) entries {
	m := entries{}.
		with("policy", unless(q.Policy, parent.Policy, text)).
		with("state", unless(q.Stopped, parent.Stopped, func(bool) *yaml.Node { return text("stopped") })).
		with("guarantee", size(q.Guarantee)).
		with("weight", unless(q.Weight, 1, number)).
		with("max", size(q.Max)).
		with("maxContainer", list(q.MaxContainer, parent.MaxContainer)).
		with("maxApps", count(q.MaxApps)).
		with("maxRunningApps", count(q.MaxRunningApps)).
		with("maxLifetime", unless(q.MaxLifetime, parent.MaxLifetime, duration)).
		with("maxMasterShare", unless(q.MaxMasterShare, parent.MaxMasterShare, percent)).
		with("users", users(&q.Users, &parent.Users))
	if acl := (entries{}).with("submit", access(q.ACL.Submit)).with("admin", access(q.ACL.Admin)); len(acl) > 0 {
		m = m.with("acl", acl.block())
	}
	m = m.with("preemption", claimTiming(entries{}.
		with("protected", unless(q.Preemption.Protected, parent.Preemption.Protected, plain)).
		with("byPriority", unless(q.Preemption.ByPriority, parent.Preemption.ByPriority, plain)),
		&q.Preemption, &parent.Preemption).flow())

	if auto := q.AutoCreate; auto != nil {
		settings := entries{}.with("limit", unless(auto.Limit, defaultLimit, plain)).with("idle", unless(auto.Idle, defaultIdle, duration))
		if template := w.queue(auto.Template, q); len(template) > 0 {
			settings = settings.with("template", template.block())
		}
		m = m.with("autoCreate", settings.block())
	}
	if len(q.Children) > 0 {
		var children entries
		for _, child := range q.Children {
			children = children.commented(child.Path.Name(), w.queue(child, q).block(), w.comment(child.Path))
		}
		m = m.with("queues", children.block())
	}
	return m
}

func claimTiming(m entries, own, inherited *config.QueuePreemption) entries {
	return m.with("after", unless(own.After, inherited.After, duration)).with("threshold", unless(own.Threshold, inherited.Threshold, percent))
}

func users(own, inherited *config.Users) *yaml.Node {
	var weights entries
	// A queue that sets no weights has its parent's very map, which may be long.
	if !sameMap(own.Weights, inherited.Weights) {
		for _, user := range slices.Sorted(maps.Keys(own.Weights)) {
			weights = weights.with(string(user), unless(own.Weights[user], inherited.Weights[user], number))
		}
	}
	return entries{}.
		with("minShare", unless(own.MinShare, inherited.MinShare, percent)).
		with("max", unless(own.MaxMultiple, 0, func(multiple float64) *yaml.Node { return plain(decimal(multiple) + "x") })).
		with("maxRunningApps", count(own.MaxRunningApps)).
		with("weights", weights.flow()).flow()
}

func (w *writer) placement() *yaml.Node {
	if len(w.cfg.Placement) == 0 {
		return nil
	}
	rules := &yaml.Node{Kind: yaml.SequenceNode}
	for i, rule := range w.cfg.Placement {
		node := entries{}.
			with("requested", unless(rule.Requested, "", text)).with("user", unless(rule.User, "", text)).
			with("group", unless(rule.Group, "", text)).with("app", unless(rule.App, "", text)).
			with("queue", unless(rule.Queue, "", text)).with("reject", unless(rule.Reject, false, plain)).flow()
		node.HeadComment = w.headings[i]
		rules.Content = append(rules.Content, node)
	}
	return rules
}

func access(a *config.Access) *yaml.Node {
	if a == nil {
		return nil
	}
	return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: entries{}.with("users", names(a.Users)).with("groups", names(a.Groups))}
}

func size(s config.Size) *yaml.Node {
	if s.All != nil {
		return percent(*s.All)
	}
	var m entries
	for _, kind := range slices.SortedFunc(maps.Keys(s.Kinds), resource.CompareNames) {
		if amount := s.Kinds[kind]; amount.Relative {
			m = m.with(string(kind), percent(amount.Percent))
		} else {
			m = m.with(string(kind), plain(resource.FormatQuantity(kind, amount.Quantity)))
		}
	}
	return m.flow()
}

func list(own, inherited resource.List) *yaml.Node {
	var m entries
	for _, kind := range own.Names() {
		if quantity, set := inherited[kind]; !set || quantity != own[kind] {
			m = m.with(string(kind), plain(resource.FormatQuantity(kind, own[kind])))
		}
	}
	return m.flow()
}
