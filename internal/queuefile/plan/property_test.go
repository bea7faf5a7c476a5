package plan

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many clusters to plan a change on")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first of them")
)

// sequel is what a real core went on to do, as seen from outside.
type sequel struct {
	start, end *model.Totals
	apps       map[model.AppID]model.AppStatus
	// killed has when each preempted container was, by its id, app and node.
	killed    map[victim]time.Duration
	lastEvent time.Duration
}

type victim struct {
	id   model.ContainerID
	app  model.AppID
	node model.NodeID
}

// goOn runs the world itself for far longer than any wait, with its deadlines in force.
func (w *world) goOn() *sequel {
	s := &sequel{start: w.core.Totals(), apps: map[model.AppID]model.AppStatus{}, killed: map[victim]time.Duration{}}
	began := w.now
	for _, c := range w.containers() {
		w.start(c)
	}
	w.runUntil(began.Add(3*time.Hour), func(output *scheduler.Output) {
		for _, event := range output.Events {
			s.lastEvent = w.now.Sub(began)
			if event.Kind == scheduler.Launched || event.Kind == scheduler.Granted {
				w.start(event.Container)
			} else if event.Kind == scheduler.Ended && event.Exit.Outcome == model.Preempted {
				s.killed[victim{event.ID, event.App, event.Node}] = s.lastEvent
			}
		}
		for _, app := range output.Finished {
			s.apps[app.ID] = app
		}
	})
	s.end = w.core.Totals()
	for _, app := range w.core.Apps(0, 1000) {
		s.apps[app.ID] = app
	}
	return s
}

func amountsText(amounts model.Amounts) string {
	return fmt.Sprintf("%.6f/%.0f", amounts[resource.CPU], amounts[resource.Memory]/1024)
}

// facts puts the difference between two sequels in words. Existing has the containers at the fork.
func facts(before, after *sequel, existing map[model.ContainerID]model.Container) (lines []string) {
	for id, is := range after.apps {
		was := before.apps[id]
		if was.Running == is.Running && was.HasStarted == is.HasStarted && was.State.Finished() == is.State.Finished() {
			continue
		}
		line := fmt.Sprintf("%s in %s runs %d for %d, reason %q", id, is.Queue, is.Running, was.Running, is.Reason)
		switch {
		case is.State.Finished():
			line += ", ends"
		case is.HasStarted && !was.HasStarted:
			line += fmt.Sprint(", starts after ", is.Started.Sub(after.start.At))
		case was.HasStarted && !is.HasStarted:
			line += ", no longer starts"
		}
		lines = append(lines, line)
	}
	all := maps.Clone(before.killed)
	maps.Copy(all, after.killed)
	for v, delay := range all {
		_, without := before.killed[v]
		_, with := after.killed[v]
		name, app, reason := "", before.apps[v.app], ""
		if _, exists := existing[v.id]; exists {
			name = v.id.String()
		}
		if with {
			app = after.apps[v.app]
		}
		for _, receipt := range app.Receipts {
			if receipt.Container == v.id {
				reason = fmt.Sprint(receipt.Claimant.App, " by ", receipt.Rule)
			}
		}
		lines = append(lines, fmt.Sprintf("preempt %q of %s on %s after %s for %s: %t, then %t", name, v.app, v.node, delay, reason, without, with))
	}
	return append(lines, fmt.Sprint("settles in ", after.lastEvent))
}

func claims(plan *heddlev1.ConfigPlan) (lines []string) {
	for _, a := range plan.GetApps() {
		line := fmt.Sprintf("%s in %s runs %d for %d, reason %q", a.GetApp(), a.GetQueue(), a.GetRunningAfter(), a.GetRunningBefore(), wire.Reasons.Word(a.GetReason()))
		lines = append(lines, line+map[heddlev1.AppChange]string{
			heddlev1.AppChange_APP_CHANGE_ENDS:             ", ends",
			heddlev1.AppChange_APP_CHANGE_STARTS:           fmt.Sprint(", starts after ", a.GetStartDelay().AsDuration()),
			heddlev1.AppChange_APP_CHANGE_NO_LONGER_STARTS: ", no longer starts",
		}[a.GetChange()])
	}
	for _, p := range plan.GetPreemptions() {
		lines = append(lines, fmt.Sprintf("preempt %q of %s on %s after %s for %s by %s: %t, then %t", p.GetContainer(), p.GetApp(), p.GetNode(),
			p.GetDelay().AsDuration(), p.GetClaimant(), wire.ClaimRules.Word(p.GetRule()), p.GetBefore(), p.GetAfter()))
	}
	return append(lines, fmt.Sprint("settles in ", plan.GetSettleTime().AsDuration()))
}

func (s *sequel) queues() map[config.Path]string {
	held, all := map[config.Path]model.Amounts{}, map[config.Path]string{}
	for _, q := range s.end.Queues {
		held[q.Path] = s.end.Amounts(&q.Allocated)
	}
	for _, q := range s.start.Queues {
		all[q.Path] = queueText(s.start.Amounts(&q.Share), s.start.Amounts(&q.Max), held[q.Path], q.State == model.QueueDraining)
		for kind, most := range s.start.Amounts(&q.Max) {
			if held[q.Path][kind] > most+1e-6 && !strings.HasSuffix(all[q.Path], " over") {
				all[q.Path] += " over"
			}
		}
	}
	return all
}

func queueText(share, most, held model.Amounts, draining bool) string {
	return fmt.Sprintln(amountsText(share), amountsText(most), amountsText(held), draining)
}

// foretold works out every queue's figures from those without the change, and the plan.
func foretold(before *sequel, plan *heddlev1.ConfigPlan, successors map[config.Path]config.Path) map[config.Path]string {
	all := map[config.Path]string{}
	for path, text := range before.queues() {
		if next, stays := successors[path]; stays {
			all[next] = strings.TrimSuffix(text, " over")
		}
	}
	for _, q := range plan.GetQueues() {
		if f, path := q.GetAfter(), config.Path(q.GetQueue()); f != nil {
			all[path] = queueText(wire.ReadAmounts(f.GetShare()), wire.ReadAmounts(f.GetMax()), wire.ReadAmounts(f.GetAllocated()), q.GetDraining())
			if q.GetOverMax() != nil {
				all[path] += " over"
			}
		}
	}
	return all
}

// The plan is made from a snapshot, and checked against the very core that gave it, and against a
// twin with the same past that never sees the change. Neither has been through Restore.
func TestAPlanIsWhatApplyingThenDoes(t *testing.T) {
	seen := map[string]int{}
	count := func(what string, happened bool) {
		seen[what] += 0
		if happened {
			seen[what]++
		}
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWorld(seed)
		_, cfg, text := w.draft(true)
		existing, now := maps.Clone(w.live), w.core.Totals()
		count("marks in flight", now.Queues[0].Marked != model.Figures{})
		count("holds in flight", now.Queues[0].Held != model.Figures{})

		plan, predicted := Make(t.Context(), Request{Snapshot: w.core.Snapshot(), Config: cfg, Caller: admin})
		successors := w.core.Successors(cfg)
		if err := w.reload(cfg); fmt.Sprint(err) != fmt.Sprint(predicted) {
			t.Fatalf("seed %d: the plan says %v, and the reload %v", seed, predicted, err)
		}
		count("refusals", predicted != nil)
		if predicted != nil {
			continue
		}
		before, after := newWorld(seed).goOn(), w.goOn()
		happened, said := slices.Sorted(slices.Values(facts(before, after, existing))), slices.Sorted(slices.Values(claims(plan)))
		if diff := cmp.Diff(happened, said) + cmp.Diff(after.queues(), foretold(before, plan, successors)); diff != "" || plan.GetPartial() {
			t.Errorf("seed %d, partial %t (-happened +planned):\n%s\n%s", seed, plan.GetPartial(), diff, text)
		}
		all := strings.Join(said, "\n")
		for _, phrase := range []string{"starts after", "no longer starts", "ends", "false, then true", "true, then false", "true, then true"} {
			count(phrase, strings.Contains(all, phrase))
		}
		count("moves", len(plan.GetChanges().GetMoved()) > 0)
		count("draining", slices.ContainsFunc(plan.GetQueues(), (*heddlev1.QueueEffect).GetDraining))
		count("over max", slices.ContainsFunc(plan.GetQueues(), func(q *heddlev1.QueueEffect) bool { return q.GetOverMax() != nil }))
	}
	t.Log(seen)
	for what, times := range seen {
		if times == 0 && *seeds >= 200 {
			t.Errorf("no seed had %q", what)
		}
	}
}
