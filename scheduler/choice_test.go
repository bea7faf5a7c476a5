package scheduler_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// host is a node as the events alone describe it.
type host struct {
	id             model.NodeID
	capacity, idle resource.List
	// scarcest is the least part of any kind that is idle.
	scarcest float64
}

func (h *host) add(size resource.List, sign resource.Quantity) {
	for name, amount := range size {
		h.idle[name] += sign * amount
	}
	h.scarcest = 1
	for name, capacity := range h.capacity {
		h.scarcest = min(h.scarcest, float64(h.idle[name])/float64(capacity))
	}
}

// bestHost looks at every node: the ordinary ones first, then those with twice their cpu, then those with
// GPUs. Then it goes by strategy, then by age.
func bestHost(hosts []*host, size resource.List, strategy config.Strategy) *host {
	names := size.Names()
	fitting := slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool {
		return slices.ContainsFunc(names, func(name resource.Name) bool { return size[name] > h.idle[name] })
	})
	if len(fitting) == 0 {
		return nil
	}
	return slices.MinFunc(fitting, func(x, y *host) int {
		fuller := cmp.Compare(x.scarcest, y.scarcest)
		if strategy == config.Spread {
			fuller = -fuller
		}
		return cmp.Or(cmp.Compare(x.capacity[resource.GPU], y.capacity[resource.GPU]), cmp.Compare(x.capacity[resource.CPU], y.capacity[resource.CPU]), fuller)
	})
}

// The cluster is large enough for the index to have several levels, and the shapes that do without
// cpu or memory come late, when many nodes have run out of those.
func TestEveryGrantGoesToTheBestNode(t *testing.T) {
	shapes := []string{"cpu=1,memory=1Gi", "cpu=2,memory=1Gi", "cpu=1,memory=4Gi", "cpu=1,memory=1Gi,gpu=1", "memory=2Gi", "cpu=1", "gpu=1"}
	for seed := range uint64(2) {
		random, strategy := rand.New(rand.NewPCG(seed, 0)), []config.Strategy{config.Pack, config.Spread}[seed%2]
		r := newRig(t, fmt.Sprintf("root: {policy: fair}\nallocation: {strategy: %s}", strategy))
		var hosts []*host
		named := map[model.NodeID]*host{}
		for i := range 300 {
			size := []string{"cpu=4,memory=8Gi", "cpu=8,memory=8Gi", "cpu=2,memory=8Gi,gpu=2"}[random.IntN(3)]
			h := &host{model.NodeID(fmt.Sprint("n-", i)), r.list(size), r.list(size), 1}
			r.must(r.addNode(string(h.id), size))
			hosts, named[h.id] = append(hosts, h), h
		}
		var live []model.Container
		for round := range 28 {
			admission := r.admit(model.Caller{User: "user"}, &model.Job{Driven: true})
			shape := model.Shape{Resources: r.list(shapes[random.IntN(1+round/4)])}
			_, err := r.SetAsks(admission.ID, []model.Ask{{Name: "work", Total: 200, Shape: shape}})
			r.must(err)

			random.Shuffle(len(live), func(i, j int) { live[i], live[j] = live[j], live[i] })
			ending := live[:len(live)/10]
			live = slices.Clone(live[len(ending):])
			for _, c := range ending {
				r.must(r.Release(c.App, c.ID))
			}

			for r.Schedule(100) {
			}
			for _, e := range r.TakeOutput().Events {
				if e.Kind == scheduler.Ended {
					named[e.Node].add(e.Group.Resources, 1)
					continue
				}
				if best := bestHost(hosts, e.Group.Resources, strategy); best != named[e.Node] {
					t.Fatalf("seed %d, round %d: %s went to %+v, and not to %+v", seed, round, e.Group.Resources, named[e.Node], best)
				}
				named[e.Node].add(e.Group.Resources, -1)
				live = append(live, e.Container)
			}
			if report := r.Audit(); len(report.Problems) > 0 || report.Containers != len(live) {
				t.Fatalf("seed %d, round %d: %d containers are live, and the audit says %+v", seed, round, len(live), report)
			}
		}
		if len(live) < 1000 {
			t.Fatalf("seed %d: only %d containers run, so the cluster never filled", seed, len(live))
		}
	}
}
