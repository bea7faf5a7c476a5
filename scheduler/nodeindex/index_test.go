package nodeindex_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/nodeindex"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

type node struct {
	nodeindex.Node[node, bool]
	room resource.Vector
}

// fullness is the order of the pack strategy: the tier, the least free part of any kind, the serial.
func (n *node) fullness(index *nodeindex.Index[node, bool]) []float64 {
	free := 1.0
	for k, capacity := range n.Capacity {
		if capacity > 0 {
			free = min(free, float64(n.room[k])/float64(capacity))
		}
	}
	return []float64{float64(index.Tier(&n.Node)), free, float64(n.Serial)}
}

func TestFindAgreesWithALookAtEveryNode(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		amount := func(most int) resource.Quantity { return resource.Quantity(random.IntN(most + 1)) }
		index := nodeindex.New(func(n *node, _ bool) resource.Vector { return n.room }, func(*node, bool) bool { return true })
		index.SetStrategy(config.Pack)
		var nodes []*node
		for serial := range uint64(60) {
			n := &node{room: resource.Vector{8 + amount(2), 16 + amount(2), amount(3) / 3}}
			n.Owner, n.Serial, n.Capacity = n, serial, n.room
			n.Spec = model.NodeSpec{ID: model.NodeID(fmt.Sprint(serial)), Workload: model.Commands, Labels: model.Labels{"zone": fmt.Sprint(serial % 2)}}
			index.Add(&n.Node)
			nodes = append(nodes, n)
		}
		var cost resource.Vector
		var selector model.Labels
		for step := range 2000 {
			if step == 0 || random.IntN(4) == 0 {
				cost, selector = resource.Vector{1 + amount(2), amount(4), amount(5) / 5}, []model.Labels{nil, {"zone": "1"}}[random.IntN(2)]
			}
			pool := index.Pool(selector, model.Commands)
			pool.Expect(vec.KindsOf(&cost))
			var want *node
			for _, n := range nodes {
				if pool.Selects(&n.Node) && cost.Fits(&n.room) && (want == nil || slices.Compare(n.fullness(index), want.fullness(index)) < 0) {
					want = n
				}
			}
			if got := pool.Find(&cost, nil); got != want {
				t.Fatalf("seed %d, step %d: found %v for %v, want %v", seed, step, got, cost, want)
			}
			if want != nil && random.IntN(8) > 0 {
				want.room.Sub(&cost)
				index.Changed(&want.Node)
			} else {
				n := nodes[random.IntN(len(nodes))]
				index.Remove(&n.Node)
				n.room = n.Capacity
				index.Add(&n.Node)
			}
		}
		if wrong := index.Audit(); len(wrong) > 0 {
			t.Fatalf("seed %d: the audit finds %v", seed, wrong)
		}
	}
}
