package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"syscall"
	"time"
)

const (
	// A search for a program that takes longer than lookupTimeout is left to the task's own process.
	// At most maxLookups threads wait for a file system that does not answer.
	lookupTimeout = 500 * time.Millisecond
	maxLookups    = 16
	// ownerBits are those of a umask that would spoil the supervisor's own files.
	ownerBits = 0o700
)

// stdio is a process's standard input, output and error.
type stdio [3]*os.File

func (f *stdio) close() { closeAll(f[:]) }

// spawned is a process that leads a session of a task.
type spawned struct {
	pid    int
	exited <-chan syscall.WaitStatus
	// launched brings why the command could not be run, or "" once it runs.
	launched <-chan string
	// release is nil for a command that already runs. Any other waits for it.
	release func()
}

// openStdio connects a task's streams to its logs and its feed, which lasts until ctx ends.
func (s *supervision) openStdio(ctx context.Context, files *stdio) (err error) {
	s.files, err = openOutputFiles(s.spec, s.server.umask)
	if err != nil {
		return err
	}
	var ours stdio
	if s.spec.Stdin {
		err = openStreams(s.spec, &ours, files)
	} else {
		files[0], err = openPlain(os.DevNull, os.O_RDONLY)
		err = cmp.Or(err, openPipes(s.spec.Account, ours[1:], files[1:]))
	}
	if err != nil {
		ours.close()
		return err
	}
	for stream, pipe := range ours[1:] {
		if pipe != nil {
			s.outputs = append(s.outputs, s.startCapture(Stream(stream), pipe))
		}
	}
	if s.spec.Stdin {
		return startInput(ctx, s.dir, &feed{pipe: ours[0], isTerminal: s.spec.Terminal != nil})
	}
	return nil
}

// openStreams makes a pipe for each of a process's streams, or one terminal, which has no far end for errors.
func openStreams(spec *Spec, ours, theirs *stdio) (err error) {
	if spec.Terminal != nil {
		ours[1], ours[0], err = openTerminal(*spec.Terminal, spec.Account, theirs)
		return err
	}
	return cmp.Or(openPipes(spec.Account, theirs[:1], ours[:1]), openPipes(spec.Account, ours[1:], theirs[1:]))
}

func openPipes(owner *Account, readers, writers []*os.File) (err error) {
	for i := range readers {
		readers[i], writers[i], err = os.Pipe()
		if err != nil {
			return err
		}
		if owner != nil {
			// On Linux only a pipe's owner can open it again, as /dev/stdout. Elsewhere this fails.
			_ = writers[i].Chown(owner.UID, owner.GID)
		}
	}
	return nil
}

// spawn starts a command in the task. Most are started directly. Any other, and any that fails so,
// goes by way of becomeTask, which costs a start of this whole program.
func (s *supervision) spawn(spec *Spec, files *stdio) (*spawned, error) {
	// A fork into a frozen cgroup would hold up the whole supervisor.
	if program := s.server.findProgram(spec); program != "" && !s.pauser.paused && !s.pauser.lease.HasEnded(Now()) {
		if p, err := s.spawnDirectly(program, spec, files); err == nil {
			s.applyLimits(p.pid)
			return p, nil
		}
	}
	p, err := s.spawnHelper(spec, files)
	if err != nil {
		return nil, err
	}
	s.applyLimits(p.pid)
	// It joins only now, so that this program's own memory is not charged to the task.
	if group := s.spec.Marker.Cgroup; group != "" {
		if err := group.Add(p.pid); err != nil {
			_ = syscall.Kill(p.pid, syscall.SIGKILL) // It may have died already.
			p.release()
			return nil, fmt.Errorf("join the task's cgroup: %w", err)
		}
	}
	return p, nil
}

// findProgram returns "" unless the command can be started directly. A fork holds up the whole
// supervisor until the program is loaded, so nothing on its way may depend on a file server.
func (s *server) findProgram(spec *Spec) string {
	if spec.Umask != nil && *spec.Umask&ownerBits != 0 {
		return ""
	}
	timeout := time.NewTimer(lookupTimeout)
	defer timeout.Stop()
	select {
	case s.lookups <- struct{}{}:
	case <-timeout.C:
		return ""
	}
	found := make(chan string, 1)
	go func() {
		found <- findLocalProgram(spec)
		<-s.lookups
	}()
	select {
	case program := <-found:
		return program
	case <-timeout.C:
		return ""
	}
}

func (s *supervision) spawnDirectly(program string, spec *Spec, files *stdio) (p *spawned, err error) {
	attributes := &syscall.ProcAttr{Dir: spec.Workdir, Env: spec.environ(), Sys: &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal != nil, Credential: spec.Account.credential()}}
	if group := s.spec.Marker.Cgroup; group != "" {
		dir, err := openPlain(string(group), os.O_RDONLY)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		forkInto(dir, attributes.Sys)
	}
	launched := make(chan string, 1)
	launched <- ""
	p = &spawned{launched: launched}
	p.pid, p.exited, err = s.family.spawn(func() (int, error) {
		if spec.Umask != nil {
			defer syscall.Umask(syscall.Umask(int(*spec.Umask)))
		}
		return forkExec(program, spec.Command, attributes, files[:]...)
	})
	return p, err
}

func (s *supervision) spawnHelper(spec *Spec, files *stdio) (*spawned, error) {
	cmd, err := self(roleExec)
	if err != nil {
		return nil, err
	}
	theirSpec, toHelper, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirSpec.Close()
	failure, theirFailure, err := os.Pipe()
	if err != nil {
		_ = toHelper.Close() // Nothing was written to it.
		return nil, err
	}
	defer theirFailure.Close()

	launched := make(chan string, 1)
	p := &spawned{launched: launched, release: func() {
		go func() {
			// Either fails only if the process has died, which its exit status tells.
			_ = json.NewEncoder(toHelper).Encode(spec)
			why, _ := io.ReadAll(failure)
			_, _ = toHelper.Close(), failure.Close()
			launched <- string(why)
		}()
	}}
	p.pid, p.exited, err = s.family.spawn(func() (int, error) {
		attributes := &syscall.ProcAttr{Dir: cmd.Dir, Env: cmd.Env, Sys: &syscall.SysProcAttr{Setsid: true, Setctty: spec.Terminal != nil}}
		return forkExec(cmd.Path, cmd.Args, attributes, files[0], files[1], files[2], theirSpec, theirFailure)
	})
	if err != nil {
		_, _ = toHelper.Close(), failure.Close() // Nothing was written to them.
		return nil, fmt.Errorf("start a process: %w", err)
	}
	return p, nil
}

// forkExec leaves the process to the reaper, which os/exec would not.
func forkExec(program string, args []string, attributes *syscall.ProcAttr, files ...*os.File) (pid int, err error) {
	defer runtime.KeepAlive(files)
	for _, file := range files {
		attributes.Files = append(attributes.Files, file.Fd())
	}
	return syscall.ForkExec(program, args, attributes)
}

func (a *Account) credential() *syscall.Credential {
	if a == nil {
		return nil
	}
	c := &syscall.Credential{Uid: uint32(a.UID), Gid: uint32(a.GID)}
	for _, group := range a.Groups[:min(len(a.Groups), maxGroups)] {
		c.Groups = append(c.Groups, uint32(group))
	}
	return c
}
