package store

import (
	"context"
	"fmt"
)

// A backend is an ordered map of rows, with small transactions and one writer at a time.
type backend interface {
	fmt.Stringer
	rowReader
	limits() limits
	// verify checks what the rows do not show: the structure that holds them.
	verify() error
	// create stores the row unless it exists, and returns the value that is stored.
	create(ctx context.Context, row string, value []byte) ([]byte, error)
	// lead waits until there is no other writer. Meanwhile it may call preview, unless that is nil, with the
	// rows of one that seems to have gone, and with nil once those are out of date. The writer's takeCopy
	// returns the same rows if they still stand.
	lead(ctx context.Context, address string, preview func(rowReader)) (writer, error)
	leader(ctx context.Context) (string, error)
	close() error
}

// A rowReader is a back end, or a copy of one.
type rowReader interface {
	// read visits the rows in the span as they were at one moment, in order unless they are
	// damaged. A value is valid only during the call.
	read(ctx context.Context, rows span, each func(row string, value []byte) error) error
}

// A writer holds leadership. It takes one call at a time.
type writer interface {
	// write applies all of the ops or none, durably, and only while this is the leader. They must
	// be within the back end's limits and must not overlap. After an error, either may be so.
	write(ctx context.Context, ops []op) error
	// rebuild makes every row reachable by its name again, which damage to a name can prevent.
	rebuild(ctx context.Context) error
	// takeCopy returns, once, the rows as they were when leadership began, or nil if no copy was kept.
	takeCopy() rowReader
	// deposed is closed when leadership may have passed to another.
	deposed() <-chan struct{}
	release()
}

// limits bound one transaction.
type limits struct {
	ops   int
	bytes int
	// piece is the length at which a value is cut into rows.
	piece int
	// shared says that other processes may be waiting to lead.
	shared bool
}

// A span is the rows from one up to, but not including, another. The zero span is every row.
type span struct{ from, to string }

// An op puts a row. With a nil value it deletes the row, or the span up to end if that is set.
type op struct {
	row   string
	value []byte
	end   string
}

func (s span) delete() op { return op{row: s.from, end: s.to} }

func (o op) size() int { return len(o.row) + len(o.value) + len(o.end) }

// fit says how many of the leading ops make one transaction, leaving room for spare small ones.
func (l limits) fit(ops []op, spare int) int {
	bytes := 0
	for i, o := range ops {
		bytes += o.size()
		if i > 0 && (bytes > l.bytes || i+spare >= l.ops) {
			return i
		}
	}
	return len(ops)
}

// inBatches writes the ops in order, in as few transactions as the limits allow.
func (l limits) inBatches(ctx context.Context, write func(context.Context, []op) error, ops []op) error {
	for len(ops) > 0 {
		n := l.fit(ops, 0)
		if err := write(ctx, ops[:n]); err != nil {
			return err
		}
		ops = ops[n:]
	}
	return nil
}
