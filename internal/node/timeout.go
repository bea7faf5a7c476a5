package node

import "time"

// SetTimeout implements nodeclient.Timer.
func (t *task) SetTimeout(timeout time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.newTimeout = &timeout
	t.sendTimeout()
}

// sendTimeout is called with the lock held, and again once there is a link.
func (t *task) sendTimeout() {
	if t.link == nil || t.newTimeout == nil {
		return
	}
	if err := t.link.SetTimeout(*t.newTimeout); err != nil {
		t.agent.log.Warn("a task keeps the timeout that it started with", "container", t.Container, "error", err)
	}
}
