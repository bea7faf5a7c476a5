package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// identity says whose a task is. It never changes.
type identity struct {
	Container string `json:"container"`
	App       appKey `json:"app"`
	Group     string `json:"group,omitempty"`
	Index     int32  `json:"index"`
	Attempt   int32  `json:"attempt"`
	// User is the app's owner. Older records lack it.
	User config.User `json:"user,omitempty"`
}

// record is what the next agent needs to know of a task. It holds no command and no environment.
type record struct {
	identity
	allocation
	// Executor is the overhead that it shares with the other tasks of its group on the node.
	Executor resource.List `json:"executor,omitempty"`
	// Account is nil if the task runs as the agent does.
	Account *supervisor.Account `json:"account,omitempty"`
	Scratch scratch             `json:"scratch,omitempty"`
	Workdir string              `json:"workdir,omitempty"`
	// Marker is zero in a record of the first release.
	Marker supervisor.Marker `json:"marker,omitzero"`
}

// task is one container, from its launch until its directory is cleaned away. While it is live,
// one goroutine drives it and owns its record.
type task struct {
	agent *Agent
	dir   supervisor.Dir
	record
	container *nodeclient.Container
	progress  progress
	// which is its part of its launch, and nil if it was adopted.
	which *heddlev1.Task
	// fresh is set if this agent made its scratch, and it holds no credential.
	fresh freshScratch
	// isSilent is set if this agent started it, and it has written nothing.
	isSilent bool
	// isStartUntold is set if its start is to go in one heartbeat with its end.
	isStartUntold bool

	mu sync.Mutex
	// withdraw is set until there is a link, and early holds the orders that come meanwhile.
	link     *supervisor.Link
	withdraw context.CancelFunc
	early    []order
	// newTimeout is nil while that of its launch stands.
	newTimeout *time.Duration
}

type order struct {
	outcome model.Outcome
	grace   time.Duration
}

type runner struct{ *Agent }

// Start implements nodeclient.Runner.
func (r runner) Start(container *nodeclient.Container, launch *heddlev1.Launch, which *heddlev1.Task) nodeclient.Task {
	t := &task{agent: r.Agent, container: container, which: which, record: record{identity: identity{
		Container: which.GetContainerId(),
		App:       newAppKey(launch.GetAppId(), launch.GetAppSubmitTime()),
		User:      config.User(launch.GetUser()),
		Group:     launch.GetGroup(), Index: which.GetIndex(), Attempt: which.GetAttempt(),
	}}}
	ctx, withdraw := context.WithCancel(r.stopping)
	t.withdraw = withdraw
	if _, err := model.ParseContainerID(t.Container); err != nil { // It is about to name a file.
		withdraw()
		container.Ended(model.Exit{Outcome: model.Rejected, Message: err.Error()})
		return t
	}
	t.dir = supervisor.Dir(filepath.Join(r.tasksDir(), t.Container))
	sameID := r.tasks.add(t)
	r.workers.Go(func() {
		defer withdraw()
		if sameID != nil { // From a cluster that the node served before.
			r.discard(sameID)
		}
		t.run(ctx, launch)
	})
	return t
}

func (t *task) run(ctx context.Context, launch *heddlev1.Launch) {
	link, lease, err := t.start(ctx, launch)
	t.mu.Lock()
	early := t.early
	t.link, t.withdraw, t.early = link, nil, nil
	for _, order := range early {
		t.send(order)
	}
	t.sendTimeout()
	t.mu.Unlock()
	if err == nil {
		t.isSilent = true
		t.agent.leases.addStarted(t, lease)
		t.follow()
		return
	}

	exit := &supervisor.Exit{Outcome: model.Rejected, Message: err.Error(), Time: time.Now()}
	_, isRefused := errors.AsType[refusal](err)
	switch {
	case len(early) > 0:
		exit.Outcome, exit.Message = early[0].outcome, ""
	case ctx.Err() != nil:
		return // The manager will find that the next agent does not have it.
	case isRefused:
		exit.Outcome, exit.Code = model.Failed, supervisor.CodeCannotRun
	}
	if err := cmp.Or(t.save(), t.dir.Conclude(exit)); err != nil {
		t.agent.log.Warn("a task's end could not be recorded", "container", t.Container, "error", err)
	}
	t.end(exit)
}

// start hands the task to the supervisor, and says under which lease.
func (t *task) start(ctx context.Context, launch *heddlev1.Launch) (*supervisor.Link, supervisor.Lease, error) {
	spec, err := t.prepare(ctx, launch)
	if err != nil {
		return nil, supervisor.Lease{}, err
	}
	spec.Lease, _ = t.agent.leases.get()
	if err := ctx.Err(); err != nil { // A kill comes before the lease that it is not to run under.
		return nil, spec.Lease, err
	}
	link, err := t.agent.starter.Start(t.dir, spec)
	return link, spec.Lease, err
}

// prepare waits for what the task needs, and records it.
func (t *task) prepare(ctx context.Context, launch *heddlev1.Launch) (*supervisor.Spec, error) {
	a, process := t.agent, launch.GetProcess()
	if len(process.GetCommand()) == 0 {
		return nil, refusef("it has no command, and the node simulates nothing")
	}
	as, err := a.accounts.loginFor(ctx, config.User(launch.GetUser()))
	if err != nil {
		return nil, err
	}
	if as.UID != a.accounts.self.UID {
		t.Account = &as.Account
	}
	wanted, err := wire.ParseResources("resources", launch.GetResources())
	if err != nil {
		return nil, err
	}
	t.Executor, err = wire.ParseResources("executor", launch.GetExecutor())
	if err != nil {
		return nil, err
	}
	t.allocation, err = a.allocator.take(ctx, wanted)
	if err != nil {
		return nil, err
	}

	workdir := process.GetWorkdir()
	if workdir == "" || launch.GetCredential() != "" {
		t.Scratch = a.newScratch(t.Container, t.Account)
	}
	if workdir == "" {
		workdir = t.Scratch.workdir()
	} else if !filepath.IsAbs(workdir) {
		workdir = filepath.Join(cmp.Or(as.home, "/"), workdir)
	}
	t.Marker, t.Workdir = a.starter.NewMarker(t.Account), workdir
	t.Marker.Cgroup = t.chooseCgroup()
	t.container.SetWorkdir(workdir)
	if err := t.save(); err != nil {
		return nil, err
	}
	if err := t.createCgroup(); err != nil {
		return nil, err
	}
	if launch.GetCredential() != "" {
		err = t.Scratch.create(t.Account, launch.GetCredential())
	} else if t.Scratch != "" {
		t.fresh, err = a.spares.create(t.Scratch, t.Marker.UID, t.Account)
	}
	if err != nil {
		return nil, err
	}
	a.log.Info("task starting", "container", t.Container, "app", t.App.ID, "user", launch.GetUser(), "as", as.name, "workdir", workdir)
	return &supervisor.Spec{
		Marker:   t.Marker,
		Command:  process.GetCommand(),
		Env:      a.environment(&t.record, launch, t.which, as, workdir),
		Workdir:  workdir,
		Account:  t.Account,
		Memory:   t.size().MemoryLimit(),
		Timeout:  launch.GetTimeout().AsDuration(),
		Grace:    a.options.KillGrace,
		LogLimit: int64(a.options.LogLimit),

		Stdin:       t.which.GetStdin(),
		Terminal:    wire.ReadWindowSize(t.which.GetTerminal()),
		Files:       t.outputFiles(process),
		PacedStdout: launch.GetPacedStdout(),
		Umask:       (*fs.FileMode)(launch.Umask),
	}, nil
}

// save comes before the task can start, so a record that it leaves damaged is of one that never did.
func (t *task) save() error { return t.dir.Create(&t.record) }

// follow reports on a supervised task until it ends or the agent stops.
func (t *task) follow() {
	defer t.link.Close()
	defer t.agent.leases.remove(t)
	defer context.AfterFunc(t.agent.stopping, t.link.Close)()
	for told := (supervisor.State{}); ; {
		news, err := t.link.Next()
		if t.agent.stopping.Err() != nil {
			return
		}
		if err != nil {
			t.collectExit(err)
			return
		}
		t.report(&told, &news)
		if news.Exit != nil {
			t.end(news.Exit)
			return
		}
		told = news.State
	}
}

// report passes on what is new since an earlier state.
func (t *task) report(told *supervisor.State, news *supervisor.News) {
	if news.Started && !told.Started {
		t.isStartUntold = news.Exit != nil
		if !t.isStartUntold {
			t.container.Started()
		}
		t.agent.tasks.update(t, func(p *progress) { p.started = true })
	}
	if news.Signalled && !told.Signalled {
		t.container.Signalled()
	}
	if news.Paused != told.Paused && news.Exit == nil {
		t.logPause(news.Paused)
	}
	if news.Usage != told.Usage {
		t.noteUsage(news.Usage)
	}
	if news.Output {
		t.isSilent = false
		t.agent.tasks.touch(t)
	}
}

// collectExit ends a task from whose supervisor there is no more news.
func (t *task) collectExit(cause error) {
	if !errors.Is(cause, io.EOF) {
		t.agent.log.Error("a task's supervisor cannot be heard", "container", t.Container, "error", cause)
	}
	t.isSilent = false // The last news may be missing.
	exit, err := t.dir.CollectExit(t.Marker)
	if err != nil {
		t.agent.log.Warn("a task's end could not be recorded", "container", t.Container, "error", err)
	}
	t.end(exit)
}

// end frees what the task held, and only then tells the manager.
func (t *task) end(exit *supervisor.Exit) {
	a := t.agent
	if !a.spares.offer(t.fresh, t.Marker.UID) {
		t.Scratch.tidy()
	}
	t.removeCgroup()
	a.allocator.release(t.allocation)
	var size int64
	if !t.isSilent {
		size = sizeOf(t.dir)
	}
	a.tasks.end(t, exit, size)
	a.log.Info("task ended", "container", t.Container, "app", t.App.ID, "outcome", exit.Outcome, "exit_code", exit.Code, "message", exit.Message)
	message := exit.Message
	if exit.Private { // It becomes the app's message, which everyone may read.
		message = "its command could not be started, and its logs say why"
	}
	t.noteUsage(exit.Usage)
	if t.isStartUntold {
		t.container.Started()
	}
	t.container.EndedAt(model.Exit{Outcome: exit.Outcome, Code: exit.Code, Message: message}, cmp.Or(exit.Time, time.Now()))
}

// Kill implements nodeclient.Task.
func (t *task) Kill() { t.stop(order{model.Killed, t.agent.options.KillGrace}) }

// Mark implements nodeclient.Task.
func (t *task) Mark(grace time.Duration) { t.stop(order{model.Preempted, grace}) }

// Unmark implements nodeclient.Task. It comes too late: the signal is on its way.
func (t *task) Unmark() {}

func (t *task) stop(o order) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.withdraw == nil {
		t.send(o)
		return
	}
	t.early = append(t.early, o)
	t.withdraw()
}

func (t *task) send(o order) {
	if t.link == nil { // It has ended, or never began.
		return
	}
	if err := t.link.Stop(o.outcome, o.grace); err != nil {
		t.agent.log.Error("a task could not be stopped", "container", t.Container, "error", err)
	}
}

// adoptAll takes over the tasks that earlier agents left.
func (a *Agent) adoptAll() error {
	entries, err := os.ReadDir(a.tasksDir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := model.ParseContainerID(entry.Name()); err != nil || !entry.IsDir() {
			continue
		}
		if err := a.adopt(entry.Name()); err != nil {
			return fmt.Errorf("adopt %s: %w", entry.Name(), err)
		}
	}
	return nil
}

func (a *Agent) adopt(container string) (err error) {
	t := &task{agent: a, dir: supervisor.Dir(filepath.Join(a.tasksDir(), container))}
	damage := t.dir.LoadRecord(&t.record)
	if damage != nil {
		a.log.Warn("a task's record cannot be read, so it is lost", "container", container, "error", damage)
		t.record = record{}
	}
	t.Container = container
	a.tasks.add(t)
	state, _ := t.dir.State() // One that cannot be read is dealt with at the end.
	if state.Exit != nil && t.dir.IsAcknowledged() {
		a.tasks.end(t, state.Exit, sizeOf(t.dir))
		a.tasks.acknowledge(container)
		return nil
	}
	a.allocator.restore(t.allocation)
	t.container = a.node.Adopt(container, t)
	t.container.SetWorkdir(t.Workdir)
	if state.Signalled {
		t.container.Signalled()
	}
	if state.Exit != nil {
		t.end(state.Exit)
		return nil
	}
	t.link, err = supervisor.Attach(t.dir)
	if err != nil {
		return err
	}
	if damage != nil { // What it holds is not known, so it cannot be left to run beside others.
		t.send(order{outcome: model.Lost})
	}
	a.leases.addAdopted(t)
	a.workers.Go(t.follow)
	return nil
}

// acknowledge keeps the next agent from reporting these ends again, and lets them be cleaned away.
func (a *Agent) acknowledge(containers []string) {
	for _, container := range containers {
		if t := a.tasks.acknowledge(container); t != nil {
			_ = t.dir.Acknowledge() // To report an end twice does no harm.
		}
	}
}
