package manager

import (
	"cmp"
	"math/rand/v2"
	"strings"

	"github.com/heddle-sched/heddle/internal/server/state"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// maxGangHostBytes is the longest list of hosts, with commas, that Linux lets a node give a task.
	maxGangHostBytes = model.MaxArgumentLength - len("HEDDLE_GANG_HOSTS=")
	// Gangs' ports lie below those that Linux gives to outgoing connections.
	firstGangPort = 20000
	gangPorts     = 10000
)

// rank is a member's place in its gang, and among those on its node.
type rank struct{ global, local int32 }

// describeGangs notes where gangs were placed. A gang is placed whole, so its launches come together.
func (m *Manager) describeGangs(events []scheduler.Event) {
	var last model.AppID
	for i := range events {
		if event := &events[i]; event.Kind == scheduler.Launched && event.App != last {
			last = event.App
			m.placeGang(m.apps.byID[last])
		}
	}
}

// placeGang gives each placement a new port, since the last one's processes may still hold theirs.
func (m *Manager) placeGang(a *app) {
	if a.gangSize == 0 {
		return
	}
	hosts := m.core.GangHosts(a.ID)
	if len(hosts) > 0 && len(a.Hosts) > 0 { // It is still running, and has commands.
		node, _ := m.core.NodeRecord(hosts[0].Node)
		former := a.Rendezvous
		m.recorder.SetRendezvous(a.App, m.apps.takePort(cmp.Or(node.Spec.Address, string(node.Spec.ID))))
		delete(m.apps.ports, former)
	}
	a.describeGang(hosts)
}

// resumeGang follows a restart.
func (m *Manager) resumeGang(a *app) {
	if a.Rendezvous.Port == 0 {
		m.placeGang(a)
		return
	}
	m.apps.ports[a.Rendezvous] = true
	a.describeGang(m.core.GangHosts(a.ID))
}

// takePort returns a port of 0 if gangs have all those at the address.
func (r *registry) takePort(address string) state.Rendezvous {
	start := rand.N(gangPorts)
	for i := range gangPorts {
		at := state.Rendezvous{Address: address, Port: uint16(firstGangPort + (start+i)%gangPorts)}
		if !r.ports[at] {
			r.ports[at] = true
			return at
		}
	}
	return state.Rendezvous{Address: address}
}

func (a *app) describeGang(hosts []scheduler.GangHost) {
	a.gang = &heddlev1.Gang{Size: a.gangSize, HostCount: int32(len(hosts)), Rank0Address: a.Rendezvous.Address, Rank0Port: uint32(a.Rendezvous.Port)}
	a.ranks = make(map[scheduler.TaskKey]rank, a.gangSize)
	for _, host := range hosts {
		a.gang.Hosts = append(a.gang.Hosts, string(host.Node))
		for local, member := range host.Members {
			a.ranks[member] = rank{int32(len(a.ranks)), int32(local)}
		}
	}
	if len(strings.Join(a.gang.GetHosts(), ",")) > maxGangHostBytes {
		a.gang.Hosts = []string{string(hosts[0].Node)}
	}
}
