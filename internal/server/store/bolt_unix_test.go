//go:build unix

package store

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const limitedDirVariable = "HEDDLE_TEST_LIMITED_DIR"

func numbered(n int) []Change {
	return []Change{{Key(fmt.Sprint("a/", n)), noise(byte(n), 20_000)}, {Key(fmt.Sprint("b/", n)), []byte("1")}}
}

// A limit on the size of files fails writes as a full disk does. It binds a whole process, so this
// test runs itself again as a child.
func TestAFullDiskAcknowledgesNothingAndDamagesNothing(t *testing.T) {
	if dir := os.Getenv(limitedDirVariable); dir != "" {
		fillTheDisk(t, Options{Dir: dir})
		return
	}
	t.Parallel()
	dir := t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), limitedDirVariable+"="+dir)
	output, err := child.CombinedOutput()
	acknowledged := strings.Count(string(output), "acknowledged\n")
	if err != nil || acknowledged == 0 {
		t.Fatalf("%v\n%s", err, output)
	}
	want := model{}
	for n := range acknowledged {
		want = want.with(numbered(n))
	}
	term := mustLead(t, mustOpen(t, Options{Dir: dir}))
	wantState(t, term, want)
	check(t, term.Commit(t.Context(), numbered(acknowledged)))
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("the directory holds %v", files)
	}
}

func fillTheDisk(t *testing.T, options Options) {
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	defer func(was syscall.Rlimit) { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &was)) }(limit)

	limit.Cur = 5000
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	_, err := Open(t.Context(), options)
	wantError(t, err, syscall.EFBIG)

	limit.Cur = 1 << 20
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	s := mustOpen(t, options)
	term := mustLead(t, s)
	n := 0
	for ; term.Commit(t.Context(), numbered(n)) == nil; n++ {
		fmt.Println("acknowledged")
	}
	wantMessage(t, term.Err(), syscall.EFBIG.Error())
	// While the disk stays full, the state can still be read.
	if found := load(t, mustLead(t, s), ""); len(found) != 2*n {
		t.Errorf("after %d commits there are %d keys", n, len(found))
	}
}
