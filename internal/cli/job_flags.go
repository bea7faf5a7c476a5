package cli

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// jobFlags are the flags that make a job of one command, for run and submit.
type jobFlags struct {
	cmd *cobra.Command
	job model.Job
	env *envFlags
	// forGroup are those that describe the tasks, and so do not go with a job file.
	forGroup *pflag.FlagSet
	group    model.TaskGroup
	amounts  map[resource.Name]*resource.Quantity
	others   resource.List
}

func addJobFlags(cmd *cobra.Command) *jobFlags {
	f := &jobFlags{
		cmd: cmd, env: addEnvFlags(cmd), forGroup: pflag.NewFlagSet("", pflag.ContinueOnError),
		amounts: map[resource.Name]*resource.Quantity{resource.CPU: new(resource.Core), resource.Memory: new(resource.GiB), resource.GPU: new(resource.Quantity)},
	}
	flags, job, group := cmd.Flags(), &f.job, &f.group
	flags.StringVar(&job.Queue, "queue", "", "submit to this `QUEUE` (default: the placement rules decide)")
	flags.StringVar(&job.Name, "name", "", "the app's `NAME` (default: the command's)")
	flags.Int32Var(&job.Priority, "priority", 0, "the app's `PRIORITY` in its queue; higher comes first")
	flags.Var((*appsValue)(&job.After), "after", "start only once all these apps have succeeded, and fail if one does not")
	flags.Var((*appsValue)(&job.AfterAny), "after-any", "start only once all these apps have ended")

	flags = f.forGroup
	flags.IntVarP(&group.Count, "count", "n", 1, "run `N` copies, each with its own $HEDDLE_TASK_INDEX")
	flags.Var((*indexesValue)(&group.Indexes), "indexes", "in place of -n, run one copy for each of these task indexes, as in 17,88,100-120")
	flags.IntVar(&group.MaxParallel, "max-parallel", 0, "run at most `N` of the copies at a time")
	flags.IntVar(&group.TasksPerNode, "tasks-per-node", 0, "run at most `N` of the copies on one node")
	flags.BoolVar(&job.Gang, "gang", false, "start all the copies together, or none")
	flags.Var(&quantityValue{resource.CPU, f.amounts[resource.CPU]}, "cpu", "the cores for each task")
	flags.Var(&quantityValue{resource.Memory, f.amounts[resource.Memory]}, "memory", "the memory for each task, which is killed if it uses more")
	flags.Var(&quantityValue{resource.GPU, f.amounts[resource.GPU]}, "gpu", "the GPUs for each task")
	flags.Var((*resourcesValue)(&f.others), "resources", "any resources for each task, as in cpu=2,fpga=1")
	flags.Var((*labelsValue)(&group.Selector), "selector", "run only on nodes with these labels, as in disk=ssd")
	flags.StringVar(&group.Workdir, "workdir", ".", "the `DIR` to run in, which must exist on the node; \"\" for an empty scratch directory")
	flags.StringVar((*string)(&group.Stdout), "stdout", "", "also write standard output to this `PATH`, which may hold {app}, {index} and {attempt}")
	flags.StringVar((*string)(&group.Stderr), "stderr", "", "also write standard error to this `PATH`, which may be that of --stdout")
	flags.Var((*durationValue)(&group.Timeout), "timeout", "kill a task that has run for this long")
	flags.IntVar(&group.Retries, "retries", 0, "run a task that fails up to `N` more times")
	flags.BoolVar(&f.env.noPath, "no-path", false, "give the tasks the node's PATH, and not yours")
	cmd.Flags().AddFlagSet(flags)
	return f
}

// commandJob returns the job that runs a command.
func (f *jobFlags) commandJob(command []string) (*model.Job, error) {
	job, group, flags := &f.job, &f.group, f.cmd.Flags()
	group.Command, group.Resources = command, resource.List{}
	for name, amount := range f.amounts {
		if _, twice := f.others[name]; twice && flags.Changed(string(name)) {
			return nil, usagef("%s is given by both --%[1]s and --resources", name)
		} else if *amount > 0 {
			group.Resources[name] = *amount
		}
	}
	maps.Copy(group.Resources, f.others)
	if group.Indexes != nil {
		if flags.Changed("count") {
			return nil, usagef("give -n or --indexes, not both")
		}
		group.Count = group.Indexes.Len()
	}
	job.Tasks, job.Umask = []model.TaskGroup{*group}, currentUmask()
	if err := completeCommandJob(job); err != nil {
		return nil, err
	}
	return job, f.env.apply(job, !f.env.noPath)
}

func completeCommandJob(job *model.Job) (err error) {
	group := &job.Tasks[0]
	switch {
	case group.Count < 1 || group.Count > model.MaxTasksPerApp:
		return usagef("-n must be from 1 to %d", model.MaxTasksPerApp)
	case group.Retries < 0:
		return usagef("--retries cannot be negative")
	case group.MaxParallel < 0 || group.TasksPerNode < 0:
		return usagef("--max-parallel and --tasks-per-node cannot be negative")
	case group.Command[0] == "":
		return usagef("COMMAND is empty")
	}
	if group.Workdir != "" {
		group.Workdir, err = filepath.Abs(group.Workdir)
		if err != nil {
			return fmt.Errorf("the current directory is not known, so name one with --workdir: %w", err)
		}
	}
	for _, text := range slices.Concat(group.Command, []string{group.Workdir, string(group.Stdout), string(group.Stderr), job.Name, job.Queue}) {
		if !utf8.ValidString(text) {
			return usagef("%q is not UTF-8 text, which is all that a job can hold", text)
		}
	}
	if job.Name == "" {
		const longest = 60
		words := strings.FieldsFunc(filepath.Base(group.Command[0]), func(c rune) bool { return !unicode.IsGraphic(c) || unicode.IsSpace(c) })
		job.Name = fmt.Sprintf("%.*s", longest, cmp.Or(append(words, "run")...))
	}
	return nil
}

// checkForFile refuses the flags that a job file has its own keys for.
func (f *jobFlags) checkForFile() (err error) {
	f.forGroup.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && err == nil {
			err = usagef("--%s is for a command, which goes after --; a job file describes its own tasks", flag.Name)
		}
	})
	return err
}

// override lays the flags that were given over a job from a file.
func (f *jobFlags) override(job *model.Job) error {
	job.Queue, job.Name, job.Umask = cmp.Or(f.job.Queue, job.Queue), cmp.Or(f.job.Name, job.Name), currentUmask()
	job.After, job.AfterAny = append(job.After, f.job.After...), append(job.AfterAny, f.job.AfterAny...)
	if f.cmd.Flags().Changed("priority") {
		job.Priority = f.job.Priority
	}
	return f.env.apply(job, false)
}

// indexesValue is a flag that takes "17,88,100-120".
type indexesValue model.Indexes

func (v *indexesValue) String() string { return model.Indexes(*v).String() }
func (v *indexesValue) Type() string   { return "INDEXES" }

func (v *indexesValue) Set(text string) error {
	set, err := model.ParseIndexes(text)
	*v = indexesValue(model.NewIndexes(append(set, *v...)...))
	return err
}

// appsValue is a flag that takes "app-12,13". An empty id, as from a submission that failed, is refused.
type appsValue []model.AppID

func (v *appsValue) String() string { return strings.Join(wire.AppIDs(*v), ",") }
func (v *appsValue) Type() string   { return "ID,..." }

func (v *appsValue) Set(text string) error {
	ids, err := parseAppIDs(strings.Split(text, ","))
	*v = append(*v, ids...)
	return err
}
