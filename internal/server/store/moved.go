package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/heddle-sched/heddle/internal/atomicfile"
)

// etcdMarkFile is in the state directory of a server that keeps its state in etcd, and says where.
const etcdMarkFile = "state-is-in-etcd"

// MarkDir keeps a server's state directory from being opened without etcd. A state file there is
// out of date, and a server that led on it, or on a new one, would have the nodes kill their work.
func (s *Store) MarkDir(dir string) error {
	path, text := filepath.Join(dir, etcdMarkFile), s.String()+"\n"
	if old, err := os.ReadFile(path); err == nil && string(old) == text {
		return nil // A full disk must not stop a restart.
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(text), 0o600)
}

func checkUnmarked(dir string) error {
	path := filepath.Join(dir, etcdMarkFile)
	where, err := os.ReadFile(path)
	if err != nil {
		return nil //nolint:nilerr // There is no mark, or else opening the state meets the same error.
	}
	return fmt.Errorf("state directory %s: %w (%.200s), so what is here is out of date: pass --etcd. "+
		"To leave etcd, stop its servers, back it up, and run 'heddle state restore --force' into this directory. "+
		"To go on with what is here, which kills the work that it does not know, delete %s",
		dir, ErrOnEtcd, strings.TrimSpace(string(where)), path)
}

func unmark(dir string) error {
	if err := os.Remove(filepath.Join(dir, etcdMarkFile)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return atomicfile.SyncDir(dir)
}
