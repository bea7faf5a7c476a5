package cli

import (
	"io/fs"
	"syscall"
)

// currentUmask returns this process's. The only way to ask is to set another, which is the
// strictest, in case a file is made meanwhile.
func currentUmask() *fs.FileMode {
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return new(fs.FileMode(mask))
}
