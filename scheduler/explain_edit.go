package scheduler

import (
	"maps"
	"math"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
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
		return edit{setting: model.SettingHolds}, o.node.Claims == 0
	case model.MasterLimit:
		if l.userUsage != nil {
			return edit{model.SettingUserMax, l.queue}, true
		}
		return edit{l.setting, l.queue}, float64(l.used+l.wanted) <= l.queue.Share[l.kind]
	default:
		return edit{l.setting, l.queue}, l.binds() && o.reason != model.UserShare
	}
}

// usage returns what counts against the limit now.
func (l limit) usage() quantity {
	switch q := l.queue; l.setting {
	case model.SettingMax:
		return q.Allocated()[l.kind] + q.reserved[l.kind]
	case model.SettingUserMax:
		return l.userUsage.Allocated()[l.kind]
	case model.SettingMaxRunningApps:
		return quantity(q.AppsRunning())
	case model.SettingUserMaxRunningApps:
		return quantity(l.userUsage.AppsRunning())
	default:
		return q.masters.held[l.kind]
	}
}

// hundredthsUp rounds up to two decimals.
func hundredthsUp(x float64) float64 { return math.Ceil(vec.Snap(x*100)) / 100 }

func percentUp(part quantity, whole float64) config.Percent {
	return config.Percent(min(hundredthsUp(100*float64(part)/whole), 100))
}

// raised returns a copy of a queue's spec in which the setting allows so much of one kind, or so
// many apps. It keeps the form in which the setting was written.
func (qt *queueTree) raised(e edit, kind int, needed quantity) *config.Queue {
	q := e.queue
	spec := *q.Spec
	switch users := &spec.Users; e.setting {
	case model.SettingMax:
		spec.Max = qt.raisedMax(q, kind, needed)
	case model.SettingUserMax:
		if users.MaxMultiple > 0 && q.Share[kind] > 0 {
			users.MaxMultiple = hundredthsUp(float64(needed) / q.Share[kind])
			break
		}
		// No multiple of no share is enough, so that too becomes an amount.
		users.Max, users.MaxMultiple = resource.List{}, 0
		maps.Copy(users.Max, q.Spec.Users.Max)
		users.Max[qt.kinds[kind]] = needed
	case model.SettingMaxRunningApps:
		spec.MaxRunningApps = new(int(needed))
	case model.SettingUserMaxRunningApps:
		users.MaxRunningApps = new(int(needed))
	case model.SettingMaxMasterShare:
		spec.MaxMasterShare = percentUp(needed, q.Share[kind])
	default:
		spec.Strict = false
	}
	return &spec
}

func (qt *queueTree) raisedMax(q *queue, kind int, needed quantity) config.Size {
	above, name := qt.cluster.total[kind], qt.kinds[kind]
	if q.parent != nil {
		above = q.parent.Max[kind]
	}
	if q.Spec.Max.All != nil {
		return config.Size{All: new(percentUp(needed, above))}
	}
	kinds := maps.Clone(q.Spec.Max.Kinds)
	if kinds[name].Relative {
		kinds[name] = config.Amount{Relative: true, Percent: percentUp(needed, above)}
	} else {
		kinds[name] = config.Amount{Quantity: needed}
	}
	return config.Size{Kinds: kinds}
}

// change describes an edit of a queue's setting.
func (q *queue) change(setting model.Setting, before, after *config.Queue) explain.Change {
	return explain.Change{Setting: setting, Before: before, After: after, FromTemplate: q.followsTemplate(), Draining: q.draining}
}
