package effective

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"github.com/heddle-sched/heddle/config"
)

// Comments go above queues, and above the placement rules at each index. Their lines start with #.
type Comments struct {
	Queues map[config.Path]string
	Rules  map[int]string
}

// Short returns a queue file that leaves out whatever a queue would inherit or have by default.
func Short(cfg *config.Config, comments Comments) []byte {
	defaults := config.Default()
	// Root's times for claims go in the top-level section, where people look for them.
	above := defaults.Root.Heir("")
	own := cfg.Root.Preemption
	above.Preemption.After, above.Preemption.Threshold, above.Preemption.MinRuntime = own.After, own.Threshold, own.MinRuntime

	top := mapping{{"root", commented{comments.Queues[config.Root], comments.subtree(cfg.Root, above)}}}
	if placement := rules(cfg.Placement); len(placement) > 0 {
		for i, rule := range placement {
			placement[i] = commented{comments.Rules[i], rule}
		}
		top.set("placement", placement)
	}
	top = append(top, without(sections(cfg, claimTiming(&own)), sections(defaults, claimTiming(&defaults.Root.Preemption)))...)

	var out bytes.Buffer
	for _, section := range top {
		out.WriteByte('\n')
		block{section}.write(&out, "")
	}
	return out.Bytes()
}

func (c Comments) subtree(q, parent *config.Queue) block {
	own, inherited := *q, parent.Heir("")
	own.MaxContainer, inherited.MaxContainer = overrides(q.MaxContainer, parent.MaxContainer), nil
	own.Users.Weights, inherited.Users.Weights = overrides(q.Users.Weights, parent.Users.Weights), nil
	own.AutoCreate = nil
	m := without(settings(&own, true), settings(inherited, true))
	if q.Formerly != "" {
		m.set("formerly", text(q.Formerly))
	}
	if auto := q.AutoCreate; auto != nil {
		creation := without(creationLimits(auto), creationLimits(&config.AutoCreate{Limit: config.DefaultCreateLimit, Idle: config.DefaultCreateIdle}))
		if template := c.subtree(auto.Template, q); len(template) > 0 {
			creation.set("template", template)
		}
		m.set("autoCreate", block(creation))
	}
	if len(q.Children) > 0 {
		children := make(block, len(q.Children))
		for i, child := range q.Children {
			children[i] = entry{child.Path.Name(), commented{c.Queues[child.Path], c.subtree(child, q)}}
		}
		m.set("queues", children)
	}
	return block(m)
}

// overrides returns the part of a setting that is inherited key by key which the queue itself sets.
func overrides[M ~map[K]V, K, V comparable](own, inherited M) M {
	// A queue that sets none of it has its parent's very map, which may be long.
	if reflect.ValueOf(own).UnsafePointer() == reflect.ValueOf(inherited).UnsafePointer() {
		return nil
	}
	own = maps.Clone(own)
	maps.DeleteFunc(own, func(key K, value V) bool {
		usual, ok := inherited[key]
		return ok && usual == value
	})
	return own
}

// without returns the settings that differ from the usual ones.
func without(all, usual mapping) (m mapping) {
	for _, e := range all {
		switch other := usual.get(e.key); {
		case reflect.DeepEqual(e.value, other):
		case slices.Contains([]string{"acl", "allocation"}, e.key): // too long for one line
			m.set(e.key, block(without(entries(e.value), entries(other))))
		case isGroup(e.key):
			m.set(e.key, without(entries(e.value), entries(other)))
		default:
			m.set(e.key, e.value)
		}
	}
	return m
}
