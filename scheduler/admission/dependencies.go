package admission

import (
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// checkOrder refuses dependencies and limits on parallelism under which a job could never finish.
func checkOrder(job *model.Job, requests []*Request) error {
	if count := len(job.After) + len(job.AfterAny); count > model.MaxDependencies {
		return model.Refuse(model.Invalid, "after", "names %d apps, and the limit is %d", count, model.MaxDependencies)
	}
	ties := 0
	err := checkEach(requests, func(r *Request) error {
		ties += len(r.Group.After)
		switch g := r.Group; {
		case job.Gang && len(g.After) > 0:
			return model.Refuse(model.Invalid, ".after", "the groups of a gang start together")
		case job.Gang && g.MaxParallel > 0 && g.MaxParallel < g.Count:
			return model.Refuse(model.Invalid, ".maxParallel", "the tasks of a gang all run at once")
		case ties > model.MaxDependencies:
			return model.Refuse(model.Invalid, ".after", "a job's groups may have %d dependencies in all", model.MaxDependencies)
		}
		return nil
	})
	if err != nil || ties == 0 {
		return err
	}
	search := cycleSearch{named: map[string]*Request{}, cleared: map[*Request]bool{}}
	for _, r := range requests {
		search.named[r.Group.Name] = r
	}
	delete(search.named, "")
	for _, r := range requests {
		if err := search.visit(r); err != nil {
			return err
		}
	}
	return nil
}

// cycleSearch goes depth first through the groups that each comes after.
type cycleSearch struct {
	named map[string]*Request
	// cleared is false for the groups on path, and true for those that lead to no cycle.
	cleared map[*Request]bool
	path    []string
}

func (s *cycleSearch) visit(r *Request) error {
	cleared, seen := s.cleared[r]
	if cleared {
		return nil
	}
	if seen {
		cycle := slices.Concat(s.path[slices.Index(s.path, r.Group.Name):], []string{r.Group.Name})
		return model.Refuse(model.Invalid, r.field()+".after", "the groups wait for each other in a cycle: %.500s", strings.Join(cycle, " after "))
	}
	s.cleared[r], s.path = false, append(s.path, r.Group.Name)
	for _, name := range r.Group.After {
		earlier := s.named[name]
		if earlier == nil {
			return model.Refuse(model.Invalid, r.field()+".after", "the job has no group %.64q", name)
		}
		if err := s.visit(earlier); err != nil {
			return err
		}
	}
	s.cleared[r], s.path = true, s.path[:len(s.path)-1]
	return nil
}
