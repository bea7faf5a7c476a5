package store

import (
	"bytes"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
)

var shared struct {
	once   sync.Once
	server *etcdtest.Server
	err    error
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == CheckCommand {
		CheckMain(os.Args[2])
		syscall.Exit(0) // With the race detector, os.Exit takes a second.
	}
	status := m.Run()
	if shared.server != nil {
		shared.server.Close()
	}
	os.Exit(status)
}

func sharedEtcd(t testing.TB) *etcdtest.Server {
	shared.once.Do(func() { shared.server, shared.err = etcdtest.Run() })
	check(t, shared.err)
	return shared.server
}

// etcdOptions name an empty store, with a lease that no slow machine outlasts.
func etcdOptions(server *etcdtest.Server) Options {
	return Options{Etcd: EtcdOptions{Endpoints: []string{server.Endpoint}, Prefix: "/" + cryptorand.Text(), Lease: time.Hour}}
}

// A model is what a store should hold.
type model map[Key][]byte

func (m model) with(changes []Change) model {
	next := model{}
	maps.Copy(next, m)
	for _, c := range changes {
		next[c.Key] = c.Value
		if c.Value == nil {
			delete(next, c.Key)
		}
	}
	return next
}

func (m model) equal(other model) bool { return maps.EqualFunc(m, other, bytes.Equal) }

// onEachBackend runs a test with the options of an empty store of each kind.
func onEachBackend(t *testing.T, test func(*testing.T, Options)) {
	t.Parallel()
	t.Run("bbolt", func(t *testing.T) { test(t, Options{Dir: t.TempDir()}) })
	t.Run("etcd", func(t *testing.T) { test(t, etcdOptions(sharedEtcd(t))) })
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, options Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func mustLead(t testing.TB, s *Store) *Term {
	t.Helper()
	term, err := s.Lead(t.Context(), "leader:1")
	check(t, err)
	return term
}

func load(t testing.TB, term *Term, prefix Key) model {
	t.Helper()
	found := model{}
	var last Key
	check(t, term.Load(t.Context(), prefix, func(key Key, value []byte) error {
		if key <= last || value == nil {
			return fmt.Errorf("loaded %q after %q, with the value %v", key, last, value)
		}
		found[key], last = value, key
		return nil
	}))
	return found
}

func wantState(t testing.TB, term *Term, want model) {
	t.Helper()
	if got := load(t, term, ""); !got.equal(want) {
		t.Fatalf("the store holds %d keys and should hold %d, or a value differs:\n got %.300s\nwant %.300s", len(got), len(want),
			fmt.Sprint(slices.Sorted(maps.Keys(got))), fmt.Sprint(slices.Sorted(maps.Keys(want))))
	}
}

func noise(seed byte, size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(value)
	return value
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantMessage(t testing.TB, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v, want one that says %q", err, part)
	}
}

func wantLeader(t testing.TB, s *Store, want string) {
	t.Helper()
	if got, err := s.Leader(t.Context()); err != nil || got != want {
		t.Fatalf("the leader is %q, %v; want %q", got, err, want)
	}
}

// leadLater starts a campaign, and returns a function that waits for its term.
func leadLater(t testing.TB, s *Store, address string) func() *Term {
	var term *Term
	failure := make(chan error, 1)
	go func() {
		var err error
		term, err = s.Lead(t.Context(), address)
		failure <- err
	}()
	return func() *Term {
		t.Helper()
		check(t, <-failure)
		return term
	}
}

// tamper writes rows behind the journal's back.
func tamper(t testing.TB, s *Store, ops ...op) {
	t.Helper()
	w, err := s.backend.lead(t.Context(), "vandal:1", nil)
	check(t, err)
	defer w.release()
	check(t, w.write(t.Context(), ops))
}

func rowsOf(t testing.TB, b backend) map[string][]byte {
	t.Helper()
	rows := map[string][]byte{}
	check(t, b.read(t.Context(), span{}, func(row string, value []byte) error {
		rows[row] = bytes.Clone(value)
		return nil
	}))
	return rows
}

// abandon ends a term as a crash would, with its journal as it is.
func abandon(term *Term) {
	term.end(errors.New("crashed"))
	term.Resign()
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for giveUp := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(giveUp) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
