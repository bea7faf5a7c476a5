package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// Exec is a command to run beside a task's own, with its account, environment and limits. The
// supervisor answers the request with one byte, which brings the far ends of the command's streams
// if it has begun, and then with an execEnd.
type Exec struct {
	Command []string `json:"command"`
	// Terminal is nil for pipes. Term is its type.
	Terminal *model.WindowSize `json:"terminal,omitempty"`
	Term     string            `json:"term,omitempty"`
}

type execEnd struct {
	Exit
	// Refusal says why the task takes no command now.
	Refusal string `json:"refusal,omitempty"`
}

// ErrNoSession is the error for a task that has ended, or whose supervisor is of an earlier release.
var ErrNoSession = errors.New("the task has ended, or began before its agent was upgraded")

// Session is an agent's hold on a command in a task. To close it hangs up on the command.
type Session struct {
	conn       *net.UnixConn
	streams    stdio
	isTerminal bool
}

// Exec starts a command in the directory's task. The caller calls Close.
func (d Dir) Exec(command *Exec) (*Session, error) {
	conn, err := d.dial(socketLink)
	if isGone(err) {
		return nil, ErrNoSession
	} else if err != nil {
		return nil, err
	}
	s := &Session{conn: conn, isTerminal: command.Terminal != nil}
	err = json.NewEncoder(conn).Encode(request{Dir: d, Exec: command})
	if err == nil {
		err = receiveFiles(conn, s.streams[:])
	}
	if err == nil && s.streams[0] == nil {
		_, err = s.readEnd()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Send passes on input, and waits while the command does not read. What it never reads is dropped.
func (s *Session) Send(chunk Chunk) {
	if chunk.Window != nil {
		resize(s.streams[0], *chunk.Window)
	}
	_, _ = s.streams[0].Write(chunk.Data)
	if chunk.End {
		endInput(s.streams[0], s.isTerminal)
	}
}

// Wait passes on the command's output, from a goroutine for each stream, and returns its end.
func (s *Session) Wait(each func(Stream, []byte)) (*Exit, error) {
	var copiers sync.WaitGroup
	defer copiers.Wait()
	for stream, pipe := range s.streams[1:] {
		if pipe != nil {
			copiers.Go(func() { drain(pipe, func(data []byte) { each(Stream(stream), data) }) })
			// What the command left running may keep the pipe open.
			defer func() { _ = pipe.SetReadDeadline(time.Now()) }()
		}
	}
	return s.readEnd()
}

func (s *Session) readEnd() (*Exit, error) {
	var end execEnd
	if err := json.NewDecoder(s.conn).Decode(&end); err != nil {
		return nil, ErrNoSession
	}
	if end.Refusal != "" {
		return nil, errors.New(end.Refusal)
	}
	return &end.Exit, nil
}

// Close interrupts Send and Wait.
func (s *Session) Close() {
	_ = s.conn.Close() // Every write has been checked.
	s.streams.close()
}

// serveExec returns when the command has ended, or has been hung up on.
func (s *supervision) serveExec(conn *net.UnixConn, command *Exec) {
	var ours stdio
	p, err := s.startExec(command, &ours)
	if err != nil {
		ours.close()
		ours = stdio{}
	}
	_ = sendFiles(conn, ours[:]) // An agent that has gone is noticed below.
	ours.close()
	if err != nil {
		_ = json.NewEncoder(conn).Encode(execEnd{Refusal: err.Error()}) // As above.
		return
	}
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		_, _ = io.Copy(io.Discard, conn) // However it ends, the agent has gone.
	}()
	select {
	case status := <-p.exited:
		end := execEnd{Exit: Exit{Code: int32(status.ExitStatus()), Message: <-p.launched}}
		if status.Signaled() {
			end.Code = codeSignal + int32(status.Signal())
		}
		_ = json.NewEncoder(conn).Encode(end) // Nobody may be left to tell.
	case <-hungUp:
		s.family.hangUp(p.pid) // What ignores this ends with the task.
	}
}

// startExec has the task's own goroutine start the command, so that no stop or pause can miss it.
func (s *supervision) startExec(command *Exec, ours *stdio) (p *spawned, err error) {
	spec := *s.spec
	spec.Command, spec.Terminal = command.Command, command.Terminal
	if command.Term != "" {
		spec.Env = map[string]string{}
		maps.Copy(spec.Env, s.spec.Env)
		spec.Env["TERM"] = command.Term
	}
	var theirs stdio
	defer theirs.close()
	if err := openStreams(&spec, ours, &theirs); err != nil {
		return nil, err
	}
	started := make(chan error, 1)
	start := order{run: func() {
		var err error
		p, err = s.spawnBeside(&spec, &theirs)
		started <- err
	}}
	select {
	case s.orders <- start:
	case <-s.board.ended:
		return nil, errTaskEnding
	}
	select {
	case err := <-started:
		return p, err
	case <-s.board.ended:
		return nil, errTaskEnding
	}
}

var errTaskEnding = errors.New("the task is ending")

func (s *supervision) spawnBeside(spec *Spec, files *stdio) (*spawned, error) {
	switch {
	case s.status != nil || !s.killAt.IsZero():
		return nil, errTaskEnding
	case s.pauser.paused:
		return nil, errors.New("the task is paused, since its node has lost touch with the manager")
	}
	p, err := s.spawn(spec, files)
	if err != nil {
		return nil, err
	}
	s.lastSample.Store(nil) // The task has a process that the last one does not cover.
	if p.release != nil {
		p.release()
	}
	return p, nil
}

// hangUp signals the process group of a member, unless that has been collected and its id is free.
func (f *family) hangUp(pid int) {
	f.reaper.mu.Lock()
	defer f.reaper.mu.Unlock()
	if f.pids[pid] {
		_ = syscall.Kill(-pid, syscall.SIGHUP) // It may be about to end.
	}
}

// sendFiles sends one byte, and with it the files that are not nil.
func sendFiles(conn *net.UnixConn, files []*os.File) error {
	var fds []int
	for _, file := range files {
		if file != nil {
			fds = append(fds, int(file.Fd()))
		}
	}
	var rights []byte
	if len(fds) > 0 {
		rights = syscall.UnixRights(fds...)
	}
	_, _, err := conn.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

// receiveFiles fills the first of files with those that sendFiles sent.
func receiveFiles(conn *net.UnixConn, files []*os.File) error {
	const bytesPerFD = 4
	rights := make([]byte, syscall.CmsgSpace(bytesPerFD*len(files)))
	count, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), rights)
	if count <= 0 {
		return ErrNoSession
	}
	messages, parseErr := syscall.ParseSocketControlMessage(rights[:size])
	if err := errors.Join(err, parseErr); err != nil || len(messages) == 0 {
		return err
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	for i, fd := range fds[:min(len(fds), len(files))] {
		err = errors.Join(err, syscall.SetNonblock(fd, true))
		files[i] = os.NewFile(uintptr(fd), fmt.Sprint("stream ", i))
	}
	return err
}
