package store

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// A limit on the address space binds a whole process, so this test runs itself again as a child.
func TestALostMemoryMapIsNotRetried(t *testing.T) {
	dir := os.Getenv(limitedDirVariable)
	if dir == "" {
		t.Parallel()
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), limitedDirVariable+"="+t.TempDir())
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	s := mustOpen(t, Options{Dir: dir})
	term := mustLead(t, s)
	// With its end far off, the file's next mapping is much larger than all that the runtime may need.
	const terabyte = 1 << 40
	check(t, os.Truncate(s.backend.(*boltBackend).db.Path(), terabyte))
	sizes, err := os.ReadFile("/proc/self/statm")
	check(t, err)
	var pages uint64
	_, err = fmt.Sscan(string(sizes), &pages)
	check(t, err)
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_AS, &limit))
	limit.Cur = min(limit.Max, pages*uint64(os.Getpagesize())+terabyte/2)
	check(t, syscall.Setrlimit(syscall.RLIMIT_AS, &limit))

	wantMessage(t, term.Commit(t.Context(), []Change{{"a", noise(1, 1<<20)}}), "cannot allocate memory")
	_, err = s.Lead(t.Context(), "")
	wantMessage(t, err, "ulimit -v")
	if !NeedsOperator(err) {
		t.Errorf("the server would try again after %v", err)
	}
}
