package admission

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// CheckUpdate refuses a change that an app's leaf does not allow.
func CheckUpdate(job *model.Job, leaf *config.Queue, update model.AppUpdate) error {
	switch timeout := update.Timeout; {
	case timeout == nil:
	case *timeout < 0:
		return model.Refuse(model.Invalid, "timeout", "must not be negative")
	case job.Driven && job.Master == nil:
		return model.Refuse(model.Conflict, "timeout", "a driven app's containers have none")
	case leaf.MaxLifetime > 0 && *timeout > leaf.MaxLifetime:
		return model.Refuse(model.Invalid, "timeout", "%s is over the maxLifetime of %s, which is %s", *timeout, leaf.Path, leaf.MaxLifetime)
	}
	if update.Priority == nil {
		return nil
	}
	return checkPriority(*update.Priority, leaf)
}

func checkPriority(priority int32, leaf *config.Queue) error {
	if most := leaf.MaxPriority; most != nil && priority > *most {
		return model.Refuse(model.Invalid, "priority", "%d is over the maxPriority of %s, which is %d", priority, leaf.Path, *most)
	}
	return nil
}
