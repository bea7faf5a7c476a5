package manager

import (
	"context"
	"sync"
)

// entriesPerCommand bounds what the loop takes from one node at a time, but for a single report.
const entriesPerCommand = 256

// inbox has a node's reports that the loop has yet to take. They share one place in its queue, so no
// node can crowd out the others, and a loop that is behind answers many reports in one message.
type inbox struct {
	mu      sync.Mutex
	reports []*report
	entries int
	// emptied is closed when they are taken. It is nil while no report waits for that.
	emptied chan struct{}
}

// add reports whether the inbox was empty. If it is full, add returns what to wait for instead.
func (in *inbox) add(r *report) (isFirst bool, emptied <-chan struct{}) {
	in.mu.Lock()
	defer in.mu.Unlock()
	entries := in.entries + max(r.entries(), 1)
	if len(in.reports) > 0 && entries > entriesPerCommand {
		in.emptied = make(chan struct{})
		return false, in.emptied
	}
	in.reports, in.entries = append(in.reports, r), entries
	return len(in.reports) == 1, nil
}

func (in *inbox) take() (reports []*report) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.emptied != nil {
		close(in.emptied)
	}
	reports, in.reports, in.entries, in.emptied = in.reports, nil, 0, nil
	return reports
}

// queueReport waits for room, and not for the report to be applied.
func (s *NodeSession) queueReport(ctx context.Context, r *report) error {
	m := s.manager
	return m.whileUnread(&s.node.heartbeat, func() error {
		isFirst, emptied := s.inbox.add(r)
		if emptied != nil {
			if err := m.await(ctx, emptied); err != nil {
				return err
			}
			isFirst, _ = s.inbox.add(r) // Nobody else adds to it.
		}
		if !isFirst {
			return nil
		}
		return m.enqueue(ctx, m.reports, request{run: s.applyInbox})
	})
}

func (s *NodeSession) applyInbox() {
	m := s.manager
	for _, r := range s.inbox.take() {
		// What a replaced stream still brings may be stale, and the new one has restated it.
		if !s.isCurrent() {
			return
		}
		m.applyReport(s, r)
		if r.leaseStamp != 0 {
			m.renewLease(s, r.leaseStamp)
		}
		m.dispatch()
	}
}
