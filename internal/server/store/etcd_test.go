package store

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

func clientOf(s *Store) *clientv3.Client { return s.backend.(*etcdBackend).client }

func TestADeposedLeaderCannotWrite(t *testing.T) {
	t.Parallel()
	options := etcdOptions(sharedEtcd(t))
	old, standby := mustOpen(t, options), mustOpen(t, options)
	first := mustLead(t, old)
	check(t, first.Commit(t.Context(), []Change{{"a", []byte("1")}}))
	w := first.writer.(*etcdWriter)
	// This copy hears nothing of what follows, like a process that is frozen.
	frozen := &etcdWriter{backend: w.backend, ctx: t.Context(), key: w.key, elected: w.elected}
	frozen.written.Store(w.written.Load())

	next := leadLater(t, standby, "standby:1")
	_, err := clientOf(standby).Revoke(t.Context(), w.lease)
	check(t, err)
	second := next()
	wantError(t, frozen.write(t.Context(), []op{{row: "record/a", value: []byte("stale")}}), ErrDeposed)
	<-first.Done()
	wantError(t, first.Err(), ErrDeposed)
	wantState(t, second, model{"a": []byte("1")})
	if stale := rowsOf(t, standby.backend)["record/a"]; stale != nil {
		t.Errorf("the old leader wrote %q", stale)
	}
}

// A forgetfulKV loses the answer to one transaction, and keeps it to send again.
type forgetfulKV struct {
	clientv3.KV
	lost clientv3.Txn
}

type forgetfulTxn struct {
	clientv3.Txn
	kv *forgetfulKV
}

func (kv *forgetfulKV) Txn(ctx context.Context) clientv3.Txn {
	return forgetfulTxn{kv.KV.Txn(context.WithoutCancel(ctx)), kv}
}

func (t forgetfulTxn) If(cs ...clientv3.Cmp) clientv3.Txn   { t.Txn.If(cs...); return t }
func (t forgetfulTxn) Then(ops ...clientv3.Op) clientv3.Txn { t.Txn.Then(ops...); return t }
func (t forgetfulTxn) Else(ops ...clientv3.Op) clientv3.Txn { t.Txn.Else(ops...); return t }

func (t forgetfulTxn) Commit() (*clientv3.TxnResponse, error) {
	reply, err := t.Txn.Commit()
	if t.kv.lost == nil && err == nil {
		t.kv.lost = t.Txn
		return nil, rpctypes.ErrTimeout
	}
	return reply, err
}

func TestARepeatedWriteTakesEffectOnce(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, etcdOptions(sharedEtcd(t)))
	// A transaction that is not a write, such as the campaign's, must not be the one that is lost.
	kv := &forgetfulKV{KV: clientOf(s).KV, lost: forgetfulTxn{}}
	clientOf(s).KV = kv
	w, err := s.backend.lead(t.Context(), "leader:1", nil)
	check(t, err)
	defer w.release()

	kv.lost = nil
	check(t, w.write(t.Context(), []op{{row: "row", value: []byte("first")}}))
	check(t, w.write(t.Context(), []op{{row: "row", value: []byte("second")}}))
	_, err = kv.lost.Commit()
	check(t, err)
	if got := string(rowsOf(t, s.backend)["row"]); got != "second" {
		t.Errorf("a late copy of the first write left %q", got)
	}
}

func TestEtcdRestarts(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	longLease, shortLease := etcdOptions(server), etcdOptions(server)
	shortLease.Etcd.Lease = DefaultEtcdLease
	longStore, shortStore := mustOpen(t, longLease), mustOpen(t, shortLease)
	outlasts, runsOut := mustLead(t, longStore), mustLead(t, shortStore)
	standby := leadLater(t, mustOpen(t, longLease), "standby:1")
	check(t, outlasts.Commit(t.Context(), []Change{{"before", []byte("1")}}))

	server.Kill()
	committed := make(chan error)
	go func() { committed <- outlasts.Commit(t.Context(), []Change{{"during", []byte("2")}}) }()
	wantError(t, runsOut.Commit(t.Context(), []Change{{"during", []byte("2")}}), ErrDeposed)
	again := leadLater(t, shortStore, "again:1")
	check(t, server.Restart())

	check(t, <-committed)
	again().Resign()
	outlasts.Resign()
	wantState(t, standby(), model{"before": []byte("1"), "during": []byte("2")})
}

func TestHistoryIsCompactedUnlessItIsToBeKept(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	for _, keep := range []bool{true, false} {
		options := etcdOptions(server)
		options.Etcd.KeepHistory = keep
		s := mustOpen(t, options)
		term := mustLead(t, s)
		compacted := func() bool {
			// As if a great deal had been written.
			term.writer.(*etcdWriter).uncompacted = compactAfter
			check(t, term.Commit(t.Context(), []Change{{"a", []byte("1")}}))
			_, err := clientOf(s).Get(t.Context(), "any", clientv3.WithRev(1))
			return errors.Is(err, rpctypes.ErrCompacted)
		}
		if !keep {
			eventually(t, "a compaction", compacted)
			continue
		}
		for range 20 {
			if compacted() {
				t.Fatal("history that was to be kept is gone")
			}
		}
	}
}

func TestEtcdOverItsQuota(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, etcdOptions(etcdtest.Start(t, "--quota-backend-bytes", "1000000")))
	term := mustLead(t, s)
	n := 0
	for term.Commit(t.Context(), []Change{{Key(fmt.Sprint("k", n)), noise(1, 100_000)}}) == nil {
		n++
	}
	wantMessage(t, term.Err(), "database space exceeded: compact and defragment etcd")
	backup, err := s.Backup(t.Context())
	check(t, err)
	// etcd may apply the write that takes it over.
	if held := backup.Summary().Records; held != n && held != n+1 {
		t.Errorf("after %d commits there are %d records", n, held)
	}
}

// selfSigned writes a certificate for loopback that is its own authority, and its key.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: true, BasicConstraintsValid: true,
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	check(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	check(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}), 0o600))
	return certFile, keyFile
}

func TestEtcdWithTLSAndAPassword(t *testing.T) {
	t.Parallel()
	cert, key := selfSigned(t)
	options := etcdOptions(etcdtest.Start(t, "--cert-file", cert, "--key-file", key, "--trusted-ca-file", cert, "--client-cert-auth", "--bcrypt-cost", "4"))
	options.Etcd.CAFile, options.Etcd.CertFile, options.Etcd.KeyFile = cert, cert, key
	s := mustOpen(t, options)
	term := mustLead(t, s)
	check(t, term.Commit(t.Context(), []Change{{"a", []byte("1")}}))
	term.Resign()

	untrusting := options
	untrusting.Etcd.CAFile, _ = selfSigned(t)
	_, err := Open(t.Context(), untrusting)
	wantMessage(t, err, "certificate signed by unknown authority")

	// The user may touch nothing outside the prefix.
	ctx, client, prefix := t.Context(), clientOf(s), options.Etcd.prefix()
	must := func(_ any, err error) { t.Helper(); check(t, err) }
	for _, name := range []string{"root", "heddle"} {
		must(client.UserAdd(ctx, name, "secret"))
		must(client.RoleAdd(ctx, name))
		must(client.UserGrantRole(ctx, name, name))
	}
	must(client.RoleGrantPermission(ctx, "heddle", prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite)))
	must(client.AuthEnable(ctx))
	options.Etcd.User, options.Etcd.Password = "heddle", "wrong"
	_, err = Open(ctx, options)
	wantMessage(t, err, "invalid user ID or password")
	options.Etcd.Password = "secret"
	term = mustLead(t, mustOpen(t, options))
	var many []Change
	for n := range 300 {
		many = append(many, Change{taskKey(n), []byte("2")})
	}
	check(t, term.Commit(ctx, many))
	check(t, term.checkpoint())
	wantState(t, term, model{"a": []byte("1")}.with(many))
}

// A measuredKV notes the size of the pages that it gets, and loses those over its limit as a slow link would.
type measuredKV struct {
	clientv3.KV
	limit, largest, requests int
}

func (kv *measuredKV) Get(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	kv.requests++
	page, err := kv.KV.Get(ctx, key, options...)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, row := range page.Kvs {
		size += len(row.Value)
	}
	kv.largest = max(kv.largest, size)
	if size > kv.limit {
		return nil, context.DeadlineExceeded
	}
	return page, nil
}

func TestAPageIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, etcdOptions(sharedEtcd(t)))
	// The small records come first, so the large ones are a surprise.
	var changes []Change
	for n := range 5000 {
		changes = append(changes, Change{Key(fmt.Sprint("a/", n)), []byte("1")})
	}
	for n := range 20 {
		changes = append(changes, Change{Key(fmt.Sprint("b/", n)), noise(byte(n), 1_000_000)})
	}
	term := mustLead(t, s)
	check(t, term.Commit(t.Context(), changes))
	check(t, term.checkpoint())
	term.Resign()

	direct := clientOf(s).KV
	for _, limit := range []int{8 << 20, 2 << 20} {
		kv := &measuredKV{KV: direct, limit: limit}
		clientOf(s).KV = kv
		backup, err := s.Backup(t.Context())
		check(t, err)
		if got := backup.Summary().Records; got != len(changes) || kv.largest > 8<<20 || kv.requests > 100 {
			t.Errorf("read %d records in %d requests, and the largest page had %d bytes", got, kv.requests, kv.largest)
		}
	}
}

// A snapshot holds the leader's lease and key, so after a restore it still seems to lead.
func TestAWriteAcrossARestoreIsNotTakenForDone(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	s := mustOpen(t, etcdOptions(server))
	kv := &forgetfulKV{KV: clientOf(s).KV, lost: forgetfulTxn{}}
	clientOf(s).KV = kv
	term := mustLead(t, s)
	check(t, term.Commit(t.Context(), []Change{{"a", []byte("1")}}))
	snapshot := server.Snapshot(t)
	check(t, term.Commit(t.Context(), []Change{{"b", []byte("2")}}))
	server.Restore(t, snapshot)

	kv.lost = nil
	wantError(t, term.Commit(t.Context(), []Change{{"c", []byte("3")}}), ErrDeposed)
}
