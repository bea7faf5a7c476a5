package manager

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// An app may leave so many events unread, and so many more for each container that it has not
// acknowledged.
const (
	appBacklog          = 1 << 14
	backlogPerContainer = 4
)

// maxUnacknowledged is how many completions an app may leave the server to keep, and still ask.
const maxUnacknowledged = 100_000

// driver is what the manager keeps of a driven app, whether or not it has a stream.
type driver struct {
	heartbeat
	session *AppSession
	// claim is that of the latest program to drive the app, or 0 if none has come in this term.
	claim uint64
	// app has the completions that are not yet acknowledged.
	app *app
	// grants has the live ones. The master is not among them.
	grants map[model.ContainerID]bool
	marks  map[model.ContainerID]model.Time
	// headroom is what the session was last told, or nil.
	headroom    resource.List
	headroomDue bool
}

func (m *Manager) startDriver(a *app, hasMaster bool) {
	d := &driver{
		grants: map[model.ContainerID]bool{},
		marks:  map[model.ContainerID]model.Time{},
		app:    a,
	}
	d.expiry, d.expire = m.options.AppExpiry, func() { m.expireDriver(a) }
	a.driver = d
	// An app cannot be blamed for its silence while its master waits for a container.
	if !hasMaster {
		m.liveness.track(&d.heartbeat, &m.clock)
	}
}

func (m *Manager) expireDriver(a *app) {
	if a.Final != nil { // It lost its master with a node that expired in the same turn.
		return
	}
	if result := m.core.AppProgress(a.ID).Result; result.State != "" { // Its master has outstayed its work.
		m.must(m.core.Finish(a.ID, result.State, result.Message))
		return
	}
	m.log.Warn("driven app expired", "app", a.ID.String(), "silent_for", a.driver.expiry.String())
	m.options.Metrics.AppExpired()
	m.must(m.core.Finish(a.ID, model.AppFailed, fmt.Sprintf("it was silent for %s", a.driver.expiry)))
}

func (m *Manager) stopDriver(a *app) {
	d := a.driver
	m.liveness.untrack(&d.heartbeat)
	d.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Finished{Finished: wire.App(a.Final)}})
	d.hangUp(io.EOF)
}

// takeClaim gives a new driver a claim, and lets one return unless a later one has come. Claims are
// times, so that they keep their order through a restart without being stored.
func (d *driver) takeClaim(held uint64, now model.Time) bool {
	if held != 0 && held < d.claim {
		return false
	}
	d.claim = cmp.Or(held, max(uint64(now), d.claim+1))
	return true
}

func (d *driver) send(event *heddlev1.DriveEvent) {
	if d.session != nil {
		d.session.stage(event, appBacklog+backlogPerContainer*(len(d.grants)+len(d.app.Unacknowledged)))
	}
}

func (d *driver) hangUp(cause error) {
	if d.session != nil {
		d.session.close(cause)
		d.session = nil
	}
}

func (m *Manager) tellDriver(a *app, event *scheduler.Event) {
	d := a.driver
	m.checkHeadroom(a)
	switch event.Kind {
	case scheduler.Launched:
		m.liveness.track(&d.heartbeat, &m.clock)
		d.sendMaster(&event.Container, nil)
		m.tellOfDrain(a, event.Node)
	case scheduler.Granted:
		d.grants[event.ID] = true
		d.sendGrant(&model.ContainerStatus{Container: event.Container, Expires: m.now.Add(m.options.GrantExpiry)})
		m.tellOfDrain(a, event.Node)
	case scheduler.Marked:
		d.marks[event.ID] = event.Deadline
		m.sendMark(d, event.ID)
	case scheduler.Unmarked:
		delete(d.marks, event.ID)
		d.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Unmark{Unmark: unmark(event.ID)}})
	case scheduler.Ended:
		delete(d.marks, event.ID)
		if a.IsMaster(&event.Container) {
			m.liveness.untrack(&d.heartbeat)
			d.sendMaster(&event.Container, wire.Completion(event.ID, event.Exit))
			return
		}
		delete(d.grants, event.ID)
		d.sendCompletion(event.ID)
	}
}

func (d *driver) sendGrant(c *model.ContainerStatus) {
	grant := &heddlev1.Grant{
		ContainerId: c.ID.String(),
		Ask:         c.Group.Name,
		Node:        string(c.Node),
		Resources:   wire.Resources(c.Group.Resources),
		Launched:    c.Launched,
		NoReplace:   c.Group.NoReplace,
	}
	if !c.Launched {
		grant.ExpireTime = wire.Time(c.Expires)
	}
	d.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Grant{Grant: grant}})
}

func (d *driver) sendMaster(c *model.Container, end *heddlev1.Completion) {
	attempt := &heddlev1.MasterAttempt{ContainerId: c.ID.String(), Node: string(c.Node), Attempt: c.Attempt, End: end}
	d.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Master{Master: attempt}})
}

func (m *Manager) sendMark(d *driver, id model.ContainerID) {
	d.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Mark{Mark: m.mark(id, d.marks[id])}})
}

func (d *driver) sendCompletion(id model.ContainerID) {
	d.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Completion{Completion: d.app.Unacknowledged[id]}})
}

// restate tells a new stream all that its app has.
func (m *Manager) restate(a *app) {
	d := a.driver
	containers := m.core.AppContainers(a.ID)
	for _, c := range containers {
		if a.IsMaster(&c.Container) {
			d.sendMaster(&c.Container, nil)
		} else {
			d.sendGrant(&c)
		}
	}
	m.restateDrains(a, containers)
	for _, id := range slices.SortedFunc(maps.Keys(d.marks), compareIDs) {
		m.sendMark(d, id)
	}
	for _, id := range slices.SortedFunc(maps.Keys(d.app.Unacknowledged), compareIDs) {
		d.sendCompletion(id)
	}
	d.headroom = nil
	m.checkHeadroom(a)
}

func compareIDs(a, b model.ContainerID) int {
	return cmp.Or(cmp.Compare(a.Epoch, b.Epoch), cmp.Compare(a.Serial, b.Serial))
}

// checkHeadroom has an app's headroom checked once this turn's work is placed.
func (m *Manager) checkHeadroom(a *app) {
	if !a.driver.headroomDue {
		a.driver.headroomDue = true
		m.headroomDue = append(m.headroomDue, a)
	}
}

func (m *Manager) sendHeadroom() {
	for _, a := range m.headroomDue {
		d := a.driver
		if d == nil {
			continue
		}
		d.headroomDue = false
		if d.session == nil {
			continue
		}
		headroom, _ := m.core.Headroom(a.ID) // An app with a driver is the core's.
		if d.headroom != nil && maps.Equal(headroom, d.headroom) {
			continue
		}
		d.headroom = resource.List{}
		maps.Copy(d.headroom, headroom)
		d.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Headroom{Headroom: cmp.Or(wire.Resources(headroom), &heddlev1.Resources{})}})
	}
	m.headroomDue = nil
}
