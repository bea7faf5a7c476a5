package supervisor

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

func TestMappedFilesDoNotCount(t *testing.T) {
	const (
		workerVariable = "HEDDLE_TEST_WORKER"
		workers        = 4
		sharedBytes    = 96 << 20
		fileBytes      = 256 << 20
		limit          = 256 << 20
	)
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if os.Getenv(workerVariable) != "" {
		sum := 0
		for fd, size := range map[int]int{3: sharedBytes, 4: fileBytes} {
			pages, err := unix.Mmap(fd, 0, size, unix.PROT_READ, unix.MAP_SHARED)
			check(err)
			for at := 0; at < size; at += os.Getpagesize() {
				sum += int(pages[at])
			}
		}
		fmt.Println("mapped", sum)
		_, err := io.ReadAll(os.Stdin)
		check(err)
		return
	}

	file, err := os.Create(filepath.Join(t.TempDir(), "data"))
	check(err)
	defer file.Close()
	var disk unix.Statfs_t
	check(unix.Fstatfs(int(file.Fd()), &disk))
	if disk.Type == unix.TMPFS_MAGIC {
		t.Skip("a file on tmpfs is shared memory")
	}
	fd, err := unix.MemfdCreate("shared", unix.MFD_CLOEXEC)
	check(err)
	shared := os.NewFile(uintptr(fd), "shared")
	defer shared.Close()
	check(shared.Truncate(sharedBytes))
	check(file.Truncate(fileBytes))

	var members []member
	for range workers {
		worker := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		worker.Env, worker.ExtraFiles = append(os.Environ(), workerVariable+"=1"), []*os.File{shared, file}
		input, err := worker.StdinPipe()
		check(err)
		output, err := worker.StdoutPipe()
		check(err)
		check(worker.Start())
		t.Cleanup(func() { _, _ = input.Close(), worker.Wait() })
		_, err = bufio.NewReader(output).ReadString('\n')
		check(err)
		members = append(members, member{Process: Process{PID: worker.Process.Pid}})
	}
	if used := memoryOf(members, limit); used < sharedBytes || used > limit {
		t.Errorf("workers that share %s and map a file of %s use %s", mebibytes(sharedBytes), mebibytes(fileBytes), mebibytes(used))
	}
}

func TestAProcessesShareOfMemory(t *testing.T) {
	status := &procfs.ProcStatus{RssAnon: 100 << 10, RssShmem: 8 << 10, RssFile: 40 << 10}
	const heading = "55fe9664f000-7ffe30a19000 ---p 00000000 00:00 0    [rollup]\nRss:  148 kB\nPss:   67 kB\n"
	for rollup, want := range map[string]int64{
		heading + "Pss_Anon:  25 kB\nPss_File:  38 kB\nPss_Shmem:  4 kB\n": 29,
		heading: 27,
		"":      108,
	} {
		if got := proportionalShare(rollup, status); got != want<<10 {
			t.Errorf("%q: %d bytes, want %d kB", rollup, got, want)
		}
	}
}
