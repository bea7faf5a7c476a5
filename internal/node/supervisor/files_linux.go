package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// onThisThread does work with the account's effective ids, and so with none of root's capabilities.
// The real ids stay, so the user cannot signal the supervisor. An error means that it was not done.
func (a *Account) onThisThread(work func()) error {
	if a == nil {
		work()
		return nil
	}
	groups, err := os.Getgroups()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	uid, gid := os.Geteuid(), os.Getegid()
	defer func() {
		if cmp.Or(setEffective(unix.SYS_SETRESUID, uid), setEffective(unix.SYS_SETRESGID, gid), unix.Setgroups(groups)) == nil {
			runtime.UnlockOSThread() // Or else the thread ends with its goroutine.
		}
	}()
	err = cmp.Or(unix.Setgroups(a.Groups[:min(len(a.Groups), maxGroups)]), setEffective(unix.SYS_SETRESGID, a.GID), setEffective(unix.SYS_SETRESUID, a.UID))
	if err != nil {
		return fmt.Errorf("cannot become uid %d: %w", a.UID, err)
	}
	work()
	return nil
}

// setEffective makes the system call itself, since Go's own would change every thread.
func setEffective(call uintptr, id int) error {
	const unchanged = ^uintptr(0)
	if _, _, errno := unix.RawSyscall(call, unchanged, uintptr(id), unchanged); errno != 0 {
		return errno
	}
	return nil
}
