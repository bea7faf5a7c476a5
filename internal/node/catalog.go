package node

import (
	"cmp"
	"slices"
	"sync"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// appKey names an app. Ids start again in a new cluster, and the node may have served an old one.
type appKey struct {
	ID        string `json:"id"`
	Submitted int64  `json:"submitted"`
}

func newAppKey(id string, submitted *timestamppb.Timestamp) appKey {
	return appKey{ID: id, Submitted: submitted.AsTime().UnixNano()}
}

// progress is the part of a task that the catalog's lock guards.
type progress struct {
	// version rises whenever there may be more to read.
	version uint64
	started bool
	// exit is set once the task has ended, and size is then that of its stored output.
	exit         *supervisor.Exit
	size         int64
	acknowledged bool
}

// catalog lists the tasks that the node has, live or kept. Its zero value is empty.
type catalog struct {
	mu          sync.Mutex
	byContainer map[string]*task
	// byApp has each app's tasks in the order of their containers.
	byApp    map[appKey][]*task
	watchers map[chan struct{}]appKey
}

// add returns the task that had the same container's id, if one had, and no longer lists it.
func (c *catalog) add(t *task) (sameID *task) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byContainer == nil {
		c.byContainer, c.byApp = map[string]*task{}, map[appKey][]*task{}
	}
	sameID = c.byContainer[t.Container]
	if sameID != nil {
		c.remove(sameID)
	}
	at, _ := slices.BinarySearchFunc(c.byApp[t.App], t, byContainer)
	c.byContainer[t.Container], c.byApp[t.App] = t, slices.Insert(c.byApp[t.App], at, t)
	return sameID
}

func byContainer(a, b *task) int {
	first, _ := model.ParseContainerID(a.Container) // Both were checked on the way in.
	second, _ := model.ParseContainerID(b.Container)
	return cmp.Or(cmp.Compare(first.Epoch, second.Epoch), cmp.Compare(first.Serial, second.Serial))
}

func (c *catalog) remove(t *task) {
	delete(c.byContainer, t.Container)
	c.byApp[t.App] = slices.DeleteFunc(c.byApp[t.App], func(other *task) bool { return other == t })
	if len(c.byApp[t.App]) == 0 {
		delete(c.byApp, t.App)
	}
}

func (c *catalog) touch(t *task) { c.update(t, func(*progress) {}) }

func (c *catalog) end(t *task, exit *supervisor.Exit, size int64) {
	c.update(t, func(p *progress) { p.exit, p.size = exit, size })
}

func (c *catalog) update(t *task, change func(*progress)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&t.progress)
	t.progress.version++
	for watcher, app := range c.watchers {
		if app == t.App {
			select {
			case watcher <- struct{}{}:
			default:
			}
		}
	}
}

// acknowledge returns the task, unless it is unknown or has not ended.
func (c *catalog) acknowledge(container string) *task {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.byContainer[container]
	if t == nil || t.progress.exit == nil {
		return nil
	}
	t.progress.acknowledged = true
	return t
}

func (c *catalog) live() (count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.byContainer {
		if t.progress.exit == nil {
			count++
		}
	}
	return count
}

// watch returns a channel that has a token after each change to an app's tasks, until stop.
func (c *catalog) watch(app appKey) (changed <-chan struct{}, stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watchers == nil {
		c.watchers = map[chan struct{}]appKey{}
	}
	watcher := make(chan struct{}, 1)
	c.watchers[watcher] = app
	return watcher, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.watchers, watcher)
	}
}

// taskSnapshot is a task as it was at one moment.
type taskSnapshot struct {
	*identity
	dir supervisor.Dir
	progress
}

func (c *catalog) of(app appKey) []taskSnapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	snapshots := make([]taskSnapshot, len(c.byApp[app]))
	for i, t := range c.byApp[app] {
		snapshots[i] = taskSnapshot{&t.identity, t.dir, t.progress}
	}
	return snapshots
}

// ended returns the tasks that have ended, as they are now.
func (c *catalog) ended() (tasks []endedTask) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.byContainer {
		if t.progress.exit != nil {
			tasks = append(tasks, endedTask{t, t.progress})
		}
	}
	return tasks
}

// forget stops listing a task. It returns false if a task with the same id has taken its place.
func (c *catalog) forget(t *task) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	listed := c.byContainer[t.Container] == t
	if listed {
		c.remove(t)
	}
	return listed
}
