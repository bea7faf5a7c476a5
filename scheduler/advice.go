package scheduler

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
)

// adviseOnRoom says what would help where no setting of the queue file makes room.
func (s *Scheduler) adviseOnRoom(o obstacle) []Remedy {
	k := o.ask
	var text string
	switch o.reason {
	case NeverFits:
		text = "add " + s.describeNewNodes(k) + ", or ask for less"
	case Preempting:
		text = "wait: the room is on its way"
	case Reserved:
		text = s.adviseOnReservation(k, o.node)
	case Held:
		text = fmt.Sprintf("wait for %s to start", o.node.promisedTo(k.app))
	case NodesUnavailable:
		text = adviseOnNode(o.node)
	case UserShare:
		return []Remedy{s.raiseMinShare(o.limit), {Text: s.adviseOnNoRoom(k)}}
	default:
		text = s.adviseOnNoRoom(k)
	}
	return []Remedy{{Text: text}}
}

func (s *Scheduler) describeNewNodes(k *ask) string {
	hardest := s.hardestOf(k)
	text := "a node with " + s.spellAll(&hardest.cost)
	if need := k.need(); need.tasks > 1 && hardest.alone.feasible {
		text = fmt.Sprintf("nodes until %d tasks, of up to %s each, fit at once", need.tasks, s.spellAll(&hardest.cost))
	}
	if len(hardest.pool.sizes) == 0 && hardest.pool.workload == Commands {
		text += ", able to run commands"
	}
	if len(hardest.pool.labels) > 0 {
		text += ", labelled " + spellLabels(hardest.pool.labels)
	}
	return text
}

func (s *Scheduler) adviseOnReservation(k *ask, n *node) string {
	room := s.room(n, k.app.leaf.scope, k.footholds[n])
	short := atLeastZero(minus(k.need().total, &room))
	for _, sl := range slices.Backward(n.slices) {
		part := short
		if part.LowerTo(&sl.idle); !part.IsZero() && !sl.serves(k.app.leaf.scope) {
			return fmt.Sprintf("release %s of what is reserved for %s on %s", s.spellAll(&part), sl.owners, n.spec.ID)
		}
	}
	return fmt.Sprintf("release a reservation on %s", n.spec.ID)
}

func adviseOnNode(n *node) string {
	switch state, problem := n.state(); state {
	case NodeDraining, NodeDrained:
		return fmt.Sprintf("undo the drain of %s", n.spec.ID)
	case NodeDisconnected:
		return fmt.Sprintf("bring %s back", n.spec.ID)
	default:
		return fmt.Sprintf("repair %s: %s", n.spec.ID, problem)
	}
}

func (s *Scheduler) raiseMinShare(l limit) Remedy {
	m, users := l.member, &l.queue.spec.Users
	var part float64
	for k, held := range m.books.Allocated {
		if held > 0 {
			part = max(part, float64(held+1)/m.queue.userBasis[k])
		}
	}
	percent := config.Percent(min(hundredthsUp(100*part/users.Weight(m.user)), 100))
	change := fmt.Sprintf("from %s to %s, so that %s no longer yields", spellPercent(users.MinShare), spellPercent(percent), m.user)
	return raise(l.queue, SettingUserMinShare, change, spellPercent(percent))
}

func (s *Scheduler) adviseOnNoRoom(k *ask) string {
	text := "wait for running work to end, or add " + s.describeNewNodes(k)
	if n, short := s.nearestFit(k); n != nil && k.need().tasks == 1 {
		text = fmt.Sprintf("wait for %s to come free on %s, the nearest to having room, or add %s", s.spellAll(&short), n.spec.ID, s.describeNewNodes(k))
	}
	leaf, settings := k.app.leaf, &s.config.Preemption
	since := s.now // The next review will find it so, if this one has not.
	if leaf.starved {
		since = max(leaf.starvedSince, k.since)
	}
	s.entitle()
	switch due := since.Add(leaf.spec.Preemption.After); {
	case !s.isStarved(leaf):
	case !settings.Enabled || settings.ObserveOnly:
		text += fmt.Sprintf("; %s is under its entitlement, and could take it back with preemption on", leaf.path())
	case due > s.now || !leaf.starved:
		text += fmt.Sprintf("; %s is under its entitlement, and may preempt in %s", leaf.path(), due.Sub(s.now).Round(100*time.Millisecond))
	default:
		text += fmt.Sprintf("; %s is under its entitlement, but nothing that it may preempt now would make room", leaf.path())
	}
	return text
}

// nearestFit returns the node that lacks the least for one of the ask's containers.
func (s *Scheduler) nearestFit(k *ask) (nearest *node, short vector) {
	least := math.Inf(1)
	for n := range s.nodesByID.All() {
		if !n.ready || !n.couldHost(&k.alone, k.app.leaf.scope) {
			continue
		}
		room := s.room(n, k.app.leaf.scope, k.footholds[n])
		lacks, distance := atLeastZero(minus(*k.costOn(n), &room)), 0.0
		for kind, wanted := range k.cost {
			if wanted > 0 {
				distance += float64(lacks[kind]) / float64(wanted)
			}
		}
		if distance > 0 && distance < least {
			nearest, short, least = n, lacks, distance
		}
	}
	return nearest, short
}
