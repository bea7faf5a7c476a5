package admission

import (
	"cmp"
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
	if size := execBytes(p); size > model.MaxExecBytes {
		return model.Refuse(model.Invalid, field+".command", "its %d arguments and %d variables take %d bytes as Linux counts them, "+
			"and the limit is %d: pass them in a file", len(p.Command), len(p.Env), size, model.MaxExecBytes)
	}
	return cmp.Or(checkOutputPaths(p, field), checkEnvironment(p.Env, master, field+".env"))
}

// execBytes counts as execve does: each string takes a NUL and a pointer too.
func execBytes(p *model.Process) int {
	const overhead = 1 + 8
	size := overhead * (len(p.Command) + len(p.Env))
	for _, argument := range p.Command {
		size += len(argument)
	}
	for name, value := range p.Env {
		size += len(name) + len("=") + len(value)
	}
	return size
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
