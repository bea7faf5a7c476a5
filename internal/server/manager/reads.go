package manager

import (
	"context"
	"time"

	"github.com/heddle-sched/heddle/internal/server/allowance"
)

const (
	// All callers' reads together get one part in readFactor of the loop's time, after readBurst.
	readFactor = 4
	readBurst  = 25 * time.Millisecond
	// longestRest bounds the wait that one long read imposes on other callers' reads.
	longestRest = 2 * time.Second
)

// query runs a function that only reads, once the core has placed what it can. What it sees may
// not be stored yet.
func query[T any](ctx context.Context, m *Manager, run func() (T, error)) (T, error) {
	return read(ctx, m, allowance.Status, atOnce, run)
}

// storedQuery is query for an answer that someone may act on, which no crash must take back.
func storedQuery[T any](ctx context.Context, m *Manager, run func() (T, error)) (T, error) {
	return read(ctx, m, allowance.Status, onceStored, run)
}

// read charges the context's caller for the time that a query holds the loop. The server's own
// queries have a queue to themselves, so that no caller can make it fail a health check.
func read[T any](ctx context.Context, m *Manager, kind allowance.Kind, when replyTime, run func() (T, error)) (T, error) {
	return readAtCost(ctx, m, kind, allowance.LoopCost, when, run)
}

type readCost func(held time.Duration) time.Duration

func readAtCost[T any](ctx context.Context, m *Manager, kind allowance.Kind, cost readCost, when replyTime, run func() (T, error)) (T, error) {
	var none T
	charged, err := m.allowances.Begin(ctx, kind)
	if err != nil {
		return none, err
	}
	defer charged.End(0)
	queue := m.queries
	if charged != nil {
		queue = m.reads
	}
	return call(ctx, m, queue, when, func() (T, error) {
		if err := ctx.Err(); err != nil {
			return none, err
		}
		if charged != nil {
			defer m.chargeSince(charged, cost, time.Now())
		}
		return run()
	})
}

func (m *Manager) chargeSince(charged *allowance.Read, cost readCost, began time.Time) {
	held := time.Since(began)
	charged.End(cost(held))
	owed := max(m.readsPaidOff.Sub(began), 0) + readFactor*held
	m.readsPaidOff = began.Add(min(owed, held+longestRest))
}

// readsRest returns how long callers' reads are to wait, to leave the loop to other work.
func (m *Manager) readsRest() time.Duration {
	return max(time.Until(m.readsPaidOff), 0) - readFactor*readBurst
}

// Charge runs work that is costly, though it does not hold the loop, within its caller's allowance.
func (m *Manager) Charge(ctx context.Context, kind allowance.Kind, work func() error) error {
	charged, err := m.allowances.Begin(ctx, kind)
	if err != nil {
		return err
	}
	began := time.Now()
	defer func() { charged.End(allowance.OffLoopCost(time.Since(began))) }()
	return work()
}
