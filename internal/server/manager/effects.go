package manager

// effects are all that the loop has decided to tell the world, and has not told it yet.
type effects struct {
	// serial tells this set of effects from earlier ones.
	serial  uint64
	batches []interface{ deliver() }
	// signals are closed: replies, and news for watchers.
	signals []chan struct{}
}

func (e *effects) signal(signal chan struct{}) { e.signals = append(e.signals, signal) }

// seal returns the effects so far, which the loop never touches again, and starts afresh.
func (e *effects) seal() effects {
	sealed := *e
	*e = effects{serial: e.serial + 1}
	return sealed
}

// deliver never blocks, and may run on any goroutine. Sets must be delivered in order.
func (e *effects) deliver() {
	for _, stagedBatch := range e.batches {
		stagedBatch.deliver()
	}
	for _, signal := range e.signals {
		close(signal)
	}
}
