// Package packing finds a node for every task of a gang whose tasks differ, where placing them one
// group after another would miss a packing that exists.
package packing

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// Group is a number of like tasks.
type Group struct {
	// Overhead is charged once on each node that has any of them.
	Size, Overhead resource.Vector
	Count          int
	// PerNode, unless 0, is the most of them that one node may have.
	PerNode int
	// Suits reports whether they may go on the node at a position.
	Suits func(node int) bool
}

// Assignment is so many of a group's tasks on one node, both given by position.
type Assignment struct{ Group, Node, Count int }

// Outcome says how a search ended.
type Outcome uint8

// The outcomes.
const (
	Packed Outcome = iota
	Impossible
	// GaveUp means that the budget ran out, and a packing may or may not exist.
	GaveUp
)

// Result is the end of a search. Work counts its steps.
type Result struct {
	Outcome     Outcome
	Assignments []Assignment
	Work        int
}

const (
	// budget is the steps that a search may take beyond one look at each group on each node.
	budget = 50_000
	// mostPairs bounds groups x nodes.
	mostPairs = 1 << 20
)

// Pack searches for a packing into the nodes' rooms, and prefers the nodes that come first.
//
// It fills one node after another, with the most constrained group first. It backs up as soon as the
// nodes that are left have too few slots for some group, or too little room for all.
func Pack(groups []Group, rooms []resource.Vector) Result {
	pairs := len(groups) * len(rooms)
	if pairs > mostPairs {
		return Result{Outcome: GaveUp}
	}
	s := newSearch(groups, rooms)
	s.stepsLeft = budget + 2*pairs
	result := Result{Outcome: Impossible}
	switch {
	case s.fillFrom(0):
		result.Outcome, result.Assignments = Packed, s.assignments
	case s.stepsLeft <= 0:
		result.Outcome = GaveUp
	}
	result.Work = budget + 3*pairs - s.stepsLeft
	return result
}

// group is a Group during a search.
type group struct {
	*Group
	position, left int
	// slotsFrom has, for each node, how many tasks would go on it and those after, with no other group.
	slotsFrom []int
}

func (g *group) slotsIn(room resource.Vector) int {
	room.Sub(&g.Overhead)
	if slices.ContainsFunc(room[:], func(q resource.Quantity) bool { return q < 0 }) {
		return 0
	}
	return min(vec.TimesFits(&g.Size, &room), cmp.Or(g.PerNode, math.MaxInt))
}

// most returns how many more of the group's tasks would go into what is left of a node.
func (g *group) most(node int, room *resource.Vector) int {
	if g.left == 0 || g.slotsFrom[node] == g.slotsFrom[node+1] {
		return 0
	}
	return min(g.left, g.slotsIn(*room))
}

type search struct {
	groups []*group
	rooms  []resource.Vector
	// roomFrom has, for each node, its room and that of those after. Needed is for the tasks that are left.
	roomFrom    []resource.Vector
	needed      resource.Vector
	assignments []Assignment
	deadEnds    map[string]bool
	stepsLeft   int
}

func newSearch(groups []Group, rooms []resource.Vector) *search {
	s := &search{rooms: rooms, roomFrom: make([]resource.Vector, len(rooms)+1), deadEnds: map[string]bool{}}
	for node, room := range slices.Backward(rooms) {
		room.Add(&s.roomFrom[node+1])
		s.roomFrom[node] = room
	}
	for i := range groups {
		g := &group{Group: &groups[i], position: i, left: groups[i].Count, slotsFrom: make([]int, len(rooms)+1)}
		for node, room := range slices.Backward(rooms) {
			g.slotsFrom[node] = g.slotsFrom[node+1]
			if g.Suits(node) {
				g.slotsFrom[node] += g.slotsIn(room)
			}
		}
		s.groups = append(s.groups, g)
		s.needed.AddTimes(&g.Size, g.Count)
	}
	slices.SortStableFunc(s.groups, func(a, b *group) int {
		return cmp.Compare(float64(a.slotsFrom[0])/float64(a.Count), float64(b.slotsFrom[0])/float64(b.Count))
	})
	return s
}

// fillFrom places all the tasks that are left on a node and those after it.
func (s *search) fillFrom(node int) bool {
	if s.needed.IsZero() {
		return true
	}
	if !s.needed.Fits(&s.roomFrom[node]) || slices.ContainsFunc(s.groups, func(g *group) bool { return g.left > g.slotsFrom[node] }) {
		return false
	}
	state := binary.AppendUvarint(nil, uint64(node))
	for _, g := range s.groups {
		state = binary.AppendUvarint(state, uint64(g.left))
	}
	if s.deadEnds[string(state)] {
		return false
	}
	if s.fill(node, s.groups, s.rooms[node]) {
		return true
	}
	s.deadEnds[string(state)] = true
	return false
}

// fill tries each way to put tasks of the given groups in what is left of a node, the most first.
func (s *search) fill(node int, groups []*group, room resource.Vector) bool {
	for len(groups) > 0 && groups[0].most(node, &room) == 0 {
		groups, s.stepsLeft = groups[1:], s.stepsLeft-1
	}
	if len(groups) == 0 {
		// If one more task would fit here, the filling that has it is no worse, and has been tried.
		isFull := !slices.ContainsFunc(s.groups, func(g *group) bool { return g.most(node, &room) > 0 && !s.isAtLimit(g, node) })
		return isFull && s.fillFrom(node+1)
	}
	g := groups[0]
	for count, least := g.most(node, &room), max(g.left-g.slotsFrom[node+1], 0); count >= least && s.stepsLeft > 0; count-- {
		s.stepsLeft--
		rest, before := room, len(s.assignments)
		if count > 0 {
			rest.AddTimes(&g.Size, -count)
			rest.Sub(&g.Overhead)
			s.assignments = append(s.assignments, Assignment{g.position, node, count})
		}
		s.place(g, count)
		if s.fill(node, groups[1:], rest) {
			return true
		}
		s.place(g, -count)
		s.assignments = s.assignments[:before]
	}
	return false
}

// isAtLimit reports whether the node that is being filled has as many of a group's tasks as it may.
func (s *search) isAtLimit(g *group, node int) bool {
	for i := len(s.assignments) - 1; g.PerNode > 0 && i >= 0 && s.assignments[i].Node == node; i-- {
		if at := s.assignments[i]; at.Group == g.position {
			return at.Count == g.PerNode
		}
	}
	return false
}

func (s *search) place(g *group, count int) {
	g.left -= count
	s.needed.AddTimes(&g.Size, -count)
}
