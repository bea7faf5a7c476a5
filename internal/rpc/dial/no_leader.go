package dial

import (
	"context"
	"errors"
	"net"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

var errMayLead = errors.New("a server may lead")

// HasNoLeader asks every server afresh: the connection's own, and those at other addresses. It reports
// true only if each refuses the connection, or says that neither it nor a server outside the list
// leads. Any leader then began after the call did.
func (c *Conn) HasNoLeader(ctx context.Context, others []string) bool {
	links := slices.Clone(c.links)
	for _, address := range others {
		if hasAddress(links, address) {
			continue
		}
		l, err := newLink(address, newSecurity(c.options), nil)
		if err != nil {
			return false
		}
		defer l.Close()
		links = append(links, l)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	asking, ctx := errgroup.WithContext(ctx)
	for _, l := range links {
		asking.Go(func() error {
			if !doesNotLead(ctx, l, links) {
				return errMayLead
			}
			return nil
		})
	}
	return asking.Wait() == nil
}

func hasAddress(links []*link, address string) bool {
	return slices.ContainsFunc(links, func(l *link) bool { return l.address == address })
}

func doesNotLead(ctx context.Context, l *link, all []*link) bool {
	stream, err := heddlev1.NewAdminServiceClient(l).WatchLeadership(ctx, &heddlev1.WatchLeadershipRequest{})
	if err != nil {
		return refusesConnections(ctx, l.address)
	}
	answer, err := stream.Recv()
	if err != nil || answer.GetLeading() {
		return false
	}
	// A leader that is in the list answers for itself.
	leader := answer.GetLeaderAddress()
	return leader == "" || hasAddress(all, leader)
}

// refusesConnections tries each of a name's addresses, since one dial tells only the first's error.
func refusesConnections(ctx context.Context, address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return false
	}
	ips, err := net.DefaultResolver.LookupIPAddr(ctx, host)
	for _, ip := range ips {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(ip.String(), port))
		if err == nil {
			_ = conn.Close() // It carried nothing.
		}
		// With IPv6 turned off, localhost may still name ::1.
		if !errors.Is(err, syscall.ECONNREFUSED) && (!ip.IP.IsLoopback() || !errors.Is(err, syscall.EADDRNOTAVAIL)) {
			return false
		}
	}
	return err == nil
}
