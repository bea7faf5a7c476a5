package store

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/position"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

// warmStandby returns a leader that has committed, and a standby's copy of that.
func warmStandby(t *testing.T, options Options) (*Term, *warmCopy) {
	term := mustLead(t, mustOpen(t, options))
	term.Track(position.Position{Cluster: position.NewClusterID(), Epoch: 1}, func(position.Position) {})
	check(t, term.Commit(t.Context(), []Change{{"kept", []byte("1")}, {"deleted", []byte("1")}}))
	check(t, term.checkpoint())
	c := mustOpen(t, options).backend.(*etcdBackend).startCopy(t.Context())
	t.Cleanup(c.stop)
	eventually(t, "the copy", func() bool { return c.revision.Load() > 0 })
	return term, c
}

func takeOver(t *testing.T, from *Term, c *warmCopy) rowReader {
	from.Resign()
	w, err := c.backend.campaign(t.Context(), "standby:1")
	check(t, err)
	t.Cleanup(w.release)
	check(t, c.handTo(t.Context(), w))
	return w.takeCopy()
}

func TestAWarmCopyHasEveryRow(t *testing.T) {
	t.Parallel()
	etcd := etcdtest.Start(t)
	options := etcdOptions(etcd)
	options.Etcd.Lease = time.Hour
	term, c := warmStandby(t, options)
	check(t, term.Commit(t.Context(), []Change{{"long", noise(1, 3<<20)}, {"deleted", nil}}))
	etcd.Kill()
	check(t, etcd.Restart())
	check(t, term.checkpoint())
	for i := range 20 {
		check(t, term.Commit(t.Context(), []Change{{Key(fmt.Sprint("late/", i)), []byte{}}}))
	}
	rows, _ := takeOver(t, term, c).(copiedRows)
	if stored := rowsOf(t, c.backend); !keyed(rows).equal(keyed(stored)) {
		t.Errorf("the copy has %d rows, which differ from etcd's %d", len(rows), len(stored))
	}
}

func keyed(rows map[string][]byte) model {
	m := model{}
	for row, value := range rows {
		m[Key(row)] = value
	}
	return m
}

func TestACopyThatIsBehindIsNotUsed(t *testing.T) {
	t.Parallel()
	term, c := warmStandby(t, etcdOptions(sharedEtcd(t)))
	c.stop()
	c.stopped = make(chan struct{}) // As if its watch hung.
	defer close(c.stopped)
	check(t, term.Commit(t.Context(), []Change{{"missed", []byte("1")}}))
	if takeOver(t, term, c) != nil {
		t.Error("the copy was used")
	}
}

func TestACopyOfAnotherHistoryIsNotResumed(t *testing.T) {
	t.Parallel()
	for _, diverge := range []func(*warmCopy){
		func(c *warmCopy) { c.turn-- },
		func(c *warmCopy) { c.rows[positionRow] = []byte("another epoch's") },
	} {
		_, c := warmStandby(t, etcdOptions(sharedEtcd(t)))
		c.stop()
		diverge(c)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		wantError(t, c.follow(ctx), errCopyLost)
		cancel()
	}
}

func TestAMemberThatHangsIsLeft(t *testing.T) {
	t.Parallel()
	members := etcdtest.StartCluster(t, 3)
	s := mustOpen(t, Options{Etcd: EtcdOptions{Endpoints: members.Endpoints()}})
	watch := s.backend.(*etcdBackend).members
	connection := func() any {
		watch.mu.Lock()
		defer watch.mu.Unlock()
		return watch.conns[addressOf(members[0].Endpoint)]
	}
	eventually(t, "a connection", func() bool { return connection() != nil })
	first := connection()
	// gRPC's keepalive watches only a connection with calls open, so it cannot be what ends this one.
	check(t, members[0].Freeze())
	eventually(t, "a new connection", func() bool { return connection() != first })
	check(t, mustLead(t, s).Commit(t.Context(), []Change{{"a", []byte("1")}}))
}

func TestAPreviewServesOnlyIfNothingIsWrittenAfterIt(t *testing.T) {
	t.Parallel()
	for _, later := range [][]Change{nil, {{"late", []byte("1")}}} {
		term, c := warmStandby(t, etcdOptions(sharedEtcd(t)))
		eventually(t, "the copy to catch up", func() bool { return c.revision.Load() >= term.writer.(*etcdWriter).written.Load() })
		preview := newPreview(t.Context(), c.freeze(), func(*Preview) func() { return nil })
		check(t, term.Commit(t.Context(), later))
		m, err := preview.imageOf(t.Context(), takeOver(t, term, c))
		check(t, err)
		if isLate := len(later) > 0; (m == preview.image) == isLate || len(m.fold(nil, "late")) != len(later) {
			t.Errorf("after the changes %v, the preview is used: %t", later, m == preview.image)
		}
	}
}

func TestAStandbyPreparesWhileADeadLeadersLeaseRunsOut(t *testing.T) {
	t.Parallel()
	options := etcdOptions(sharedEtcd(t))
	options.Etcd.Lease = 4 * time.Second
	leader, err := Open(t.Context(), options)
	check(t, err)
	defer leader.Close()
	term := mustLead(t, leader)
	check(t, term.Commit(t.Context(), []Change{{"a", []byte("1")}}))
	check(t, leader.backend.(*etcdBackend).client.Close()) // It can neither renew its lease nor give it up.
	var used []Key
	next, err := mustOpen(t, options).LeadPrepared(t.Context(), "standby:1", func(p *Preview) func() {
		var found []Key
		_ = p.Load(t.Context(), "a", func(key Key, _ []byte) error { found = append(found, key); return nil }) // What is found tells.
		return func() { used = found }
	})
	check(t, err)
	defer next.Resign()
	if len(used) != 1 {
		t.Errorf("the term began with a preview of %q", used)
	}
}
