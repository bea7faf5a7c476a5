package e2e

import (
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// window is a terminal that heddle runs in. What it shows is the process's standard output.
type window struct {
	*process
	keyboard, terminal *os.File
	settings           unix.Termios
}

func (s *site) inWindow(args ...string) *window {
	s.t.Helper()
	keyboard, terminal, err := pty.Open()
	must(s.t, err)
	s.t.Cleanup(func() { _, _ = terminal.Close(), keyboard.Close() })
	w := &window{keyboard: keyboard, terminal: terminal}
	must(s.t, pty.Setsize(keyboard, &pty.Winsize{Rows: 30, Cols: 100}))
	settings, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	must(s.t, err)
	cmd := exec.Command("sh", append([]string{"-c", `TERM=vt220 PATH=/usr/bin:/bin exec "$0" "$@" >&0 2>&0`, heddlePath}, args...)...)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	w.process, w.settings = startCommand(s.t, s.home, cmd), *settings
	go func() { _, _ = io.Copy(&w.stdout, keyboard) }() // It ends with an error when the terminal closes.
	return w
}

func (w *window) types(keys, pattern string) {
	w.t.Helper()
	write(w.t, w.keyboard, keys)
	w.expect(pattern)
}

func (w *window) isRestored() bool {
	now, err := unix.IoctlGetTermios(int(w.terminal.Fd()), unix.TCGETS)
	must(w.t, err)
	return *now == w.settings
}

func (w *window) awaitPrompt() *window {
	w.t.Helper()
	w.expect(`[#$] $`)
	eventually(w.t, "a raw terminal", func() bool { return !w.isRestored() })
	return w
}

func (w *window) closesWith(status int) {
	w.t.Helper()
	if w.exitsWith(status); !w.isRestored() {
		w.t.Error("the terminal was left raw")
	}
}

func (w *window) useTheShell() {
	w.t.Helper()
	w.awaitPrompt().types("echo $TERM $(stty size) $HEDDLE_NODE\r", `vt220 30 100 n1\r\n`)
	must(w.t, pty.Setsize(w.keyboard, &pty.Winsize{Rows: 40, Cols: 132}))
	w.types(`until [ "$(stty size)" = "40 132" ]; do sleep 0.02; done; echo re''sized`+"\r", "resized")
	w.types(`sh -c 'echo a""sleep; exec sleep 600'`+"\r", "asleep")
	w.types("\x03", `\^C\s+[#$] $`)
	w.types("echo status $?\r", "status 130")
}

func TestRunGivesAShellATerminal(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	w := s.inWindow("run", "--pty", "--", "sh")
	w.useTheShell()
	s.server.crash()
	s.startServer()
	w.types("echo still''here\r", "stillhere")
	write(t, w.keyboard, "exit 7\r")
	w.closesWith(7)

	w = s.inWindow("run", "--pty", "--", "cat")
	eventually(t, "a raw terminal", func() bool { return !w.isRestored() })
	w.signal(syscall.SIGTERM)
	w.closesWith(130)
	s.wantApp("2", "killed", 0)

	// Until there is a task to send it to, Ctrl-C is for heddle.
	w = s.inWindow("run", "--pty", "--cpu", "100", "--", "sh")
	w.expect("never-fits")
	write(t, w.keyboard, "\x03")
	w.closesWith(130)
}

func TestExecGivesAShellATerminal(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	id := s.startTasks()
	w := s.inWindow("exec", id, "--pty", "--", "sh")
	w.useTheShell()
	w.types("~~=1; echo x~.y\r", `\nx~\.y`)
	write(t, w.keyboard, "~.")
	w.closesWith(130)

	w = s.inWindow("exec", id, "--pty", "--", "sh").awaitPrompt()
	s.server.crash()
	w.closesWith(1)
	s.startServer()
	s.release()
	s.heddle("wait", id).succeed()
}
