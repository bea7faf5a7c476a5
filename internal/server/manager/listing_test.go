package manager

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestAListingAnswersInAnyOrder(t *testing.T) {
	random, r, want := rand.New(rand.NewPCG(1, 1)), &report{}, map[model.ContainerID]listed{}
	idOf := func(n int) model.ContainerID {
		return model.ContainerID{Epoch: model.Epoch(n / 100), Serial: uint64(n % 100)}
	}
	for _, n := range random.Perm(300) {
		switch id := idOf(n); random.IntN(3) {
		case 0:
			r.started, want[id] = append(r.started, id), listed{id: id, isRunning: true}
		case 1:
			r.completed, want[id] = append(r.completed, completion{id: id, ago: time.Duration(n)}), listed{id: id, endedAgo: time.Duration(n)}
		}
	}
	l := newListing(r)
	for i := range 1000 {
		id := idOf(i)
		if i >= 300 {
			id = idOf(random.IntN(300))
		}
		if got, found := l.find(id); got != want[id] || found != (want[id] != listed{}) {
			t.Fatalf("%s is %+v, want %+v", id, got, want[id])
		}
	}
}
