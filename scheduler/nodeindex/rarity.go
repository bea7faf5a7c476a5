package nodeindex

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"

	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
	"github.com/heddle-sched/heddle/scheduler/vec"
)

// tiers is how many grades of rarity there are.
const tiers = 12

type label struct{ key, value string }

// census counts the nodes by what they have, to tell the rare ones from the ordinary.
type census struct {
	sizes  map[resource.Vector]int
	labels map[label]int
	stale  bool

	// What the tiers were last worked out from.
	median     resource.Vector
	rareLabels map[label]bool
}

func count[K comparable](counts map[K]int, key K, sign int) {
	counts[key] += sign
	if counts[key] == 0 {
		delete(counts, key)
	}
}

func (c *census) count(spec *model.NodeSpec, capacity resource.Vector, sign int) {
	c.stale = true
	count(c.sizes, capacity, sign)
	for key, value := range spec.Labels {
		count(c.labels, label{key, value}, sign)
	}
}

// update reports whether what is rare has changed.
func (c *census) update(nodes int) bool {
	c.stale = false
	median, rare := c.medianOf(nodes), c.rareLabelsOf(nodes)
	changed := median != c.median || !maps.Equal(rare, c.rareLabels)
	c.median, c.rareLabels = median, rare
	return changed
}

func (c *census) medianOf(nodes int) (median resource.Vector) {
	sizes := slices.Collect(maps.Keys(c.sizes))
	for k := range median {
		slices.SortFunc(sizes, func(a, b resource.Vector) int { return cmp.Compare(a[k], b[k]) })
		for i, seen := 0, 0; 2*seen < nodes; i++ {
			median[k], seen = sizes[i][k], seen+c.sizes[sizes[i]]
		}
	}
	return median
}

// rareLabelsOf returns the labels whose key half of the nodes lack, or that are at most half as common
// as another value of their key. So host names, and zones of about one size, are not rare.
func (c *census) rareLabelsOf(nodes int) map[label]bool {
	withKey, commonest := map[string]int{}, map[string]int{}
	for l, count := range c.labels {
		withKey[l.key], commonest[l.key] = withKey[l.key]+count, max(commonest[l.key], count)
	}
	rare := map[label]bool{}
	for l, count := range c.labels {
		if 2*withKey[l.key] <= nodes || 2*count <= commonest[l.key] {
			rare[l] = true
		}
	}
	return rare
}

// tierOf puts the nodes with GPUs, or with a kind that most nodes lack, in the upper half of the tiers.
// Within each half, a node goes up for being much larger than most, and for a rare label.
func (c *census) tierOf(spec *model.NodeSpec, capacity *resource.Vector) int {
	special, larger := capacity[vec.GPU] > 0, 0
	for k, amount := range capacity {
		switch median := c.median[k]; {
		case amount == 0:
		case median == 0:
			special = true
		default: // One for half as large again, and one more for each doubling.
			larger = max(larger, min(bits.Len64(uint64(float64(amount)/float64(median)/1.5)), tiers/2-2))
		}
	}
	tier := larger
	if special {
		tier += tiers / 2
	}
	for key, value := range spec.Labels {
		if c.rareLabels[label{key, value}] {
			return tier + 1
		}
	}
	return tier
}

// Tier is higher for the nodes that are rarer, and so are used later.
func (x *Index[N, V]) Tier(n *Node[N, V]) int {
	x.grade()
	return n.tier
}

// grade brings the nodes' tiers up to date.
func (x *Index[N, V]) grade() {
	if !x.census.stale || !x.census.update(x.nodes.Len()) {
		return
	}
	for _, n := range x.nodes.Items() {
		if tier := x.census.tierOf(&n.Spec, &n.Capacity); tier != n.tier {
			n.tier = tier
			x.Changed(n)
		}
	}
}
