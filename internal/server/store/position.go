package store

import (
	"context"
	"fmt"

	"github.com/heddle-sched/heddle/internal/rpc/position"
)

// PositionKey is the record, among those of ListOnce, that has the position of the latest commit.
const PositionKey Key = "history/position"

// Replace sets or deletes a few small records among those of ListOnce, in one step. Unlike PutOnce it
// overwrites, and only the leader can. It does not count as a commit. Any error ends the term.
func (t *Term) Replace(ctx context.Context, changes ...Change) error {
	if err := t.usable(ctx); err != nil {
		return err
	}
	ops := make([]op, len(changes))
	for i, change := range changes {
		ops[i] = onceOp(change)
	}
	if err := t.write(t.ctx, ops); err != nil {
		return fmt.Errorf("writing the state: %w", err)
	}
	return nil
}

func onceOp(change Change) op {
	o := op{row: onceSpace + string(change.Key)}
	if change.Value != nil {
		o.value = seal(o.row, change.Value)
	}
	return o
}

// Track has each commit raise the revision from start, store the position, and pass it to stored
// before it returns. It must come before the first commit.
func (t *Term) Track(start position.Position, stored func(position.Position)) {
	t.position.Store(&start)
	t.stored = stored
}

// Position returns that of the latest commit, or the zero value before Track.
func (t *Term) Position() position.Position {
	if p := t.position.Load(); p != nil {
		return *p
	}
	return position.Position{}
}

// writeCommit writes a journal entry's rows and then the position, which so never runs ahead.
func (t *Term) writeCommit(ops []op) error {
	next := t.Position()
	if next.Cluster == "" {
		return t.limits.inBatches(t.ctx, t.write, ops)
	}
	next.Revision++
	if err := t.limits.inBatches(t.ctx, t.write, append(ops, onceOp(Change{PositionKey, next.Encode()}))); err != nil {
		return err
	}
	t.position.Store(&next)
	t.stored(next)
	return nil
}

// Abort ends the term with a cause, which Err then returns.
func (t *Term) Abort(cause error) { t.end(cause) }
