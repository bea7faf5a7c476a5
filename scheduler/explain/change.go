package explain

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Change is an edit of the queue file.
type Change struct {
	Setting model.Setting
	// Before and After are nil for a key at the top of the file.
	Before, After *config.Queue
	// FromTemplate says that the queue was created, and Draining that it has left the file.
	FromTemplate, Draining bool
	// User is whom a change of users.minShare is for.
	User config.User
}

// Remedies words the change.
func (c Change) Remedies() []model.Remedy {
	switch c.Setting {
	case model.SettingHolds:
		return []model.Remedy{{Text: "wait for the holder to start, or turn holds off, at the risk of starving large work", Setting: c.Setting, Value: "false"}}
	case model.SettingNodeWait:
		return []model.Remedy{
			{Text: "wait, or set locality.nodeWait to 0s", Setting: model.SettingNodeWait, Value: "0s"},
			{Text: "locality.rackWait to 0s", Setting: model.SettingRackWait, Value: "0s"},
		}
	default:
		return []model.Remedy{c.inQueue()}
	}
}

func (c Change) inQueue() model.Remedy {
	r := model.Remedy{Queue: c.After.Path, Setting: c.Setting}
	if c.FromTemplate {
		r.Queue, r.Setting = r.Queue.Parent(), "autoCreate.template."+c.Setting
	}
	if c.Setting == model.SettingStrict {
		r.Value, r.Text = "false", fmt.Sprintf("turn %s off in %s, so that it may pass the apps before it", r.Setting, r.Queue)
	} else {
		after := written(c.After, c.Setting)
		r.Value, r.Text = after.String(), fmt.Sprintf("raise %s %s %s", r.Queue, r.Setting, after.changeFrom(written(c.Before, c.Setting)))
	}
	if c.User != "" {
		r.Text += fmt.Sprintf(", so that %s no longer yields", c.User)
	}
	if c.Draining {
		r.Text += " (it is draining: put it back in the file first, or move the app)"
	}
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
			v.word = percent(*spec.Max.All)
		}
		for name, amount := range spec.Max.Kinds {
			v.byKind[name] = resource.FormatQuantity(name, amount.Quantity)
			if amount.Relative {
				v.byKind[name] = percent(amount.Percent)
			}
		}
	case model.SettingUserMax:
		if spec.Users.MaxMultiple > 0 {
			v.word = strconv.FormatFloat(spec.Users.MaxMultiple, 'f', -1, 64) + "x"
		}
		for name, most := range spec.Users.Max {
			v.byKind[name] = resource.FormatQuantity(name, most)
		}
	case model.SettingUserMinShare:
		v.word = percent(spec.Users.MinShare)
	case model.SettingMaxRunningApps:
		v.word = strconv.Itoa(*spec.MaxRunningApps)
	case model.SettingUserMaxRunningApps:
		v.word = strconv.Itoa(*spec.Users.MaxRunningApps)
	default:
		v.word = percent(spec.MaxMasterShare)
	}
	return v
}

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
	return List(changes)
}
