package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A network is machines, each in a namespace, that reach each other through a router. The test calls
// from the router, so nothing here touches the network of the machine that runs it.
type network struct {
	t        *testing.T
	router   namespace
	machines []*machine
}

// A machine runs one program, and has a small disk.
type machine struct {
	namespace
	name, address, disk string
	program             []string
	// process is the latest.
	process *process
}

func newNetwork(t *testing.T) *network {
	n := &network{t: t, router: newNamespace(t)}
	n.router.run("/bin/sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
	return n
}

func (n *network) add(name string, diskMiB int) *machine {
	subnet := fmt.Sprintf("10.0.%d.", len(n.machines))
	m := &machine{name: name, address: subnet + "2", disk: n.t.TempDir(), namespace: newNamespace(n.t)}
	n.router.ip(fmt.Sprintf("link add name %s type veth peer name uplink netns %s", name, m.pid))
	n.router.ip(fmt.Sprintf("address add %s1/24 dev %s", subnet, name))
	n.router.ip(fmt.Sprintf("link set dev %s up", name))
	m.ip("address add " + m.address + "/24 dev uplink")
	m.ip("link set uplink up")
	m.ip("route add default via " + subnet + "1")
	m.run("mount", "-t", "tmpfs", "-o", fmt.Sprintf("size=%dm,mode=700", diskMiB), "disk", m.disk)
	n.t.Cleanup(m.killLeftovers)
	n.machines = append(n.machines, m)
	return m
}

// drop has the router lose, without a word, what one machine sends to another.
func (n *network) drop(from, to *machine) (heal func()) {
	// Each rule gets a priority of its own, so two faults can cut one path.
	rule := fmt.Sprintf("from %s to %s blackhole", from.address, to.address)
	n.router.ip("rule add " + rule)
	return func() { n.router.ip("rule del " + rule) }
}

// dial connects from the router. A socket stays in the namespace of the thread that made it.
func (n *network) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	router, err := os.Open("/proc/" + n.router.pid + "/ns/net")
	if err != nil {
		return nil, err
	}
	defer router.Close()
	dialled := make(chan struct{})
	go func() {
		defer close(dialled)
		runtime.LockOSThread() // The thread ends with this goroutine.
		err = unix.Setns(int(router.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			conn, err = new(net.Dialer).DialContext(ctx, "tcp4", address)
		}
	}()
	<-dialled
	return conn, err
}

// keepRunning starts the program unless it runs, as systemd would.
func (m *machine) keepRunning() {
	if m.process == nil || m.process.hasEnded() {
		m.process = startCommand(m.t, m.disk, m.command(m.program...))
	}
}

func (m *machine) kill() {
	_ = m.process.cmd.Process.Kill() // Another fault may have ended it.
	<-m.process.ended
}

func (m *machine) freeze() (thaw func()) {
	frozen := m.process.cmd.Process
	_ = frozen.Signal(syscall.SIGSTOP) // Another fault may end it, before or after.
	return func() { _ = frozen.Signal(syscall.SIGCONT) }
}

// fillDisk takes every block that is free.
func (m *machine) fillDisk() (free func()) {
	filler, err := os.CreateTemp(filepath.Join("/proc", m.pid, "root", m.disk), "filler")
	must(m.t, err)
	defer filler.Close()
	for taken, step := int64(0), int64(16<<20); step >= int64(os.Getpagesize()); {
		switch err := unix.Fallocate(int(filler.Fd()), 0, taken, step); {
		case err == nil:
			taken += step
		case errors.Is(err, unix.ENOSPC):
			step /= 2
		case !errors.Is(err, unix.EINTR):
			m.t.Fatal(err)
		}
	}
	return func() { must(m.t, os.Remove(filler.Name())) }
}

// killLeftovers ends what the machine's program has started, such as tasks that a failed test left paused.
func (m *machine) killLeftovers() {
	ours, err := os.Readlink("/proc/" + m.pid + "/ns/net")
	must(m.t, err)
	entries, err := os.ReadDir("/proc")
	must(m.t, err)
	for _, entry := range entries {
		pid, notProcess := strconv.Atoi(entry.Name())
		if its, _ := os.Readlink("/proc/" + entry.Name() + "/ns/net"); notProcess == nil && its == ours {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended since.
		}
	}
}
