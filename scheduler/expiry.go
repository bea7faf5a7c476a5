package scheduler

import (
	"fmt"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// expiryList holds the containers that have not started. All get the same time to do so, and so
// the order of arrival is the order of expiry.
type expiryList struct{ first, last *container }

func (l *expiryList) remove(c *container) {
	if c.earlier == nil && l.first != c {
		return
	}
	if c.earlier != nil {
		c.earlier.later = c.later
	} else {
		l.first = c.later
	}
	if c.later != nil {
		c.later.earlier = c.earlier
	} else {
		l.last = c.earlier
	}
	c.earlier, c.later = nil, nil
}

// awaitStart gives a container the whole of GrantExpiry, from now, to start in.
func (s *Scheduler) awaitStart(c *container) {
	if s.options.GrantExpiry == 0 {
		return
	}
	l := &s.unstarted
	l.remove(c)
	if c.expires, c.earlier = s.now.Add(s.options.GrantExpiry), l.last; l.last != nil {
		l.last.later, c.expires = c, max(c.expires, l.last.expires)
	} else {
		l.first = c
	}
	l.last = c
}

// ExtendGrants gives every container that has not started so much longer to do so. The caller
// uses it, before Advance, for time in which it could not have heard of a launch or a start.
func (s *Scheduler) ExtendGrants(by time.Duration) {
	for c := s.unstarted.first; c != nil; c = c.later {
		c.expires = c.expires.Add(by)
	}
}

func (s *Scheduler) nextGrantExpiry() model.Time {
	if c := s.unstarted.first; c != nil {
		return c.expires
	}
	return model.Never
}

func (s *Scheduler) expireGrants() {
	for c := s.unstarted.first; c != nil && c.expires <= s.now; c = s.unstarted.first {
		if c.node.missing { // It may have started while there was nobody to tell.
			s.awaitStart(c)
			continue
		}
		message := fmt.Sprintf("it was not launched within %s", s.options.GrantExpiry)
		if c.launched {
			message = fmt.Sprintf("a container did not start within %s", s.options.GrantExpiry)
			s.backOff(c.node, message)
		}
		s.end(c, model.Exit{Outcome: model.Expired, Message: message}, true)
	}
}
