package admission

import (
	"maps"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// CheckProcess refuses what a node could not run as it is given.
func CheckProcess(p *model.Process, master bool, field string) error {
	hasNUL := func(text string) bool { return strings.ContainsRune(text, 0) }
	switch {
	case p.Duration != nil && len(p.Command) > 0:
		return model.Refuse(model.Invalid, field+".duration", "is for simulated tasks, so it cannot go with a command; to bound a command, use timeout")
	case p.Duration != nil && *p.Duration < 0:
		return model.Refuse(model.Invalid, field+".duration", "must not be negative")
	case len(p.Command) > 0 && p.Command[0] == "":
		return model.Refuse(model.Invalid, field+".command", "must start with the name of a program")
	case slices.ContainsFunc(p.Command, hasNUL):
		return model.Refuse(model.Invalid, field+".command", "holds a NUL character")
	case hasNUL(p.Workdir):
		return model.Refuse(model.Invalid, field+".workdir", "holds a NUL character")
	}
	for i, argument := range p.Command {
		if len(argument) > model.MaxArgumentLength {
			return model.Refuse(model.Invalid, field+".command", "argument %d is %d bytes long, and Linux allows %d: pass it in a file",
				i, len(argument), model.MaxArgumentLength)
		}
	}
	return checkEnvironment(p.Env, master, field+".env")
}

func checkEnvironment(env map[string]string, master bool, field string) error {
	if len(env) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		switch length := len(name) + len("=") + len(env[name]); {
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(env[name], 0):
			return model.Refuse(model.Invalid, field, "%.64q cannot be set as an environment variable", name)
		case model.SetByNode(name) || master && model.SetForMaster(name):
			return model.Refuse(model.Invalid, field, "the node sets %s itself: leave it out, or use another name", name)
		case length > model.MaxArgumentLength:
			return model.Refuse(model.Invalid, field, "%.64q is %d bytes long with its value, and Linux allows %d: pass it in a file",
				name, length, model.MaxArgumentLength)
		}
	}
	return nil
}
