package admission

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// An executor under these is likely to be a slip of the unit.
const (
	tinyExecutorCPU    = resource.Core / 100
	tinyExecutorMemory = 32 * resource.MiB
)

// Request is a task group, or a driven app's ask, on its way through the checks.
type Request struct {
	// Group is a shallow copy of what was given, so that its resources can be rounded.
	Group    *model.TaskGroup
	Workload model.Workload
	// Managed containers are launched by Heddle, and the others by their app.
	Managed, Master bool
	Size, Executor  resource.Vector

	// list and index say where it was given. A master has no index.
	list  string
	index int
}

const noIndex = -1

// Warning returns what is allowed and yet probably a mistake, or nothing.
func (r *Request) Warning() string {
	cpu, memory := r.Executor[vec.CPU], r.Executor[vec.Memory]
	if cpu > 0 && cpu < tinyExecutorCPU || memory > 0 && memory < tinyExecutorMemory {
		return fmt.Sprintf("%s.executor: %s is very small; is the unit right?", r.field(), r.Group.Executor)
	}
	return ""
}

func (r *Request) field() string {
	if r.index == noIndex {
		return r.list
	}
	return fmt.Sprintf("%s[%d]", r.list, r.index)
}

// blame completes the field of a refusal. Checks name only the part within the request, such as
// ".name", so that one which passes builds no text.
func (r *Request) blame(err error) error {
	if refusal, refused := errors.AsType[*model.Refusal](err); refused {
		refusal.Field = r.field() + refusal.Field
	}
	return err
}

// checkEach runs each check on all the requests before the next, so that the error reported is
// always the most basic one.
func checkEach(requests []*Request, checks ...func(*Request) error) error {
	for _, check := range checks {
		for _, r := range requests {
			if err := check(r); err != nil {
				return r.blame(err)
			}
		}
	}
	return nil
}

// checkForm runs the checks that do not depend on the queue: identifiers, uniqueness, the
// executor, and whether the resources are valid.
func (c *Checker) checkForm(requests []*Request) error {
	named := map[string]*Request{}
	unique := func(r *Request) error {
		if earlier, taken := named[r.Group.Name]; taken && r.Group.Name != "" {
			return model.Refuse(model.Invalid, ".name", "%q is already the name of %s", r.Group.Name, earlier.field())
		}
		named[r.Group.Name] = r
		return nil
	}
	executor := func(r *Request) (err error) {
		r.Executor, err = c.CheckAmounts(r.Group.Executor, ".executor")
		return err
	}
	resources := func(r *Request) (err error) {
		r.Size, err = c.CheckAmounts(r.Group.Resources, ".resources")
		return err
	}
	if err := checkEach(requests, checkIdentifiers, unique, checkSettings, executor, resources); err != nil {
		return err
	}
	_, err := c.checkTotal(requests)
	return err
}

func checkIdentifiers(r *Request) error {
	return cmp.Or(
		checkText(r.Group.Name, ".name"),
		checkLabels(r.Group.Selector, ".selector"),
		checkNames(r.Group.Prefer.Nodes, model.MaxPreferred, ".prefer.nodes"),
		checkNames(r.Group.Prefer.Racks, model.MaxPreferred, ".prefer.racks"),
		checkNames(r.Group.Avoid, model.MaxPreferred, ".avoid_nodes"),
	)
}

func checkSettings(r *Request) error {
	g := r.Group
	switch {
	case !r.Managed && g.Count < 0:
		return model.Refuse(model.Invalid, ".total", "must not be negative")
	case r.Managed && g.Count < 1:
		return model.Refuse(model.Invalid, ".count", "must be at least 1")
	case r.Master && g.Count != 1:
		return model.Refuse(model.Invalid, ".count", "an app has one master")
	case r.Master && g.Indexes != nil:
		return model.Refuse(model.Invalid, ".indexes", "a master's index is 0")
	case g.Indexes != nil && g.Indexes.Len() != g.Count:
		return model.Refuse(model.Invalid, ".indexes", "there are %d, and the count is %d", g.Indexes.Len(), g.Count)
	case g.MaxParallel < 0:
		return model.Refuse(model.Invalid, ".maxParallel", "must not be negative")
	case g.TasksPerNode < 0:
		return model.Refuse(model.Invalid, ".tasksPerNode", "must not be negative")
	case g.Retries < 0:
		return model.Refuse(model.Invalid, ".retries", "must not be negative")
	case g.Timeout < 0:
		return model.Refuse(model.Invalid, ".timeout", "must not be negative")
	}
	return CheckProcess(&g.Process, r.Master, "")
}
