package supervisor

import (
	"os"

	"golang.org/x/sys/unix"
)

// killGroupOnExit has the kernel kill a process group when this process ends, however it does. With
// no supervisor, nothing would pause the task. When one end of a pipe is closed, the other signals
// its owner, and both are set up since either may go first.
func killGroupOnExit(group int) error {
	var ends [2]int // They are never closed.
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return os.NewSyscallError("pipe2", err)
	}
	for _, fd := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(fd), setting[0], setting[1]); err != nil {
				return os.NewSyscallError("fcntl", err)
			}
		}
	}
	return nil
}
