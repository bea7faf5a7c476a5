package store

import (
	"fmt"
	"testing"
)

func taskKey(n int) Key { return Key(fmt.Sprintf("app/%d/task/0/%d", n/100, n%100)) }

func benchmarkEachBackend(b *testing.B, benchmark func(*testing.B, *Store)) {
	b.Run("bbolt", func(b *testing.B) { benchmark(b, mustOpen(b, Options{Dir: b.TempDir()})) })
	b.Run("etcd", func(b *testing.B) { benchmark(b, mustOpen(b, etcdOptions(sharedEtcd(b)))) })
}

// BenchmarkChurn commits 300 changes at a time, with 30,000 keys alive. Checkpoints are included.
func BenchmarkChurn(b *testing.B) {
	benchmarkEachBackend(b, func(b *testing.B, s *Store) {
		term, value, n := mustLead(b, s), noise(1, 40), 0
		var changes []Change
		for b.Loop() {
			for changes = changes[:0]; len(changes) < 300; n++ {
				changes = append(changes, Change{taskKey(n), value}, Change{taskKey(n - 30_000), nil})
			}
			check(b, term.Commit(b.Context(), changes))
		}
		b.ReportMetric(float64(2*n)/b.Elapsed().Seconds(), "changes/s")
	})
}

// BenchmarkTakeOver leads and loads 200,000 records, under a journal that changes half of them.
func BenchmarkTakeOver(b *testing.B) {
	benchmarkEachBackend(b, func(b *testing.B, s *Store) {
		changes := make([]Change, 200_000)
		for n := range changes {
			changes[n] = Change{taskKey(n), noise(1, 40)}
		}
		term := mustLead(b, s)
		check(b, term.Commit(b.Context(), changes))
		check(b, term.checkpoint())
		check(b, term.Commit(b.Context(), changes[:len(changes)/2]))
		for b.Loop() {
			abandon(term)
			term = mustLead(b, s)
			loaded := 0
			check(b, term.Load(b.Context(), "app/", func(Key, []byte) error { loaded++; return nil }))
			if loaded != len(changes) {
				b.Fatalf("loaded %d records", loaded)
			}
		}
	})
}
