// Package node is the agent that runs a machine's tasks. It decides whom a task runs as and with
// what, hands it to a supervisor, reports on it, and serves its output. All that it knows is in
// its directory, so another agent can take over at any moment:
//
//	lock              held by the one agent that uses the directory
//	id.json           tells the directory from that of any other agent with the node's name
//	servers.json      the cluster's servers, which may be more than the agent was given
//	last-seen         the node's cluster, and how far its state had come
//	tasks/CONTAINER/  the task's record, and its supervisor's files
//	supervisors/      the socket of the agent's supervisor, and the log of any that crashed
//	work/             by default, the fresh working directories
//	kept/HOUR/        notes of the working directories that outlast their tasks' records
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/node/cgroup"
	"github.com/heddle-sched/heddle/internal/node/nodeclient"
	"github.com/heddle-sched/heddle/internal/node/supervisor"
	"github.com/heddle-sched/heddle/internal/rpc/position"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The values that Options take when they are left out.
const (
	DefaultKillGrace     = 10 * time.Second
	DefaultRetention     = 7 * 24 * time.Hour
	DefaultLogLimit      = 256 * resource.MiB
	DefaultTotalLogLimit = 10 * resource.GiB
)

const tasksName = "tasks"

// Options configure an agent. Only Dir is required.
type Options struct {
	// Dir is the agent's own directory, and ScratchDir where it makes working directories.
	Dir, ScratchDir string

	// Name defaults to the machine's. Resources replace, kind by kind, those that are detected.
	Name      model.NodeID
	Resources resource.List
	// Address is how tasks on other nodes reach it, and defaults to the machine's name.
	Address string
	Rack    model.Rack
	Labels  model.Labels
	// Env is given to every task that does not set the same names.
	Env map[string]string

	Yarn YarnOptions

	// JoinCluster is the cluster to serve, even if the node has belonged to another.
	JoinCluster position.ClusterID

	// Starter is a user whose tasks run as the agent does, even if that is root.
	Starter config.User
	// For an agent that is root: AllowRoot runs root's tasks, and UnknownUsersAs is the account for
	// users who have none.
	AllowRoot      bool
	UnknownUsersAs string
	// SharedAccount has an agent that is not root run everyone's tasks as itself.
	SharedAccount bool

	// Cgroup says where tasks are confined. CapCPU and MaxProcesses are as in cgroup.Options.
	Cgroup       CgroupChoice
	CapCPU       bool
	MaxProcesses int64

	// KillGrace is the time from SIGTERM to SIGKILL. A mark brings its own.
	KillGrace time.Duration
	// LogLimit bounds each stream of each task, and TotalLogLimit all those of ended tasks.
	LogLimit, TotalLogLimit resource.Quantity
	// Retention is how long an ended task's output and fresh directory are kept.
	Retention time.Duration

	// Logger defaults to one that discards.
	Logger *slog.Logger
}

// Manager is an agent's way to its manager.
type Manager struct {
	Conn grpc.ClientConnInterface
	// Servers and Insecure tell an app's master how to get there too.
	Servers  string
	Insecure bool
	// Local says that the only manager that there can be is in this process.
	Local bool
	// HasNoLeader, if set, reports true only if no manager led when it was called, in Servers or in others.
	HasNoLeader func(ctx context.Context, others []string) bool
}

// Agent runs one node.
type Agent struct {
	options   Options
	log       *slog.Logger
	spec      model.NodeSpec
	accounts  accounts
	allocator *allocator
	tasks     catalog
	spares    spareScratch
	lock      *os.File
	// cgroups is nil on a node that polls.
	cgroups    *cgroup.Tree
	gpuDevices gpuDevices
	// yarn is the relay's port, or nil.
	yarn net.Listener

	// Run sets these before it starts anything.
	manager Manager
	client  heddlev1.NodeServiceClient
	node    *nodeclient.Node
	leases  *leases
	starter *supervisor.Starter
	// stopping ends when Run is to return, which waits for workers.
	stopping context.Context
	workers  sync.WaitGroup
}

// Open looks at the machine and takes the directory. The caller calls Close.
func Open(ctx context.Context, options Options) (a *Agent, err error) {
	options.KillGrace, options.Retention = cmp.Or(options.KillGrace, DefaultKillGrace), cmp.Or(options.Retention, DefaultRetention)
	options.LogLimit, options.TotalLogLimit = cmp.Or(options.LogLimit, DefaultLogLimit), cmp.Or(options.TotalLogLimit, DefaultTotalLogLimit)
	a = &Agent{options: options, log: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	a.accounts, err = newAccounts(&options, currentLogin())
	if err != nil {
		return nil, err
	}
	a.spec = model.NodeSpec{ID: options.Name, Rack: options.Rack, Labels: options.Labels, Workload: model.Commands}
	if a.spec.ID == "" {
		host, err := os.Hostname()
		if err != nil {
			return nil, fmt.Errorf("the node needs a name, and the machine has none: %w", err)
		}
		a.spec.ID = model.NodeID(host)
	}
	host, _ := os.Hostname() // Without one, the node's name stands for its address.
	a.spec.Address = cmp.Or(options.Address, host)
	root, err := a.findCgroup()
	if err != nil {
		return nil, err
	}
	var gpus []gpu
	a.spec.Resources, gpus, err = detect(ctx, options.Resources, root, a.log)
	if err != nil {
		return nil, err
	}
	a.allocator = newAllocator(a.spec.Resources, gpus)
	if err := a.takeDirectory(); err != nil {
		return nil, err
	}
	if err := a.openCgroups(root); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	if err := a.openYarn(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// Name returns the name that the node registers under.
func (a *Agent) Name() model.NodeID { return a.spec.ID }

// Close gives up the directory, and the relay's port.
func (a *Agent) Close() error {
	if a.yarn != nil {
		_ = a.yarn.Close() // Run may have closed it.
	}
	return a.lock.Close()
}

func (a *Agent) takeDirectory() (err error) {
	o := &a.options
	o.Dir, err = filepath.Abs(o.Dir)
	if err != nil {
		return err
	}
	if o.ScratchDir != "" {
		o.ScratchDir, err = filepath.Abs(o.ScratchDir)
		if err != nil {
			return err
		}
		if err := prepareScratchDir(o.ScratchDir, a.accounts.isRoot()); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(o.Dir), 0o700); err != nil {
		return err
	}
	// Users pass through to their working directories, and see nothing on the way.
	if err := cmp.Or(ownDirectory(o.Dir, 0o711), ownDirectory(a.workDir(), 0o711), ownDirectory(a.tasksDir(), 0o700),
		ownDirectory(a.supervisorsDir(), 0o700)); err != nil {
		return err
	}
	if above := unguardedAbove(o.Dir); above != "" && a.accounts.isRoot() {
		a.log.Warn("an account other than root could replace the agent's directory, and so act as root: choose another --state-dir", "through", above)
	}
	a.lock, err = os.OpenFile(filepath.Join(o.Dir, "lock"), os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(a.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = a.lock.Close() // Nothing was written to it.
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return fmt.Errorf("another agent is using %s: stop it, or give this one its own --state-dir", o.Dir)
		}
		return fmt.Errorf("lock %s: %w", o.Dir, err)
	}
	return nil
}

func (a *Agent) tasksDir() string       { return filepath.Join(a.options.Dir, tasksName) }
func (a *Agent) supervisorsDir() string { return filepath.Join(a.options.Dir, "supervisors") }
func (a *Agent) workDir() string        { return filepath.Join(a.options.Dir, "work") }

// Run serves the manager until ctx ends, and then returns nil with the tasks still running. An
// error means that the manager will not have the node. It may be called once.
func (a *Agent) Run(ctx context.Context, manager Manager) error {
	a.starter = supervisor.NewStarter(supervisor.Dir(a.supervisorsDir()))
	defer a.starter.Close()
	defer a.spares.removeAll()
	ctx, stop := context.WithCancel(ctx)
	defer a.workers.Wait()
	defer stop()
	a.manager, a.client, a.stopping = manager, heddlev1.NewNodeServiceClient(manager.Conn), ctx
	seen, err := position.Open(a.options.Dir, a.log)
	if err != nil {
		return err
	}
	defer seen.Close()
	a.leases = a.newLeases()
	a.node = nodeclient.New(a.client, nodeclient.Options{
		Spec: a.spec, Runner: runner{a}, TakesInput: true, Observer: &observer{log: a.log, registered: &a.leases.registered}, Acknowledged: a.acknowledge,
		Features: []heddlev1.NodeFeature{
			heddlev1.NodeFeature_NODE_FEATURE_OUTPUT_FILES, heddlev1.NodeFeature_NODE_FEATURE_TERMINALS, heddlev1.NodeFeature_NODE_FEATURE_EXEC,
		},
		Leaseholder: a.leases, Membership: membership{seen, a.options.JoinCluster},
	})
	if err := a.adoptAll(); err != nil {
		return err
	}
	a.log.Info("node starting", "node", a.spec.ID, "resources", a.spec.Resources.String(), "dir", a.options.Dir,
		"server", manager.Servers, "runs", a.accounts.policy(), "adopted", a.tasks.live())
	a.workers.Go(func() { a.serveLogs(ctx) })
	a.workers.Go(func() { a.relayYarn(ctx) })
	a.workers.Go(func() { a.runHousekeeping(ctx) })
	a.workers.Go(func() { a.watchOutages(ctx) })
	a.workers.Go(func() { a.sendMeasurements(ctx) })

	err = a.node.Run(ctx)
	if errors.Is(err, nodeclient.ErrReplaced) {
		a.stepDown(ctx)
	} else if live := a.tasks.live(); live > 0 {
		a.log.Info("tasks go on without the agent, and the next one will adopt them", "tasks", live)
	}
	return err
}

// observer logs what happens to the link, but not each attempt of a long outage.
type observer struct {
	log        *slog.Logger
	lastCause  string
	registered *atomic.Bool
}

func (o *observer) Registered(epoch model.Epoch) {
	o.lastCause = ""
	o.registered.Store(true)
	o.log.Info("node registered", "epoch", epoch)
}

func (o *observer) Disconnected(_ bool, cause error) {
	o.registered.Store(false)
	text := status.Convert(cause).Message()
	switch {
	case text == o.lastCause:
	case status.Code(cause) == codes.Unauthenticated:
		o.log.Error("the manager no longer takes the node's credential: put a new one in its file, or its tasks will be paused, and then run elsewhere", "cause", text)
	default:
		o.log.Warn("no manager for now: tasks go on while their lease lasts, and the node keeps trying", "cause", text)
	}
	o.lastCause = text
}

func (o *observer) Refused(refusal error) {
	o.log.Error("the manager refused a report", "error", refusal)
}
