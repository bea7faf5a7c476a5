package reload

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	storedv1 "github.com/heddle-sched/heddle/internal/proto/heddle/stored/v1"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func versionOf(n uint64) *heddlev1.ConfigProposal {
	return &heddlev1.ConfigProposal{Config: &heddlev1.ConfigProposal_Version{Version: n}}
}

func TestTheFileAndTheAPIShareOneHistory(t *testing.T) {
	withServer(t, func(t *testing.T, r *rig) {
		r.edit(edition(2))
		r.propose(textOf(edition(3)))
		r.propose(textOf(edition(3)))
		r.propose(versionOf(1))
		before := r.History()
		r.restart()
		if diff := cmp.Diff(before, r.History(), protocmp.Transform()); diff != "" {
			t.Error(diff)
		}
		var got []string
		for _, c := range r.History() {
			v := c.GetVersion()
			line := fmt.Sprintln(v.GetVersion(), sourceName(v.GetSource()), v.GetUser(), v.GetHost(), v.GetFile(), v.GetRestoredVersion())
			for _, setting := range v.GetChanges().GetSettings() {
				line += fmt.Sprintln(setting.GetKey(), setting.GetBefore(), setting.GetAfter())
			}
			got = append(got, strings.Join(strings.Fields(line), " "))
		}
		want := []string{
			"1 start queues.yaml 0", "2 watch queues.yaml 0 maxApps 1 2", "3 apply ops 10.0.0.1 mine.yaml 0 maxApps 2 3", "4 rollback ops 10.0.0.1 1 maxApps 3 1",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAnApplyThatFailsLeavesNoTrace(t *testing.T) {
	withServer(t, func(t *testing.T, r *rig) {
		r.edit(edition(2))
		try := func(proposal *heddlev1.ConfigProposal, base uint64, cause string) {
			t.Helper()
			_, err := r.Apply(t.Context(), &heddlev1.ApplyConfigRequest{Proposal: proposal, BaseVersion: base}, "ops", "")
			if err == nil || !strings.Contains(err.Error(), cause) || len(r.History()) != 2 || r.Status().GetLastRefusal() != nil {
				t.Errorf("got %v with %d versions, want %q", err, len(r.History()), cause)
			}
		}
		try(textOf(edition(3)), 1, "version 2 is in force")
		try(textOf("root: {wieght: 1}"), 2, "mine.yaml: line 1")
		try(versionOf(7), 2, "runs from 1 to 2")
		try(nil, 2, "give the text")
		r.state.fault = errors.New("the disk is full")
		try(textOf(edition(3)), 2, "the disk is full")
	})
}

func TestTheHistoryIsBounded(t *testing.T) {
	withServer(t, func(t *testing.T, r *rig) {
		for n := range keptVersions + 10 {
			r.propose(textOf(edition(n + 2)))
		}
		r.restart()
		if h := r.History(); len(h) != keptVersions || h[0].GetVersion().GetVersion() != 12 {
			t.Errorf("%d versions are stored, from %d", len(h), h[0].GetVersion().GetVersion())
		}
	})
	third, all := &storedv1.Config{Text: make([]byte, keptBytes/3-8)}, &storedv1.Config{Text: make([]byte, keptBytes)}
	if large, huge := (history{third, third, third, third}).expired(), (history{third, third, all, all}).expired(); large != 1 || huge != 2 {
		t.Errorf("%d large and %d huge versions expire, want 1 and 2", large, huge)
	}
}

func TestARollbackRetracesMoves(t *testing.T) {
	for name, test := range map[string]struct {
		// queues are those of each version. The rollback is to the first.
		queues         []string
		moves, warning string
	}{
		"one rename":             {[]string{"a: {}", "b: {formerly: a}"}, "[{root.b root.a}]", ""},
		"two renames":            {[]string{"a: {}", "b: {formerly: a}", "b: {}", "p: {queues: {c: {formerly: b}}}"}, "[{root.p.c root.a}]", ""},
		"a subtree":              {[]string{"a: {queues: {x: {}}}", "b: {formerly: a, queues: {x: {}}}"}, "[{root.b root.a} {root.b.x root.a.x}]", ""},
		"and back":               {[]string{"a: {}", "b: {formerly: a}", "a: {formerly: b}"}, "[]", ""},
		"a stale key":            {[]string{"b: {formerly: a}", "a: {}"}, "[]", ""},
		"a path that is taken":   {[]string{"a: {}", "b: {formerly: a}", "a: {}, b: {}"}, "[]", "root.b cannot move back to root.a"},
		"a leaf that was split":  {[]string{"a: {}", "a: {queues: {x: {formerly: a}}}"}, "[]", "root.a.x cannot move back to root.a"},
		"a path that was reused": {[]string{"a: {}, b: {}", "a: {}", "b: {formerly: a}"}, "[]", "has both"},
	} {
		t.Run(name, func(t *testing.T) {
			withServer(t, func(t *testing.T, r *rig) {
				for _, queues := range test.queues {
					r.propose(textOf("root: {queues: {" + queues + "}}"))
				}
				p, _, err := r.Preview(versionOf(2), func() error { return nil })
				if err != nil {
					t.Fatal(err)
				}
				if warnings := strings.Join(p.Warnings, ""); !strings.Contains(warnings, test.warning) || test.warning == "" && warnings != "" {
					t.Errorf("the warnings are %q", p.Warnings)
				}
				before := r.running
				r.propose(versionOf(2))
				if got := fmt.Sprint(effective.Diff(before, r.running).Moved); got != test.moves {
					t.Errorf("the moves are %s, want %s", got, test.moves)
				}
			})
		})
	}
}
