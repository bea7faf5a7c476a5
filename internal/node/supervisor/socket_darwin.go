package supervisor

import (
	"fmt"
	"syscall"
)

// socketPath names a socket in the directory.
func (d Dir) socketPath(name string) (path string, release func(), err error) {
	path = d.Path(name)
	if len(path) >= len(syscall.RawSockaddrUnix{}.Path) {
		return "", nil, fmt.Errorf("%s is too long a path for a socket: give the agent a shorter --state-dir", path)
	}
	return path, func() {}, nil
}
