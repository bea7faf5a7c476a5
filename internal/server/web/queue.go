package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const usersShown = 25

type queueDetail struct {
	Kinds []resource.Name `json:"kinds"`
	queueForm
	Leaf           bool             `json:"leaf"`
	AutoCreated    bool             `json:"autoCreated"`
	Held           figures          `json:"held"`
	Reserved       figures          `json:"reserved"`
	Succeeded      uint64           `json:"succeeded"`
	Failed         uint64           `json:"failed"`
	Killed         uint64           `json:"killed"`
	Preempted      uint64           `json:"preempted"`
	StarvedSeconds float64          `json:"starvedSeconds"`
	Settings       []setting        `json:"settings"`
	Users          listed[userForm] `json:"users"`
}

type userForm struct {
	Name config.User `json:"name"`
	usageForm
}

// setting is a key of the queue file, with its value in words.
type setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (d *Dashboard) queue(ctx context.Context, r request) (*queueDetail, error) {
	b, err := d.readQueueTree(ctx, r.Manager)
	if err != nil {
		return nil, err
	}
	queue, err := b.find(r.Get("queue"))
	if err != nil {
		return nil, err
	}
	return &queueDetail{
		Kinds: b.kinds, queueForm: b.queueForm(queue), Leaf: queue.Leaf, AutoCreated: queue.AutoCreated,
		Held: b.figures(&queue.Held), Reserved: b.figures(&queue.Reserved),
		Succeeded: queue.AppsSucceeded, Failed: queue.AppsFailed, Killed: queue.AppsKilled,
		Preempted: queue.ContainersPreempted, StarvedSeconds: rounded(queue.StarvedSeconds),
		Settings: settingsOf(b.specOf(queue)), Users: b.usersOf(queue),
	}, nil
}

// usersOf lists a queue's users by name, or if they are many, those who hold most.
func (b *queueTree) usersOf(queue *queueNode) listed[userForm] {
	var users []*model.UserStatus
	for i := range b.Users {
		if b.Users[i].Queue == queue.Path {
			users = append(users, &b.Users[i])
		}
	}
	if len(users) > usersShown {
		slices.SortStableFunc(users, func(x, y *model.UserStatus) int {
			return cmp.Compare(b.dominant(&y.Allocated), b.dominant(&x.Allocated))
		})
	}
	return firstAs(users, usersShown, func(user *model.UserStatus) userForm {
		return userForm{user.User, b.usageForm(&user.Usage)}
	})
}

// specOf returns nil for a queue that has left the file.
func (b *queueTree) specOf(queue *queueNode) *config.Queue {
	if !queue.AutoCreated {
		return b.config.Find(queue.Path)
	}
	if parent := b.config.Find(queue.Path.Parent()); parent != nil && parent.AutoCreate != nil {
		return parent.AutoCreate.Template
	}
	return nil
}

// settingsOf lists the settings that decide how much a queue gets, inherited ones included.
func settingsOf(spec *config.Queue) []setting {
	settings := []setting{}
	if spec == nil {
		return settings
	}
	add := func(set bool, key, format string, args ...any) {
		if set {
			settings = append(settings, setting{key, fmt.Sprintf(format, args...)})
		}
	}
	count := func(key string, limit *int) {
		if limit != nil {
			add(true, key, "%d", *limit)
		}
	}
	add(true, "policy", "%s", spec.Policy)
	add(spec.Strict, "strict", "true")
	add(spec.Guarantee.IsSet(), "guarantee", "%s", sizeInWords(spec.Guarantee))
	add(spec.Weight != 1, "weight", "%g", spec.Weight)
	add(spec.Max.IsSet(), "max", "%s", sizeInWords(spec.Max))
	add(len(spec.MaxContainer) > 0, "maxContainer", "%s", report.ListResources(spec.MaxContainer))
	count("maxApps", spec.MaxApps)
	count("maxRunningApps", spec.MaxRunningApps)
	add(spec.MaxLifetime > 0, "maxLifetime", "%s", report.Duration(spec.MaxLifetime))
	if spec.MaxPriority != nil {
		add(true, "maxPriority", "%d", *spec.MaxPriority)
	}
	add(spec.Users.MinShare > 0, "users.minShare", "%g%%", spec.Users.MinShare)
	add(len(spec.Users.Max) > 0, "users.max", "%s", report.ListResources(spec.Users.Max))
	add(spec.Users.MaxMultiple > 0, "users.max", "%gx", spec.Users.MaxMultiple)
	count("users.maxRunningApps", spec.Users.MaxRunningApps)
	add(spec.Preemption.Protected, "preemption.protected", "true")
	add(spec.Preemption.ByPriority, "preemption.byPriority", "true")
	return settings
}

func sizeInWords(size config.Size) string {
	if size.All != nil {
		return fmt.Sprintf("%g%%", *size.All)
	}
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(size.Kinds), resource.CompareNames) {
		if amount := size.Kinds[name]; amount.Relative {
			parts = append(parts, fmt.Sprintf("%g%% %s", amount.Percent, name))
		} else {
			parts = append(parts, resource.FormatQuantity(name, amount.Quantity)+" "+string(name))
		}
	}
	return strings.Join(parts, ", ")
}
