package plan

import (
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
)

const (
	// created stands, as the last part of a path, for the leaves that a template makes.
	created = "*"
	// mostGroups is how many groups a loss names as its conditions.
	mostGroups = 8
)

// roll is one access list, as sets.
type roll struct {
	*config.Access
	users  map[config.User]bool
	groups map[config.Group]bool
}

func newRoll(list *config.Access) *roll {
	return &roll{list, setOf(list.Users), setOf(list.Groups)}
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// audience is whoever is on any of some lists.
type audience []*roll

func (a audience) names(user config.User) bool {
	return slices.ContainsFunc(a, func(r *roll) bool { return r.users[user] })
}

func (a audience) namesGroup(group config.Group) bool {
	return slices.ContainsFunc(a, func(r *roll) bool { return r.groups[group] })
}

func (a audience) firstGroups() (groups []string) {
	for _, r := range a {
		for _, group := range r.Groups {
			if len(groups) == mostGroups {
				return groups
			}
			if !slices.Contains(groups, string(group)) {
				groups = append(groups, string(group))
			}
		}
	}
	return groups
}

// rights are the lists that bear on a queue. Queues that set none share their parent's.
type rights struct {
	admins audience
	submit *roll
}

func (r *rights) submitters() audience { return append(audience{r.submit}, r.admins...) }

// rightsIn has the rights in every queue, and under each parent in those that it creates.
func rightsIn(cfg *config.Config) map[config.Path]*rights {
	under := func(parent *rights, acl config.ACL) *rights {
		if acl == (config.ACL{}) {
			return parent
		}
		own := *parent
		if acl.Submit != nil {
			own.submit = newRoll(acl.Submit)
		}
		if acl.Admin != nil {
			own.admins = append(audience{newRoll(acl.Admin)}, parent.admins...)
		}
		return &own
	}
	all := map[config.Path]*rights{"": {submit: newRoll(&config.Access{Users: []config.User{config.Everyone}})}}
	for q := range cfg.Queues() {
		all[q.Path] = under(all[q.Path.Parent()], q.ACL)
		if q.AutoCreate != nil {
			all[q.Path.Child(created)] = under(all[q.Path], q.AutoCreate.Template.ACL)
		}
	}
	return all
}

// listed returns the path under which the rights in a live queue are to be found.
func listed(all map[config.Path]*rights, path config.Path) config.Path {
	if all[path] == nil {
		return path.Parent().Child(created)
	}
	return path
}

// region is a queue, with those below it whose rights change in the same way.
type region struct {
	path          config.Path
	before, after *rights
	above         *region
	// takesApps says that there is a leaf among them, and owners counts the live apps there.
	takesApps bool
	owners    map[config.User]int
}

// accessLosses compares the access lists of the queues that carry on. The server learns a user's
// groups only when they call, so what depends on those is given as a condition.
func accessLosses(snapshot *scheduler.Snapshot, cfg *config.Config, successors map[config.Path]config.Path) (losses []*heddlev1.AccessLoss) {
	before, after := rightsIn(snapshot.Config), rightsIn(cfg)
	earlier := map[config.Path]*rights{}
	for from, to := range successors {
		earlier[to] = before[listed(before, from)]
		earlier[to.Child(created)] = before[from.Child(created)]
	}
	var regions []*region
	regionOf := map[config.Path]*region{}
	place := func(path config.Path, leaf bool) {
		r := regionOf[path.Parent()]
		if r == nil || r.before != earlier[path] || r.after != after[path] {
			r = &region{path: path, before: earlier[path], after: after[path], above: r, owners: map[config.User]int{}}
			regions = append(regions, r)
		}
		regionOf[path], r.takesApps = r, r.takesApps || leaf
	}
	for q := range cfg.Queues() {
		place(q.Path, q.IsLeaf())
		if q.AutoCreate != nil {
			place(q.Path.Child(created), true)
		}
	}
	draining := map[config.Path]bool{}
	for _, q := range snapshot.Queues {
		draining[q.Spec.Path] = !q.AutoCreated
	}
	for i := range snapshot.Apps {
		app := &snapshot.Apps[i]
		path := successors[app.Queue]
		if wasListed := before[app.Queue] != nil; draining[app.Queue] || wasListed && after[path] == nil {
			continue // Nobody may submit to a queue that drains.
		}
		if r := regionOf[listed(after, path)]; r != nil {
			r.owners[app.User]++
		}
	}
	for _, r := range regions {
		if r.before != nil && len(losses) <= mostLosses {
			losses = append(append(losses, r.adminLosses()...), r.submitLosses()...)
		}
	}
	return losses
}

// placesUnasked reports whether a config has a queue for some app that names none.
func placesUnasked(cfg *config.Config) bool {
	if len(cfg.Placement) == 0 {
		fallback := cfg.Find(config.DefaultLeaf)
		return fallback != nil && fallback.IsLeaf()
	}
	return slices.ContainsFunc(cfg.Placement, func(rule config.Rule) bool {
		return !rule.Reject && rule.Requested == "" && rule.Queue != config.RequestedQueue
	})
}

// lost returns the users and groups whom before names, and after does not admit by that name.
func lost(before, after audience) (users []config.User, groups []config.Group) {
	if after.names(config.Everyone) {
		return nil, nil
	}
	for _, r := range before {
		users = append(users, slices.DeleteFunc(slices.Clone(r.Users), after.names)...)
		groups = append(groups, slices.DeleteFunc(slices.Clone(r.Groups), after.namesGroup)...)
	}
	slices.Sort(users)
	slices.Sort(groups)
	return slices.Compact(users), slices.Compact(groups)
}

// adminLosses leaves out those who lose the right further up, since that covers the subtree.
func (r *region) adminLosses() []*heddlev1.AccessLoss {
	users, groups := lost(r.before.admins, r.after.admins)
	if up := r.above; up != nil && up.before != nil {
		users = slices.DeleteFunc(users, up.before.admins.names)
		groups = slices.DeleteFunc(groups, up.before.admins.namesGroup)
	}
	return r.describe(heddlev1.AccessRight_ACCESS_RIGHT_ADMIN, users, groups, r.after.admins)
}

func (r *region) submitLosses() []*heddlev1.AccessLoss {
	if !r.takesApps {
		return nil
	}
	const right = heddlev1.AccessRight_ACCESS_RIGHT_SUBMIT
	before, after := r.before.submitters(), r.after.submitters()
	users, groups := lost(before, after)
	losses := r.describe(right, users, groups, after)
	wasOpen := slices.Contains(users, config.Everyone)
	if !wasOpen && len(groups) == 0 {
		return losses
	}
	owners := slices.DeleteFunc(slices.Sorted(maps.Keys(r.owners)), func(user config.User) bool { return before.names(user) || after.names(user) })
	for _, loss := range r.describe(right, owners, nil, after) {
		if !wasOpen {
			loss.IfGroups = wire.Strings[string](groups[:min(len(groups), mostGroups)])
		}
		losses = append(losses, loss)
	}
	return losses
}

func (r *region) describe(right heddlev1.AccessRight, users []config.User, groups []config.Group, keepers audience) (losses []*heddlev1.AccessLoss) {
	unless := keepers.firstGroups()
	for _, group := range groups {
		losses = append(losses, &heddlev1.AccessLoss{Group: string(group), Right: right, Queue: string(r.path), UnlessGroups: unless})
	}
	for _, user := range users {
		losses = append(losses, &heddlev1.AccessLoss{User: string(user), Right: right, Queue: string(r.path), UnlessGroups: unless, Apps: int32(r.owners[user])})
	}
	return losses
}
