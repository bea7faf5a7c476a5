package supervisor

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

// findLocalProgram returns the file that becomeTask would run. It returns "" if in any doubt, or
// unless the file, its interpreter and the working directory are all on this machine.
func findLocalProgram(spec *Spec) string {
	if a := spec.Account; a != nil {
		// This thread alone sees files as the user does, though without their other groups.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer func() { _, _ = unix.Setfsuid(os.Geteuid()), unix.Setfsgid(os.Getegid()) }() // It is root.
		if cmp.Or(unix.Setfsgid(a.GID), unix.Setfsuid(a.UID)) != nil {
			return ""
		}
	}
	program := spec.Command[0]
	if !strings.Contains(program, "/") {
		program = searchPath(program, spec.Env["PATH"])
	}
	path := program
	if !filepath.IsAbs(path) {
		path = spec.Workdir + "/" + path
	}
	if program == "" || !isLocal(spec.Workdir) || !isLocal(path) || !hasLocalInterpreter(path) {
		return ""
	}
	return program
}

// searchPath returns the first file of that name, even one that the user may not run.
func searchPath(name, path string) string {
	for _, dir := range filepath.SplitList(path) {
		if !filepath.IsAbs(dir) {
			return ""
		}
		var info unix.Stat_t
		file := filepath.Join(dir, name)
		err := unix.Stat(file, &info)
		if err == nil {
			return file
		} else if !errors.Is(err, unix.ENOENT) {
			return ""
		}
	}
	return ""
}

func hasLocalInterpreter(program string) bool {
	var info unix.Stat_t
	if unix.Stat(program, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFREG {
		return false
	}
	fd, err := unix.Open(program, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var start [256]byte
	count, err := unix.Read(fd, start[:])
	if err != nil {
		return false
	}
	line, isScript := bytes.CutPrefix(start[:count], []byte("#!"))
	words := bytes.Fields(line)
	return !isScript || len(words) > 0 && words[0][0] == '/' && isLocal(string(words[0]))
}

func isLocal(path string) bool {
	const zfsMagic = 0x2fc12fc1
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) != nil {
		return false
	}
	switch uint32(disk.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfsMagic,
		unix.TMPFS_MAGIC, unix.RAMFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, unix.SQUASHFS_MAGIC:
		return true
	}
	return false
}
