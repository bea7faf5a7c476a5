// Package effective writes out what a config means: as a queue file, with every default and
// inherited setting filled in or with none, and as the settings in which it differs from another.
package effective

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// YAML returns a queue file that parses to the same config. Limits that are not set are left out.
func YAML(cfg *config.Config) []byte {
	var out bytes.Buffer
	file(cfg).write(&out, "")
	return out.Bytes()
}

// JSON is YAML in the other notation, and is a queue file too.
func JSON(cfg *config.Config) json.RawMessage { return appendJSON(nil, file(cfg)) }

func file(cfg *config.Config) block {
	top := block{{"root", subtree(cfg.Root, nil)}}
	if len(cfg.Placement) > 0 {
		top = append(top, entry{"placement", rules(cfg.Placement)})
	}
	// A kind that has only a step of 0 is still a kind of the cluster, so the step must stay.
	whole := *cfg
	whole.Allocation.Step = resource.List{}
	for _, kind := range unusedKinds(cfg) {
		whole.Allocation.Step[kind] = 0
	}
	maps.Copy(whole.Allocation.Step, cfg.Allocation.Step)
	return append(top, sections(&whole, claimTiming(&cfg.Root.Preemption))...)
}

func unusedKinds(cfg *config.Config) []resource.Name {
	unused := slices.Clone(cfg.Kinds)
	use := func(guarantee, most config.Size, first, second resource.List) {
		unused = slices.DeleteFunc(unused, func(kind resource.Name) bool {
			return has(guarantee.Kinds, kind) || has(most.Kinds, kind) || has(first, kind) || has(second, kind)
		})
	}
	use(config.Size{}, config.Size{}, cfg.Allocation.Min, cfg.Allocation.Max)
	for q := range cfg.Queues() {
		use(q.Guarantee, q.Max, q.MaxContainer, q.Users.Max)
		if q.AutoCreate != nil {
			t := q.AutoCreate.Template
			use(t.Guarantee, t.Max, t.MaxContainer, t.Users.Max)
		}
	}
	return unused
}

func has[M ~map[resource.Name]V, V any](amounts M, kind resource.Name) bool {
	_, ok := amounts[kind]
	return ok
}

func subtree(q, parent *config.Queue) block {
	var m mapping
	if q.Formerly != "" {
		m.set("formerly", text(q.Formerly))
	}
	m = append(m, settings(q, weighed(parent))...)
	if len(q.Children) > 0 {
		children := make(block, len(q.Children))
		for i, child := range q.Children {
			children[i] = entry{child.Path.Name(), subtree(child, q)}
		}
		m.set("queues", children)
	}
	return block(m)
}

// weighed reports whether a queue's children may have weights.
func weighed(parent *config.Queue) bool { return parent != nil && parent.Policy != config.FIFO }

// settings returns a queue's keys, but for those that say where it is in the tree. Writing and
// comparing both go by it. Every queue has the same keys, in the same order.
func settings(q *config.Queue, withWeight bool) (m mapping) {
	m.set("policy", text(q.Policy))
	m.set("guarantee", size(q.Guarantee))
	var weight value
	if withWeight {
		weight = number(q.Weight)
	}
	m.set("weight", weight)
	m.set("max", size(q.Max))
	m.set("order", text(q.Order))
	m.set("strict", boolean(q.Strict))
	if q.Stopped {
		m.set("state", text("stopped"))
	} else {
		m.set("state", text("running"))
	}
	m.set("maxContainer", amounts(q.MaxContainer))
	m.set("maxApps", limit(q.MaxApps))
	m.set("maxRunningApps", limit(q.MaxRunningApps))
	m.set("maxLifetime", duration(q.MaxLifetime))
	m.set("maxPriority", limit(q.MaxPriority))
	m.set("maxMasterShare", percent(q.MaxMasterShare))
	m.set("users", users(&q.Users))
	var acl mapping
	acl.set("submit", access(q.ACL.Submit))
	acl.set("admin", access(q.ACL.Admin))
	m.set("acl", acl.orNil())
	m.set("preemption", append(
		mapping{{"protected", boolean(q.Preemption.Protected)}, {"byPriority", boolean(q.Preemption.ByPriority)}},
		claimTiming(&q.Preemption)...))
	m.set("history", mapping{{"halfLife", duration(q.History.HalfLife)}})
	var creation value
	if auto := q.AutoCreate; auto != nil {
		creation = append(block(creationLimits(auto)), entry{"template", block(settings(auto.Template, weighed(q)))})
	}
	m.set("autoCreate", creation)
	return m
}

func creationLimits(auto *config.AutoCreate) mapping {
	return mapping{{"limit", integer(auto.Limit)}, {"idle", duration(auto.Idle)}}
}

func claimTiming(p *config.QueuePreemption) mapping {
	return mapping{{"after", duration(p.After)}, {"threshold", percent(p.Threshold)}, {"minRuntime", duration(p.MinRuntime)}}
}

func users(u *config.Users) (m mapping) {
	m.set("minShare", percent(u.MinShare))
	if u.MaxMultiple > 0 {
		m.set("max", text(number(u.MaxMultiple)+"x"))
	} else {
		m.set("max", amounts(u.Max))
	}
	m.set("maxRunningApps", limit(u.MaxRunningApps))
	if len(u.Weights) > 0 {
		m.set("weights", weights(u.Weights))
	}
	return m
}

func access(a *config.Access) value {
	if a == nil {
		return nil
	}
	var m mapping
	m.set("users", names(a.Users))
	m.set("groups", names(a.Groups))
	return m
}

func names[Name ~string](all []Name) value {
	if len(all) == 0 {
		return nil
	}
	items := make(list, len(all))
	for i, name := range all {
		items[i] = text(name)
	}
	return items
}

func limit[N int | int32](n *N) value {
	if n == nil {
		return nil
	}
	return integer(int(*n))
}

func size(s config.Size) value {
	if s.All != nil {
		return percent(*s.All)
	}
	var m mapping
	for _, kind := range slices.SortedFunc(maps.Keys(s.Kinds), resource.CompareNames) {
		if amount := s.Kinds[kind]; amount.Relative {
			m.set(string(kind), percent(amount.Percent))
		} else {
			m.set(string(kind), quantity(kind, amount.Quantity))
		}
	}
	return m.orNil()
}

func amounts(l resource.List) value {
	var m mapping
	for _, kind := range l.Names() {
		m.set(string(kind), quantity(kind, l[kind]))
	}
	return m.orNil()
}

func quantity(kind resource.Name, q resource.Quantity) value {
	if kind == resource.Memory {
		return text(resource.FormatQuantity(kind, q))
	}
	return literal(resource.FormatQuantity(kind, q))
}

func rules(all []config.Rule) rows {
	written := make(rows, len(all))
	for i, rule := range all {
		var m mapping
		for _, e := range [][2]string{
			{"user", string(rule.User)}, {"group", string(rule.Group)}, {"app", rule.App}, {"requested", rule.Requested}, {"queue", rule.Queue},
		} {
			if e[1] != "" {
				m.set(e[0], text(e[1]))
			}
		}
		if rule.Reject {
			m.set("reject", boolean(true))
		}
		written[i] = m
	}
	return written
}

// sections returns the keys at the top of the file other than root and placement.
func sections(c *config.Config, timing mapping) mapping {
	var allocation mapping
	allocation.set("min", amounts(c.Allocation.Min))
	allocation.set("step", amounts(c.Allocation.Step))
	allocation.set("max", amounts(c.Allocation.Max))
	allocation.set("strategy", text(c.Allocation.Strategy))
	p := &c.Preemption
	return mapping{
		{"preemption", block(append(mapping{
			{"enabled", boolean(p.Enabled)}, {"observeOnly", boolean(p.ObserveOnly)}, {"grace", duration(p.Grace)},
			{"maxKills", integer(p.MaxKills)}, {"interval", duration(p.Interval)},
		}, timing...))},
		{"holds", mapping{{"enabled", boolean(c.Holds.Enabled)}, {"after", duration(c.Holds.After)}, {"max", percent(c.Holds.Max)}}},
		{"allocation", allocation},
		{"locality", mapping{{"nodeWait", duration(c.Locality.NodeWait)}, {"rackWait", duration(c.Locality.RackWait)}}},
		{"metrics", mapping{
			{"perUser", boolean(c.Metrics.PerUser)}, {"userIdle", duration(c.Metrics.UserIdle)}, {"maxUsers", integer(c.Metrics.MaxUsers)},
		}},
	}
}
