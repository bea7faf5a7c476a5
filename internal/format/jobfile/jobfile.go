// Package jobfile reads a job from YAML.
//
// It checks form only: that keys are known and values are of the right sort. Whether a job makes
// sense and may run is the scheduler's to say, so a file and an RPC get the same answer.
package jobfile

import (
	"math"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Anonymous submits a scenario's job that names no user.
const Anonymous config.User = "anon"

// Parse reads the content of a job file. Its error is a yamldoc.Problems.
func Parse(data []byte) (*model.Job, error) {
	return fromDocument(yamldoc.Parse(data))
}

// Load reads a job file. Its error is a yamldoc.Problems that names the file, unless the file
// could not be read at all.
func Load(path string) (*model.Job, error) {
	return fromDocument(yamldoc.Load(path))
}

func fromDocument(document yamldoc.Node, err error) (*model.Job, error) {
	if err != nil {
		return nil, err
	}
	job := readJob(document, jobFields(document, yamldoc.Extensions), readAppID)
	if err := document.Err(); err != nil {
		return nil, err
	}
	return job, nil
}

// FromNode reads a job in a scenario, where the keys user and groups say who submits it. It adds
// no problems to the scenario's document.
func FromNode(node yamldoc.Node) (*model.Job, model.Caller, error) {
	return FromNodeAmong(node, readAppID)
}

// FromNodeAmong is FromNode for a job that names other apps in a way of its own.
func FromNodeAmong(node yamldoc.Node, readApp func(yamldoc.Node) model.AppID) (*model.Job, model.Caller, error) {
	node = node.Detach()
	fields := jobFields(node, "user", "groups")
	job := readJob(node, fields, readApp)
	caller := model.Caller{User: Anonymous, Groups: names[config.Group](fields.Get("groups"))}
	if name, ok := fields.Get("user").Name(); ok {
		caller.User = config.User(name)
	}
	if err := node.Err(); err != nil {
		return nil, model.Caller{}, err
	}
	return job, caller, nil
}

func jobFields(node yamldoc.Node, extra ...string) yamldoc.Fields {
	return node.Fields(append([]string{"name", "queue", "priority", "gang", "requeue", "after", "afterAny", "tasks", "master"}, extra...)...)
}

func readJob(node yamldoc.Node, fields yamldoc.Fields, readApp func(yamldoc.Node) model.AppID) *model.Job {
	job := &model.Job{
		Name:     fields.Get("name").Text(""),
		Queue:    strings.TrimSpace(fields.Get("queue").Text("")),
		Priority: int32(fields.Get("priority").Int(0, math.MinInt32, math.MaxInt32)),
		Gang:     fields.Get("gang").Bool(false),

		NoRequeue: !fields.Get("requeue").Bool(true),
	}
	for _, item := range fields.Get("after").Items() {
		job.After = append(job.After, readApp(item))
	}
	for _, item := range fields.Get("afterAny").Items() {
		job.AfterAny = append(job.AfterAny, readApp(item))
	}
	tasks, master := fields.Get("tasks"), fields.Get("master")
	for _, item := range tasks.Items() {
		job.Tasks = append(job.Tasks, readGroup(item, "count", "indexes", "after", "maxParallel", "tasksPerNode"))
	}
	switch {
	case master.IsSet() && tasks.IsSet():
		master.Fail("an app with a master asks for its own containers, so it has no tasks", "keep one of master and tasks")
	case master.IsSet():
		group := readGroup(master)
		job.Driven, job.Master = true, &group
	case len(job.Tasks) == 0 && !tasks.IsScalar() && !tasks.IsMapping() && !node.IsScalar() && !node.IsList():
		tasks.Fail("the job has no tasks", "list at least one, as in tasks: [{resources: {cpu: 1}, command: [date]}]")
	}
	return job
}

func readAppID(node yamldoc.Node) model.AppID {
	id, err := model.ParseAppID(node.Verbatim())
	if err != nil {
		node.Fail(err.Error(), "list the ids that submit printed; for one of this job's groups, put after in the group that waits")
	}
	return id
}

func readGroup(node yamldoc.Node, extra ...string) model.TaskGroup {
	fields := node.Fields(append(extra,
		"name", "resources", "command", "env", "workdir", "stdout", "stderr", "duration", "timeout", "retries", "selector", "prefer", "executor")...)
	prefer := fields.Get("prefer").Fields("nodes", "racks")
	group := model.TaskGroup{
		Name:  fields.Get("name").Text(""),
		Count: fields.Get("count").Int(1, 1, model.MaxTasksPerApp),
		Shape: model.Shape{
			Resources: fields.Get("resources").Resources(),
			Selector:  fields.Get("selector").StringMap(),
			Prefer: model.Preference{
				Nodes: names[model.NodeID](prefer.Get("nodes")),
				Racks: names[model.Rack](prefer.Get("racks")),
			},
			Executor: fields.Get("executor").Resources(),
		},
		Process: readProcess(fields),
		Timeout: fields.Get("timeout").Duration(0),
		Retries: fields.Get("retries").Int(0, 0, math.MaxInt32),
		After:   names[string](fields.Get("after")),

		MaxParallel:  fields.Get("maxParallel").Int(0, 1, math.MaxInt32),
		TasksPerNode: fields.Get("tasksPerNode").Int(0, 1, math.MaxInt32),
	}
	if indexes := fields.Get("indexes"); indexes.IsSet() {
		group.Indexes = ReadIndexes(indexes)
		group.Count = group.Indexes.Len()
		if fields.Get("count").IsSet() {
			indexes.Fail("the indexes say how many tasks there are", "keep one of count and indexes")
		}
	}
	return group
}

// ReadIndexes takes 17,88,100-120, or the same as a list.
func ReadIndexes(node yamldoc.Node) model.Indexes {
	var items []string
	if node.IsList() {
		for _, item := range node.Items() {
			items = append(items, item.Verbatim())
		}
	} else {
		items = append(items, node.Verbatim())
	}
	set, err := model.ParseIndexes(strings.Join(items, ","))
	if err != nil {
		node.Fail(err.Error(), "list indexes and ranges, as in indexes: [17, 88, 100-120]")
	}
	return set
}

func readProcess(fields yamldoc.Fields) model.Process {
	process := model.Process{
		Command: readCommand(fields.Get("command")),
		Env:     fields.Get("env").StringMap(),
		Stdout:  model.OutputPath(fields.Get("stdout").Text("")),
		Stderr:  model.OutputPath(fields.Get("stderr").Text("")),
	}
	if workdir := fields.Get("workdir"); workdir.IsNull() && workdir.Verbatim() == "~" {
		workdir.Fail("YAML reads ~ as nothing, and no shell expands it", "write the directory's full path")
	} else {
		process.Workdir = workdir.Text("")
	}
	if duration := fields.Get("duration").Duration(-1); duration >= 0 {
		process.Duration = &duration
	}
	return process
}

func readCommand(node yamldoc.Node) []string {
	const remedy = `list the program and its arguments, as in [python, map.py], or use [sh, -c, "..."] for a shell`
	if !node.IsSet() {
		return nil
	}
	if node.IsScalar() {
		node.Fail("the command is one string, and no shell is there to split it", remedy)
		return nil
	}
	var command []string
	for _, item := range node.Items() {
		if item.IsNull() && item.IsSet() {
			item.Fail("the argument is missing", `write it, or "" for an empty one; put quotes around one that starts with # or !`)
		}
		command = append(command, item.Verbatim())
	}
	// With no command, the task would quietly become a simulated one.
	if len(command) == 0 && !node.IsMapping() {
		node.Fail("the command is empty", remedy)
	}
	return command
}

func names[T ~string](node yamldoc.Node) []T {
	var names []T
	for _, name := range node.Strings() {
		names = append(names, T(name))
	}
	return names
}
