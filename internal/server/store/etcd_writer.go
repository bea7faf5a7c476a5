package store

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// History is compacted this often, or after this much has been written, up to where it stood the
// time before. That keeps between one and two such spans, far below etcd's quota of 2 GiB.
const (
	compactEvery = time.Minute
	compactAfter = 64 << 20
	// rowOverhead is roughly what etcd stores with each version of a key, beyond the row itself.
	rowOverhead = 100
)

// An etcdWriter is a candidate in the election, and then its winner.
type etcdWriter struct {
	backend    *etcdBackend
	lease      clientv3.LeaseID
	ctx        context.Context
	depose     context.CancelCauseFunc
	background sync.WaitGroup

	// key is the leader key, and elected the revision that created it.
	key     string
	elected int64
	// written is the revision of the last write, which every write leaves on the turn key.
	written atomic.Int64
	copied  rowReader

	uncompacted int
	compactNow  chan struct{}
}

func (b *etcdBackend) turnKey() string { return b.options.prefix() + "turn" }

func (w *etcdWriter) takeCopy() (rows rowReader) {
	rows, w.copied = w.copied, nil
	return rows
}

func (w *etcdWriter) leading() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(w.key), "=", w.elected)
}

// confirm checks that the lease outlived the campaign, and finds where the last leader stopped.
func (w *etcdWriter) confirm() error {
	return w.backend.retry(w.ctx, func(ctx context.Context) error {
		reply, err := w.backend.client.Txn(ctx).If(w.leading()).Then(clientv3.OpGet(w.backend.turnKey())).Commit()
		if err != nil {
			return err
		}
		if !reply.Succeeded {
			return ErrDeposed
		}
		for _, kv := range reply.Responses[0].GetResponseRange().Kvs {
			w.written.Store(kv.ModRevision)
		}
		return nil
	})
}

// write is fenced twice: on the leader key, and on the turn key being as the last write left it.
// The second makes retries safe. Of all the tries of a write only one can take effect, and a try
// that is held up on the way cannot land after a later write.
func (w *etcdWriter) write(ctx context.Context, ops []op) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(w.ctx, func() { cancel(ErrDeposed) })()

	requests := make([]clientv3.Op, 0, len(ops)+1)
	for _, o := range ops {
		requests = append(requests, w.request(o))
		w.uncompacted += o.size() + rowOverhead
	}
	requests = append(nest(requests), clientv3.OpPut(w.backend.turnKey(), ""))
	if w.uncompacted > compactAfter {
		w.uncompacted = 0
		select {
		case w.compactNow <- struct{}{}:
		default:
		}
	}
	tries := 0
	return w.backend.retry(ctx, func(ctx context.Context) error {
		tries++
		reply, err := w.backend.client.Txn(ctx).
			If(w.leading(), clientv3.Compare(clientv3.ModRevision(w.backend.turnKey()), "=", w.written.Load())).
			Then(requests...).Else(clientv3.OpGet(w.key), clientv3.OpGet(w.backend.turnKey())).Commit()
		if err != nil {
			return err
		}
		if reply.Succeeded {
			w.written.Store(reply.Header.Revision)
			return nil
		}
		key, turn := reply.Responses[0].GetResponseRange().Kvs, reply.Responses[1].GetResponseRange().Kvs
		// A restored snapshot can bring back our own leader key, with a turn from before our last write.
		if tries == 1 || len(key) == 0 || key[0].CreateRevision != w.elected || len(turn) == 0 || turn[0].ModRevision < w.written.Load() {
			return ErrDeposed
		}
		// We still lead, so it was an earlier try that took the turn.
		w.written.Store(turn[0].ModRevision)
		return nil
	})
}

// nest groups many requests into inner transactions. etcd's default limit of 128 operations counts
// those of the outer transaction and of one inner one, and with a round trip for every 128 records
// a checkpoint would fall behind the commits.
func nest(requests []clientv3.Op) []clientv3.Op {
	const group = 100
	if len(requests) <= group {
		return requests
	}
	var nested []clientv3.Op
	for some := range slices.Chunk(requests, group) {
		nested = append(nested, clientv3.OpTxn(nil, some, nil))
	}
	return nested
}

func (w *etcdWriter) request(o op) clientv3.Op {
	rows := w.backend.rows
	switch {
	case o.value != nil:
		return clientv3.OpPut(rows+o.row, string(o.value))
	case o.end != "":
		return clientv3.OpDelete(rows+o.row, clientv3.WithRange(rows+o.end))
	default:
		return clientv3.OpDelete(rows + o.row)
	}
}

func (w *etcdWriter) rebuild(context.Context) error { return nil }

func (w *etcdWriter) keepCompacting() {
	ticker := time.NewTicker(compactEvery)
	defer ticker.Stop()
	for compacted, next := int64(0), w.written.Load(); ; {
		select {
		case <-w.ctx.Done():
			return
		case <-ticker.C:
		case <-w.compactNow:
			ticker.Reset(compactEvery)
		}
		upTo := next
		next = w.written.Load()
		if upTo <= compacted {
			continue
		}
		err := w.backend.retry(w.ctx, func(ctx context.Context) error {
			_, err := w.backend.client.Compact(ctx, upTo)
			return err
		})
		if err == nil || errors.Is(err, rpctypes.ErrCompacted) {
			compacted = upTo
		} else if w.ctx.Err() == nil {
			w.backend.log.Warn("cannot compact etcd's history; unless etcd does so itself, it will reach its quota", "error", err)
		}
	}
}
