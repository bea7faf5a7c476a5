package store

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"

	"github.com/heddle-sched/heddle/internal/sleep"
)

// revokeTimeout bounds a shutdown while etcd is away. The lease then runs out by itself.
const revokeTimeout = 2 * time.Second

func (b *etcdBackend) election() string { return b.options.prefix() + "election" }

func (b *etcdBackend) leader(ctx context.Context) (address string, err error) {
	err = b.retry(ctx, func(ctx context.Context) error {
		first, err := b.client.Get(ctx, b.election()+"/", clientv3.WithFirstCreate()...)
		if err == nil && len(first.Kvs) > 0 {
			address = string(first.Kvs[0].Value)
		}
		return err
	})
	return address, err
}

// lead campaigns for as long as it takes, through any absence of etcd.
func (b *etcdBackend) lead(ctx context.Context, address string, preview func(rowReader)) (writer, error) {
	warm := b.startCopy(ctx)
	defer warm.stop()
	if preview != nil {
		var watcher sync.WaitGroup
		defer watcher.Wait()
		watching, stop := context.WithCancel(ctx)
		defer stop()
		watcher.Go(func() { b.keepPreviewing(watching, warm, preview) })
	}
	for {
		w, err := b.campaign(ctx, address)
		if err == nil {
			b.log.Info("elected")
			err = warm.handTo(ctx, w)
		}
		switch {
		case err == nil:
			return w, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !transient(err) && !errors.Is(err, ErrDeposed) && !errors.Is(err, rpctypes.ErrLeaseNotFound):
			return nil, err
		}
		b.log.Warn("the campaign for leadership was interrupted; starting again", "error", err)
		sleep.For(ctx, etcdPause)
	}
}

// keepPreviewing gives preview the rows while the leader is late to renew its lease, until ctx ends.
func (b *etcdBackend) keepPreviewing(ctx context.Context, warm *warmCopy, preview func(rowReader)) {
	// A healthy leader may renew at just half, so one look is not enough.
	const looksPerLease, lateLooks = 20, 3
	for looks := 0; sleep.For(ctx, b.options.Lease/looksPerLease); {
		looks++
		if !b.isLeaderLate(ctx) {
			looks = 0
		}
		if warm.isFrozen() {
			continue
		}
		preview(nil)
		if looks >= lateLooks {
			if rows := warm.freeze(); rows != nil {
				preview(rows)
			}
		}
	}
}

// isLeaderLate reports whether under half of its lease is left, in whole seconds. It is false if that cannot be told.
func (b *etcdBackend) isLeaderLate(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, b.options.Lease/2)
	defer cancel()
	first, err := b.client.Get(ctx, b.election()+"/", append(clientv3.WithFirstCreate(), clientv3.WithSerializable())...)
	if err != nil || len(first.Kvs) == 0 {
		return false
	}
	lease, err := b.client.TimeToLive(ctx, clientv3.LeaseID(first.Kvs[0].Lease))
	return err == nil && lease.TTL < lease.GrantedTTL/2
}

func (b *etcdBackend) campaign(ctx context.Context, address string) (_ *etcdWriter, err error) {
	var lease *clientv3.LeaseGrantResponse
	err = b.retry(ctx, func(ctx context.Context) (err error) {
		lease, err = b.client.Grant(ctx, int64(b.options.Lease/time.Second))
		return err
	})
	if err != nil {
		return nil, err
	}
	// A restarted etcd renews every lease, and we would wait behind our own last term.
	if old := b.unrevoked.Swap(0); old != 0 {
		b.revoke(clientv3.LeaseID(old))
	}

	w := &etcdWriter{backend: b, lease: lease.ID, compactNow: make(chan struct{}, 1)}
	w.ctx, w.depose = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			w.release()
		}
	}()
	defer context.AfterFunc(ctx, func() { w.depose(ErrDeposed) })()

	// An abandoned campaign tidies up within its client's context, and would block there while etcd
	// is away. So it gets a client whose context ends with it.
	client := clientv3.NewCtxClient(w.ctx)
	client.KV, client.Watcher = b.client.KV, b.client.Watcher
	// The lease is renewed on a stream of its own: the last one's may lead to a member that hangs.
	client.Lease = clientv3.NewLeaseFromLeaseClient(clientv3.RetryLeaseClient(b.client), b.client, b.options.Lease)
	w.background.Go(func() {
		<-w.ctx.Done()
		client.Lease.Close()
	})
	session, err := concurrency.NewSession(client, concurrency.WithLease(lease.ID))
	if err != nil {
		return nil, cmp.Or(context.Cause(w.ctx), err)
	}
	w.background.Go(func() {
		<-session.Done()
		w.depose(ErrDeposed)
	})

	election := concurrency.NewElection(session, b.election())
	for err = rpctypes.ErrCompacted; errors.Is(err, rpctypes.ErrCompacted); {
		// Campaigning again on one session keeps our place in the election.
		err = election.Campaign(clientv3.WithRequireLeader(w.ctx), address)
	}
	if w.ctx.Err() != nil {
		return nil, ErrDeposed
	}
	if err != nil {
		return nil, err
	}
	w.key, w.elected = election.Key(), election.Rev()
	if err := w.confirm(); err != nil {
		return nil, err
	}
	w.background.Go(w.watchKey)
	if !b.options.KeepHistory {
		w.background.Go(w.keepCompacting)
	}
	return w, nil
}

// watchKey lets an idle leader learn that its key has gone. A busy one learns from its next write.
func (w *etcdWriter) watchKey() {
	client := w.backend.client
	for ; w.ctx.Err() == nil; sleep.For(w.ctx, etcdPause) {
		now, err := client.Get(w.ctx, w.key)
		if err != nil {
			continue
		}
		if len(now.Kvs) == 0 {
			w.depose(ErrDeposed)
			return
		}
		ctx, cancel := context.WithCancel(w.ctx)
		<-client.Watch(ctx, w.key, clientv3.WithRev(now.Header.Revision+1), clientv3.WithFilterPut())
		cancel()
	}
}

func (w *etcdWriter) deposed() <-chan struct{} { return w.ctx.Done() }

// release revokes the lease, which deletes the leader key and so wakes the next candidate.
func (w *etcdWriter) release() {
	w.depose(ErrDeposed)
	w.backend.revoke(w.lease)
	w.background.Wait()
}

func (b *etcdBackend) revoke(lease clientv3.LeaseID) {
	ctx, cancel := context.WithTimeout(context.Background(), revokeTimeout)
	defer cancel()
	err := b.retry(ctx, func(ctx context.Context) error {
		_, err := b.client.Revoke(ctx, lease)
		return err
	})
	if err != nil && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		b.unrevoked.Store(int64(lease))
	}
}
