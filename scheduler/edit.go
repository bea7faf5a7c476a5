package scheduler

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/policy"
)

// edit is a setting that a remedy changes. The queue is nil for one at the top of the file.
type edit struct {
	setting model.Setting
	queue   *queue
}

// editFor returns the setting that would clear an obstacle, if one would.
func editFor(o obstacle) (edit, bool) {
	l := o.limit
	switch o.reason {
	case model.BehindStrictHead:
		return edit{model.SettingStrict, o.ask.app.leaf}, true
	case model.LocalityWait:
		return edit{setting: model.SettingNodeWait}, true
	case model.Held:
		return edit{setting: model.SettingHolds}, o.node.claims == 0
	case model.MasterLimit:
		return edit{l.setting, l.queue}, float64(l.used+l.wanted) <= l.queue.share[l.kind]
	default:
		return edit{l.setting, l.queue}, l.binds() && o.reason != model.UserShare
	}
}

// usage returns what counts against the limit now.
func (l limit) usage() quantity {
	switch q := l.queue; l.setting {
	case model.SettingMax:
		return q.books.Allocated[l.kind] + q.reserved[l.kind]
	case model.SettingUserMax:
		return l.member.books.Allocated[l.kind]
	case model.SettingMaxRunningApps:
		return quantity(q.books.AppsRunning)
	case model.SettingUserMaxRunningApps:
		return quantity(l.member.books.AppsRunning)
	default:
		return q.masters[l.kind]
	}
}

// hundredthsUp rounds up to two decimals.
func hundredthsUp(x float64) float64 { return math.Ceil(policy.Snap(x*100)) / 100 }

func percentUp(part quantity, whole float64) config.Percent {
	return config.Percent(min(hundredthsUp(100*float64(part)/whole), 100))
}

// raised returns a copy of a queue's spec in which the setting allows so much of one kind, or so
// many apps. It keeps the form in which the setting was written.
func (s *Scheduler) raised(e edit, kind int, needed quantity) *config.Queue {
	q := e.queue
	spec := *q.spec
	switch users := &spec.Users; e.setting {
	case model.SettingMax:
		spec.Max = s.raisedMax(q, kind, needed)
	case model.SettingUserMax:
		if users.MaxMultiple > 0 && q.share[kind] > 0 {
			users.MaxMultiple = hundredthsUp(float64(needed) / q.share[kind])
			break
		}
		// No multiple of no share is enough, so that too becomes an amount.
		users.Max, users.MaxMultiple = resource.List{}, 0
		maps.Copy(users.Max, q.spec.Users.Max)
		users.Max[s.kinds[kind]] = needed
	case model.SettingMaxRunningApps:
		spec.MaxRunningApps = new(int(needed))
	case model.SettingUserMaxRunningApps:
		users.MaxRunningApps = new(int(needed))
	case model.SettingMaxMasterShare:
		spec.MaxMasterShare = percentUp(needed, q.share[kind])
	default:
		spec.Strict = false
	}
	return &spec
}

func (s *Scheduler) raisedMax(q *queue, kind int, needed quantity) config.Size {
	above, name := s.total[kind], s.kinds[kind]
	if q.parent != nil {
		above = q.parent.max[kind]
	}
	if q.spec.Max.All != nil {
		return config.Size{All: new(percentUp(needed, above))}
	}
	kinds := maps.Clone(q.spec.Max.Kinds)
	if kinds[name].Relative {
		kinds[name] = config.Amount{Relative: true, Percent: percentUp(needed, above)}
	} else {
		kinds[name] = config.Amount{Quantity: needed}
	}
	return config.Size{Kinds: kinds}
}

// describeEdit says how a setting now differs from the spec that was.
func (s *Scheduler) describeEdit(e edit, was *config.Queue) []model.Remedy {
	switch e.setting {
	case model.SettingHolds:
		return []model.Remedy{{Text: "wait for the holder to start, or turn holds off, at the risk of starving large work", Setting: e.setting, Value: "false"}}
	case model.SettingNodeWait:
		return []model.Remedy{
			{Text: "wait, or set locality.nodeWait to 0s", Setting: model.SettingNodeWait, Value: "0s"},
			{Text: "locality.rackWait to 0s", Setting: model.SettingRackWait, Value: "0s"},
		}
	case model.SettingStrict:
		r := remedyIn(e.queue, e.setting, "false")
		r.Text = fmt.Sprintf("turn %s off in %s, so that it may pass the apps before it", r.Setting, r.Queue) + e.queue.caveat()
		return []model.Remedy{r}
	default:
		before, after := written(was, e.setting), written(e.queue.spec, e.setting)
		return []model.Remedy{raise(e.queue, e.setting, after.changeFrom(before), after.String())}
	}
}

// remedyIn says where in the file a queue's setting is written.
func remedyIn(q *queue, setting model.Setting, value string) model.Remedy {
	if q.followsTemplate() {
		return model.Remedy{Queue: q.parent.path(), Setting: "autoCreate.template." + setting, Value: value}
	}
	return model.Remedy{Queue: q.path(), Setting: setting, Value: value}
}

func (q *queue) caveat() string {
	if q.draining {
		return " (it is draining: put it back in the file first, or move the app)"
	}
	return ""
}

func raise(q *queue, setting model.Setting, change, value string) model.Remedy {
	r := remedyIn(q, setting, value)
	r.Text = fmt.Sprintf("raise %s %s %s", r.Queue, r.Setting, change) + q.caveat()
	return r
}

// settingValue is a setting as the queue file spells it: one word, or a word for each kind.
type settingValue struct {
	word   string
	byKind map[resource.Name]string
}

func written(spec *config.Queue, setting model.Setting) settingValue {
	v := settingValue{byKind: map[resource.Name]string{}}
	switch setting {
	case model.SettingMax:
		if spec.Max.All != nil {
			v.word = spellPercent(*spec.Max.All)
		}
		for name, amount := range spec.Max.Kinds {
			if v.byKind[name] = resource.FormatQuantity(name, amount.Quantity); amount.Relative {
				v.byKind[name] = spellPercent(amount.Percent)
			}
		}
	case model.SettingUserMax:
		if spec.Users.MaxMultiple > 0 {
			v.word = strconv.FormatFloat(spec.Users.MaxMultiple, 'f', -1, 64) + "x"
		}
		for name, most := range spec.Users.Max {
			v.byKind[name] = resource.FormatQuantity(name, most)
		}
	case model.SettingMaxRunningApps:
		v.word = strconv.Itoa(*spec.MaxRunningApps)
	case model.SettingUserMaxRunningApps:
		v.word = strconv.Itoa(*spec.Users.MaxRunningApps)
	default:
		v.word = spellPercent(spec.MaxMasterShare)
	}
	return v
}

func spellPercent(p config.Percent) string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

func (v settingValue) names() []resource.Name {
	return slices.SortedFunc(maps.Keys(v.byKind), resource.CompareNames)
}

// String returns the value as YAML.
func (v settingValue) String() string {
	if v.word != "" {
		return v.word
	}
	var entries []string
	for _, name := range v.names() {
		entries = append(entries, fmt.Sprintf("%s: %s", name, v.byKind[name]))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func (v settingValue) changeFrom(before settingValue) string {
	if before.word != "" {
		return fmt.Sprintf("from %s to %s", before, v)
	}
	var changes []string
	for _, name := range v.names() {
		if v.byKind[name] != before.byKind[name] {
			changes = append(changes, fmt.Sprintf("from %s to %s %s", before.byKind[name], v.byKind[name], name))
		}
	}
	return listSome(changes)
}
