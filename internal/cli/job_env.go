package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/heddle-sched/heddle/internal/format/envfile"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// envFlags say which variables a job's commands get from whoever submits it.
type envFlags struct {
	cmd         *cobra.Command
	named       envValue
	files       []string
	all, noPath bool
	// terminal passes on TERM.
	terminal bool
}

func addEnvFlags(cmd *cobra.Command) *envFlags {
	f := &envFlags{cmd: cmd}
	cmd.Flags().Var(&f.named, "env", "set a variable; NAME alone passes on your own; may be repeated")
	cmd.Flags().StringArrayVar(&f.files, "env-file", nil, "set the variables in this `FILE` of NAME=VALUE lines; may be repeated")
	cmd.Flags().BoolVar(&f.all, "env-all", false, "pass on your whole environment, such as an active conda environment")
	return f
}

// apply gives each command the caller's variables, under its own, under the files', under those of --env.
func (f *envFlags) apply(job *model.Job, passPath bool) error {
	given := map[string]string{}
	for _, path := range f.files {
		read, err := envfile.Load(path)
		if err != nil {
			return err
		}
		maps.Copy(given, read)
	}
	maps.Copy(given, f.named)
	inherited := f.inherited(passPath)
	lay := func(group *model.TaskGroup) {
		if len(group.Command) > 0 && len(inherited)+len(given) > 0 {
			env := maps.Clone(inherited)
			maps.Copy(env, group.Env)
			maps.Copy(env, given)
			group.Env = env
		}
	}
	for i := range job.Tasks {
		lay(&job.Tasks[i])
	}
	if job.Master != nil {
		maps.DeleteFunc(inherited, func(name, _ string) bool { return model.SetForMaster(name) })
		lay(job.Master)
	}
	return nil
}

// inherited returns the caller's variables that are passed on.
func (f *envFlags) inherited(passPath bool) map[string]string {
	// These describe the caller's shell or machine, and would be untrue in the task.
	local := []string{"_", "OLDPWD", "SHLVL", "HOSTNAME"}
	env := map[string]string{}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		wanted := f.all && name != "" && !model.SetByNode(name) && !slices.Contains(local, name) || f.terminal && name == "TERM"
		if name == "PATH" {
			wanted = (passPath || f.all) && !f.noPath && value != ""
		}
		if wanted && !utf8.ValidString(pair) {
			warn(f.cmd, fmt.Sprintf("%s is not passed on, since it is not UTF-8 text", name))
		} else if wanted {
			env[name] = value
		}
	}
	return env
}
