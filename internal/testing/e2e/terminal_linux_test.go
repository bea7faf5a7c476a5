package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal has a shell with job control run a script, in which "$0" is heddle. It also returns
// the terminal's keyboard.
func (s *site) onTerminal(script string) (*process, *os.File) {
	s.t.Helper()
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	must(s.t, err)
	s.t.Cleanup(func() { keyboard.Close() })
	must(s.t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	must(s.t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	must(s.t, err)
	defer terminal.Close()
	cmd := exec.Command("sh", "-mc", script, heddlePath)
	cmd.Stdin, cmd.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	return startCommand(s.t, s.home, cmd), keyboard
}

func TestRunReadsATerminalOnlyInTheForeground(t *testing.T) {
	t.Parallel()
	s := newOneMachineSite(t)
	sorting, keyboard := s.onTerminal(`"$0" run -- sort`)
	write(t, keyboard, "b\na\n\x04")
	sorting.succeed().wantStdout("a\nb\n")

	shell, keyboard := s.onTerminal(`"$0" run -- sh -c 'echo started; until [ -e typed ]; do sleep 0.02; done; echo going on; sed s/^/task:/' &
		read line; echo shell:$line; ` + untilReleased + `; fg >/dev/null`)
	shell.expect("started")
	write(t, keyboard, "one\n")
	shell.expect("shell:one")
	writeFile(t, filepath.Join(s.home, "typed"), "")
	shell.expect("going on") // A run that SIGTTIN had stopped would not print it.
	s.release()
	write(t, keyboard, "two\n\x04")
	shell.succeed().wantStdout("started\nshell:one\ngoing on\ntask:two\n")
}
