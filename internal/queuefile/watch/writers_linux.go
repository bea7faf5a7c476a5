package watch

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// writers finds out whether a file is open for writing.
//
// A read lease says so exactly, but only the file's owner may take one, and a server often reads
// a file that belongs to root. Then inotify, which fsnotify does not expose this part of, says
// whether the file has been written to since it was last closed.
type writers struct {
	mu sync.Mutex
	// events is an inotify instance, which is only read on demand, and wd its one watch.
	events, wd int
	started    bool
	name       string
	unclosed   bool
}

func (w *writers) have(file *os.File) bool {
	if open, known := askLease(file); known {
		return open
	}
	return w.wroteWithoutClosing()
}

func askLease(file *os.File) (open, known bool) {
	// Some network file systems refuse every lease, and in the way that means "open".
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil {
		return false, false
	}
	switch uint32(system.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		return false, false
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // Closing the file ends it too.
	}
	return err != nil, err == nil || errors.Is(err, unix.EAGAIN)
}

// watch follows writes to the file at a path with no symlinks in it. Where it cannot, none is seen.
func (w *writers) watch(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.started {
		events, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		if err != nil {
			return
		}
		w.events, w.wd, w.started = events, -1, true
	}
	w.catchUp()
	const mask = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_EXCL_UNLINK
	wd, _ := unix.InotifyAddWatch(w.events, filepath.Dir(path), mask) // It is -1 on an error.
	if wd != w.wd && w.wd >= 0 {
		_, _ = unix.InotifyRmWatch(w.events, uint32(w.wd)) // It may have gone with its directory.
	}
	if name := filepath.Base(path); wd != w.wd || name != w.name {
		w.wd, w.name, w.unclosed = wd, name, false
	}
}

func (w *writers) wroteWithoutClosing() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.catchUp()
	return w.unclosed
}

func (w *writers) catchUp() {
	var buffer [4096]byte
	for w.started {
		size, err := unix.Read(w.events, buffer[:])
		if err != nil || size <= 0 {
			return
		}
		for rest := buffer[:size]; len(rest) > 0; {
			var event unix.InotifyEvent
			header, err := binary.Decode(rest, binary.NativeEndian, &event)
			if err != nil {
				return
			}
			name := bytes.TrimRight(rest[header:][:event.Len], "\x00")
			rest = rest[header+int(event.Len):]
			switch {
			case event.Mask&unix.IN_Q_OVERFLOW != 0:
				w.unclosed = false
			case int(event.Wd) == w.wd && string(name) == w.name:
				w.unclosed = event.Mask&unix.IN_MODIFY != 0
			}
		}
	}
}

func (w *writers) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.started {
		_ = unix.Close(w.events) // It was only read.
		w.started, w.unclosed = false, false
	}
}
