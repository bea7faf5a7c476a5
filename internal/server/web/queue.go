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
	"github.com/heddle-sched/heddle/scheduler/vec"
)

type queueDetail struct {
	Kinds []resource.Name `json:"kinds"`
	queueForm
	Leaf           bool           `json:"leaf"`
	AutoCreated    bool           `json:"autoCreated"`
	Held           figures        `json:"held"`
	Reserved       figures        `json:"reserved"`
	Succeeded      uint64         `json:"succeeded"`
	Failed         uint64         `json:"failed"`
	Killed         uint64         `json:"killed"`
	StarvedSeconds float64        `json:"starvedSeconds"`
	Settings       []setting      `json:"settings"`
	Users          page[userForm] `json:"users"`
	lossForm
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
	b, queue, err := d.findQueue(ctx, r)
	if err != nil {
		return nil, err
	}
	users, err := b.usersOf(r, queue)
	return &queueDetail{
		Kinds: b.kinds, queueForm: b.queueForm(queue), Leaf: queue.Leaf, AutoCreated: queue.AutoCreated,
		Held: b.figures(&queue.Held), Reserved: b.figures(&queue.Reserved),
		Succeeded: queue.AppsSucceeded, Failed: queue.AppsFailed, Killed: queue.AppsKilled,
		lossForm: b.lossForm(queue), StarvedSeconds: rounded(queue.StarvedSeconds),
		Settings: settingsOf(b.specOf(queue)), Users: users,
	}, err
}

// usersOf starts with the users who wait and have nothing, and then those who hold most.
func (b *queueTree) usersOf(r request, queue *queueNode) (page[userForm], error) {
	type user = *model.UserStatus
	var users []user
	for i := range b.Users {
		if b.Users[i].Queue == queue.Path {
			users = append(users, &b.Users[i])
		}
	}
	shutOut := most(func(u user) int { return trueFirst(u.PendingContainers > 0 && u.AllocatedContainers == 0) })
	holding := most(func(u user) float64 { return b.dominant(&u.Allocated) })
	memory := most(func(u user) float64 { return u.Allocated[vec.Memory] })
	orders := map[string]func(x, y user) int{
		"":        func(x, y user) int { return cmp.Or(shutOut(x, y), holding(x, y), memory(x, y)) },
		"name":    byName(func(u user) config.User { return u.User }),
		"running": most(func(u user) int { return u.AppsRunning }),
		"waiting": most(func(u user) int { return u.AppsPending }),
	}
	for i, k := range b.positions {
		orders["holds "+string(b.kinds[i])] = most(func(u user) float64 { return u.Allocated[k] })
	}
	return listing[user, userForm]{
		name: "users", orders: orders,
		words: func(u user) []string { return []string{string(u.User)} },
		form:  func(u user) userForm { return userForm{u.User, b.usageForm(&u.Usage)} },
	}.page(r, users)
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
	add(spec.Order == config.Shortest, "order", "%s", spec.Order)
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
	add(spec.History.HalfLife > 0, "history.halfLife", "%s", report.Duration(spec.History.HalfLife))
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
