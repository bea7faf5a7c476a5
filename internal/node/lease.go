package node

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/sleep"
)

const (
	directoryIDFile = "id.json"
	// minProbeInterval is also the interval of an agent that has yet to learn how long a lease is.
	minProbeInterval = 250 * time.Millisecond
	maxProbeInterval = 5 * time.Second
	// stepDownTimeout is how long after the kill grace a replaced agent still waits for its tasks.
	stepDownTimeout = 30 * time.Second
)

// leases passes the node's lease on to its tasks' supervisor, which holds it whether or not the agent
// lives. It implements nodeclient.Leaseholder.
type leases struct {
	directory string
	local     bool
	servers   *knownServers
	// registered is set while the node has a stream that a manager has accepted.
	registered atomic.Bool

	mu sync.Mutex
	// current is what a new task starts with.
	current supervisor.Lease
	tasks   map[*task]bool
}

func (a *Agent) newLeases() *leases {
	l := &leases{local: a.manager.Local, current: supervisor.Lease{Length: time.Nanosecond}, tasks: map[*task]bool{}}
	dir := supervisor.Dir(a.options.Dir)
	l.servers = loadKnownServers(dir, a.log)
	if dir.Load(directoryIDFile, &l.directory) != nil || l.directory == "" {
		l.directory = rand.Text()
		if err := dir.Store(directoryIDFile, l.directory, true); err != nil { // The next agent then counts as a stranger, which is safe.
			a.log.Warn("the directory's id could not be stored", "error", err)
		}
	}
	return l
}

func (l *leases) Directory() string     { return l.directory }
func (l *leases) Now() nodeclient.Stamp { return nodeclient.Stamp(supervisor.Now()) }

func (l *leases) NoteServers(addresses []string) { l.servers.set(addresses) }

func (l *leases) Granted(from nodeclient.Stamp, length time.Duration) {
	l.renew(supervisor.Renewal{Kind: supervisor.Granted, Lease: supervisor.Lease{From: supervisor.Instant(from), Length: length, Local: l.local}})
}

func (l *leases) renew(r supervisor.Renewal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = l.current.Renewed(r, supervisor.Now())
	for t := range l.tasks {
		t.renew(r)
	}
}

func (l *leases) get() (current supervisor.Lease, tasks int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.current, len(l.tasks)
}

// addStarted gives a new task whatever came while it was starting.
func (l *leases) addStarted(t *task, first supervisor.Lease) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks[t] = true
	if l.current != first {
		t.renew(supervisor.Renewal{Kind: supervisor.Granted, Lease: l.current})
	}
}

// addAdopted leaves a task the lease that it has.
func (l *leases) addAdopted(t *task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tasks[t] = true
}

func (l *leases) remove(t *task) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.tasks, t)
}

func (t *task) renew(r supervisor.Renewal) {
	if err := t.link.Renew(r); err != nil {
		t.agent.log.Error("a task's lease could not be renewed", "container", t.Container, "error", err)
	}
}

func (t *task) logPause(paused bool) {
	if paused {
		t.agent.log.Warn("task paused, since the manager may be about to run it elsewhere", "container", t.Container, "app", t.App.ID)
	} else {
		t.agent.log.Info("task resumed", "container", t.Container, "app", t.App.ID)
	}
}

// watchOutages keeps the tasks running for as long as no manager leads.
func (a *Agent) watchOutages(ctx context.Context) {
	for a.manager.HasNoLeader != nil {
		lease, tasks := a.leases.get()
		if tasks > 0 && !a.leases.registered.Load() {
			asked := supervisor.Now()
			if a.manager.HasNoLeader(ctx, a.leases.servers.get()) {
				a.leases.renew(supervisor.Renewal{Kind: supervisor.NoLeader, Lease: supervisor.Lease{From: asked}})
			}
		}
		if !sleep.For(ctx, min(max(lease.Length/nodeclient.RenewalsPerLease, minProbeInterval), maxProbeInterval)) {
			return
		}
	}
}

// stepDown ends the tasks of an agent that has lost its name.
func (a *Agent) stepDown(ctx context.Context) {
	a.log.Warn("another agent has taken the node's name, so this one is stopping its tasks", "tasks", a.tasks.live())
	ctx, cancel := context.WithTimeout(ctx, a.options.KillGrace+stepDownTimeout)
	defer cancel()
	if err := a.node.StepDown(ctx); err != nil {
		a.log.Warn("the manager was not told that the tasks have stopped, and will wait for its node expiry", "error", err)
	}
}

// Detach gives a lease with an end to the tasks that a server's own node left in an agent's
// directory. A server that starts without that node calls it, since it will give the node up.
func Detach(dir string, lease supervisor.Lease) error {
	tasks := filepath.Join(dir, tasksName)
	entries, err := os.ReadDir(tasks)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // Another account's agent is not this server's.
		return nil
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		link, attachErr := supervisor.Attach(supervisor.Dir(filepath.Join(tasks, entry.Name())))
		if attachErr != nil {
			err = errors.Join(err, attachErr)
			continue
		}
		err = errors.Join(err, link.Renew(supervisor.Renewal{Kind: supervisor.Detached, Lease: lease}))
		link.Close()
	}
	return err
}
