package admission

import (
	"cmp"
	"path"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// output is one of a process's files, with its key.
type output struct {
	field string
	path  model.OutputPath
}

func outputsOf(p *model.Process) [2]output {
	return [2]output{{".stdout", p.Stdout}, {".stderr", p.Stderr}}
}

func checkOutputPaths(p *model.Process, field string) error {
	for _, o := range outputsOf(p) {
		if o.path == "" {
			continue
		}
		if len(p.Command) == 0 {
			return model.Refuse(model.Invalid, field+o.field, "a task with no command has no output")
		}
		if err := o.path.Check(); err != nil {
			return model.Refuse(model.Invalid, field+o.field, "%v", err)
		}
	}
	return nil
}

// checkSharedOutput refuses a job in which one task would overwrite another's output.
func checkSharedOutput(requests []*Request) error {
	var writers map[string]*Request
	return checkEach(requests, func(r *Request) error {
		g := r.Group
		for _, o := range outputsOf(&g.Process) {
			file := strings.ReplaceAll(string(o.path), string(model.GroupPlaceholder), g.Name)
			if o.path == "" || o.path == model.NullDevice || !path.IsAbs(file) && g.Workdir == "" { // Each task has a fresh directory.
				continue
			}
			if !path.IsAbs(file) {
				file = path.Join(g.Workdir, file)
			}
			if other := cmp.Or(writers[file], r); other != r {
				return model.Refuse(model.Invalid, o.field, "%s writes the same file: name the groups, and put {group} in the path", other.field())
			}
			if g.Count > 1 && !o.path.Has(model.IndexPlaceholder) {
				return model.Refuse(model.Invalid, o.field, "its %d tasks would overwrite each other's output: put {index} in the path", g.Count)
			}
			if writers == nil {
				writers = map[string]*Request{}
			}
			writers[file] = r
		}
		return nil
	})
}
