package etcdtest

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test that panics or times out from leaving etcd behind.
func dieWithParent(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
