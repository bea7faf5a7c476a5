package scheduler

import (
	"math/rand/v2"
	"testing"

	"github.com/heddle-sched/heddle/internal/ordered"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestTheDirectoryFindsContainersOfAnyAge(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		d := newDirectory()
		// After a restart, serials come in any order.
		serials := random.Perm(300)
		var live, ended []*container
		for step := range 30_000 {
			if grows := step/5000%2 == 0; len(live) == 0 || random.IntN(10) < map[bool]int{true: 6, false: 3}[grows] {
				c := &container{id: model.ContainerID{Epoch: 1, Serial: uint64(len(live) + len(ended))}}
				if c.id.Serial < uint64(len(serials)) {
					c.id.Serial = uint64(serials[c.id.Serial])
				}
				d.add(c)
				live = append(live, c)
			} else {
				at := random.IntN(len(live))
				d.remove(live[at])
				ended = append(ended, live[at])
				ordered.SwapOut(&live, at)
			}
			for i := 0; step%100 == 0 && i < len(live); i++ {
				if c := live[i]; d.find(c.id) != c || d.find(model.ContainerID{Epoch: 2, Serial: c.id.Serial}) != nil {
					t.Fatalf("seed %d, step %d: %s is not found, or is found in another epoch", seed, step, c.id)
				}
			}
			if len(ended) > 0 && d.find(ended[random.IntN(len(ended))].id) != nil {
				t.Fatalf("seed %d, step %d: a container that ended is found", seed, step)
			}
			if room := len(d.ring) * pageSize; room > max(64*len(live), pageSize) {
				t.Fatalf("seed %d, step %d: the ring has room for %d, with %d live", seed, step, room, len(live))
			}
		}
	}
}
