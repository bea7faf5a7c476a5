package launch

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const logPoll = 100 * time.Millisecond

// logForwarder copies what a container writes in its log directory to the task's own output, where
// "heddle logs" finds it. Files named stdout or *.out go to stdout, and all others to stderr.
type logForwarder struct {
	dir            string
	stdout, stderr io.Writer
	files          []*logFile
}

type logFile struct {
	*os.File
	info fs.FileInfo
	to   io.Writer
}

// run copies until done is closed, and then what is left.
func (f *logForwarder) run(done <-chan struct{}) {
	ticker := time.NewTicker(logPoll)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-done:
			last = true
		}
		f.forward()
	}
	for _, file := range f.files {
		_ = file.Close() // It was only read.
	}
}

// forward knows a file by what it is and not by its name, so one that is rotated is not sent twice.
func (f *logForwarder) forward() {
	entries, _ := os.ReadDir(f.dir) // The container may do as it likes with its directory.
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if !slices.ContainsFunc(f.files, func(file *logFile) bool { return os.SameFile(file.info, info) }) {
			f.open(info)
		}
	}
	f.files = slices.DeleteFunc(f.files, func(file *logFile) bool {
		_, _ = io.Copy(file.to, file.File) // Output that cannot be kept is no reason to stop the container.
		if info, err := file.Stat(); err == nil && info.Sys().(*syscall.Stat_t).Nlink > 0 {
			return false
		}
		_ = file.Close() // It was only read.
		return true
	})
}

func (f *logForwarder) open(info fs.FileInfo) {
	file, err := os.Open(filepath.Join(f.dir, info.Name()))
	if err != nil {
		return
	}
	to := f.stderr
	if info.Name() == "stdout" || filepath.Ext(info.Name()) == ".out" {
		to = f.stdout
	}
	f.files = append(f.files, &logFile{file, info, to})
}
