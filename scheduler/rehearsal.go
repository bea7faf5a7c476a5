package scheduler

import "slices"

// mostRehearsed bounds the work of the rehearsals for one answer, which run on the live books.
const mostRehearsed = 50_000

// rehearsal is placements that were made with the real code and told to nobody.
type rehearsal struct {
	steps []rehearsedStep
	// cutShort says that it ran out of budget.
	cutShort bool
}

type rehearsedStep struct {
	seats   []*container
	started bool
}

// rehearse goes on placing work until done, or until nothing more fits. The caller looks at the
// state that it leaves, and then takes it back.
func (s *Scheduler) rehearse(budget *int, done func() bool) *rehearsal {
	r := &rehearsal{}
	accept := func(seats []*container) {
		r.steps = append(r.steps, rehearsedStep{slices.Clone(seats), s.advance(seats[0].ask)})
	}
	for !done() {
		s.settle()
		l := s.nextLine()
		if r.cutShort = l != nil && *budget <= 0; l == nil || r.cutShort {
			break
		}
		*budget -= s.serve(l, accept)
	}
	s.settle()
	s.updateUserShares()
	return r
}

func (s *Scheduler) takeBack(r *rehearsal) {
	for _, step := range slices.Backward(r.steps) {
		a := step.seats[0].ask.app
		s.undo(step.seats)
		if step.started {
			s.postStart(a, -1)
		}
		s.relieveLimits(a)
		s.reconsider(a)
		for _, c := range step.seats {
			s.free(c.node)
		}
	}
	r.steps = nil
}

// served returns the apps that the rehearsal placed work for, in order, but for one.
func (r *rehearsal) served(except *app) (apps []*app) {
	seen := map[*app]bool{except: true}
	for _, step := range r.steps {
		if a := step.seats[0].ask.app; !seen[a] {
			seen[a], apps = true, append(apps, a)
		}
	}
	return apps
}
