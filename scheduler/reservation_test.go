package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Each queue's admins are the group of its name.
const ownersFile = `
root:
  acl: {admin: {groups: [root]}}
  queues:
    eng:
      acl: {admin: {groups: [eng]}}
      queues:
        web: {queues: {db: {acl: {admin: {groups: [eng.web.db]}}}}}
        ml: {acl: {admin: {groups: [eng.ml]}}}
    eng2: {}
    ads: {acl: {admin: {groups: [ads]}}}
    ops: {queues: {x: {}}}`

func adminOf(queues ...string) model.Caller {
	caller := model.Caller{User: "ana"}
	for _, name := range queues {
		caller.Groups = append(caller.Groups, config.Group(name))
	}
	return caller
}

// slicesAre checks every slice, each spelt as "OWNERS: IDLE/SIZE" in cores.
func (r *rig) slicesAre(want ...string) {
	r.t.Helper()
	var got []string
	for _, s := range r.Reservations() {
		owners := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Owners), "[]"), "root.", "")
		got = append(got, fmt.Sprintf("%s: %d/%d", owners, s.Idle["cpu"]/1000, s.Size["cpu"]/1000))
	}
	slices.Sort(got)
	r.equal("slices", got, slices.Sorted(slices.Values(want)))
}

// The common ancestor shows in the rights that a move needs: those on the owners past it.
func TestReserveNeedsRightsOnlyPastTheCommonAncestor(t *testing.T) {
	for _, c := range []struct{ one, other, needs, tooLittle string }{
		{"eng", "", "root", "eng"},
		{"eng eng.ml", "", "root", "eng eng.ml"},
		{"eng eng.ml", "eng", "eng.ml", "eng.web.db"},
		{"eng eng.ml", "eng eng.web.db", "eng.ml eng.web.db", "ads"},
		{"eng.ml", "eng eng.ml", "eng", "eng.ml"},
		{"eng eng.ml", "ads", "eng ads", "eng.ml ads"},
	} {
		for _, move := range [][2]string{{c.one, c.other}, {c.other, c.one}} {
			from, to := move[0], move[1]
			t.Run(fmt.Sprintf("[%s] to [%s]", from, to), func(t *testing.T) {
				r := newRig(t, ownersFile, "cpu=12")
				if from != "" {
					r.do(r.reserve(operator, "n-1", "cpu=1", "", from))
				}
				needs := strings.Fields(c.needs)
				r.refused(r.reserve(adminOf(strings.Fields(c.tooLittle)...), "n-1", "cpu=1", from, to), model.Denied, "")
				for i, missing := range needs {
					caller := adminOf(slices.Delete(slices.Clone(needs), i, i+1)...)
					r.refused(r.reserve(caller, "n-1", "cpu=1", from, to), model.Denied, "", missing)
				}
				r.do(r.reserve(adminOf(needs...), "n-1", "cpu=1", from, to))
			})
		}
	}
}

// Equal stacks are their own common ancestor, so nobody's rights would be checked.
func TestReserveRefusesAMoveToTheSameStack(t *testing.T) {
	for _, stack := range []string{"", "eng", "eng eng.ml"} {
		r := newRig(t, ownersFile, "cpu=12")
		r.refused(r.reserve(adminOf(), "n-1", "cpu=1", stack, stack), model.Invalid, "to", "same")
	}
}

func TestReserveRefinesHandsOverAndReleases(t *testing.T) {
	r := newRig(t, ownersFile, "cpu=12")
	canUse := func(queue string, cpu int) {
		t.Helper()
		r.submit(cpuJob("probe, queue: "+queue, 20, 1))
		r.equal("what "+queue+" can use", r.app("probe").Running, cpu)
		r.do(r.Kill(operator, r.ids["probe"], ""))
	}
	r.do(r.reserve(adminOf("root"), "n-1", "cpu=8", "", "eng"))
	r.slicesAre("eng: 8/8")
	canUse("eng2", 4)

	r.do(r.reserve(adminOf("eng.web.db"), "n-1", "cpu=3", "eng", "eng eng.web.db"))
	r.slicesAre("eng: 5/5", "eng eng.web.db: 3/3")
	canUse("eng.web.db", 12)
	canUse("eng.ml", 9)
	canUse("ads", 4)

	r.do(r.reserve(adminOf("eng.web.db", "eng.ml"), "n-1", "cpu=2", "eng eng.web.db", "eng eng.ml"))
	r.slicesAre("eng: 5/5", "eng eng.web.db: 1/1", "eng eng.ml: 2/2")
	r.do(r.reserve(adminOf("eng", "ads"), "n-1", "cpu=2", "eng eng.ml", "ads"))
	r.do(r.reserve(adminOf("eng.web.db"), "n-1", "cpu=1", "eng eng.web.db", "eng"))
	r.slicesAre("eng: 6/6", "ads: 2/2")
	canUse("ops.x", 4)

	r.refused(r.reserve(operator, "n-1", "cpu=1", "", "eng ads"), model.Invalid, "to", "root.ads is not under root.eng")
	r.refused(r.reserve(operator, "n-1", "cpu=1", "ops", "ops ops.x"), model.Conflict, "from", "no [root.ops] slice")
	r.slicesAre("eng: 6/6", "ads: 2/2")
}

func TestContainersDrawOnTheMostSpecificSliceAndGiveBackToIt(t *testing.T) {
	r := newRig(t, ownersFile, "cpu=12")
	r.do(r.reserve(operator, "n-1", "cpu=5", "", "eng"))
	r.do(r.reserve(operator, "n-1", "cpu=3", "", "eng eng.ml"))
	r.submit(cpuJob("first, queue: ml", 1, 4))
	r.slicesAre("eng: 4/5", "eng eng.ml: 0/3")
	r.submit(cpuJob("second, queue: ml", 1, 5))
	r.slicesAre("eng: 0/5", "eng eng.ml: 0/3")
	r.complete("first", 1, model.Succeeded)
	r.slicesAre("eng: 1/5", "eng eng.ml: 3/3")
	for queue, cpu := range map[string]float64{"eng.ml": 3, "eng.web": 0, "eng": 4, "root": 4} {
		r.equal("reserved for "+queue, r.queue(queue).Reserved, model.Figures{cpu})
	}
}

func TestRefusedReservationChangesNothing(t *testing.T) {
	const rest = "eng: {max: {cpu: 6}, queues: {web: {}, ml: {max: {cpu: 1}}}}, eng2: {}"
	r := newRig(t, "root: {queues: {old: {}, "+rest+"}}", "cpu=12,memory=1Gi")
	r.do(r.reserve(operator, "n-1", "cpu=4", "", "eng"))
	r.submit(cpuJob("a, queue: web", 1, 1), cpuJob("b, queue: old", 1, 1))
	r.do(r.reload("root: {queues: {" + rest + "}}"))
	before := r.Totals()
	for _, c := range []struct {
		node           model.NodeID
		size, from, to string
		code           model.Code
		field, text    string
	}{
		{"n-9", "cpu=1", "", "eng", model.NotFound, "node", "n-9"},
		{"n-1", "cpu=0", "", "eng", model.Invalid, "resources", "something"},
		{"n-1", "gpus=1", "", "eng", model.Invalid, "resources", "gpus"},
		{"n-1", "cpu=1", "", "nowhere", model.NotFound, "to", "nowhere"},
		{"n-1", "cpu=1", "", "old", model.Conflict, "to", "draining"},
		{"n-1", "cpu=1", "", "eng.web eng", model.Invalid, "to", "not under"},
		{"n-1", "cpu=1", "", "eng eng", model.Invalid, "to", "not under"},
		{"n-1", "cpu=1", "", "eng eng2", model.Invalid, "to", "not under"},
		{"n-1", "cpu=8", "", "eng2", model.Conflict, "resources", "7 cpu"},
		{"n-1", "cpu=4", "eng", "", model.Conflict, "resources", "3 cpu"},
		{"n-1", "cpu=1,memory=1Gi", "eng", "", model.Conflict, "resources", "memory"},
		{"n-1", "cpu=3", "", "eng.web", model.Conflict, "to", "6 cpu"},
		{"n-1", "cpu=2", "eng", "eng eng.ml", model.Conflict, "to", "root.eng.ml"},
	} {
		r.refused(r.reserve(operator, c.node, c.size, c.from, c.to), c.code, c.field, c.text)
		r.slicesAre("eng: 3/4")
	}
	r.equal("totals", r.Totals(), before)
}

func TestReloadCannotRemoveAnOwnerButFormerlyCarriesIt(t *testing.T) {
	r := newRig(t, "root: {queues: {eng: {queues: {ml: {}}}, ads: {}}}", "cpu=12")
	r.do(r.reserve(operator, "n-1", "cpu=8", "", "eng eng.ml"))
	for _, file := range []string{
		"root: {queues: {eng: {queues: {web: {}}}, ads: {}}}",
		"root: {queues: {ml: {formerly: eng.ml}, ads: {}}}",
		"root: {queues: {eng: {}, ml: {formerly: eng.ml}, ads: {}}}", // The stack would be out of order.
	} {
		err := r.reload(file)
		if err == nil {
			t.Fatalf("%s was accepted", file)
		}
		r.mentions(err.Error(), "root.eng", "n-1")
		r.slicesAre("eng eng.ml: 8/8")
	}
	r.do(r.reload("root: {queues: {rnd: {formerly: eng, queues: {ai: {formerly: eng.ml}}}, ads: {}}}"))
	r.slicesAre("rnd rnd.ai: 8/8")
	r.submit(cpuJob("other, queue: ads", 20, 1), cpuJob("owner, queue: ai", 20, 1))
	r.counts("owner", model.TaskCounts{Running: 8, Pending: 12})
}

func TestReservationOutlivesItsNodesAbsence(t *testing.T) {
	r := newRig(t, "root: {queues: {eng: {}, ads: {}}}", "cpu=12")
	r.do(r.reserve(operator, "n-1", "cpu=8", "", "eng"))
	r.submit(cpuJob("other, queue: ads", 20, 1), cpuJob("owner, queue: eng", 2, 1))
	r.do(r.RemoveNode("n-1"))
	r.slicesAre("eng: 8/8")
	r.equal("reserved while it is away", r.queue("eng").Reserved, model.Figures{})
	r.do(r.reserve(operator, "n-1", "cpu=1", "eng", ""))
	r.do(r.addNode("n-1", "cpu=12"))
	r.slicesAre("eng: 5/7")
	r.counts("other", model.TaskCounts{Running: 5, Pending: 15})
}

func TestNodeThatReturnsSmallerThanItsSlicesIsNotOverfilled(t *testing.T) {
	r := newRig(t, "root: {queues: {eng: {}, ads: {}}}", "cpu=12")
	r.do(r.reserve(operator, "n-1", "cpu=8", "", "eng"))
	r.do(r.addNode("n-1", "cpu=6"))
	r.submit(cpuJob("other, queue: ads", 20, 1), cpuJob("owner, queue: eng", 20, 1))
	r.counts("other", model.TaskCounts{Pending: 20})
	r.counts("owner", model.TaskCounts{Running: 6, Pending: 14})
}

func TestAMovedAppUsesItsNewSliceBesideItsExecutor(t *testing.T) {
	r := newRig(t, "root: {queues: {eng: {}, ads: {}}}", "cpu=4,memory=1Gi")
	r.do(r.reserve(operator, "n-1", "cpu=2", "", "eng"))
	r.submit("a, queue: ads, tasks: [{count: 2, resources: {cpu: 2}, executor: {memory: 1Gi}}]")
	r.counts("a", model.TaskCounts{Running: 1, Pending: 1})
	_, err := r.Move(operator, r.ids["a"], "eng")
	r.do(err)
	r.counts("a", model.TaskCounts{Running: 2})
}
