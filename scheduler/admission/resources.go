package admission

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// CheckAmounts converts a list that names only known kinds, and nothing negative.
func (c *Checker) CheckAmounts(list resource.List, field string) (resource.Vector, error) {
	// Mostly each kind that is listed is known and above 0, and there is no need to sort them.
	v := c.Kinds.Vector(list)
	if vec.KindsOf(&v).Len() == len(list) {
		return v, nil
	}
	for _, name := range list.Names() {
		switch {
		case !c.Kinds.Knows(name):
			return resource.Vector{}, model.Refuse(model.Invalid, field, "no node and no queue has a resource called %.64q; the known ones are %s", name, c.Kinds)
		case list[name] < 0:
			return resource.Vector{}, model.Refuse(model.Invalid, field+"."+string(name), "must not be negative")
		}
	}
	return v, nil
}

// checkTotal adds up count x size, and refuses what is too large for the ledger.
func (c *Checker) checkTotal(requests []*Request) (total resource.Vector, err error) {
	tasks := 0
	for _, r := range requests {
		if r.Group.Count > model.MaxTasksPerApp-tasks {
			return total, model.Refuse(model.Invalid, r.field()+".count", "an app may have at most %d tasks", model.MaxTasksPerApp)
		}
		tasks += r.Group.Count
		for i, each := range []*resource.Vector{&r.Executor, &r.Size} {
			if each.IsZero() {
				continue
			}
			kind, ok := total.CheckedAdd(each, max(r.Group.Count, 1))
			if ok {
				kind = slices.IndexFunc(total[:], func(q resource.Quantity) bool { return q > vec.MaxPerApp })
			}
			if kind >= 0 {
				field := fmt.Sprintf("%s.%s.%s", r.field(), []string{"executor", "resources"}[i], c.Kinds[kind])
				return total, model.Refuse(model.Invalid, field, "count x size overflows: an app may ask for at most %s", explain.Amount(c.Kinds[kind], vec.MaxPerApp))
			}
		}
	}
	return total, nil
}

// checkUsage runs the checks on what a queue allows, and rounds the sizes that pass.
func (c *Checker) checkUsage(requests []*Request, leaf *config.Queue) error {
	err := checkEach(requests, func(r *Request) error {
		if r.Size.IsZero() {
			return model.Refuse(model.Invalid, ".resources", "asks for nothing: give an amount, such as {cpu: 1, memory: 1Gi}")
		}
		if err := c.CheckSize(&r.Size, leaf, ".resources"); err != nil {
			return err
		}
		given := r.Size
		c.roundUp(&r.Size, leaf)
		if r.Size != given || len(r.Group.Resources) != vec.KindsOf(&given).Len() {
			r.Group = new(*r.Group) // The job stays as it was given.
			r.Group.Resources = c.Kinds.List(&r.Size)
		}
		return nil
	})
	if err != nil {
		return err
	}
	total, err := c.checkTotal(requests)
	return cmp.Or(err, c.checkLedger(total))
}

func (c *Checker) checkLedger(added resource.Vector) error {
	for k := range added {
		if added[k] > 0 && added[k] > vec.MaxInLedger-c.Pending[k]-c.Withheld[k] {
			return model.Refuse(model.Exhausted, "", "the total of pending %s would overflow", c.Kinds[k])
		}
	}
	return nil
}

// CheckSize refuses a container that is larger than a leaf, or the cluster, allows.
func (c *Checker) CheckSize(size *resource.Vector, leaf *config.Queue, field string) error {
	if len(leaf.MaxContainer)+len(c.Config.Allocation.Max) == 0 {
		return nil
	}
	for k, name := range c.Kinds {
		if most, set := leaf.MaxContainer[name]; set && size[k] > most {
			return model.Refuse(model.Invalid, field+"."+string(name), "%s is over the maxContainer of %s, which is %s",
				explain.Amount(name, size[k]), leaf.Path, explain.Amount(name, most))
		}
		if most, set := c.Config.Allocation.Max[name]; set && size[k] > most {
			return model.Refuse(model.Invalid, field+"."+string(name), "%s is over allocation.max, which is %s", explain.Amount(name, size[k]), explain.Amount(name, most))
		}
	}
	return nil
}

// roundUp raises a size to allocation.min and to a whole number of steps, but never past a max. It
// gives no GPU, or any other kind but cpu and memory, to a task that asked for none.
func (c *Checker) roundUp(size *resource.Vector, leaf *config.Queue) {
	allocation := &c.Config.Allocation
	for k, name := range c.Kinds {
		if size[k] == 0 && k != vec.CPU && k != vec.Memory {
			continue
		}
		size[k] = max(size[k], min(allocation.Min[name], vec.MaxInLedger))
		if step := min(allocation.Step[name], vec.MaxInLedger); step > 0 {
			size[k] = (size[k] + step - 1) / step * step
		}
	}
	for _, most := range []resource.List{allocation.Max, leaf.MaxContainer} {
		if len(most) > 0 {
			size.LowerTo(new(c.Kinds.Limit(most)))
		}
	}
}
