package manager

import (
	"errors"
	"runtime/debug"
)

// ErrBroken is why the loop stops of its own accord.
var ErrBroken = errors.New("the scheduler stopped after a fault in Heddle, since its totals could no longer be trusted; the log has the details")

// stopOnFault turns a panic into the end of the loop. A change that was cut short cannot be taken
// back, and to go on would be to grant and kill by totals that are wrong. The turn's effects are
// never released, so nobody is told of any part of it.
func (m *Manager) stopOnFault(err *error) {
	if fault := recover(); fault != nil {
		m.logFault("the scheduling loop panicked, and stops", fault)
		*err = ErrBroken
	}
}

// answer runs a query. One that panics fails alone, unless it has left its mark: some queries
// place work on the live totals, and take it back.
func (m *Manager) answer(r request) {
	defer func() {
		if fault := recover(); fault != nil {
			m.logFault("a query panicked", fault)
			if problems := m.core.Audit().Problems; len(problems) > 0 {
				panic("the totals differ from their recount after a query: " + problems[0])
			}
		}
	}()
	m.serve(r)
}

func (m *Manager) logFault(message string, fault any) {
	m.options.Metrics.InternalError()
	m.log.Error(message, "panic", fault, "stack", string(debug.Stack()))
}
