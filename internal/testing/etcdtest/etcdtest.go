// Package etcdtest runs a real etcd on loopback, for tests. The program is built from tools/go.mod.
package etcdtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// startTimeout is far more than etcd needs, even on a busy machine.
const startTimeout = 2 * time.Minute

// A Server is one etcd with its default limits.
type Server struct {
	// Endpoint is the URL for clients. It stays the same over a restart.
	Endpoint string

	program, dir string
	flags        []string
	process      *exec.Cmd
	exited       chan struct{}
}

// Start runs an etcd until the test ends. With --cert-file among the flags, it serves TLS.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	s, err := Run(flags...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Run is Start for an etcd that several tests share. The caller closes it.
func Run(flags ...string) (*Server, error) {
	program, err := Program()
	if err != nil {
		return nil, err
	}
	scheme := "http://"
	if strings.Contains(strings.Join(flags, " "), "--cert-file") {
		scheme = "https://"
	}
	// Another process may take the port before etcd does.
	for tries := 1; ; tries++ {
		s := &Server{program: program, flags: flags}
		address, err := freeAddress()
		if err != nil {
			return nil, err
		}
		s.dir, err = os.MkdirTemp("", "etcdtest")
		if err != nil {
			return nil, err
		}
		s.Endpoint = scheme + address
		err = s.Restart()
		if err == nil {
			return s, nil
		}
		s.Close()
		if tries == 3 {
			return nil, err
		}
	}
}

// Restart starts etcd on its data after Kill, and waits until it serves.
func (s *Server) Restart() error {
	logPath := filepath.Join(s.dir, "log")
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	// Of two flags with one name, the later counts.
	process := exec.Command(s.program, append([]string{
		"--data-dir", filepath.Join(s.dir, "data"), "--listen-peer-urls", "http://127.0.0.1:0",
		"--listen-client-urls", s.Endpoint, "--advertise-client-urls", s.Endpoint,
	}, s.flags...)...)
	process.Stdout, process.Stderr = log, log
	dieWithParent(process)
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// To Linux the parent is the thread that started it, which a test that enters a namespace could end.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		started <- process.Start()
		_ = process.Wait() // it ends only by being killed, or with the reason in its log
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process, s.exited = process, exited

	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for {
		said, _ := os.ReadFile(logPath)
		if strings.Contains(string(said), "serving client traffic") {
			return nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-exited:
			said, _ = os.ReadFile(logPath)
			return fmt.Errorf("etcd exited:\n%s", said)
		case <-ctx.Done():
			return fmt.Errorf("etcd did not start:\n%s", said)
		}
	}
}

// Kill ends etcd as a crash would, and keeps its data.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Process.Kill() // it may have exited already
		<-s.exited
	}
}

// Close ends etcd and removes its data.
func (s *Server) Close() {
	s.Kill()
	os.RemoveAll(s.dir)
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer listener.Close()
	return listener.Addr().String(), nil
}

// Program returns the path of bin/tools/etcd, and builds it if make has not.
func Program() (string, error) {
	root, err := os.Getwd()
	for err == nil && !exists(filepath.Join(root, "tools", "go.mod")) {
		if root == filepath.Dir(root) {
			err = errors.New("tools/go.mod is not in any folder above this one")
		}
		root = filepath.Dir(root)
	}
	if err != nil {
		return "", err
	}
	program := filepath.Join(root, "bin", "tools", "etcd")
	if exists(program) {
		return program, nil
	}
	// The tests of several packages may get here at once.
	draft := fmt.Sprintf("%s.%d.%d", program, os.Getpid(), time.Now().UnixNano())
	command := exec.Command("go", "-C", filepath.Join(root, "tools"), "build", "-o", draft, "go.etcd.io/etcd/server/v3")
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building etcd: %w\n%s", err, output)
	}
	return program, os.Rename(draft, program)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
