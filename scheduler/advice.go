package scheduler

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// adviseOnRoom says what would help where no setting of the queue file makes room.
func (s *Scheduler) adviseOnRoom(o obstacle) []model.Remedy {
	k := o.ask
	var text string
	switch o.reason {
	case model.NeverFits:
		text = "add " + s.describeNewNodes(k) + ", or ask for less"
	case model.Preempting:
		text = "wait: the room is on its way"
	case model.Recovering:
		text = s.adviseOnRecovery()
	case model.Reserved:
		text = s.adviseOnReservation(k, o.node)
	case model.Held:
		text = fmt.Sprintf("wait for %s to start", o.node.promisedTo(k.app))
	case model.NodesUnavailable:
		text = adviseOnNode(o.node)
	case model.UserShare:
		return append(s.raiseMinShare(o.limit), model.Remedy{Text: s.adviseOnNoRoom(k)})
	default:
		if text = "wait a moment"; !o.hasRoom {
			text = s.adviseOnNoRoom(k)
		}
	}
	return []model.Remedy{{Text: text}}
}

func (s *Scheduler) describeNewNodes(k *ask) string {
	hardest := s.hardestOf(k)
	text := "a node with " + s.spellAll(&hardest.cost)
	if need := k.need(); need.tasks > 1 && hardest.alone.feasible {
		text = fmt.Sprintf("nodes until %d tasks, of up to %s each, fit at once", need.tasks, s.spellAll(&hardest.cost))
	}
	if len(hardest.pool.sizes) == 0 && hardest.pool.workload == model.Commands {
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

func (s *Scheduler) adviseOnRecovery() string {
	var missing []string
	for _, n := range s.special.items {
		if n.missing {
			missing = append(missing, string(n.spec.ID))
		}
	}
	slices.Sort(missing)
	return fmt.Sprintf("wait for %s, or drain any that will not be back", listSome(missing))
}

func adviseOnNode(n *node) string {
	switch state, problem := n.state(); state {
	case model.NodeDraining, model.NodeDrained:
		return fmt.Sprintf("undo the drain of %s", n.spec.ID)
	case model.NodeDisconnected:
		return fmt.Sprintf("bring %s back", n.spec.ID)
	default:
		return fmt.Sprintf("repair %s: %s", n.spec.ID, problem)
	}
}

// raiseMinShare returns nothing for a user who holds more than any share could be.
func (s *Scheduler) raiseMinShare(l limit) []model.Remedy {
	m, users := l.member, &l.queue.spec.Users
	var part float64
	for k, held := range m.books.Allocated {
		if held > 0 {
			part = max(part, float64(held+1)/m.queue.userBasis[k])
		}
	}
	percent := config.Percent(hundredthsUp(100 * part / users.Weight(m.user)))
	if part > 1 || percent > 100 {
		return nil
	}
	change := fmt.Sprintf("from %s to %s, so that %s no longer yields", spellPercent(users.MinShare), spellPercent(percent), m.user)
	return []model.Remedy{raise(l.queue, model.SettingUserMinShare, change, spellPercent(percent))}
}

func (s *Scheduler) adviseOnNoRoom(k *ask) string {
	text := "wait for running work to end, or add " + s.describeNewNodes(k)
	if n, short := s.nearestFit(k); n != nil && k.need().tasks == 1 {
		text = fmt.Sprintf("wait for %s to come free on %s, the nearest to having room, or add %s", s.spellAll(&short), n.spec.ID, s.describeNewNodes(k))
	}
	return text + s.preemptionOutlook(k)
}

// preemptionOutlook returns a clause on whether preemption will help, if anything is owed.
func (s *Scheduler) preemptionOutlook(k *ask) string {
	a, leaf, settings := k.app, k.app.leaf, &s.config.Preemption
	s.entitle()
	isOver := func(q *queue) bool {
		return q != leaf && q.apps.Len() > 0 && s.excessOf(&q.account, &q.entitlement) > 0
	}
	since, owed := k.since, ""
	switch cost := k.leastCost(); {
	case s.barsClaim(k):
		return ""
	case s.isStarved(leaf) && slices.ContainsFunc(s.root.subtree(), isOver):
		// If no review has found it starved yet, the next one will.
		if since, owed = s.now, fmt.Sprintf("%s is under its entitlement", leaf.path()); leaf.starved {
			since = max(leaf.starvedSince, k.since)
		}
	case leaf.appsShare && leaf.claimsWithin() && endsWithin(plus(a.books.Allocated, cost), s.appEntitlement(a), kindsOf(cost)):
		owed = fmt.Sprintf("it is under its fair part of %s", leaf.path())
	default:
		return ""
	}
	switch left := since.Add(leaf.spec.Preemption.After).Sub(s.now); {
	case !settings.Enabled || settings.ObserveOnly:
		return fmt.Sprintf("; %s, and preemption is off", owed)
	case left > 0 || since == s.now:
		return fmt.Sprintf("; %s, and may preempt in %s", owed, left.Round(100*time.Millisecond))
	}
	return fmt.Sprintf("; %s, but nothing that it may preempt now would make room", owed)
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
