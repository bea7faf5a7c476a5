package state

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/server/usage"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// usualChanges is the most that room is made for ahead of a commit.
const usualChanges = 1 << 14

// Ticket answers a submission that is sent again.
type Ticket struct {
	Key       string
	Digest    [sha256.Size]byte
	Admission model.Admission
}

// App is what is stored of an app beside the core's records. Only the Recorder changes it.
type App struct {
	ID        model.AppID
	Submitted model.Time
	// Ticket is set if it was submitted with an idempotency key.
	Ticket *Ticket
	// Hosts are the nodes on which it has run commands.
	Hosts []model.NodeID
	// Rendezvous is set once a gang of commands has been placed.
	Rendezvous Rendezvous
	// Restarts are the latest, oldest first, until Final takes them over.
	Restarts []model.Restart
	// Annotations are the job's, with its driver's changes.
	Annotations model.Annotations
	// Final is set once it has finished, and never changes.
	Final *model.AppStatus
	// Unacknowledged has the completions that a driven app is still to be told of. It is not stored
	// once the app has finished.
	Unacknowledged map[model.ContainerID]*heddlev1.Completion

	user  config.User
	owner *ownerMemory
	// size is the memory that it takes up, and jobSize its job's part of that.
	size, jobSize     int
	driven, hasMaster bool
	// attempts has those that have ended, until finalAttempts takes them over.
	attempts      attemptLog
	finalAttempts Attempts
	// job and failed become rerun when it finishes. The first failedStored of failed are in the store.
	job          *model.Job
	failed       []failedRun
	failedStored int
	rerun        Rerun
	// The rest says what is in the store. Keys has all that must go when the app finishes, but for
	// its job, its live containers and its attempts.
	keys     map[store.Key]struct{}
	standing scheduler.AppProgress
	// askSizes has what the asks of a driven app count for.
	askSizes map[int32]int
	receipts int
	// stale means that the app is listed to be looked at. Of its asks, those in restated have a new
	// total, and those in progressed a container that ended.
	stale                bool
	restated, progressed []int32
}

// Recorder follows a core, and collects the changes that keep the store in step with it. It belongs
// to whoever drives the core.
type Recorder struct {
	core     *scheduler.Scheduler
	epoch    model.Epoch
	counters *usage.Recorder
	// lastApp is the highest id that has been given out.
	lastApp model.AppID
	// lastContainer is the highest serial that has been granted in this epoch.
	lastContainer uint64
	live          map[model.AppID]*App
	// processes has what driven apps have launched and nodes not yet started.
	processes map[model.ContainerID]*heddlev1.Process
	notes     map[model.NodeID]*NodeNotes
	workdirs  map[model.ContainerID]string
	endedAgo  map[model.ContainerID]time.Duration

	// launches has the same keys as processes.
	launches map[model.ContainerID]launchCharge

	liveBytes, attemptBytes int
	owners                  map[config.User]*ownerMemory

	// These are used again for each container.
	task       storedv1.Task
	attempt    storedv1.Attempt
	oneAttempt storedv1.Attempts

	changes []store.Change
	bytes   int
	// These are written when the changes are taken, and so once however often they changed.
	staleCluster    bool
	staleApps       []*App
	staleContainers []model.ContainerID
	staleNodes      map[model.NodeID]bool
	staleQueues     map[config.Path]bool
}

// Epoch tells this run of the core from every earlier one on the store.
func (r *Recorder) Epoch() model.Epoch { return r.epoch }

// Backlog returns about how many bytes Take would.
func (r *Recorder) Backlog() int {
	const bytesPerRecord = 64
	return r.bytes + bytesPerRecord*r.BacklogRecords()
}

// BacklogRecords returns about how many changes Take would.
func (r *Recorder) BacklogRecords() int {
	return len(r.changes) + len(r.staleContainers) + len(r.staleApps)
}

// Add has changes from elsewhere stored in the same commit as those so far.
func (r *Recorder) Add(changes ...store.Change) { r.changes = append(r.changes, changes...) }

// Fence makes sure that the next Take has something to commit, which only the leader can.
func (r *Recorder) Fence() { r.staleCluster = true }

// ShowCounters makes sure that no later leader counts less than the core has now, once the next Take is committed.
func (r *Recorder) ShowCounters() {
	if r.core.CountersRun() {
		r.counters.Shown()
	}
}

func (r *Recorder) put(key store.Key, record proto.Message) (size int) {
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, record)
	if err != nil {
		panic(fmt.Sprintf("%s cannot be encoded: %v", key, err)) // All text was checked on its way in.
	}
	r.changes, r.bytes = append(r.changes, store.Change{Key: key, Value: value}), r.bytes+len(value)
	return len(value)
}

func (r *Recorder) delete(key store.Key) { r.changes = append(r.changes, store.Change{Key: key}) }

// keep is put for a record that lasts until its app finishes.
func (r *Recorder) keep(a *App, key store.Key, record proto.Message) {
	a.keys[key] = struct{}{}
	r.put(key, record)
}

func (r *Recorder) drop(a *App, key store.Key) {
	delete(a.keys, key)
	r.delete(key)
}

// Admitted records an app that the core has just admitted. Submitted may be the zero value.
func (r *Recorder) Admitted(id model.AppID, submitted EncodedJob, ticket *Ticket) *App {
	record := r.core.AppRecord(id)
	a := newApp(&record)
	a.Ticket, r.lastApp, r.staleCluster = ticket, id, true
	r.track(a, &record, r.put(appKey(id, jobPart), admission(&record, submitted, ticket)))
	a.standing = scheduler.AppProgress{Queue: record.Queue} // That is all that the admission says.
	return a
}

// Updated records an app's job, if the core has changed it.
func (r *Recorder) Updated(a *App) {
	if _, job, _ := r.core.Identity(a.ID); job != a.job {
		record := r.core.AppRecord(a.ID)
		r.track(a, &record, r.put(appKey(a.ID, jobPart), admission(&record, EncodedJob{}, a.Ticket)))
		a.job = job
		a.standing = scheduler.AppProgress{} // It must be written, since the admission now has the present queue.
	}
}

func newApp(record *scheduler.AppRecord) *App {
	a := &App{
		ID: record.ID, user: record.User, Submitted: record.Submitted, driven: record.Job.Driven, hasMaster: record.Job.Master != nil,
		keys: map[store.Key]struct{}{}, standing: record.AppProgress, job: record.Job, Annotations: record.Job.Annotations,
	}
	if a.driven {
		a.Unacknowledged = map[model.ContainerID]*heddlev1.Completion{}
	}
	return a
}

func (r *Recorder) track(a *App, record *scheduler.AppRecord, jobBytes int) {
	size := JobMemory(admittedJob(record), jobBytes)
	r.grow(a, size-a.jobSize)
	r.live[a.ID], a.jobSize = a, size
}

// countAsk brings an ask's part of its app's size up to date. One that is part of the job has none.
func (r *Recorder) countAsk(a *App, number int32, k *scheduler.AskTerms) {
	if k.Stated != nil {
		size := AskMemory(k.Stated, proto.Size(ask(k)))
		r.grow(a, size-a.askSizes[number])
		set(&a.askSizes, number, size)
	}
}

// IsMaster reports whether one of the app's containers is its master.
func (a *App) IsMaster(c *model.Container) bool { return a.hasMaster && c.Ask == 0 }

// Note records all that the core has put out.
func (r *Recorder) Note(output *scheduler.Output) {
	for i := range output.Events {
		r.noteEvent(&output.Events[i])
	}
	for i := range output.Cancelled {
		r.noteCancelled(&output.Cancelled[i])
	}
	for _, id := range output.Started {
		r.dropProcess(id)
		r.staleContainers = append(r.staleContainers, id)
	}
	r.staleContainers = append(r.staleContainers, output.Containers...)
	for i := range output.Preempted {
		receipt := &output.Preempted[i]
		a := r.live[receipt.Victim.App]
		r.keep(a, appKey(a.ID, receiptPart, int32(a.receipts%model.KeptReceipts)), wire.Receipt(receipt))
		a.receipts++
	}
	for _, id := range output.Asks {
		r.live[id.App].restated = append(r.live[id.App].restated, id.Ask)
	}
	for _, id := range output.Changed {
		if a := r.live[id]; !a.stale {
			a.stale, r.staleApps = true, append(r.staleApps, a)
		}
	}
	for i := range output.Finished {
		r.finish(new(output.Finished[i]), output.Unrun[output.Finished[i].ID])
	}
	for _, id := range output.Nodes {
		r.staleNodes[id] = true
	}
	for _, path := range output.Queues {
		r.staleQueues[path] = true
	}
}

func (r *Recorder) noteEvent(e *scheduler.Event) {
	switch e.Kind {
	case scheduler.Launched, scheduler.Granted, scheduler.Marked:
		r.staleContainers = append(r.staleContainers, e.ID)
		if e.ID.Epoch == r.epoch && e.ID.Serial > r.lastContainer {
			r.lastContainer, r.staleCluster = e.ID.Serial, true
		}
		if len(e.Group.Command) > 0 {
			r.noteHost(&e.Container)
		}
	case scheduler.Ended:
		a, key := r.live[e.App], appKey(e.App, taskPart, e.Ask, e.Index)
		if e.Task != nil {
			r.keep(a, key, fillTask(&r.task, e.Task, nil))
		} else {
			r.drop(a, key)
			if e.Exit.Outcome != model.Succeeded && !a.driven {
				r.noteFailed(a, e.Ask, e.Index)
			}
		}
		if !slices.Contains(a.progressed, e.Ask) {
			a.progressed = append(a.progressed, e.Ask)
		}
		if a.driven && !a.IsMaster(&e.Container) {
			r.dropProcess(e.ID)
			r.grow(a, bytesPerNote)
			a.Unacknowledged[e.ID] = wire.Completion(e.ID, e.Exit)
			a.Unacknowledged[e.ID].Ask = e.Group.Name
			r.keep(a, namedKey(a.ID, endedPart, e.ID.String()), a.Unacknowledged[e.ID])
		}
	case scheduler.Unmarked: // A mark stays on record, since the node may have acted on it.
	}
}

func (r *Recorder) noteHost(c *model.Container) {
	a, key := r.live[c.App], namedKey(c.App, hostPart, string(c.Node))
	if _, known := a.keys[key]; !known {
		a.Hosts, a.keys[key] = append(a.Hosts, c.Node), struct{}{}
		r.grow(a, bytesPerNote)
		r.Add(store.Change{Key: key, Value: []byte{}})
	}
}

// Launched records what a driven app has started in a grant.
func (r *Recorder) Launched(c *model.Container, process *heddlev1.Process) {
	r.keepProcess(r.live[c.App], c.ID, process)
	r.staleContainers = append(r.staleContainers, c.ID)
	r.bytes += proto.Size(process)
	if len(process.GetCommand()) > 0 {
		r.noteHost(c)
	}
}

// launchCharge is the memory that a process counts for, and whose it is.
type launchCharge struct {
	app   *App
	bytes int
}

func (r *Recorder) keepProcess(a *App, id model.ContainerID, process *heddlev1.Process) {
	r.dropProcess(id)
	charge := launchCharge{a, ProcessMemory(len(process.GetCommand()), len(process.GetEnv()), proto.Size(process))}
	r.processes[id] = process
	set(&r.launches, id, charge)
	r.grow(a, charge.bytes)
}

func (r *Recorder) dropProcess(id model.ContainerID) {
	if charge, kept := r.launches[id]; kept {
		r.grow(charge.app, -charge.bytes)
		delete(r.launches, id)
		delete(r.processes, id)
	}
}

// Process returns what a driven app launched in a container that has not started, or else nil.
func (r *Recorder) Process(id model.ContainerID) *heddlev1.Process { return r.processes[id] }

// Acknowledged forgets a completion that a driven app has had.
func (r *Recorder) Acknowledged(a *App, id model.ContainerID) {
	if _, kept := a.Unacknowledged[id]; kept {
		delete(a.Unacknowledged, id)
		if a.Final == nil {
			r.grow(a, -bytesPerNote)
		}
		r.drop(a, namedKey(a.ID, endedPart, id.String()))
	}
}

func (r *Recorder) finish(status *model.AppStatus, unrun []model.Indexes) {
	a := r.live[status.ID]
	delete(r.live, a.ID)
	for key := range a.keys {
		r.delete(key)
	}
	r.delete(appKey(a.ID, jobPart))
	status.Restarts, a.Restarts = a.Restarts, nil
	status.Annotations = a.Annotations
	final := &storedv1.Final{App: wire.App(status), Ticket: ticket(a.Ticket), Hosts: wire.Strings[string](a.Hosts)}
	r.closeAttempts(a, final)
	a.keepForRerun(final, status, unrun)
	a.Final, a.keys = status, nil
	r.grow(a, -a.size)
	a.size = finishedMemory(status, len(a.Hosts), r.put(appKey(a.ID, finalPart), final))
}

// Forget drops a finished app.
func (r *Recorder) Forget(a *App) { r.delete(appKey(a.ID, finalPart)) }

// Take returns the changes since the last call, which must be committed together and in order. All
// of the core's output must have been noted.
func (r *Recorder) Take() []store.Change {
	if r.staleCluster {
		r.put(clusterKey, &storedv1.Cluster{Epoch: uint64(r.epoch), LastApp: uint64(r.lastApp), LastContainer: r.lastContainer})
	}
	for _, id := range r.staleContainers {
		if c, record, live := r.core.TaskRecord(id); live {
			r.put(appKey(c.App, taskPart, c.Ask, c.Index), fillTask(&r.task, &record, r.processes[id]))
		}
	}
	for _, a := range r.staleApps {
		a.stale = false
		if a.Final == nil {
			r.refresh(a)
		}
	}
	if len(r.staleNodes)+len(r.staleQueues) > 0 {
		r.refreshCluster()
	}
	r.storeHistory()
	changes := r.counters.Append(r.changes, new(r.core.TakeMetrics()))
	r.changes = make([]store.Change, 0, min(len(changes), usualChanges))
	r.bytes, r.staleCluster, r.staleApps, r.staleContainers = 0, false, nil, r.staleContainers[:0]
	return changes
}

func (r *Recorder) refresh(a *App) {
	now := r.core.AppProgress(a.ID)
	if now != a.standing {
		a.standing = now
		r.keep(a, appKey(a.ID, standingPart), standing(&now))
	}
	for _, i := range a.progressed {
		record := r.core.AskRecord(scheduler.AskID{App: a.ID, Ask: i})
		r.keep(a, appKey(a.ID, progressPart, i), progress(&record.Progress))
	}
	for _, i := range a.restated {
		record := r.core.AskRecord(scheduler.AskID{App: a.ID, Ask: i})
		r.countAsk(a, i, &record.AskTerms)
		r.keep(a, appKey(a.ID, askPart, i), ask(&record.AskTerms))
	}
	r.storeAttempts(a)
	r.storeFailed(a)
	a.restated, a.progressed = a.restated[:0], a.progressed[:0]
}

func (r *Recorder) refreshCluster() {
	for id := range r.staleNodes {
		r.refreshNode(id)
	}
	for path := range r.staleQueues {
		if record, ok := r.core.QueueRecord(path); ok {
			r.put(queuePrefix+store.Key(path), queue(&record))
		} else {
			r.delete(queuePrefix + store.Key(path))
		}
	}
	r.staleNodes, r.staleQueues = map[model.NodeID]bool{}, map[config.Path]bool{}
}
