package jobfile

import (
	"bytes"

	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// File is a job in the keys of a job file, which it is as YAML and as JSON.
type File struct {
	Name     string   `json:"name,omitempty"     yaml:"name,omitempty"`
	Queue    string   `json:"queue,omitempty"    yaml:"queue,omitempty"`
	Priority int32    `json:"priority,omitempty" yaml:"priority,omitempty"`
	Gang     bool     `json:"gang,omitempty"     yaml:"gang,omitempty"`
	Requeue  *bool    `json:"requeue,omitempty"  yaml:"requeue,omitempty"`
	After    []string `json:"after,omitempty"    yaml:"after,omitempty,flow"`
	AfterAny []string `json:"afterAny,omitempty" yaml:"afterAny,omitempty,flow"`
	Tasks    []group  `json:"tasks,omitempty"    yaml:"tasks,omitempty"`
	Master   *group   `json:"master,omitempty"   yaml:"master,omitempty"`
}

type group struct {
	Name         string            `json:"name,omitempty"      yaml:"name,omitempty"`
	Count        int               `json:"count,omitempty"     yaml:"count,omitempty"`
	Indexes      string            `json:"indexes,omitempty"   yaml:"indexes,omitempty"`
	After        []string          `json:"after,omitempty"     yaml:"after,omitempty,flow"`
	MaxParallel  int               `json:"maxParallel,omitempty" yaml:"maxParallel,omitempty"`
	TasksPerNode int               `json:"tasksPerNode,omitempty" yaml:"tasksPerNode,omitempty"`
	Resources    amounts           `json:"resources,omitempty" yaml:"resources,omitempty,flow"`
	Executor     amounts           `json:"executor,omitempty"  yaml:"executor,omitempty,flow"`
	Selector     model.Labels      `json:"selector,omitempty"  yaml:"selector,omitempty,flow"`
	Prefer       *preference       `json:"prefer,omitempty"    yaml:"prefer,omitempty,flow"`
	Command      []string          `json:"command,omitempty"   yaml:"command,omitempty,flow"`
	Workdir      string            `json:"workdir,omitempty"   yaml:"workdir,omitempty"`
	Stdout       model.OutputPath  `json:"stdout,omitempty"    yaml:"stdout,omitempty"`
	Stderr       model.OutputPath  `json:"stderr,omitempty"    yaml:"stderr,omitempty"`
	Duration     string            `json:"duration,omitempty"  yaml:"duration,omitempty"`
	Timeout      string            `json:"timeout,omitempty"   yaml:"timeout,omitempty"`
	Retries      int               `json:"retries,omitempty"   yaml:"retries,omitempty"`
	Env          map[string]string `json:"env,omitempty"       yaml:"env,omitempty"`
}

type preference struct {
	Nodes []model.NodeID `json:"nodes,omitempty" yaml:"nodes,omitempty"`
	Racks []model.Rack   `json:"racks,omitempty" yaml:"racks,omitempty"`
}

type amounts map[resource.Name]string

// NewFile leaves out the defaults, and what comes from the submitter's surroundings, such as the umask.
func NewFile(job *model.Job) *File {
	file := &File{Name: job.Name, Queue: job.Queue, Priority: job.Priority, Gang: job.Gang}
	if job.NoRequeue {
		file.Requeue = new(false)
	}
	for _, id := range job.After {
		file.After = append(file.After, id.String())
	}
	for _, id := range job.AfterAny {
		file.AfterAny = append(file.AfterAny, id.String())
	}
	for i := range job.Tasks {
		file.Tasks = append(file.Tasks, newGroup(&job.Tasks[i]))
	}
	if job.Master != nil {
		file.Master = new(newGroup(job.Master))
	}
	return file
}

func newGroup(g *model.TaskGroup) group {
	written := group{
		Name: g.Name, Indexes: g.Indexes.String(), Resources: newAmounts(g.Resources), Executor: newAmounts(g.Executor), Selector: g.Selector,
		Command: g.Command, Workdir: g.Workdir, Stdout: g.Stdout, Stderr: g.Stderr, Retries: g.Retries, Env: g.Env,
		After: g.After, MaxParallel: g.MaxParallel, TasksPerNode: g.TasksPerNode,
	}
	if g.Count > 1 && g.Indexes == nil {
		written.Count = g.Count
	}
	if len(g.Prefer.Nodes)+len(g.Prefer.Racks) > 0 {
		written.Prefer = new(preference(g.Prefer))
	}
	if g.Duration != nil {
		written.Duration = g.Duration.String()
	}
	if g.Timeout > 0 {
		written.Timeout = g.Timeout.String()
	}
	return written
}

func newAmounts(list resource.List) amounts {
	written := amounts{}
	for name, quantity := range list {
		if quantity != 0 {
			written[name] = resource.FormatQuantity(name, quantity)
		}
	}
	return written
}

// YAML returns the text of the file.
func (f *File) YAML() ([]byte, error) {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(f)
	return text.Bytes(), err
}
