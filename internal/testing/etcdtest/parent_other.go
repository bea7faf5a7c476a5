//go:build !linux

package etcdtest

import "os/exec"

func dieWithParent(*exec.Cmd) {}
