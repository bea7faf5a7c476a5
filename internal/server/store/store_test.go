package store

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/config"
)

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

func TestTheLongestQueuePathFitsInAKey(t *testing.T) {
	key := Key("queue/root" + strings.Repeat("."+strings.Repeat("q", config.MaxNameLength), config.MaxDepth+1))
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		term := mustLead(t, s)
		check(t, term.Commit(t.Context(), []Change{{key, []byte("v")}}))
		check(t, term.checkpoint())
		term.Resign()
		wantState(t, mustLead(t, s), model{key: []byte("v")})
	})
}

func TestConcurrentCommitsSurviveCheckpoints(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		s.checkpointPolicy.entries = 5
		term := mustLead(t, s)
		want := model{}
		var writers errgroup.Group
		for writer := range 4 {
			key := func(i int) Key { return Key(fmt.Sprintf("w%d/%d", writer, i)) }
			want[key(15)] = []byte("v")
			writers.Go(func() (err error) {
				for i := 0; i < 15 && err == nil; i++ {
					err = term.Commit(t.Context(), []Change{{key(i), nil}, {key(i + 1), []byte("v")}})
				}
				return err
			})
		}
		check(t, writers.Wait())
		term.Resign()
		wantState(t, mustLead(t, s), want)
	})
}

func TestOneLeaderAtATime(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		wantLeader(t, s, "")
		first := mustLead(t, s)
		wantLeader(t, s, "leader:1")
		brief, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		_, err := s.Lead(brief, "impatient:1")
		wantError(t, err, context.DeadlineExceeded)

		next := leadLater(t, s, "next:1")
		check(t, first.Commit(t.Context(), []Change{{"a", []byte("1")}}))
		first.Resign()
		first.Resign()
		wantError(t, first.Commit(t.Context(), []Change{{"b", []byte("2")}}), ErrResigned)
		second := next()
		wantLeader(t, s, "next:1")
		wantState(t, second, model{"a": []byte("1")})

		check(t, s.Close())
		wantError(t, second.Err(), ErrResigned)
		_, err = s.Lead(t.Context(), "late:1")
		wantError(t, err, errClosed)
	})
}

func TestAnErrorEndsTheTermAndFreesItsPlace(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		for _, key := range []Key{"", "a\x00b", Key(strings.Repeat("k", maxKeySize+1))} {
			term := mustLead(t, s)
			wantMessage(t, term.Commit(t.Context(), []Change{{"good", []byte("1")}, {key, []byte("2")}}), "is not a key")
			<-term.Done()
		}
		wantState(t, mustLead(t, s), model{})
	})
}

func TestSettleKeepsTheFirstValue(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		for _, offered := range []string{"first", "second"} {
			s := mustOpen(t, options)
			stored, err := s.PutOnce(t.Context(), "auth/ca", []byte(offered))
			if err != nil || string(stored) != "first" {
				t.Fatalf("offering %q gave %q, %v", offered, stored, err)
			}
			check(t, s.Close())
		}
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		tamper(t, s, op{row: formatRow, value: []byte("2")})
		_, err := s.Lead(t.Context(), "leader:1")
		wantError(t, err, errNewerFormat)
		check(t, s.Close())
		_, err = Open(t.Context(), options)
		wantError(t, err, errNewerFormat)
		wantMessage(t, err, "it has format 2, and this version reads format 1")
	})
}

func TestStateThatVanishesIsNotTakenForEmpty(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		s := mustOpen(t, options)
		tamper(t, s, span{"a", "z"}.delete())
		if _, err := s.Lead(t.Context(), "leader:1"); !NeedsOperator(err) {
			t.Errorf("Lead gave %v", err)
		}
	})
}

func TestMustExistMakesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, options Options) {
		options.MustExist = true
		for range 2 {
			_, err := Open(t.Context(), options)
			wantError(t, err, ErrNoState)
		}
	})
}
