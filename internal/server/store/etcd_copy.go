package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/heddle-sched/heddle/internal/sleep"
)

const (
	// copyAfter spares a candidate that wins at once from reading the state twice.
	copyAfter = 250 * time.Millisecond
	// recopyPause spares etcd when a copy fails again and again.
	recopyPause = time.Second
	// catchUpTimeout is how long a winner waits for its copy, before it reads the state instead.
	catchUpTimeout = 2 * time.Second
	// maxWatchBytes is more than is written between two compactions.
	maxWatchBytes = 4 * compactAfter

	positionRow = onceSpace + string(PositionKey)
)

var errCopyLost = errors.New("etcd no longer has the history that the copy was made from")

// A warmCopy is a standby's copy of the rows, which a watch keeps up to date.
type warmCopy struct {
	backend *etcdBackend
	cancel  context.CancelFunc
	stopped chan struct{}
	// revision is how far the copy has come, and 0 while there is none. Each change signals advanced.
	revision atomic.Int64
	advanced chan struct{}

	// turn belongs to keep until it has stopped. It is the revision of a leader's last write.
	turn int64

	// Only keep changes the rows, and so it reads them without the lock.
	mu   sync.Mutex
	rows copiedRows
	// frozen is nil unless the rows are as they were at the last freeze.
	frozen *copiedRows
}

// copiedRows is every row at one moment.
type copiedRows map[string][]byte

func (r copiedRows) read(_ context.Context, rows span, each func(string, []byte) error) error {
	for _, row := range slices.Sorted(maps.Keys(r)) {
		if row < rows.from || rows.to != "" && row >= rows.to {
			continue
		}
		if err := each(row, r[row]); err != nil {
			return err
		}
	}
	return nil
}

func (b *etcdBackend) startCopy(ctx context.Context) *warmCopy {
	c := &warmCopy{backend: b, stopped: make(chan struct{}), advanced: make(chan struct{}, 1)}
	ctx, c.cancel = context.WithCancel(ctx)
	go c.keep(ctx)
	return c
}

func (c *warmCopy) stop() {
	c.cancel()
	<-c.stopped
}

// freeze returns the rows as they are now, or nil if there are none.
func (c *warmCopy) freeze() *copiedRows {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rows != nil {
		c.frozen = new(maps.Clone(c.rows))
	}
	return c.frozen
}

func (c *warmCopy) isFrozen() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.frozen != nil
}

func (c *warmCopy) replace(rows copiedRows) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rows, c.frozen = rows, nil
}

// handTo gives the rows to a writer that has just won, if they are up to date. The writer takes a turn,
// and gets the copy only once that has come through the watch: etcd sends changes in order, so none from
// before it can be missing. After an error the writer is released.
func (c *warmCopy) handTo(ctx context.Context, w *etcdWriter) error {
	before := c.revision.Load()
	if before == 0 {
		return nil
	}
	if err := w.write(ctx, nil); err != nil {
		w.release()
		return err
	}
	// A copy that had the turn's revision before the turn was taken is of another history.
	if turn := w.written.Load(); before < turn {
		w.copied = c.stopAt(turn)
	}
	if w.copied == nil {
		c.backend.log.Warn("this standby's copy of the state is behind, so it reads the state instead")
	}
	return nil
}

// stopAt returns the rows once a turn has reached them, or nil if it does not.
func (c *warmCopy) stopAt(turn int64) rowReader {
	timeout := time.After(catchUpTimeout)
	for now := c.revision.Load(); now != 0 && now < turn; now = c.revision.Load() {
		select {
		case <-c.advanced:
		case <-c.stopped:
			return nil
		case <-timeout:
			return nil
		}
	}
	if c.stop(); c.revision.Load() == 0 || c.turn != turn {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.frozen != nil {
		return c.frozen
	}
	return c.rows
}

func (c *warmCopy) keep(ctx context.Context) {
	defer close(c.stopped)
	for pause := copyAfter; sleep.For(ctx, pause); pause = recopyPause {
		err := c.fill(ctx)
		for err == nil {
			// Without a position, nothing would show that the next stream is of the same history.
			if err = c.follow(ctx); transient(err) && c.rows[positionRow] != nil && sleep.For(ctx, etcdPause) {
				err = nil
			}
		}
		if ctx.Err() != nil {
			return
		}
		c.replace(nil)
		c.advance(0)
		c.backend.log.Warn("this standby has no copy of the state, and will read it again", "error", err)
	}
}

func (c *warmCopy) advance(revision int64) {
	c.revision.Store(revision)
	select {
	case c.advanced <- struct{}{}:
	default:
	}
}

func (c *warmCopy) fill(ctx context.Context) error {
	b, rows := c.backend, copiedRows{}
	turn, revision, err := b.getAt(ctx, b.turnKey(), 0)
	if err != nil {
		return err
	}
	err = b.readAt(ctx, revision, span{}, func(row string, value []byte) error {
		rows[row] = value
		return nil
	})
	if err != nil {
		return err
	}
	c.turn = turn.GetModRevision()
	c.replace(rows)
	c.advance(revision)
	b.log.Info("this standby has a copy of the state", "rows", len(rows))
	return nil
}

// follow applies changes until its stream breaks. etcd's client would resume by itself, even on an
// etcd that was restored from a snapshot and has used the same revisions for other changes.
func (c *warmCopy) follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	b := c.backend
	stream, err := etcdserverpb.NewWatchClient(b.client.ActiveConnection()).Watch(ctx, grpc.MaxCallRecvMsgSize(maxWatchBytes))
	if err != nil {
		return err
	}
	// If this fails, the stream gives the cause.
	_ = stream.Send(&etcdserverpb.WatchRequest{RequestUnion: &etcdserverpb.WatchRequest_CreateRequest{CreateRequest: &etcdserverpb.WatchCreateRequest{
		Key: []byte(b.rows), RangeEnd: []byte(b.turnKey() + "\x00"), StartRevision: c.revision.Load() + 1,
	}}})
	for {
		reply, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case reply.Canceled:
			return errors.New("etcd ended the watch: " + cmp.Or(reply.CancelReason, "its start is compacted"))
		case reply.Created:
			if err := c.checkHistory(ctx); err != nil {
				return err
			}
		}
		c.apply(reply.Events)
	}
}

// checkHistory makes sure that etcd had, at the copy's revision, the copy's last write and commit.
func (c *warmCopy) checkHistory(ctx context.Context) error {
	b, revision := c.backend, c.revision.Load()
	turn, _, err := b.getAt(ctx, b.turnKey(), revision)
	if err != nil {
		return err
	}
	position, _, err := b.getAt(ctx, b.rows+positionRow, revision)
	if err == nil && (turn.GetModRevision() != c.turn || !bytes.Equal(position.GetValue(), c.rows[positionRow])) {
		return errCopyLost
	}
	return err
}

// apply takes whole revisions, as etcd sends them.
func (c *warmCopy) apply(events []*mvccpb.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range events {
		key := string(event.Kv.Key)
		switch row, isRow := strings.CutPrefix(key, c.backend.rows); {
		case key == c.backend.turnKey():
			c.turn = event.Kv.ModRevision
		case isRow && event.Type == clientv3.EventTypeDelete:
			delete(c.rows, row)
			c.frozen = nil
		case isRow:
			c.rows[row], c.frozen = event.Kv.Value, nil
		}
	}
	if len(events) > 0 {
		c.advance(events[len(events)-1].Kv.ModRevision)
	}
}

// getAt returns a key as it was at a revision, or is now for 0, and etcd's present revision.
func (b *etcdBackend) getAt(ctx context.Context, key string, revision int64) (found *mvccpb.KeyValue, present int64, err error) {
	err = b.retry(ctx, func(ctx context.Context) error {
		reply, err := b.client.Get(ctx, key, clientv3.WithRev(revision))
		if err != nil {
			return err
		}
		if present = reply.Header.Revision; len(reply.Kvs) > 0 {
			found = reply.Kvs[0]
		}
		return nil
	})
	return found, present, err
}
