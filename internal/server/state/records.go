package state

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// admittedJob returns an app's job with its groups as they were admitted.
func admittedJob(a *scheduler.AppRecord) *model.Job {
	isChanged := a.Job.Master != nil
	for i := range a.Job.Tasks {
		isChanged = isChanged || a.Asks[i].Group != &a.Job.Tasks[i]
	}
	if !isChanged {
		return a.Job
	}
	job := *a.Job
	job.Tasks = nil
	if job.Master != nil {
		job.Master = a.Asks[0].Group
	}
	job.Tasks = slices.Grow(job.Tasks, len(a.Job.Tasks))
	for i := range a.Job.Tasks {
		job.Tasks = append(job.Tasks, *a.Asks[i].Group)
	}
	return &job
}

// EncodedJob is a job as it was submitted. It can be made off the loop, which then need not encode the job.
type EncodedJob struct {
	job   *model.Job
	bytes []byte
}

// EncodeJob fails only if the job has text that is not UTF-8.
func EncodeJob(job *model.Job) (EncodedJob, error) {
	bytes, err := proto.Marshal(wire.Job(job))
	return EncodedJob{job, bytes}, err
}

// Memory returns what the job would take up.
func (e EncodedJob) Memory() int { return JobMemory(e.job, len(e.bytes)) }

// admitted returns the job of an app, for the store.
func (e EncodedJob) admitted(a *scheduler.AppRecord) *heddlev1.Job {
	job := admittedJob(a)
	if job != e.job {
		return wire.Job(job)
	}
	m := &heddlev1.Job{}
	m.ProtoReflect().SetUnknown(e.bytes) // On the wire, that is the same as to set the fields.
	return m
}

func admission(a *scheduler.AppRecord, submitted EncodedJob, t *Ticket) *storedv1.Admission {
	return &storedv1.Admission{
		User: string(a.User), Job: submitted.admitted(a), SubmitTime: int64(a.Submitted), Queue: string(a.Queue), Ticket: ticket(t),
	}
}

func readAdmission(id model.AppID, m *storedv1.Admission) (scheduler.AppRecord, error) {
	job, err := wire.ParseJob(m.GetJob())
	if err != nil {
		return scheduler.AppRecord{}, err
	}
	ShareShapes(job)
	a := scheduler.AppRecord{ID: id, User: config.User(m.GetUser()), Job: job, Submitted: model.Time(m.GetSubmitTime())}
	a.Queue = config.Path(m.GetQueue())
	add := func(group *model.TaskGroup) {
		a.Asks = append(a.Asks, scheduler.AskRecord{AskTerms: scheduler.AskTerms{Group: group, Workload: group.Workload(), Total: group.Count}})
	}
	if job.Master != nil {
		add(job.Master)
	}
	for i := range job.Tasks {
		add(&job.Tasks[i])
	}
	return a, nil
}

func ticket(t *Ticket) *storedv1.Ticket {
	if t == nil {
		return nil
	}
	return &storedv1.Ticket{Key: t.Key, Digest: t.Digest[:], Queue: string(t.Admission.Queue), Warnings: t.Admission.Warnings}
}

func readTicket(id model.AppID, m *storedv1.Ticket) *Ticket {
	if m == nil {
		return nil
	}
	t := &Ticket{Key: m.GetKey(), Admission: model.Admission{ID: id, Queue: config.Path(m.GetQueue()), Warnings: m.GetWarnings()}}
	copy(t.Digest[:], m.GetDigest())
	return t
}

func standing(s *scheduler.AppProgress) *storedv1.Standing {
	return &storedv1.Standing{
		Paused: s.Paused, TimeoutChanged: s.TimeoutChanged, Awaited: int32(s.Awaited), Unmet: s.Unmet,
		Queue: string(s.Queue), StartTime: int64(s.Started), Failure: s.Failure, ExitCode: s.ExitCode,
		Result: wire.AppStates.Value(s.Result.State), ResultMessage: s.Result.Message, Ending: s.Ending,
	}
}

func readStanding(m *storedv1.Standing) scheduler.AppProgress {
	return scheduler.AppProgress{
		Queue: config.Path(m.GetQueue()), HasRun: m.GetStartTime() != 0, Started: model.Time(m.GetStartTime()),
		Paused: m.GetPaused(), TimeoutChanged: m.GetTimeoutChanged(), Awaited: int(m.GetAwaited()), Unmet: m.GetUnmet(),
		Failure: m.GetFailure(), ExitCode: m.GetExitCode(),
		Result: scheduler.Result{State: wire.AppStates.Word(m.GetResult()), Message: m.GetResultMessage()}, Ending: m.GetEnding(),
	}
}

func ask(k *scheduler.AskTerms) *storedv1.Ask {
	return &storedv1.Ask{
		Name: k.Group.Name, Total: int64(k.Total), Stated: wire.Shape(k.Stated),
		Resources: wire.Resources(k.Group.Resources), Workload: wire.Workload(k.Workload), NoReplace: k.Group.NoReplace,
		AvoidNodes: wire.Strings[string](k.Group.Avoid),
	}
}

func readAsk(m *storedv1.Ask) (scheduler.AskTerms, error) {
	stated, err := wire.ParseShape(m.GetStated())
	group := &model.TaskGroup{Name: m.GetName(), Shape: stated, NoReplace: m.GetNoReplace(), Avoid: wire.Strings[model.NodeID](m.GetAvoidNodes())}
	group.Resources = wire.ReadResources(m.GetResources())
	return scheduler.AskTerms{Group: group, Workload: wire.ReadWorkload(m.GetWorkload()), Total: int(m.GetTotal()), Stated: &stated}, err
}

func progress(p *scheduler.Progress) *storedv1.Progress {
	return &storedv1.Progress{
		Succeeded: int64(p.Succeeded), Failed: int64(p.Failed), Dropped: int64(p.Dropped), Preempted: int64(p.Preempted), Begun: p.Begun,
		Cancelled: p.Cancelled.String(),
		Measured:  wire.MeasuredUse(p.Measured),
	}
}

func readProgress(m *storedv1.Progress) (scheduler.Progress, error) {
	cancelled, err := readIndexes(m.GetCancelled())
	return scheduler.Progress{
		Succeeded: int(m.GetSucceeded()), Failed: int(m.GetFailed()), Dropped: int(m.GetDropped()),
		Preempted: int(m.GetPreempted()), Begun: m.GetBegun(), Cancelled: cancelled, Measured: wire.ReadMeasuredUse(m.GetMeasured()),
	}, err
}

func fillTask(m *storedv1.Task, t *scheduler.TaskRecord, process *heddlev1.Process) *storedv1.Task {
	*m = storedv1.Task{
		Attempt: t.Attempt, Failures: t.Failures, Epoch: uint64(t.Container.Epoch), Serial: t.Container.Serial,
		Node: string(t.Node), GrantTime: int64(t.Granted), Launched: t.Launched, Started: t.Started,
		TimeoutTime: int64(t.TimeoutAt), Process: process, NoRequeue: t.NoRequeue, Succeeded: t.Succeeded,
	}
	if t.Extras != nil {
		m.Draws, m.ExecutorDraws = draws(t.Extras.Draws), draws(t.Extras.ExecutorDraws)
		if t.Extras.Mark != nil {
			m.Mark = wire.Receipt(t.Extras.Mark)
		}
	}
	return m
}

func readTask(index int32, m *storedv1.Task) scheduler.TaskRecord {
	t := scheduler.TaskRecord{
		Index: index, Attempt: m.GetAttempt(), Failures: m.GetFailures(),
		Container: model.ContainerID{Epoch: model.Epoch(m.GetEpoch()), Serial: m.GetSerial()},
		Node:      model.NodeID(m.GetNode()), Granted: model.Time(m.GetGrantTime()),
		Launched: m.GetLaunched(), Started: m.GetStarted(), TimeoutAt: model.Time(m.GetTimeoutTime()),
		NoRequeue: m.GetNoRequeue(), Succeeded: m.GetSucceeded(),
	}
	if m.GetMark() != nil || len(m.GetDraws())+len(m.GetExecutorDraws()) > 0 {
		t.Extras = &scheduler.TaskExtras{Draws: readDraws(m.GetDraws()), ExecutorDraws: readDraws(m.GetExecutorDraws())}
	}
	if m.GetMark() != nil {
		t.Extras.Mark = new(wire.ReadReceipt(m.GetMark()))
	}
	return t
}

func draws(records []scheduler.DrawRecord) (all []*storedv1.Draw) {
	for _, d := range records {
		all = append(all, &storedv1.Draw{Slice: uint64(d.Slice), Amount: wire.Resources(d.Amount)})
	}
	return all
}

func readDraws(all []*storedv1.Draw) (records []scheduler.DrawRecord) {
	for _, m := range all {
		records = append(records, scheduler.DrawRecord{Slice: scheduler.SliceID(m.GetSlice()), Amount: wire.ReadResources(m.GetAmount())})
	}
	return records
}

func node(n *scheduler.NodeRecord) *storedv1.Node {
	m := &storedv1.Node{Spec: wire.NodeSpec(&n.Spec), Present: n.Present, Draining: n.Draining, DrainTime: int64(n.DrainAt)}
	m.UncountedTime, m.DrainReason = int64(n.UncountedSince), n.DrainReason
	for _, sl := range n.Slices {
		m.Slices = append(m.Slices, &storedv1.Slice{Id: uint64(sl.ID), Owners: wire.Strings[string](sl.Owners), Size: wire.Resources(sl.Size)})
	}
	return m
}

func readNode(m *storedv1.Node) scheduler.NodeRecord {
	n := scheduler.NodeRecord{
		Spec: wire.ReadNodeSpec(m.GetSpec()), Present: m.GetPresent(), Draining: m.GetDraining(), DrainAt: model.Time(m.GetDrainTime()),
		DrainReason: m.GetDrainReason(), UncountedSince: model.Time(m.GetUncountedTime()),
	}
	for _, sl := range m.GetSlices() {
		n.Slices = append(n.Slices, scheduler.SliceRecord{
			ID: scheduler.SliceID(sl.GetId()), Owners: wire.Strings[config.Path](sl.GetOwners()), Size: wire.ReadResources(sl.GetSize()),
		})
	}
	return n
}
