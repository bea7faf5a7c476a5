package store

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// A model is what a store should hold.
type model map[Key][]byte

func (m model) with(changes []Change) model {
	next := model{}
	maps.Copy(next, m)
	for _, c := range changes {
		if next[c.Key] = c.Value; c.Value == nil {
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

func TestCommitsOutliveTheProcess(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		var many []Change
		for i := range 3000 {
			many = append(many, Change{Key(fmt.Sprintf("app/12/task/0/%d", i)), noise(1, 40)})
		}
		want := model{}
		for _, changes := range [][]Change{
			{{"app/1", []byte("one")}, {"app/2", []byte{}}, {"node/a", []byte("a")}, {"never", nil}},
			{{"app/1", nil}, {"app/3", []byte("first")}, {"app/3", []byte("second")}},
			{{"large", noise(2, 5<<20)}},
			{{"large", noise(3, 2<<20)}},
			many,
			{{"large", nil}, {"app/2", nil}},
		} {
			s := mustOpen(t, options)
			term := mustLead(t, s)
			wantState(t, term, want)
			check(t, term.checkpoint())
			check(t, term.Commit(t.Context(), changes))
			want = want.with(changes)
			wantState(t, term, want)
			check(t, s.Close())
		}
		term := mustLead(t, mustOpen(t, options))
		wantState(t, term, want)
		if got := load(t, term, "node/"); !got.equal(model{"node/a": []byte("a")}) {
			t.Errorf("under node/: %q", got)
		}
	})
}
