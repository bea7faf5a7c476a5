package nodeclient

import (
	"context"
	"fmt"
	"time"

	"github.com/heddle-sched/heddle/internal/sleep"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const (
	// RenewalsPerLease is how often a lease is renewed within its length, heartbeats permitting.
	RenewalsPerLease = 20
	// endPoll is how often a replaced node looks whether its containers have ended.
	endPoll = 20 * time.Millisecond
)

// Stamp is a time on a Leaseholder's clock. It is never 0.
type Stamp uint64

// Leaseholder pauses a node's containers while the manager could be running them elsewhere.
type Leaseholder interface {
	// Directory is the same for all processes that adopt each other's containers, and for no others.
	Directory() string
	// Now may be called from any goroutine.
	Now() Stamp
	// Granted is told from Run that the containers may run for so long after a stamp. Every one that
	// the manager no longer counts has been killed by then. A length of 0 has no end.
	Granted(from Stamp, length time.Duration)
	// NoteServers is told from Run, before each grant, which other servers could take the manager's place.
	NoteServers(addresses []string)
}

// askForLease adds to a registration.
func (n *Node) askForLease(register *heddlev1.Register) {
	if holder := n.options.Leaseholder; holder != nil {
		register.LeaseStamp, register.DirectoryId = uint64(holder.Now()), holder.Directory()
	}
}

// askForRenewal adds to a heartbeat, if it is time. The caller holds the lock.
func (n *Node) askForRenewal(out *outbox, heartbeat *heddlev1.Heartbeat) {
	if out.lease > 0 && time.Since(out.leaseAsked) >= out.lease/RenewalsPerLease {
		heartbeat.LeaseStamp, out.leaseAsked = uint64(n.options.Leaseholder.Now()), time.Now()
	}
}

func (n *Node) takeLease(lease *heddlev1.Lease) {
	holder, length := n.options.Leaseholder, lease.GetDuration().AsDuration()
	if holder == nil || length <= 0 {
		return
	}
	holder.NoteServers(lease.GetOtherServers())
	holder.Granted(Stamp(lease.GetStamp()), length)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.outbox.lease = length
}

// StepDown is for after Run has returned ErrReplaced. It kills every container, waits for them, and
// tells the manager, which otherwise waits for the lease to end before it runs them again.
func (n *Node) StepDown(ctx context.Context) error {
	n.KillAll()
	for len(n.containers()) > 0 {
		if !sleep.For(ctx, endPoll) {
			return fmt.Errorf("%d tasks have yet to end: %w", len(n.containers()), ctx.Err())
		}
	}
	n.mu.Lock()
	last := &heddlev1.Register{Completed: n.unacknowledged()}
	n.mu.Unlock()
	last.Instance, last.Node = n.options.Instance.id, &heddlev1.NodeSpec{Name: string(n.options.Spec.ID)}
	shorten(last)
	_, err := n.client.ReportReplaced(ctx, &heddlev1.ReportReplacedRequest{
		Node: last.GetNode().GetName(), Instance: last.GetInstance(), Completed: last.GetCompleted(),
	})
	return err
}
