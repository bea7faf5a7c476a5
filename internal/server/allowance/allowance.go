// Package allowance limits the time that each caller's reads take from the server.
//
// A caller has an account for each kind of read, so that costly reads of one kind hold up neither
// other callers nor the same caller's cheap reads. A read is charged afterwards, for the time that it
// really took, and the next one waits until that is paid off.
package allowance

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/internal/sleep"
)

const (
	// loopFactor gives an account a tenth of the loop, and offLoopFactor half a core.
	loopFactor    = 10
	offLoopFactor = 2
	// A read that holds the loop for longer than shortRead delays everyone's submissions, so the
	// rest of it costs longFactor times as much. Such pauses then fill at most 0.5% of the time.
	shortRead  = 10 * time.Millisecond
	longFactor = 20
	// maxCharge bounds what one read costs, since the whole process may have been stopped during it.
	maxCharge = time.Minute
	// credit is how much an account may owe and still not wait.
	credit = 10 * time.Second
	// maxWait is the longest that a read waits, if its kind is one that may be refused.
	maxWait = 5 * time.Second
)

// Kind is a kind of read, as messages and metrics name it.
type Kind string

// The kinds.
const (
	Status      Kind = "status"
	List        Kind = "list"
	Explanation Kind = "explanation"
	Audit       Kind = "audit"
	Report      Kind = "report"
	Scrape      Kind = "scrape"
)

// atOnce is how many of an account's reads may be under way. It bounds what is spent before any is charged.
func (k Kind) atOnce() int {
	switch k {
	case Status:
		return 8
	case List:
		return 2
	default:
		return 1
	}
}

// refusable is false for the kinds that streams and long lists are made of, and for scrapes, which only slow down.
func (k Kind) refusable() bool { return k != Status && k != List && k != Scrape }

// Caller is whose accounts a read is charged to. The zero Caller is the server, which pays nothing.
type Caller string

type callerKey struct{}

// For returns a context whose reads are charged to the caller.
func For(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Exempt returns a context whose reads are the server's own.
func Exempt(ctx context.Context) context.Context { return For(ctx, "") }

// ExceededError refuses a read that may be sent again later.
type ExceededError struct {
	Caller Caller
	Kind   Kind
	Retry  time.Duration
}

func (e *ExceededError) Error() string {
	return fmt.Sprintf("%s has used up its share of the server's time for %ss: try again in %s", e.Caller, e.Kind, e.Retry.Round(time.Second))
}

// LoopCost returns how long an account takes to pay for holding the loop.
func LoopCost(held time.Duration) time.Duration {
	return loopFactor * (min(held, shortRead) + longFactor*max(held-shortRead, 0))
}

// StepCost is LoopCost for one step of a long list. That is short by design, so if it was not, the
// server was short of cpu, which is no reason to make the list take minutes.
func StepCost(held time.Duration) time.Duration { return loopFactor * held }

// OffLoopCost returns how long an account takes to pay for work beside the loop.
func OffLoopCost(took time.Duration) time.Duration { return offLoopFactor * took }

// Ledger holds the accounts. It is safe for concurrent use.
type Ledger struct {
	throttled func(Kind)

	mu       sync.Mutex
	accounts map[accountKey]*account
	// sweepAt is the number of accounts at which the idle ones are next forgotten.
	sweepAt int
}

type accountKey struct {
	caller Caller
	kind   Kind
}

type account struct {
	// underWay holds a token for each read that has begun.
	underWay chan struct{}
	// reads counts those, and the ones that wait.
	reads   int
	paidOff time.Time
}

// NewLedger returns a ledger that calls throttled for each read that it delays or refuses.
func NewLedger(throttled func(Kind)) *Ledger {
	return &Ledger{throttled: throttled, accounts: map[accountKey]*account{}}
}

// Read is one that has been let through. A nil one is the server's own.
type Read struct {
	ledger  *Ledger
	account *account
	ended   bool
}

// Begin waits until the context's caller may make a read, which it must then End.
func (l *Ledger) Begin(ctx context.Context, kind Kind) (*Read, error) {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	if caller == "" {
		return nil, nil
	}
	a := l.open(accountKey{caller, kind})
	select {
	case a.underWay <- struct{}{}:
	case <-ctx.Done():
		l.mu.Lock()
		defer l.mu.Unlock()
		a.reads--
		return nil, ctx.Err()
	}
	read := &Read{ledger: l, account: a}
	for wait := l.delay(a); wait > 0; wait = l.delay(a) {
		l.throttled(kind)
		if wait > maxWait && kind.refusable() {
			read.End(0)
			return nil, &ExceededError{Caller: caller, Kind: kind, Retry: wait}
		}
		if !sleep.For(ctx, wait) {
			read.End(0)
			return nil, ctx.Err()
		}
	}
	return read, nil
}

func (l *Ledger) open(key accountKey) *account {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.accounts) >= l.sweepAt {
		now := time.Now()
		maps.DeleteFunc(l.accounts, func(_ accountKey, a *account) bool { return a.reads == 0 && a.paidOff.Before(now) })
		l.sweepAt = 2*len(l.accounts) + 1024
	}
	a := l.accounts[key]
	if a == nil {
		a = &account{underWay: make(chan struct{}, key.kind.atOnce())}
		l.accounts[key] = a
	}
	a.reads++
	return a
}

func (l *Ledger) delay(a *account) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(time.Until(a.paidOff), 0) - credit
}

// End charges a cost, and lets the next read begin. A caller that gives up may end a read before its
// cost is known, so End may be called again with that.
func (r *Read) End(cost time.Duration) {
	if r == nil {
		return
	}
	r.ledger.mu.Lock()
	defer r.ledger.mu.Unlock()
	a, now := r.account, time.Now()
	a.paidOff = now.Add(max(a.paidOff.Sub(now), 0) + min(cost, maxCharge))
	if !r.ended {
		r.ended, a.reads = true, a.reads-1
		<-a.underWay
	}
}
