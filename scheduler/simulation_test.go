package scheduler

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/metrics"
	"github.com/heddle-sched/heddle/scheduler/model"
)

var (
	seeds     = flag.Uint64("seeds", 200, "how many seeds TestSimulation runs")
	firstSeed = flag.Uint64("seed", 0, "the first of them")
)

// TestSimulation runs the core through random trees, work and faults, and checks every decision.
// A failure prints its seed and its story; `-seed N -seeds 1` runs it again.
func TestSimulation(t *testing.T) {
	const lanes = 8
	var bounded atomic.Uint64
	t.Cleanup(func() {
		// The bound is a last resort, and must not hide a fault in the checks themselves.
		if runs := bounded.Load(); runs > *seeds/500 {
			t.Errorf("in %d runs kills stopped only because of the bound on evictions", runs)
		}
	})
	for lane := range min(lanes, *seeds) {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			seen := map[string]int{}
			for seed := *firstSeed + lane; seed < *firstSeed+*seeds; seed += lanes {
				for what, count := range simulate(t, seed).seen {
					seen[what] += count
				}
			}
			t.Log(seen)
			bounded.Add(uint64(seen["run stopped by the bound on evictions"]))
			for _, what := range []string{"grant", "mark", "preempted", "hold", "restart"} {
				if seen[what] == 0 && *seeds >= 200 {
					t.Errorf("no run had a %s, so none was checked", what)
				}
			}
		})
	}
}

// These seeds reach states that the first few hundred do not.
func TestRareSimulations(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a master is rehearsed behind a strict leaf's hold": 3490,
		"members of a gang time out together":               5902,
		"a grant puts a holder first in line":               2305,
		"a query works entitlements out between two grants": 6920,
		"a walk for holds comes within a batch":             4590,
		"a snapshot is taken within a batch":                9597,
		"a snapshot is taken within a pass":                 2332,
	} {
		t.Run(name, func(t *testing.T) { simulate(t, seed) })
	}
}

func TestTheSameSeedGivesTheSameBytes(t *testing.T) {
	digests := map[string]bool{}
	for seed := range uint64(20) {
		first, second := simulate(t, seed).digest.Sum(nil), simulate(t, seed).digest.Sum(nil)
		if !slices.Equal(first, second) {
			t.Errorf("seed %d gave two different runs", seed)
		}
		digests[string(first)] = true
	}
	if len(digests) != 20 {
		t.Errorf("20 seeds gave only %d different runs", len(digests))
	}
}

// simulation plays the nodes, the apps and the operator.
type simulation struct {
	*dice
	t     *testing.T
	seed  uint64
	s     *Scheduler
	story []string
	// digest covers all that the core has put out.
	digest hash.Hash
	seen   map[string]int
	// batch is nil below firstBatchSeed.
	batch *dice

	// live is what the events say runs. ended is kept for late and repeated reports.
	live, ended []model.Container
	marked      map[model.ContainerID]bool
	counters    map[*queue]model.Counters
}

var operator = model.Caller{User: "operator", ClusterAdmin: true}

func simulate(t *testing.T, seed uint64) *simulation {
	sim := &simulation{
		dice: newDice(seed), t: t, seed: seed, digest: sha256.New(),
		seen: map[string]int{}, marked: map[model.ContainerID]bool{}, counters: map[*queue]model.Counters{},
	}
	defer func() {
		if failure := recover(); failure != nil {
			sim.failf("panic: %v\n%s", failure, debug.Stack())
		}
	}()
	if seed >= firstBatchSeed {
		sim.batch = newDice(^seed)
	}
	cfg, text := sim.config()
	sim.tell("%s", text)
	s, err := New(cfg, Options{Epoch: 1, GrantExpiry: 50 * time.Second}, 0)
	if err != nil {
		sim.failf("%v", err)
	}
	sim.s = s
	if sim.uses("few bits", 100) { // Most classes are then found by size.
		s.backlog.freeBits = classMask{low: oneOf[uint64](sim.dice, 0, 2, 14)}
	}
	if seed%2 == 1 {
		s.backlog.mostRankedApart = 1
	}
	for range 2 + sim.IntN(5) {
		sim.addNode()
	}
	for range 40 {
		sim.pass(oneOf(sim.dice, 0, 50*time.Millisecond, time.Second, 3*time.Second, 12*time.Second))
		for range oneOf(sim.dice, 1, 1, 2, 5) {
			sim.act()
			sim.collect()
		}
		sim.schedule(sim.uses("interrupt", 20))
	}
	checkForesight := sim.foresee()
	sim.checkThatKillsStop()
	checkForesight()
	sim.checkThatWorkFinishes()
	return sim
}

func (sim *simulation) tell(format string, args ...any) {
	now := time.Duration(0)
	if sim.s != nil {
		now = sim.s.now.Sub(0)
	}
	sim.story = append(sim.story, fmt.Sprintf("%8s  ", now)+fmt.Sprintf(format, args...))
}

func (sim *simulation) failf(format string, args ...any) {
	sim.t.Helper()
	if *seeds == 1 {
		sim.t.Log("\n" + strings.Join(sim.story, "\n"))
	}
	sim.t.Fatalf("seed %d: %s\nfor its story, run with -seed %d -seeds 1", sim.seed, fmt.Sprintf(format, args...), sim.seed)
}

// command runs one, and checks that if it is refused it has changed nothing.
func (sim *simulation) command(what string, run func() error) {
	var before []byte
	if sim.IntN(8) == 0 {
		before = sim.fingerprint()
	}
	err := run()
	sim.tell("%s: %v", what, err)
	if _, refused := errors.AsType[*model.Refusal](err); err != nil && !refused {
		sim.failf("%s: %v is not a Refusal", what, err)
	}
	if err != nil && before != nil && !slices.Equal(before, sim.fingerprint()) {
		sim.failf("%s was refused, and changed the totals", what)
	}
}

func (sim *simulation) fingerprint() []byte {
	text, err := json.Marshal([]any{sim.s.Totals(), sim.s.Nodes("", 100), sim.s.apps.lastApp, sim.s.apps.lastSerial, len(sim.s.output.Events)})
	if err != nil {
		sim.failf("%v", err)
	}
	return text
}

func (sim *simulation) addNode() {
	spec := sim.node()
	sim.command(fmt.Sprintf("add %+v", spec), func() error { return sim.s.AddNode(spec) })
}

func (sim *simulation) someQueue() string {
	queues := sim.s.tree.root.subtree()
	q := oneOf(sim.dice, queues...)
	for len(q.children) > 0 && (q.Spec.AutoCreate == nil || sim.IntN(2) == 0) {
		q = oneOf(sim.dice, q.children...)
	}
	if q.Spec.AutoCreate != nil {
		return string(q.path().Child(oneOf(sim.dice, "x", "y")))
	}
	return string(q.path())
}

func (sim *simulation) someApp() model.AppID {
	if ids := slices.Sorted(maps.Keys(sim.s.apps.byID)); len(ids) > 0 {
		return oneOf(sim.dice, ids...)
	}
	return 1
}

func (sim *simulation) act() {
	s, d := sim.s, sim.dice
	id, node := sim.someApp(), d.nodeID()
	switch {
	case sim.batch != nil && sim.batch.IntN(5) == 0:
		sim.manage(id)
	case d.uses("reload", 6):
		cfg, text := d.config()
		sim.command("reload\n"+text, func() error { _, err := s.Reload(cfg); return err })
	case d.uses("restart", 2):
		sim.restart()
	case d.uses("churn", 4):
		sim.addNode()
	case d.uses("churn", 3):
		sim.command("remove "+string(node), func() error { return s.RemoveNode(node) })
	case d.uses("outage", 6):
		drain := oneOf(d, model.Drain{}, model.Drain{Deadline: new(5 * time.Second)}, model.Drain{At: s.now.Add(time.Minute)})
		choice := d.IntN(5)
		sim.command(fmt.Sprint([]string{"drain", "undrain", "sicken", "heal", "disconnect"}[choice], " ", node), []func() error{
			func() error { return s.Drain(node, drain) }, func() error { return s.Undrain(node) },
			func() error { return s.SetHealth(node, "disk") }, func() error { return s.SetHealth(node, "") },
			func() error { return s.Disconnect(node) },
		}[choice])
	case d.uses("reserve", 10):
		r := model.Reservation{Node: node, Resources: amounts(d.IntN(3), 2*d.IntN(2)), To: d.stack(s.tree.root.subtree())}
		if existing := s.Reservations(); len(existing) > 0 && d.IntN(2) == 0 {
			from := oneOf(d, existing...)
			r.Node, r.From = from.Node, from.Owners
		}
		sim.command(fmt.Sprintf("reserve %+v", r), func() error { return s.Reserve(operator, r) })
	case d.uses("move", 6):
		queue := sim.someQueue()
		sim.command(fmt.Sprint("move ", id, " to ", queue), func() error { _, err := s.Move(operator, id, queue); return err })
	case d.IntN(100) < 5:
		sim.command(fmt.Sprint("kill ", id), func() error { return s.Kill(operator, id, "") })
	case s.apps.byID[id] != nil && s.apps.byID[id].job.Driven && d.IntN(2) == 0:
		wish := model.Ask{Name: oneOf(d, "p", "q"), Total: d.IntN(9)}
		if known := s.apps.byID[id].askByName[wish.Name]; known == nil {
			wish.Shape = d.shape()
		} else if d.uses("changed places", 60) {
			wish.Shape, wish.Avoid = *known.stated, []model.NodeID{d.nodeID(), d.nodeID()}[d.IntN(3):]
			wish.Prefer = d.shape().Prefer
		}
		sim.command(fmt.Sprintf("%s asks %+v", id, wish), func() error { _, err := s.SetAsks(id, []model.Ask{wish}); return err })
	case len(sim.ended) > 0 && d.IntN(100) < 8:
		c := oneOf(d, sim.ended...)
		if s.Complete(c.Node, c.ID, model.Exit{Outcome: model.Succeeded}) || s.Started(c.Node, c.ID) || s.Signalled(c.Node, c.ID) {
			sim.failf("a late report of %s was taken", c.ID)
		}
	case len(sim.live) > 0 && d.IntN(100) < 55:
		sim.report(oneOf(d, sim.live...))
	case len(s.apps.byID) < 14:
		sim.submit()
	}
}

func (sim *simulation) submit() {
	caller, job := model.Caller{User: oneOf[config.User](sim.dice, "u1", "u2", "u3")}, sim.job(sim.someQueue())
	if sim.batch != nil {
		sim.addOrder(job)
	}
	if sim.IntN(8) == 0 {
		sim.checkHarmless("a dry run", func() { _, _ = sim.s.DryRun(caller, job) })
	}
	text, _ := json.Marshal(job)
	sim.command(fmt.Sprintf("%s submits %s %s", caller.User, sim.s.apps.lastApp+1, text), func() error { _, err := sim.s.Submit(caller, job); return err })
}

func (sim *simulation) report(c model.Container) {
	s := sim.s
	outcome := model.Succeeded
	switch {
	case sim.marked[c.ID] && sim.uses("signal", 60):
		sim.tell("%s is signalled: %v", c.ID, s.Signalled(c.Node, c.ID))
		return
	case !s.apps.containers.find(c.ID).ask.managed && sim.IntN(3) == 0:
		sim.command(fmt.Sprint("release ", c.ID), func() error { return s.Release(c.App, c.ID) })
		return
	case sim.uses("faults", 30):
		outcome = oneOf(sim.dice, model.Failed, model.Rejected, model.Lost, model.Preempted)
	}
	if s.Complete("elsewhere", c.ID, model.Exit{Outcome: outcome}) {
		sim.failf("another node ended %s", c.ID)
	}
	sim.tell("%s reported %s: %v", c.ID, outcome, s.Complete(c.Node, c.ID, model.Exit{Outcome: outcome}))
}

// collect takes the output, checks that it tells a story that can be followed, and acts on it.
func (sim *simulation) collect() []Event {
	s, output := sim.s, sim.s.TakeOutput()
	if len(output.Events)+len(output.Finished)+len(output.Observed) > 0 {
		if err := json.NewEncoder(sim.digest).Encode(output); err != nil {
			sim.failf("%v", err)
		}
	}
	for _, e := range output.Events {
		at := slices.IndexFunc(sim.live, func(c model.Container) bool { return c.ID == e.ID })
		isGrant := e.Kind == Launched || e.Kind == Granted
		if isGrant != (at < 0) || e.Kind == Marked && sim.marked[e.ID] || e.Kind == Unmarked && !sim.marked[e.ID] {
			sim.failf("event %+v is out of turn", e)
		}
		sim.marked[e.ID] = e.Kind == Marked
		what := []string{Launched: "grant", Granted: "grant", Marked: "mark", Unmarked: "unmark", Ended: "end"}[e.Kind]
		if isGrant {
			sim.live = append(sim.live, e.Container)
		} else if e.Kind == Ended {
			what = string(e.Exit.Outcome)
			sim.live, sim.ended = slices.Delete(sim.live, at, at+1), append(sim.ended, e.Container)
		}
		sim.seen[what]++
		sim.tell("  %s: %s of %s {%s} on %s", what, e.ID, e.App, e.Group.Resources, e.Node)
		if isGrant && !sim.uses("slow", 5) {
			if e.Kind == Granted {
				_, _ = s.Launch(e.App, e.ID, &model.Process{}) // It may have ended already.
			}
			s.Started(e.Node, e.ID)
		}
	}
	if len(sim.live) != s.apps.containers.count {
		sim.failf("the events leave %d containers, and the core has %d", len(sim.live), s.apps.containers.count)
	}
	return output.Events
}

// pass lets time go by, stopping at each deadline.
func (sim *simulation) pass(d time.Duration) {
	until := sim.s.now.Add(d)
	for {
		next, ok := sim.s.NextDeadline()
		if !ok || next >= until {
			break
		}
		sim.s.Advance(next)
		sim.collect()
		sim.schedule(false)
	}
	sim.s.Advance(until)
	sim.collect()
}

// quietPeriod ends the wait for rest. A hold that waits for an endless task is looked at again for
// ever, each time after twice as long.
const quietPeriod = 1000 * time.Hour

// checkThatKillsStop lets no app arrive and no task end.
func (sim *simulation) checkThatKillsStop() {
	sim.tell("all is quiet")
	sim.off["slow"] = true
	for turn, until := 0, sim.s.now.Add(quietPeriod); ; turn++ {
		sim.schedule(false)
		next, ok := sim.s.NextDeadline()
		if !ok || next > until {
			break
		}
		if turn == 500 {
			sim.failf("it has not come to rest")
		}
		sim.s.Advance(next)
		sim.collect()
	}
	for _, c := range sim.live {
		if sim.s.apps.containers.find(c.ID).evictionsIn(sim.s.idlePeriod) >= mostEvictions {
			sim.seen["run stopped by the bound on evictions"] = 1
			sim.t.Logf("seed %d: %s was stopped by the bound on evictions", sim.seed, c.ID)
		}
	}
	if !sim.s.tree.root.Marked().IsZero() || sim.s.tree.root.Claims() > 0 {
		sim.failf("it has come to rest with marks or claims outstanding")
	}
}

// checkThatWorkFinishes mends the nodes and ends tasks one by one. Since nothing that waits is
// placeable at any step, all that is left to check is that no promise outlasts the work.
func (sim *simulation) checkThatWorkFinishes() {
	s := sim.s
	sim.tell("the faults stop")
	for _, n := range s.Nodes("", 100) {
		if err := errors.Join(s.AddNode(n.NodeSpec), s.Undrain(n.ID), s.SetHealth(n.ID, "")); err != nil {
			sim.failf("%v", err)
		}
	}
	for turn := 0; ; turn++ {
		sim.schedule(false)
		if len(sim.live) == 0 {
			if sim.pass(10 * time.Minute); len(sim.live) == 0 {
				break
			}
		}
		if turn == 2000 {
			sim.failf("the work does not finish")
		}
		for range min(len(sim.live), 1+sim.IntN(6)) {
			if len(sim.live) > 0 {
				s.Complete(sim.live[0].Node, sim.live[0].ID, model.Exit{Outcome: model.Succeeded})
				sim.collect()
			}
		}
		sim.pass(time.Second)
	}
	if len(s.promises.holders) > 0 || s.tree.root.Claims() > 0 {
		sim.failf("the cluster is empty, and room on it is still promised")
	}
	// Apps may wait on each other only if one of them is stuck for a reason of its own.
	left := s.Apps(0, 100)
	if len(left) > 0 && !slices.ContainsFunc(left, func(a model.AppStatus) bool {
		return a.Reason != model.RunningAppsLimit && a.Reason != model.BehindStrictHead
	}) &&
		slices.ContainsFunc(left, func(a model.AppStatus) bool { return a.HasStarted }) {
		sim.failf("the cluster is empty, and the %d apps left all wait for each other", len(left))
	}
	for _, id := range slices.Sorted(maps.Keys(s.apps.byID)) {
		if err := s.Kill(operator, id, ""); err != nil {
			sim.failf("%v", err)
		}
	}
	sim.collect()
	sim.pass(time.Hour)
	sim.schedule(false)
	if records := len(s.backlog.classes) + len(s.shapes.byKey) + len(s.shapes.gangs) + len(s.shapes.pools) + len(s.tree.root.users) + s.cluster.index.Pools() + s.timers.Len() +
		s.backlog.promisedGangs.Len() + s.tree.starving.Len() + s.backlog.gatedLeaves.Len(); records > 0 || s.tree.root.Gauges() != (metrics.Gauges{}) {
		sim.failf("every app has gone, and %d records and the gauges %+v are left", records, s.tree.root.Gauges())
	}
}
