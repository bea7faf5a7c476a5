package scheduler

// slabSize is how many containers are allocated at once.
const slabSize = 64

// depot gives out containers and takes them back, since on a full cluster every grant follows an
// end. What it has allocated it keeps, until the cluster is empty.
type depot struct {
	// spent containers have ended, or were never granted. They can be read until the next placement.
	spent []*container
	// remembered ones have ended too, but the round of planning may have them among its victims.
	remembered []*container
	blank      []*container
	slab       []container
}

func (s *Scheduler) newContainer() (c *container) {
	switch {
	case len(s.spent) > 0:
		c = swapOut(&s.spent, len(s.spent)-1)
		*c = container{}
	case len(s.blank) > 0:
		c = swapOut(&s.blank, len(s.blank)-1)
	default:
		if len(s.slab) == 0 {
			s.slab = make([]container, slabSize)
		}
		c, s.slab = &s.slab[0], s.slab[1:]
	}
	return c
}

func (s *Scheduler) spend(c *container) {
	if s.round != nil && c.ended && c.id.Serial <= s.round.newestSeen {
		s.remembered = append(s.remembered, c)
	} else {
		s.spent = append(s.spent, c)
	}
}

// clearSpent keeps the containers that no grant has wanted from holding on to their apps.
func (s *Scheduler) clearSpent() {
	if s.round == nil {
		s.spent, s.remembered = append(s.spent, s.remembered...), nil
	}
	if s.containers.count == 0 && len(s.blank)+len(s.spent) > slabSize {
		s.depot = depot{}
	}
	for _, c := range s.spent {
		*c = container{}
	}
	s.blank, s.spent = append(s.blank, s.spent...), emptied(s.spent)
}
