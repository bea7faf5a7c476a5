package supervisor

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// reaper starts and collects the supervisor's children, and knows whose each is. Where the
// supervisor keeps orphans, every process of a task is one of them, or descends from one.
type reaper struct {
	// mu is held to start, list or collect children. So no id in children can have gone to another
	// process, and no child is collected before it is known.
	mu       sync.Mutex
	children map[int]*child
	families map[*family]bool
	orphans  *orphanList
	// joined counts the families that there have been.
	joined uint64
}

type child struct {
	// family is nil for a stray: an orphan that has shed its tag and left its session.
	family *family
	// seenAfter is the serial of the last family that a stray can have come from.
	seenAfter uint64
	// exited is nil for an orphan.
	exited chan<- syscall.WaitStatus
}

// family is one task's share of the children.
type family struct {
	reaper *reaper
	marker Marker
	serial uint64
	// shrunk has a token after a member has been collected.
	shrunk chan struct{}

	// The reaper's lock guards the rest.
	pids     map[int]bool
	sessions []int
	// cpu and peakResident are of those that have been collected, with all that they had collected.
	cpu          time.Duration
	peakResident int64
}

// label is what a process shows of whose it is.
type label struct {
	tag tag
	uid int
}

// matches is false for another user's process, which could otherwise use up the task's memory.
func (m Marker) matches(l label) bool {
	return l.tag != 0 && l.tag == m.Tag && (l.uid == m.UID || l.uid == 0)
}

// startReaper collects children until ctx ends.
func startReaper(ctx context.Context) *reaper {
	r := &reaper{children: map[int]*child{}, families: map[*family]bool{}, orphans: newOrphanList()}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go func() {
		for {
			select {
			case <-ended:
				r.collect()
			case <-ctx.Done():
				return
			}
		}
	}()
	return r
}

func (r *reaper) join(marker Marker) *family {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.joined++
	f := &family{reaper: r, marker: marker, serial: r.joined, shrunk: make(chan struct{}, 1), pids: map[int]bool{}}
	r.families[f] = true
	return f
}

func (f *family) leave() {
	r := f.reaper
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.families, f)
	r.killStrays()
}

// spawn has fork start a member that leads a session. No other fork runs meanwhile, so it may
// change what children inherit.
func (f *family) spawn(fork func() (pid int, err error)) (pid int, _ <-chan syscall.WaitStatus, err error) {
	r := f.reaper
	r.mu.Lock()
	defer r.mu.Unlock()
	defer passOnTag(f.marker.Tag)()
	pid, err = fork()
	if err != nil {
		return 0, nil, err
	}
	exited := make(chan syscall.WaitStatus, 1)
	r.children[pid], f.pids[pid], f.sessions = &child{family: f, exited: exited}, true, append(f.sessions, pid)
	return pid, exited, nil
}

// members returns the family's processes that are the supervisor's children, ended or not.
func (f *family) members() []int {
	f.reaper.mu.Lock()
	defer f.reaper.mu.Unlock()
	f.reaper.noteOrphans()
	return slices.Collect(maps.Keys(f.pids))
}

// spent returns what the members that have been collected had used.
func (f *family) spent() (cpu time.Duration, peakResident int64) {
	f.reaper.mu.Lock()
	defer f.reaper.mu.Unlock()
	return f.cpu, f.peakResident
}

func (r *reaper) noteOrphans() {
	for _, pid := range r.orphans.read() {
		if r.children[pid] != nil {
			continue
		}
		f := r.familyOf(pid)
		r.children[pid] = &child{family: f, seenAfter: r.joined}
		if f != nil {
			f.pids[pid] = true
		}
	}
}

func (r *reaper) familyOf(pid int) (found *family) {
	label := labelOf(pid)
	session, _ := unix.Getsid(pid) // It is a child that has not been collected.
	for f := range r.families {
		if f.marker.matches(label) {
			return f
		}
		if slices.Contains(f.sessions, session) {
			found = f
		}
	}
	return found
}

func (r *reaper) collect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.noteOrphans() // Once one is collected, nothing says whose it was.
	for {
		var status syscall.WaitStatus
		var usage syscall.Rusage
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, &usage)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if pid <= 0 {
			r.killStrays()
			return
		}
		c := r.children[pid]
		delete(r.children, pid)
		if c == nil || c.family == nil {
			continue
		}
		f := c.family
		delete(f.pids, pid)
		f.cpu += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		f.peakResident = max(f.peakResident, peakResident(&usage))
		if c.exited != nil {
			c.exited <- status
		} else {
			notify(f.shrunk)
		}
	}
}

// killStrays kills those that can have come only from tasks that have ended.
func (r *reaper) killStrays() {
	for pid, c := range r.children {
		if c.family == nil && !r.hasFamilyUpTo(c.seenAfter) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // This account may not be allowed to.
		}
	}
}

func (r *reaper) hasFamilyUpTo(serial uint64) bool {
	for f := range r.families {
		if f.serial <= serial {
			return true
		}
	}
	return false
}

// notify leaves a token in a channel that has room for one.
func notify(tokens chan<- struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
