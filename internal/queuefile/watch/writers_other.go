//go:build !linux

package watch

import "os"

// writers cannot be seen on this system.
type writers struct{}

func (*writers) watch(string)       {}
func (*writers) have(*os.File) bool { return false }
func (*writers) close()             {}
