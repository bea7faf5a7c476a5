package admission

import (
	"cmp"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/explain"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// CheckNode refuses a node that could not be registered in any cluster.
func CheckNode(spec *model.NodeSpec) error {
	if err := cmp.Or(checkName(spec.ID, "name"), checkText(string(spec.Rack), "rack"), checkLabels(spec.Labels, "labels"), checkText(spec.Address, "address")); err != nil {
		return err
	}
	if spec.Workload&model.AnyWorkload == 0 {
		return model.Refuse(model.Invalid, "workload", "a node must take commands, simulated tasks or both")
	}
	if len(spec.Resources) > resource.MaxKinds {
		return model.Refuse(model.Invalid, "resources", "names %d kinds, and the limit is %d", len(spec.Resources), resource.MaxKinds)
	}
	empty := true
	for _, name := range spec.Resources.Names() {
		parsed, err := resource.ParseName(string(name))
		switch quantity := spec.Resources[name]; {
		case err != nil:
			return model.Refuse(model.Invalid, "resources", "%v", err)
		case parsed != name:
			return model.Refuse(model.Invalid, "resources", "%.64q must be written %q", name, parsed)
		case quantity < 0 || quantity > vec.MaxPerNode:
			return model.Refuse(model.Invalid, "resources."+string(name), "must be between 0 and %s", explain.Amount(name, vec.MaxPerNode))
		case quantity > 0:
			empty = false
		}
	}
	if empty {
		return model.Refuse(model.Invalid, "resources", "a node must offer something, such as cpu=4,memory=8Gi")
	}
	return nil
}

// CheckDrain refuses a drain that makes no sense at the given time.
func CheckDrain(drain *model.Drain, now model.Time) error {
	switch {
	case drain.Deadline != nil && *drain.Deadline < 0:
		return model.Refuse(model.Invalid, "deadline", "must not be negative")
	case drain.Deadline != nil && drain.At != 0:
		return model.Refuse(model.Invalid, "at", "is the deadline of a planned drain, so give only one of the two")
	case drain.At != 0 && drain.At <= now:
		return model.Refuse(model.Invalid, "at", "has passed: to drain now, leave it out")
	}
	return checkText(drain.Reason, "reason")
}
