package supervisor

import (
	"errors"
	"net"
	"syscall"
	"time"
)

// listen makes a socket in the directory. Closing it leaves its name.
func (d Dir) listen(name string) (*net.UnixListener, error) {
	path, release, err := d.socketPath(name)
	if err != nil {
		return nil, err
	}
	defer release()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err == nil {
		listener.SetUnlinkOnClose(false) // The path has no meaning after release.
	}
	return listener, err
}

// dial connects to a socket in the directory, and waits its turn if many others do.
func (d Dir) dial(name string) (*net.UnixConn, error) {
	path, release, err := d.socketPath(name)
	if err != nil {
		return nil, err
	}
	defer release()
	for began := time.Now(); ; time.Sleep(killInterval) {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
		if !errors.Is(err, syscall.EAGAIN) || time.Since(began) > startTimeout {
			return conn, err
		}
	}
}

// acceptAll serves each connection on a goroutine of its own, until the listener is closed.
func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			go serve(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(pollInterval) // It is short of files, or of memory.
		}
	}
}
