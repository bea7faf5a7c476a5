package client

import (
	"io/fs"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

func (j *Job) message() *heddlev1.Job {
	m := &heddlev1.Job{
		Name: j.Name, Queue: j.Queue, Priority: j.Priority, Gang: j.Gang, Driven: j.Driven || j.Master != nil,
		After: convertAll[string](j.After), AfterAny: convertAll[string](j.AfterAny),
		Umask: (*uint32)(j.Umask), SilentMarks: j.SilentMarks, Annotations: j.Annotations,
	}
	if j.NoRequeue {
		m.Requeue = new(false)
	}
	for i := range j.Tasks {
		m.Tasks = append(m.Tasks, j.Tasks[i].message())
	}
	if j.Master != nil {
		m.Master = j.Master.message()
	}
	return m
}

func (g *TaskGroup) message() *heddlev1.TaskGroup {
	process := Process{Command: g.Command, Env: g.Env, Workdir: g.Workdir, Stdout: g.Stdout, Stderr: g.Stderr, Duration: g.Duration}
	m := &heddlev1.TaskGroup{
		Name: g.Name, Indexes: g.Indexes, After: g.After, MaxParallel: protocol.Int32(g.MaxParallel), TasksPerNode: protocol.Int32(g.TasksPerNode),
		Shape: shape(g.Resources, g.Executor, g.Selector, g.Prefer), Process: process.message(),
		Timeout: protocol.Duration(g.Timeout), Retries: protocol.Int32(g.Retries),
	}
	if g.Count != 0 {
		m.Count = new(protocol.Int32(g.Count))
	}
	return m
}

func readJob(m *heddlev1.Job) Job {
	job := Job{
		Name: m.GetName(), Queue: m.GetQueue(), Priority: m.GetPriority(), Gang: m.GetGang(), Driven: m.GetDriven(),
		After: convertAll[AppID](m.GetAfter()), AfterAny: convertAll[AppID](m.GetAfterAny()),
		NoRequeue: m.Requeue != nil && !m.GetRequeue(), Umask: (*fs.FileMode)(m.Umask),
		Annotations: m.GetAnnotations(), SilentMarks: m.GetSilentMarks(),
	}
	for _, group := range m.GetTasks() {
		job.Tasks = append(job.Tasks, readGroup(group))
	}
	if m.GetMaster() != nil {
		job.Master = new(readGroup(m.GetMaster()))
	}
	return job
}

func readGroup(m *heddlev1.TaskGroup) TaskGroup {
	shape, process := m.GetShape(), m.GetProcess()
	return TaskGroup{
		Name: m.GetName(), Count: int(m.GetCount()), Indexes: m.GetIndexes(),
		After: m.GetAfter(), MaxParallel: int(m.GetMaxParallel()), TasksPerNode: int(m.GetTasksPerNode()),
		Resources: protocol.ReadResources(shape.GetResources()), Executor: protocol.ReadResources(shape.GetExecutor()),
		Selector: shape.GetSelector(), Prefer: Preference{Nodes: shape.GetPrefer().GetNodes(), Racks: shape.GetPrefer().GetRacks()},
		Command: process.GetCommand(), Env: process.GetEnv(), Workdir: process.GetWorkdir(), Duration: process.GetDuration().AsDuration(),
		Stdout: process.GetStdout(), Stderr: process.GetStderr(), Timeout: m.GetTimeout().AsDuration(), Retries: int(m.GetRetries()),
	}
}

func convertAll[To, From ~string](texts []From) (converted []To) {
	for _, text := range texts {
		converted = append(converted, To(text))
	}
	return converted
}

func readAdmission(m *heddlev1.SubmitAppResponse) Admission {
	return Admission{ID: AppID(m.GetAppId()), Queue: m.GetQueue(), Warnings: m.GetWarnings()}
}

func (p *Process) message() *heddlev1.Process {
	return &heddlev1.Process{Command: p.Command, Env: p.Env, Workdir: p.Workdir, Stdout: p.Stdout, Stderr: p.Stderr, Duration: protocol.Duration(p.Duration)}
}

func (a *Ask) message() *heddlev1.Ask {
	m := &heddlev1.Ask{
		Name: a.Name, Total: int64(a.Total), Workload: heddlev1.Workload_WORKLOAD_COMMANDS,
		Shape: shape(a.Resources, a.Executor, a.Selector, a.Prefer), NoReplace: a.NoReplace, AvoidNodes: a.Avoid,
	}
	if a.Simulated {
		m.Workload = heddlev1.Workload_WORKLOAD_SIMULATED
	}
	return m
}

func shape(resources, executor resource.List, selector map[string]string, prefer Preference) *heddlev1.Shape {
	m := &heddlev1.Shape{Resources: protocol.Resources(resources), Executor: protocol.Resources(executor), Selector: selector}
	if len(prefer.Nodes)+len(prefer.Racks) > 0 {
		m.Prefer = &heddlev1.Preference{Nodes: prefer.Nodes, Racks: prefer.Racks}
	}
	return m
}

// value is unspecified for a state that does not exist.
func (s State) value() heddlev1.AppState {
	return heddlev1.AppState(heddlev1.AppState_value["APP_STATE_"+strings.ToUpper(string(s))])
}

func readApp(m *heddlev1.App) App {
	app := App{
		ID: AppID(m.GetId()), Name: m.GetName(), User: m.GetUser(), Queue: m.GetQueue(),
		State: State(protocol.Word(m.GetState())), Reason: Reason(protocol.Word(m.GetReason())),
		Message: m.GetMessage(), ExitCode: int(m.GetExitCode()), Priority: m.GetPriority(), Paused: m.GetPaused(),
		Submitted: readTime(m.GetSubmitTime()), Started: readTime(m.GetStartTime()), Ended: readTime(m.GetEndTime()),
		Tasks: readCounts(m.GetTasks()), Annotations: m.GetAnnotations(), EstimatedStart: readStartEstimate(m.GetEstimatedStart()),
	}
	for _, g := range m.GetGroups() {
		app.Groups = append(app.Groups, GroupStatus{Name: g.GetName(), Total: int(g.GetCount()), Tasks: readCounts(g.GetTasks())})
	}
	for _, r := range m.GetRestarts() {
		end := readCompletion(r.GetEnd())
		app.Restarts = append(app.Restarts, Restart{
			Number: int(r.GetNumber()), Group: r.GetGroup(), Index: int(r.GetIndex()), Attempt: int(r.GetAttempt()), Node: r.GetNode(),
			Outcome: end.Outcome, ExitCode: end.ExitCode, Message: end.Message, Ended: readTime(r.GetEndTime()),
		})
	}
	return app
}

func readStartEstimate(m *heddlev1.StartEstimate) *StartEstimate {
	if m == nil {
		return nil
	}
	return &StartEstimate{At: readTime(m.GetTime()), Bound: m.GetBound(), WaitsFor: AppID(m.GetWaitsForAppId())}
}

func readCompletion(m *heddlev1.Completion) Completion {
	return Completion{
		Container: ContainerID(m.GetContainerId()), Ask: m.GetAsk(),
		Outcome: Outcome(protocol.Word(m.GetOutcome())), ExitCode: int(m.GetExitCode()), Message: m.GetMessage(),
	}
}

func readCounts(m *heddlev1.TaskCounts) TaskCounts {
	return TaskCounts{
		Pending: int(m.GetPending()), Running: int(m.GetRunning()), Marked: int(m.GetMarked()),
		Succeeded: int(m.GetSucceeded()), Failed: int(m.GetFailed()), Preempted: int(m.GetPreempted()),
	}
}

func readTime(m *timestamppb.Timestamp) time.Time {
	if m == nil {
		return time.Time{}
	}
	return m.AsTime().Local()
}
