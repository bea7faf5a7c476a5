package etcdtest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Snapshot copies etcd's data, for which it is briefly stopped, and returns the copy's path.
func (s *Server) Snapshot(t testing.TB) string {
	t.Helper()
	snapshot := t.TempDir()
	s.copyData(t, filepath.Join(s.dir, "data"), snapshot)
	return snapshot
}

// Restore starts etcd again on a snapshot. As after 'etcdutl snapshot restore', its keys, revision and
// leases are those of that time.
func (s *Server) Restore(t testing.TB, snapshot string) {
	t.Helper()
	s.copyData(t, snapshot, filepath.Join(s.dir, "data"))
}

func (s *Server) copyData(t testing.TB, from, to string) {
	t.Helper()
	s.Kill()
	if err := cmp.Or(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from)), s.Restart()); err != nil {
		t.Fatal(err)
	}
}
