package manager

import (
	"context"
	"io"
	"sync"

	"google.golang.org/protobuf/proto"
)

// batchBytes is where a batch is cut. With one more item it is still under gRPC's default limit.
const batchBytes = 1 << 20

// outbox carries items from the loop, which never waits for it, to one stream.
type outbox[T proto.Message] struct {
	manager *Manager
	// ready is signalled when there may be more to take.
	ready chan struct{}
	// staged belongs to the loop.
	staged *stagedBatch[T]

	mu    sync.Mutex
	items []T
	// end is why no more will come: io.EOF, or an error.
	end error
}

// stagedBatch is what one set of effects holds for one outbox.
type stagedBatch[T proto.Message] struct {
	to     *outbox[T]
	serial uint64
	items  []T
	// backlog is how many earlier items may still be unsent, or the stream is dropped. The batch
	// itself may be of any size, since a peer cannot help what one turn has for it.
	backlog int
	end     error
}

func newOutbox[T proto.Message](m *Manager) *outbox[T] {
	return &outbox[T]{manager: m, ready: make(chan struct{}, 1)}
}

// stagedBatch returns the outbox's part of the present effects.
func (o *outbox[T]) stagedBatch() *stagedBatch[T] {
	effects := &o.manager.effects
	if o.staged == nil || o.staged.serial != effects.serial {
		o.staged = &stagedBatch[T]{to: o, serial: effects.serial}
		effects.batches = append(effects.batches, o.staged)
	}
	return o.staged
}

func (o *outbox[T]) stage(item T, backlog int) {
	p := o.stagedBatch()
	p.items, p.backlog = append(p.items, item), backlog
}

// close ends the stream after what has been staged.
func (o *outbox[T]) close(cause error) { o.stagedBatch().end = cause }

func (p *stagedBatch[T]) deliver() {
	o := p.to
	o.mu.Lock()
	switch {
	case o.end != nil:
	case len(p.items) > 0 && len(o.items) > p.backlog:
		o.items, o.end = nil, ErrTooSlow
		o.manager.options.Metrics.SlowPeer()
	case len(o.items) == 0:
		o.items, o.end = p.items, p.end
	default:
		o.items, o.end = append(o.items, p.items...), p.end
	}
	o.mu.Unlock()
	p.items = nil
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

// Next waits for the next batch to send. After the last it returns io.EOF, or why the stream was
// ended. Only one goroutine may call it.
func (o *outbox[T]) Next(ctx context.Context) ([]T, error) {
	for {
		o.mu.Lock()
		waiting, end := o.items, o.end
		o.mu.Unlock()
		if len(waiting) == 0 && end != nil {
			return nil, end
		}
		if batch := o.take(waiting); len(batch) > 0 {
			return batch, nil
		}
		if err := o.manager.await(ctx, o.ready); err != nil {
			return nil, err
		}
	}
}

// take removes a batch from the front of waiting, which it measures without holding the lock.
func (o *outbox[T]) take(waiting []T) []T {
	count := 0
	for size := 0; count < len(waiting) && size < batchBytes; count++ {
		size += proto.Size(waiting[count])
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case len(o.items) < count: // The stream was dropped meanwhile.
		return nil
	case len(o.items) == count:
		o.items = nil
	default:
		o.items = o.items[count:]
	}
	return waiting[:count:count]
}

// ended returns io.EOF once the stream takes no more, for whatever cause.
func (o *outbox[T]) ended() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.end != nil {
		return io.EOF
	}
	return nil
}
