package node

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/config"
)

// loginLifetime is short enough that nobody sees a change to an account come late.
const loginLifetime = time.Second

// recentLogins lets the tasks that a user starts together share one lookup, which runs programs and
// may ask a server. Its zero value is empty, and it is safe for concurrent use.
type recentLogins struct {
	mu     sync.Mutex
	byUser map[config.User]*recentLogin
}

type recentLogin struct {
	// done is closed once the rest is set.
	done    chan struct{}
	login   login
	err     error
	expires time.Time
}

func (r *recentLogin) hasExpired() bool {
	select {
	case <-r.done:
		return r.err != nil || time.Now().After(r.expires)
	default:
		return false
	}
}

func (r *recentLogins) find(ctx context.Context, user config.User, lookUp func(context.Context, config.User) (login, error)) (login, error) {
	r.mu.Lock()
	maps.DeleteFunc(r.byUser, func(_ config.User, entry *recentLogin) bool { return entry.hasExpired() })
	entry := r.byUser[user]
	if entry == nil {
		entry = &recentLogin{done: make(chan struct{})}
		if r.byUser == nil {
			r.byUser = map[config.User]*recentLogin{}
		}
		r.byUser[user] = entry
		go func() { // It has a timeout of its own, and others may wait for it after this task is killed.
			defer close(entry.done)
			entry.login, entry.err = lookUp(context.WithoutCancel(ctx), user)
			entry.expires = time.Now().Add(loginLifetime)
		}()
	}
	r.mu.Unlock()
	select {
	case <-entry.done:
		return entry.login, entry.err
	case <-ctx.Done():
		return login{}, ctx.Err()
	}
}
