package manager

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/heddle-sched/heddle/config"
)

// burstTime is how many seconds' worth of submissions a user may make at once.
const burstTime = 5

// ThrottledError turns away a submission that may be sent again later.
type ThrottledError struct {
	User config.User
	// Rate is the limit, in submissions a second.
	Rate  float64
	Retry time.Duration
}

func (e *ThrottledError) Error() string {
	return fmt.Sprintf("%s is submitting more than %g apps a second, the server's --submit-rate: try again in %s",
		e.User, e.Rate, max(e.Retry.Round(time.Millisecond), time.Millisecond))
}

// throttle limits each user's submissions before they reach the loop.
type throttle struct {
	mu    sync.Mutex
	users map[config.User]*rate.Limiter
	// sweepAt is the number of users at which the idle ones are next forgotten.
	sweepAt int
}

// admit takes one submission from the user's allowance. A limit of 0 is none.
func (t *throttle) admit(user config.User, limit float64) error {
	if limit == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now, burst := time.Now(), max(int(limit*burstTime), 1)
	if len(t.users) >= t.sweepAt {
		maps.DeleteFunc(t.users, func(_ config.User, l *rate.Limiter) bool { return l.TokensAt(now) >= float64(burst) })
		t.sweepAt = 2*len(t.users) + 1024
	}
	allowance := t.users[user]
	if allowance == nil {
		allowance = rate.NewLimiter(rate.Limit(limit), burst)
		t.users[user] = allowance
	}
	if allowance.AllowN(now, 1) {
		return nil
	}
	return &ThrottledError{User: user, Rate: limit, Retry: time.Duration((1 - allowance.TokensAt(now)) / limit * float64(time.Second))}
}
