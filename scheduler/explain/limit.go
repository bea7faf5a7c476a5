package explain

import (
	"fmt"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Limit is a setting that a grant would pass.
type Limit struct {
	Setting model.Setting
	Queue   config.Path
	// User is set for a limit on one user. Resource is empty for a limit on apps.
	User                config.User
	Resource            resource.Name
	Value, Used, Wanted resource.Quantity
	// SetAside says that Used includes room that is idle, and reserved or promised, or an app that has a planned start.
	SetAside bool
}

func (l Limit) String() string {
	holder := string(l.Queue)
	if l.User != "" {
		holder = fmt.Sprintf("%s in %s", l.User, holder)
	}
	switch {
	case l.Resource == "" && l.SetAside:
		return fmt.Sprintf("%s runs %s and keeps a place for one that has a planned start, and %s is %d", holder, Count(int(l.Used)-1, "app"), l.Setting, l.Value)
	case l.Resource == "":
		return fmt.Sprintf("%s runs %s, and %s is %d", holder, Count(int(l.Used), "app"), l.Setting, l.Value)
	case l.Setting == model.SettingUserMinShare:
		return fmt.Sprintf("%s holds %s in %s, where their share is %s, so other users go first", l.User, l.amount(l.Used), l.Queue, l.amount(l.Value))
	case l.Setting == model.SettingMaxMasterShare && l.User != "":
		holder = "the masters of " + holder + " hold"
	case l.Setting == model.SettingMaxMasterShare:
		holder = "the masters in " + holder + " hold"
	case l.SetAside:
		holder += " holds or has set aside"
	default:
		holder += " holds"
	}
	return fmt.Sprintf("%s %s of the %s that %s allows, and %s more is needed", holder, l.amount(l.Used), l.amount(l.Value), l.Setting, l.amount(l.Wanted))
}

// Outgrown is String for work that would pass the limit even if nothing else ran.
func (l Limit) Outgrown() string {
	return fmt.Sprintf("it needs %s, and the %s of %s is %s", l.amount(l.Wanted), l.Setting, l.Queue, l.amount(l.Value))
}

func (l Limit) amount(quantity resource.Quantity) string { return Amount(l.Resource, quantity) }

// Report returns the limit as the API gives it.
func (l Limit) Report() *model.Limit {
	unit := 1.0
	if l.Resource != "" {
		unit = float64(l.Resource.Unit())
	}
	return &model.Limit{
		Queue: l.Queue, User: l.User, Setting: l.Setting, Resource: l.Resource,
		Value: float64(l.Value) / unit, Used: float64(l.Used) / unit, Wanted: float64(l.Wanted) / unit,
	}
}
