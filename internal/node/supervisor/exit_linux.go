package supervisor

import (
	"os"

	"golang.org/x/sys/unix"
)

// exitKiller has the kernel kill a process group when this process ends, however it does. With no
// supervisor, nothing would pause the task. It is a pipe: when one end is closed, the other signals
// its owner, and both are set up since either may go first.
type exitKiller [2]int

func newExitKiller() (*exitKiller, error) {
	var ends exitKiller
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("pipe2", err)
	}
	for _, fd := range ends {
		for _, setting := range [][2]int{{unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(fd), setting[0], setting[1]); err != nil {
				ends.close()
				return nil, os.NewSyscallError("fcntl", err)
			}
		}
	}
	return &ends, nil
}

func (k *exitKiller) aimAt(group int) {
	for _, fd := range k {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETOWN, -group) // It fails only if the group has ended.
	}
}

func (k *exitKiller) disarm() { k.aimAt(0) }

// close kills the group too.
func (k *exitKiller) close() { _, _ = unix.Close(k[0]), unix.Close(k[1]) } // Nothing was written to them.
