package wire

import (
	"io/fs"
	"math"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Job shares the job's commands, environments and selectors.
func Job(job *model.Job) *heddlev1.Job {
	m := &heddlev1.Job{
		Name:     job.Name,
		Queue:    job.Queue,
		Priority: job.Priority,
		Gang:     job.Gang,
		Tasks:    each(job.Tasks, taskGroup),
		Driven:   job.Driven,

		Stdin:       Stdins.Value(job.Stdin),
		After:       AppIDs(job.After),
		AfterAny:    AppIDs(job.AfterAny),
		Terminal:    WindowSize(job.Terminal),
		PacedStdout: job.PacedStdout,
		Umask:       (*uint32)(job.Umask),
		Annotations: job.Annotations,
		SilentMarks: job.SilentMarks,
	}
	if job.NoRequeue {
		m.Requeue = new(false)
	}
	if job.Master != nil {
		m.Master = taskGroup(job.Master)
	}
	return m
}

// ParseJob names fields as a job file does, such as tasks[0].resources, like the scheduler.
func ParseJob(m *heddlev1.Job) (*model.Job, error) {
	if m == nil {
		return nil, Invalid("job", "is missing")
	}
	if len(m.GetTasks()) > model.MaxGroupsPerApp {
		return nil, Invalid("tasks", "there are %d groups, and an app may have %d", len(m.GetTasks()), model.MaxGroupsPerApp)
	}
	tasks, err := parseEach("tasks", m.GetTasks(), parseTaskGroup)
	if err != nil {
		return nil, err
	}
	job := &model.Job{
		Name:     m.GetName(),
		Queue:    m.GetQueue(),
		Priority: m.GetPriority(),
		Gang:     m.GetGang(),
		Tasks:    tasks,
		Driven:   m.GetDriven(),

		NoRequeue:   m.Requeue != nil && !m.GetRequeue(),
		Stdin:       Stdins.Word(m.GetStdin()),
		Terminal:    ReadWindowSize(m.GetTerminal()),
		PacedStdout: m.GetPacedStdout(),
		Umask:       (*fs.FileMode)(m.Umask),
		Annotations: m.GetAnnotations(),
		SilentMarks: m.GetSilentMarks(),
	}
	if err := job.Annotations.Check(); err != nil {
		return nil, err
	}
	job.After, err = ParseAppIDs("after", m.GetAfter())
	if err == nil {
		job.AfterAny, err = ParseAppIDs("afterAny", m.GetAfterAny())
	}
	if err != nil {
		return nil, err
	}
	if job.Stdin == "" && m.GetStdin() != heddlev1.Stdin_STDIN_UNSPECIFIED {
		return nil, Invalid("stdin", "%d is not a known Stdin", m.GetStdin())
	}
	if m.GetUmask() > uint32(fs.ModePerm) {
		return nil, Invalid("umask", "%#o is more than %#o", m.GetUmask(), uint32(fs.ModePerm))
	}
	if m.GetMaster() != nil {
		master, err := parseTaskGroup(m.GetMaster())
		if err != nil {
			return nil, Within("master", err)
		}
		job.Master = &master
	}
	return job, nil
}

func taskGroup(group *model.TaskGroup) *heddlev1.TaskGroup {
	return &heddlev1.TaskGroup{
		Name:    group.Name,
		Count:   new(protocol.Int32(group.Count)),
		Indexes: group.Indexes.String(),
		Shape:   Shape(&group.Shape),
		Process: Process(&group.Process),
		Timeout: protocol.Duration(group.Timeout),
		Retries: protocol.Int32(group.Retries),
		After:   group.After,

		MaxParallel:  protocol.Int32(group.MaxParallel),
		TasksPerNode: protocol.Int32(group.TasksPerNode),
	}
}

func parseTaskGroup(m *heddlev1.TaskGroup) (group model.TaskGroup, err error) {
	group = model.TaskGroup{
		Name: m.GetName(), Count: 1, Retries: int(m.GetRetries()),
		After: m.GetAfter(), MaxParallel: int(m.GetMaxParallel()), TasksPerNode: int(m.GetTasksPerNode()),
	}
	if m.GetIndexes() != "" {
		group.Indexes, err = model.ParseIndexes(m.GetIndexes())
		if err != nil {
			return group, Invalid("indexes", "%v", err)
		}
		group.Count = group.Indexes.Len()
	}
	if m != nil && m.Count != nil {
		group.Count = int(m.GetCount())
	}
	group.Shape, err = ParseShape(m.GetShape())
	if err != nil {
		return group, err
	}
	group.Process, err = ParseProcess(m.GetProcess())
	if err != nil {
		return group, err
	}
	timeout, err := ParseDuration("timeout", m.GetTimeout())
	if timeout != nil {
		group.Timeout = *timeout
	}
	return group, err
}

// Shape shares the selector.
func Shape(s *model.Shape) *heddlev1.Shape {
	m := &heddlev1.Shape{Resources: Resources(s.Resources), Selector: s.Selector, Executor: Resources(s.Executor)}
	if len(s.Prefer.Nodes)+len(s.Prefer.Racks) > 0 {
		m.Prefer = &heddlev1.Preference{Nodes: Strings[string](s.Prefer.Nodes), Racks: Strings[string](s.Prefer.Racks)}
	}
	return m
}

// ParseShape is the inverse of Shape.
func ParseShape(m *heddlev1.Shape) (s model.Shape, err error) {
	s.Selector = m.GetSelector()
	s.Prefer.Nodes = Strings[model.NodeID](m.GetPrefer().GetNodes())
	s.Prefer.Racks = Strings[model.Rack](m.GetPrefer().GetRacks())
	s.Executor, err = ParseResources("executor", m.GetExecutor())
	if err != nil {
		return s, err
	}
	s.Resources, err = ParseResources("resources", m.GetResources())
	return s, err
}

// Process shares the command and the environment.
func Process(p *model.Process) *heddlev1.Process {
	m := &heddlev1.Process{Command: p.Command, Env: p.Env, Workdir: p.Workdir, Stdout: string(p.Stdout), Stderr: string(p.Stderr)}
	if p.Duration != nil {
		m.Duration = durationpb.New(*p.Duration)
	}
	return m
}

// ParseProcess reads nil as a simulated task that runs until it is killed.
func ParseProcess(m *heddlev1.Process) (p model.Process, err error) {
	p = model.Process{
		Command: m.GetCommand(), Env: m.GetEnv(), Workdir: m.GetWorkdir(),
		Stdout: model.OutputPath(m.GetStdout()), Stderr: model.OutputPath(m.GetStderr()),
	}
	p.Duration, err = ParseDuration("duration", m.GetDuration())
	// It is measured as it will be stored, or it might pass now and fail when it is loaded.
	if size := proto.Size(Process(&p)); size > protocol.MaxProcessBytes {
		return p, Invalid("command", "with env and workdir it takes %d bytes, and the limit is %d", size, protocol.MaxProcessBytes)
	}
	return p, err
}

// AppIDs converts a list of dependencies.
func AppIDs(ids []model.AppID) (texts []string) {
	for _, id := range ids {
		texts = append(texts, id.String())
	}
	return texts
}

// ParseAppIDs is the inverse of AppIDs.
func ParseAppIDs(field string, texts []string) ([]model.AppID, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	return parseEach(field, texts, func(text string) (model.AppID, error) { return ParseAppID("", text) })
}

// WindowSize returns nil for nil.
func WindowSize(size *model.WindowSize) *heddlev1.WindowSize {
	if size == nil {
		return nil
	}
	return &heddlev1.WindowSize{Rows: uint32(size.Rows), Columns: uint32(size.Columns)}
}

// ReadWindowSize is the inverse of WindowSize. It saturates.
func ReadWindowSize(m *heddlev1.WindowSize) *model.WindowSize {
	if m == nil {
		return nil
	}
	return &model.WindowSize{Rows: uint16(min(m.GetRows(), math.MaxUint16)), Columns: uint16(min(m.GetColumns(), math.MaxUint16))}
}

// ParseAsks reads an unspecified workload as any.
func ParseAsks(m *heddlev1.SetAsks) ([]model.Ask, error) {
	if len(m.GetAsks()) > model.MaxGroupsPerApp {
		return nil, Invalid("asks", "there are %d, and an app may have %d", len(m.GetAsks()), model.MaxGroupsPerApp)
	}
	return parseEach("asks", m.GetAsks(), func(m *heddlev1.Ask) (ask model.Ask, err error) {
		ask = model.Ask{Name: m.GetName(), Total: int(m.GetTotal()), Workload: model.AnyWorkload, NoReplace: m.GetNoReplace()}
		ask.Avoid = Strings[model.NodeID](m.GetAvoidNodes())
		if m.GetWorkload() != heddlev1.Workload_WORKLOAD_UNSPECIFIED {
			ask.Workload = ReadWorkload(m.GetWorkload())
			if ask.Workload == 0 {
				return ask, Invalid("workload", "%d is not a known Workload", m.GetWorkload())
			}
		}
		ask.Shape, err = ParseShape(m.GetShape())
		return ask, err
	})
}
