package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/sleep"
)

const (
	// etcdTimeout is how long a request is tried before etcd counts as unreachable.
	etcdTimeout = 10 * time.Second
	// etcdAttempt bounds a first try, so that the next can go to another member if one hangs. Each
	// try that runs out of time gives the next twice as long.
	etcdAttempt = time.Second
	etcdPause   = 50 * time.Millisecond
)

// etcdBackend keeps the rows under PREFIX/state/, and holds the election under PREFIX/election/.
type etcdBackend struct {
	client  *clientv3.Client
	members *memberWatch
	options EtcdOptions
	log     *slog.Logger
	rows    string
	// unrevoked is a lease of ours that etcd could not be told to end.
	unrevoked atomic.Int64
}

func openEtcd(ctx context.Context, options EtcdOptions, log *slog.Logger) (*etcdBackend, error) {
	options.Lease = cmp.Or(options.Lease, DefaultEtcdLease)
	b := &etcdBackend{options: options, log: log, rows: options.prefix() + "state/"}
	config, err := options.clientConfig()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	if err := reach(ctx, config); err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	b.members, err = watchMembers(config, log)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	config.DialTimeout = etcdTimeout
	if len(config.Endpoints) > 1 {
		config.DialOptions = append(slices.Clip(config.DialOptions), grpc.WithContextDialer(b.members.dial))
	}
	b.client, err = clientv3.New(config)
	if err != nil {
		b.members.stop()
		return nil, fmt.Errorf("%s: %w", b, err)
	}
	return b, nil
}

// reach waits for a connection. etcd's client would say only that time ran out, and hide the cause,
// such as a certificate that is not trusted.
func reach(ctx context.Context, config clientv3.Config) error {
	config.Username, config.Password = "", ""
	client, err := clientv3.New(config)
	if err != nil {
		return err
	}
	defer client.Close()
	cause := "no answer"
	for ctx.Err() == nil {
		_, err := etcdserverpb.NewClusterClient(client.ActiveConnection()).
			MemberList(ctx, &etcdserverpb.MemberListRequest{}, grpc.WaitForReady(false))
		if ctx.Err() == nil && !transient(err) {
			return nil
		}
		if status.Code(err) == codes.Unavailable {
			cause = status.Convert(err).Message()
		}
		// Waiting fixes no certificate, though another endpoint may have a good one.
		if len(config.Endpoints) == 1 && strings.Contains(cause, "tls: ") {
			break
		}
		sleep.For(ctx, etcdPause)
	}
	return fmt.Errorf("cannot connect: %s", cause)
}

func (b *etcdBackend) String() string {
	return fmt.Sprintf("etcd at %s under %s", strings.Join(b.options.Endpoints, ","), b.options.prefix())
}

// etcd takes 1.5 MiB by default, and each key gains a prefix. See nest for the number of operations.
func (b *etcdBackend) limits() limits {
	return limits{ops: 1000, bytes: 1 << 20, piece: 1 << 20, shared: true}
}

func (b *etcdBackend) read(ctx context.Context, rows span, each func(string, []byte) error) error {
	return b.readAt(ctx, 0, rows, each)
}

// readAt reads the present for the revision 0. A value may be kept.
func (b *etcdBackend) readAt(ctx context.Context, revision int64, rows span, each func(string, []byte) error) error {
	from, to := b.rows+rows.from, b.rows+rows.to
	if rows.to == "" {
		to = clientv3.GetPrefixRangeEnd(b.rows)
	}
	size := pageSize{rows: safePageRows}
	for {
		var page *clientv3.GetResponse
		err := b.retryFrom(ctx, etcdTimeout/2, func(ctx context.Context) (err error) {
			page, err = size.get(ctx, b.client, from, clientv3.WithRange(to), clientv3.WithRev(revision))
			return err
		})
		if errors.Is(err, rpctypes.ErrCompacted) {
			return errOvertaken
		}
		if err != nil {
			return err
		}
		for _, kv := range page.Kvs {
			if err := each(string(kv.Key[len(b.rows):]), kv.Value); err != nil {
				return err
			}
		}
		if !page.More {
			return nil
		}
		revision, from = cmp.Or(revision, page.Header.Revision), string(page.Kvs[len(page.Kvs)-1].Key)+"\x00"
	}
}

func (b *etcdBackend) verify() error { return nil }

func (b *etcdBackend) create(ctx context.Context, row string, value []byte) (stored []byte, err error) {
	key := b.rows + row
	err = b.retry(ctx, func(ctx context.Context) error {
		// Look first: etcd over its quota refuses a transaction that might write.
		found, err := b.client.Get(ctx, key)
		if err != nil {
			return err
		}
		if len(found.Kvs) > 0 {
			stored = found.Kvs[0].Value
			return nil
		}
		reply, err := b.client.Txn(ctx).If(clientv3.Compare(clientv3.CreateRevision(key), "=", 0)).
			Then(clientv3.OpPut(key, string(value))).Else(clientv3.OpGet(key)).Commit()
		stored = value
		if err == nil && !reply.Succeeded {
			stored = reply.Responses[0].GetResponseRange().Kvs[0].Value
		}
		return err
	})
	return stored, err
}

func (b *etcdBackend) close() error {
	b.members.stop()
	return b.client.Close()
}

// retry repeats a request, which must be safe to repeat, while etcd is away and ctx lasts.
func (b *etcdBackend) retry(ctx context.Context, request func(context.Context) error) error {
	return b.retryFrom(ctx, etcdAttempt, request)
}

func (b *etcdBackend) retryFrom(ctx context.Context, limit time.Duration, request func(context.Context) error) error {
	deadline := time.Now().Add(max(etcdTimeout, b.options.Lease))
	for {
		attempt, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), limit)
		err := request(attempt)
		if attempt.Err() != nil {
			limit = min(2*limit, etcdTimeout)
		}
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, rpctypes.ErrNoSpace):
			return fmt.Errorf("%w: compact and defragment etcd, then run 'etcdctl alarm disarm'", err)
		case !transient(err):
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("etcd does not answer: %w", err)
		}
		sleep.For(ctx, etcdPause)
	}
}

func transient(err error) bool {
	code := status.Code(err)
	if known, ok := errors.AsType[rpctypes.EtcdError](err); ok {
		code = known.Code()
	}
	return code == codes.Unavailable || code == codes.DeadlineExceeded || code == codes.Canceled ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, rpctypes.ErrTooManyRequests) ||
		// etcd passes on its own side of a deadline, and a proposal that raft drops, without a code.
		code == codes.Unknown && (strings.Contains(err.Error(), "deadline exceeded") || strings.Contains(err.Error(), "proposal dropped"))
}
