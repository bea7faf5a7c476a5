package supervisor

import (
	"fmt"
	"os"
	"syscall"
)

// socketPath names a socket in the directory, until release. A socket's path may have only 107
// bytes, and this one fits however long the directory's is.
func (d Dir) socketPath(name string) (path string, release func(), err error) {
	path = d.Path(name)
	if len(path) < len(syscall.RawSockaddrUnix{}.Path) {
		return path, func() {}, nil
	}
	dir, err := os.Open(string(d))
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name), func() { _ = dir.Close() }, nil // Nothing was written to it.
}
