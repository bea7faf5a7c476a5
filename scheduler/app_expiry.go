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
func (as *appSet) awaitStart(c *container) {
	if as.options.GrantExpiry == 0 {
		return
	}
	l := &as.unstarted
	l.remove(c)
	c.expires, c.earlier = as.now.Add(as.options.GrantExpiry), l.last
	if l.last != nil {
		l.last.later, c.expires = c, max(c.expires, l.last.expires)
	} else {
		l.first = c
	}
	l.last = c
}

// ExtendGrants gives every container that has not started so much longer to do so. The caller
// uses it, before Advance, for time in which it could not have heard of a launch or a start.
func (s *Scheduler) ExtendGrants(by time.Duration) {
	for c := s.apps.unstarted.first; c != nil; c = c.later {
		c.expires = c.expires.Add(by)
	}
}

func (as *appSet) nextGrantExpiry() model.Time {
	if c := as.unstarted.first; c != nil {
		return c.expires
	}
	return model.Never
}

func (as *appSet) expireGrants() {
	for c := as.unstarted.first; c != nil && c.expires <= as.now; c = as.unstarted.first {
		if c.node.missing { // It may have started while there was nobody to tell.
			as.awaitStart(c)
			continue
		}
		message := fmt.Sprintf("it was not launched within %s", as.options.GrantExpiry)
		if c.launched {
			message = fmt.Sprintf("a container did not start within %s", as.options.GrantExpiry)
			as.cluster.backOff(c.node, message)
		}
		as.end(c, model.Exit{Outcome: model.Expired, Message: message}, true)
	}
}
