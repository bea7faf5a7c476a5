package node

import (
	"fmt"
	"path/filepath"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// outputFiles says where copies of a task's output go. Attempts that share a file each add to it,
// under a heading.
func (t *task) outputFiles(process *heddlev1.Process) (files [2]supervisor.OutputFile) {
	for stream, pattern := range [...]model.OutputPath{supervisor.Stdout: model.OutputPath(process.GetStdout()), supervisor.Stderr: model.OutputPath(process.GetStderr())} {
		if pattern == "" {
			continue
		}
		file := &files[stream]
		file.Path = pattern.Expand(t.App.ID, t.Group, t.Index, t.Attempt)
		if !filepath.IsAbs(file.Path) {
			file.Path = t.Workdir + "/" + file.Path
		}
		if t.Attempt > 0 && !pattern.Has(model.AttemptPlaceholder) {
			file.Heading = fmt.Sprintf("--- heddle: attempt %d of task %d of %s, on %s ---", t.Attempt, t.Index, t.App.ID, t.agent.spec.ID)
		}
	}
	return files
}
