package reload

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/store"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// edition returns a queue file that can be told from others by its number.
func edition(n int) string { return fmt.Sprintf("root: {maxApps: %d, queues: {dev: {}}}\n", n) }

func textOf(text string) *heddlev1.ConfigProposal {
	return &heddlev1.ConfigProposal{Config: &heddlev1.ConfigProposal_Text{Text: []byte(text)}, File: "mine.yaml"}
}

func (r *rig) propose(proposal *heddlev1.ConfigProposal) {
	r.t.Helper()
	request := &heddlev1.ApplyConfigRequest{Proposal: proposal, BaseVersion: r.Status().GetCurrent().GetVersion()}
	if _, err := r.Apply(r.t.Context(), request, "ops", "10.0.0.1"); err != nil {
		r.t.Fatal(err)
	}
}

// edit saves the file, and gives a server that leads the time to notice.
func (r *rig) edit(text string) {
	r.save(text)
	time.Sleep(time.Minute)
	synctest.Wait()
}

// restart runs meanwhile while the process is down.
func (r *rig) restart(meanwhile ...func()) {
	r.t.Helper()
	r.resign()
	for _, do := range meanwhile {
		do()
	}
	r.boot()
	r.lead()
}

// expect checks the edition in force, and the file's standing: in force, refused or superseded.
func (r *rig) expect(n int, standing string) {
	r.t.Helper()
	families, err := r.metrics.Gather()
	if err != nil {
		r.t.Fatal(err)
	}
	gauges := map[string]bool{}
	for _, family := range families {
		gauges[family.GetName()] = family.GetMetric()[0].GetGauge().GetValue() == 1
	}
	status := r.Status()
	got := fmt.Sprint(*r.running.Root.MaxApps, status.GetRefused(), gauges["heddle_config_refused"], status.GetSuperseded(), gauges["heddle_config_superseded"])
	refused, superseded := standing == "refused", standing == "superseded"
	if want := fmt.Sprint(n, refused, refused, superseded, superseded); got != want || string(r.current().GetText()) != edition(n) {
		r.t.Fatalf("got %s, want %s; the log is\n%s", got, want, r.log.String())
	}
}

func withServer(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newMemory(), "", edition(1))
		r.lead()
		test(t, r)
	})
}

func TestATermStartsOnTheStoredConfigAndThenAppliesAnEdit(t *testing.T) {
	withServer(t, func(t *testing.T, r *rig) {
		r.restart()
		r.expect(1, "in force")
		r.restart(func() { r.save(edition(2)) })
		r.expect(2, "in force")
		if began, version := *r.startedOn.Root.MaxApps, r.Status().GetCurrent().GetVersion(); began != 1 || version != 2 {
			t.Errorf("it began on edition %d, and came to version %d", began, version)
		}
		r.restart(func() { r.save(edition(1)) })
		r.expect(1, "in force")
	})
}

func TestABadFileAtStartUpLeavesTheLastGoodOne(t *testing.T) {
	for cause, spoil := range map[string]func(*rig){
		"unknown key":    func(r *rig) { r.save("root: {wieght: 2}\n") },
		"cannot be read": func(r *rig) { r.change(func() { r.missing = true }) },
		"cut short":      func(r *rig) { r.save("root:\n") },
		"still open":     func(r *rig) { r.leaveOpen("root: {queues: {a: {}}}\n") },
		"is busy": func(r *rig) {
			r.save(edition(2))
			r.refusal = &model.Refusal{Code: model.Conflict, Message: "root.dev is busy"}
		},
	} {
		withServer(t, func(t *testing.T, r *rig) {
			r.restart(func() { spoil(r) })
			r.expect(1, "refused")
			if log := r.log.String(); !strings.Contains(log, `level=ERROR msg="queue file refused`) || !strings.Contains(log, cause) {
				t.Errorf("%q is not in the log:\n%s", cause, log)
			}
			r.change(func() { r.refusal = nil })
			r.edit(edition(3))
			r.expect(3, "in force")
		})
	}
}

func TestABadFileIsAnErrorWhenNothingIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, newMemory(), "", "root: {wieght: 2}\n")
		if _, is := errors.AsType[config.Problems](r.tryToLead()); !is || len(r.state.records) > 0 {
			t.Errorf("it started, or stored %d records", len(r.state.records))
		}
	})
}

func TestAnAppliedConfigStandsUntilTheFileChanges(t *testing.T) {
	withServer(t, func(t *testing.T, r *rig) {
		r.propose(textOf(edition(2)))
		for _, disturb := range []func(){
			func() { r.edit(edition(1)) },
			func() { _, _ = r.Reload(t.Context(), heddlev1.ConfigSource_CONFIG_SOURCE_SIGNAL, "") },
			func() { r.restart() },
			func() { r.change(func() { r.missing = true }); time.Sleep(time.Minute); r.edit(edition(1)) },
			func() { r.edit("root: ["); r.restart(); r.edit(edition(1)) },
			func() { r.restart(func() { r.save(placeholder) }) },
			func() { r.restart() },
		} {
			disturb()
			r.expect(2, "superseded")
		}
		r.edit(edition(2))
		r.expect(2, "in force")
		r.propose(textOf(edition(3)))
		r.restart()
		r.expect(3, "superseded")
		r.restart(func() { r.save(edition(1)) })
		r.expect(1, "in force")
	})
}

func TestAFileThatWasRefusedDoesNotComeBackOverAnAppliedConfig(t *testing.T) {
	withServer(t, func(_ *testing.T, r *rig) {
		r.change(func() { r.refusal = &model.Refusal{Code: model.Conflict, Message: "root.dev is busy"} })
		r.edit(edition(2))
		r.expect(1, "refused")
		r.change(func() { r.refusal = nil })
		r.propose(textOf(edition(3)))
		r.restart()
		r.expect(3, "superseded")
	})
}

func TestWhatAStandbyMakesOfItsFile(t *testing.T) {
	for name, test := range map[string]struct {
		// file is the standby's when it starts. The leader's is edition 1.
		file      string
		meanwhile func(leader, standby *rig)
		want      int
		standing  string
	}{
		"the same":            {edition(1), func(_, _ *rig) {}, 1, "in force"},
		"left behind":         {edition(1), func(a, _ *rig) { a.edit(edition(2)) }, 2, "superseded"},
		"never the leader's":  {edition(9), func(_, _ *rig) {}, 1, "superseded"},
		"its own default":     {placeholder, func(_, _ *rig) {}, 1, "superseded"},
		"lost and rewritten":  {edition(1), func(_, b *rig) { b.save(placeholder); b.boot() }, 1, "superseded"},
		"invalid":             {"root: [", func(_, _ *rig) {}, 1, "refused"},
		"older than an apply": {edition(1), func(a, _ *rig) { a.propose(textOf(edition(2))) }, 2, "superseded"},
		"edited":              {edition(1), func(_, b *rig) { b.save(edition(2)) }, 2, "in force"},
		"edited while down":   {edition(1), func(_, b *rig) { b.save(edition(2)); b.boot() }, 2, "in force"},
		"edited on both, then overridden": {edition(1), func(a, b *rig) {
			a.edit(edition(2))
			b.save(edition(2))
			a.propose(textOf(edition(3)))
		}, 3, "superseded"},
		"one edit behind": {edition(1), func(a, b *rig) {
			a.edit(edition(2))
			b.save(edition(2))
			a.edit(edition(3))
		}, 3, "superseded"},
		"edited before a later change": {edition(1), func(a, b *rig) {
			b.edit(edition(2))
			a.propose(textOf(edition(3)))
		}, 3, "superseded"},
		"edited after a change": {edition(1), func(a, b *rig) {
			a.propose(textOf(edition(2)))
			b.edit(edition(3))
		}, 3, "in force"},
		"older than the whole history": {edition(1), func(a, b *rig) {
			a.edit(edition(2))
			b.edit(edition(2))
			for n := range keptVersions + 1 {
				a.propose(textOf(edition(100 + n)))
			}
		}, 100 + keptVersions, "superseded"},
		"put back after it has led": {edition(1), func(a, b *rig) {
			a.edit(edition(2))
			b.save(edition(2))
			a.resign()
			b.lead()
			b.resign()
			b.save(edition(1))
		}, 1, "in force"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				leader := newRig(t, newMemory(), "a", edition(1))
				leader.lead()
				standby := newRig(t, leader.state, "b", test.file)
				test.meanwhile(leader, standby)
				leader.resign()
				standby.lead()
				time.Sleep(time.Minute)
				standby.expect(test.want, test.standing)

				standby.edit(edition(4))
				standby.expect(4, "in force")
				standby.resign()
				leader.restart()
				leader.expect(4, "superseded")
			})
		})
	}
}

func TestADamagedRecordIsNamed(t *testing.T) {
	for _, key := range []store.Key{"config/version/0000000001", "config/file/local"} {
		withServer(t, func(t *testing.T, r *rig) {
			r.resign()
			r.state.records[key] = r.state.records[key][:9]
			if damage, is := errors.AsType[*store.DamagedError](r.tryToLead()); !is || !slices.Equal(damage.Keys, []store.Key{key}) {
				t.Errorf("for %s, got %v", key, damage)
			}
		})
	}
}
