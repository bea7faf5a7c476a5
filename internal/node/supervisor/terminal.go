package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// endOfFile is what Ctrl-D types. A terminal's input cannot be closed apart from its output.
const endOfFile = "\x04"

// openTerminal makes a pseudo-terminal all of a process's streams. It returns the other side twice,
// for reading and for writing, so that each can be closed by itself.
func openTerminal(size model.WindowSize, account *Account, theirs *stdio) (output, input *os.File, err error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, nil, fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer master.Close()
	defer slave.Close()
	resize(master, size)
	if account != nil {
		_ = slave.Chown(account.UID, -1) // Without this, the process only cannot open it again by name.
	}
	var copies [5]*os.File
	for i, file := range []*os.File{master, master, slave, slave, slave} {
		if err == nil {
			copies[i], err = duplicate(file, file == master)
		}
	}
	if err != nil {
		closeAll(copies[:])
		return nil, nil, err
	}
	*theirs = stdio(copies[2:])
	return copies[0], copies[1], nil
}

// duplicate returns a copy of a file. A nonblocking one has deadlines, and Close interrupts it.
func duplicate(file *os.File, nonblocking bool) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(fd, nonblocking); err != nil {
		return nil, errors.Join(err, syscall.Close(fd))
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // Every write has been checked, and a nil one does no harm.
	}
}

// resize does nothing to a file that is no terminal. It leaves the file nonblocking, as pty.Setsize would not.
func resize(terminal *os.File, size model.WindowSize) {
	const usualRows, usualColumns = 24, 80
	if raw, err := terminal.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: cmp.Or(size.Rows, usualRows), Col: cmp.Or(size.Columns, usualColumns)})
		})
	}
}

// endInput gives a process the end of its standard input.
func endInput(input *os.File, isTerminal bool) {
	if isTerminal {
		_, _ = input.WriteString(endOfFile) // It fails only if nobody reads any more.
	} else {
		_ = input.Close() // Every write has been checked.
	}
}
