package node

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime is when a file's content, owner, mode or attributes last changed.
func changeTime(info fs.FileInfo) time.Time {
	return time.Unix(info.Sys().(*syscall.Stat_t).Ctim.Unix())
}
