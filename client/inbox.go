package client

import (
	"maps"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

// inbox turns what the manager says, and says again on each new stream, into events that the
// program sees once.
type inbox struct {
	events []Event
	// headroom is the latest, and is due if the program has not seen it.
	headroom    resource.List
	headroomDue bool

	// live has the ask of each container that is granted and has not ended.
	live   map[ContainerID]string
	marked map[ContainerID]bool
	// ended has the completions that the manager may yet repeat.
	ended map[ContainerID]bool
	// spent counts, by ask, the containers that have ended and will not be replaced.
	spent map[string]int
	// unreplaced has the asks whose containers all count as spent once they end.
	unreplaced map[string]bool
	notices    notices

	// While a new stream is syncing, unstated and unmarked have what it has yet to confirm.
	syncing  bool
	unstated map[ContainerID]string
	unmarked map[ContainerID]bool
}

func newInbox() *inbox {
	return &inbox{
		live: map[ContainerID]string{}, marked: map[ContainerID]bool{}, ended: map[ContainerID]bool{},
		spent: map[string]int{}, unreplaced: map[string]bool{}, notices: notices{drains: map[string]time.Time{}},
	}
}

// take returns the next event, or nil.
func (in *inbox) take() Event {
	if len(in.events) > 0 {
		event := in.events[0]
		in.events[0], in.events = nil, in.events[1:]
		return event
	}
	if in.headroomDue {
		in.headroomDue = false
		return Headroom{Resources: maps.Clone(in.headroom)}
	}
	return nil
}

func (in *inbox) knows(id ContainerID) bool {
	_, live := in.live[id]
	return live || in.ended[id]
}

// beginSync takes the manager's counts, which include the completions that it is about to repeat.
func (in *inbox) beginSync(asks []*heddlev1.GroupStatus) {
	in.syncing, in.unstated, in.unmarked = true, maps.Clone(in.live), maps.Clone(in.marked)
	in.notices.beginSync()
	clear(in.spent)
	for _, ask := range asks {
		in.spent[ask.GetName()] = int(ask.GetSpent())
	}
}

// endSync accounts for what the new stream left out.
func (in *inbox) endSync() {
	in.abandon(in.unstated, OutcomeLost, "the manager no longer knows it")
	for _, id := range slices.Sorted(maps.Keys(in.unmarked)) {
		in.unmark(id)
	}
	in.events = append(in.events, in.notices.endSync()...)
	in.syncing, in.unstated, in.unmarked = false, nil, nil
}

// finish leaves no grant without its completion.
func (in *inbox) finish() {
	in.abandon(in.live, OutcomeKilled, "its app has finished")
	in.headroomDue = false
}

func (in *inbox) abandon(containers map[ContainerID]string, outcome Outcome, message string) {
	for _, id := range slices.Sorted(maps.Keys(containers)) {
		in.complete(Completion{Container: id, Outcome: outcome, Message: message})
	}
}

// hear takes an event about containers, nodes or headroom, and passes over any other.
func (in *inbox) hear(event *heddlev1.DriveEvent) {
	switch event := event.GetEvent().(type) {
	case *heddlev1.DriveEvent_Grant:
		in.grant(event.Grant)
	case *heddlev1.DriveEvent_Mark:
		in.mark(event.Mark)
	case *heddlev1.DriveEvent_Unmark:
		in.unmark(ContainerID(event.Unmark.GetContainerId()))
	case *heddlev1.DriveEvent_Completion:
		in.complete(readCompletion(event.Completion))
	case *heddlev1.DriveEvent_Master:
		in.events = append(in.events, in.notices.hearMaster(event.Master)...)
	case *heddlev1.DriveEvent_Drain:
		in.events = append(in.events, in.notices.hearDrain(event.Drain)...)
	case *heddlev1.DriveEvent_Headroom:
		if headroom := protocol.ReadResources(event.Headroom); in.headroom == nil || !maps.Equal(headroom, in.headroom) {
			in.headroom, in.headroomDue = headroom, true
		}
	}
}

func (in *inbox) grant(grant *heddlev1.Grant) {
	id := ContainerID(grant.GetContainerId())
	delete(in.unstated, id)
	if in.knows(id) {
		return
	}
	in.live[id] = grant.GetAsk()
	if grant.GetNoReplace() {
		in.unreplaced[grant.GetAsk()] = true
	}
	in.events = append(in.events, Grant{
		Container: id, Ask: grant.GetAsk(), Node: grant.GetNode(),
		Resources: protocol.ReadResources(grant.GetResources()), Launched: grant.GetLaunched(),
	})
}

func (in *inbox) mark(mark *heddlev1.Mark) {
	id := ContainerID(mark.GetContainerId())
	delete(in.unmarked, id)
	if in.marked[id] || in.ended[id] {
		return
	}
	in.marked[id] = true
	in.events = append(in.events, Mark{Container: id, Master: !in.knows(id), Deadline: time.Now().Add(mark.GetGrace().AsDuration())})
}

func (in *inbox) unmark(id ContainerID) {
	if in.marked[id] {
		delete(in.marked, id)
		in.events = append(in.events, Unmark{Container: id})
	}
}

func (in *inbox) complete(completion Completion) {
	id := completion.Container
	if in.ended[id] {
		return
	}
	if ask, live := in.live[id]; live {
		completion.Ask = ask
	}
	if !in.syncing && (completion.Outcome.spends() || in.unreplaced[completion.Ask]) {
		in.spent[completion.Ask]++
	}
	delete(in.live, id)
	delete(in.marked, id)
	delete(in.unstated, id)
	in.ended[id] = true
	in.events = append(in.events, completion)
}

// forget drops completions whose acknowledgement the manager has stored.
func (in *inbox) forget(ids []string) {
	for _, id := range ids {
		delete(in.ended, ContainerID(id))
	}
}
