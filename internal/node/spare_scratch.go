package node

import (
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/heddle-sched/heddle/internal/node/supervisor"
)

// maxSpares bounds the spares of each account.
const maxSpares = 64

// spareScratch has working directories that their tasks never used, for the next tasks of the same
// account. To make and remove one costs more than to start a short task. Its zero value is empty.
type spareScratch struct {
	mu    sync.Mutex
	byUID map[int][]freshScratch
}

// freshScratch is a scratch with no credential, and its working directory as it was made.
type freshScratch struct {
	scratch
	made fs.FileInfo
}

func (f freshScratch) looksUntouched() bool {
	now, err := os.Lstat(f.workdir())
	return err == nil && os.SameFile(now, f.made) && now.Mode() == f.made.Mode() && changeTime(now).Equal(changeTime(f.made))
}

// isUntouched goes by more than the time, which is coarse.
func (f freshScratch) isUntouched() bool {
	if !f.looksUntouched() {
		return false
	}
	fd, err := syscall.Open(f.workdir(), syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(fd)
	var entries [512]byte // It holds ".", ".." and the longest name.
	size, err := syscall.ReadDirent(fd, entries[:])
	if err != nil {
		return false
	}
	_, count, _ := syscall.ParseDirent(entries[:size], 1, nil)
	return count == 0
}

// create makes a scratch with no credential, from a spare if there is one.
func (s *spareScratch) create(name scratch, uid int, owner *supervisor.Account) (freshScratch, error) {
	for spare, ok := s.take(uid); ok; spare, ok = s.take(uid) {
		if spare.exists() && syscall.Rename(string(spare.scratch), string(name)) == nil {
			if renamed := (freshScratch{name, spare.made}); renamed.looksUntouched() {
				return renamed, nil
			}
			_ = os.Rename(string(name), string(spare.scratch)) // Its last task's record says when to remove it.
		}
	}
	if err := name.create(owner, ""); err != nil {
		return freshScratch{}, err
	}
	made, err := os.Lstat(name.workdir())
	return freshScratch{name, made}, err
}

func (s *spareScratch) take(uid int) (spare freshScratch, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	spares := s.byUID[uid]
	if len(spares) == 0 {
		return spare, false
	}
	s.byUID[uid] = spares[:len(spares)-1]
	return spares[len(spares)-1], true
}

// offer reports whether the scratch of a task that has ended has been kept as a spare.
func (s *spareScratch) offer(f freshScratch, uid int) bool {
	if f.made == nil || !f.isUntouched() {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.byUID[uid]) == maxSpares {
		return false
	}
	if s.byUID == nil {
		s.byUID = map[int][]freshScratch{}
	}
	s.byUID[uid] = append(s.byUID[uid], f)
	return true
}

func (s *spareScratch) removeAll() {
	s.mu.Lock()
	all := s.byUID
	s.byUID = nil
	s.mu.Unlock()
	for _, spares := range all {
		for _, spare := range spares {
			spare.tidy()
		}
	}
}
