package manager

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/heddle-sched/heddle/config"
)

const (
	// burstTime is how many seconds' worth of submissions a user may make at once.
	burstTime = 5
	// A user's jobs reach the loop at memoryRate bytes a second, after memoryBurst. The memory that
	// a job takes is a fair measure of what it costs to check and to store, too.
	memoryRate, memoryBurst = 32 << 20, 4 << 20
	// longestPause is how long a job waits for that. Past it, it is turned away.
	longestPause = 2 * time.Second
	// ordinaryMemory is the most that a driven app's message takes and is neither paced nor refused for.
	ordinaryMemory = 64 << 10
)

// ThrottledError turns away a submission that may be sent again later.
type ThrottledError struct {
	User config.User
	// Rate is the limit, in submissions a second. It is 0 if the jobs were too large, and not too many.
	Rate  float64
	Retry time.Duration
}

func (e *ThrottledError) Error() string {
	retry := max(e.Retry.Round(time.Millisecond), time.Millisecond)
	if e.Rate == 0 {
		return fmt.Sprintf("%s is submitting jobs that take more than %d MiB of the server's memory a second: try again in %s", e.User, memoryRate>>20, retry)
	}
	return fmt.Sprintf("%s is submitting more than %g apps a second, the server's --submit-rate: try again in %s", e.User, e.Rate, retry)
}

// throttle limits each user's submissions before they reach the loop.
type throttle struct {
	// limit is in submissions a second. With 0, neither their number nor their size is limited.
	limit float64

	mu    sync.Mutex
	users map[config.User]*submitter
	// sweepAt is the number of users at which the idle ones are next forgotten.
	sweepAt int
}

type submitter struct {
	apps *rate.Limiter
	// paidOff is when all that the user has sent would have passed at memoryRate.
	paidOff time.Time
}

func newThrottle(limit float64) *throttle {
	return &throttle{limit: limit, users: map[config.User]*submitter{}}
}

// admit takes one submission from the user's allowance, and returns how long it must wait.
func (t *throttle) admit(user config.User, memory int) (time.Duration, error) {
	if t.limit == 0 {
		return 0, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	s := t.submitter(user, now)
	if wait := s.wait(now); wait > longestPause {
		return 0, &ThrottledError{User: user, Retry: wait - longestPause/2}
	}
	if !s.apps.AllowN(now, 1) {
		return 0, &ThrottledError{User: user, Rate: t.limit, Retry: time.Duration((1 - s.apps.TokensAt(now)) / t.limit * float64(time.Second))}
	}
	return s.spend(now, memory), nil
}

// pace is admit for a message that cannot be turned away.
func (t *throttle) pace(user config.User, memory int) time.Duration {
	if t.limit == 0 {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	return t.submitter(user, now).spend(now, memory)
}

func (t *throttle) submitter(user config.User, now time.Time) *submitter {
	burst := max(int(t.limit*burstTime), 1)
	if len(t.users) >= t.sweepAt {
		maps.DeleteFunc(t.users, func(_ config.User, s *submitter) bool {
			return s.apps.TokensAt(now) >= float64(burst) && s.paidOff.Before(now)
		})
		t.sweepAt = 2*len(t.users) + 1024
	}
	if t.users[user] == nil {
		t.users[user] = &submitter{apps: rate.NewLimiter(rate.Limit(t.limit), burst)}
	}
	return t.users[user]
}

func (s *submitter) wait(now time.Time) time.Duration {
	return max(s.paidOff.Sub(now), 0) - timeToPass(memoryBurst)
}

// spend returns the wait for what came before, so that one job of any size passes at once.
func (s *submitter) spend(now time.Time, memory int) time.Duration {
	wait := s.wait(now)
	s.paidOff = now.Add(max(s.paidOff.Sub(now), 0) + timeToPass(memory))
	return wait
}

func timeToPass(memory int) time.Duration { return time.Duration(memory) * time.Second / memoryRate }
