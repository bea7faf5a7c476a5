package guest

import (
	"debug/elf"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// guestFlag is on the guest's kernel command line, and on no other.
const guestFlag = "heddle_guest=1"

var inside = flag.String("inside", ".", "run the tests that match this `regexp` in the guest")

func isGuest() bool {
	line, _ := os.ReadFile("/proc/cmdline")
	return strings.Contains(string(line), guestFlag)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	text, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, text, &complaints)
	}
	return string(text)
}

// isStatic is false for a program that would need libraries in the guest.
func isStatic(path string) bool {
	program, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer program.Close()
	return program.Machine == elf.EM_X86_64 && program.Section(".interp") == nil
}

func TestInAGuest(t *testing.T) {
	kernel := os.Getenv("HEDDLE_GUEST_KERNEL")
	qemu, _ := exec.LookPath("qemu-system-x86_64")
	busybox, _ := exec.LookPath("busybox")
	switch {
	case isGuest():
		t.Skip("this is the guest")
	case kernel == "" || qemu == "" || !isStatic(busybox):
		t.Skip("cgroups are not tested: that takes qemu-system-x86_64, a static busybox and a kernel in HEDDLE_GUEST_KERNEL, which .ci/run provides")
	}
	root, image := t.TempDir(), filepath.Join(t.TempDir(), "initramfs")
	for _, args := range [][]string{
		{"build", "-buildvcs=false", "-o", root + "/bin/heddle", "github.com/heddle-sched/heddle/cmd/heddle"},
		{"test", "-c", "-o", root + "/bin/guest.test", "."},
	} {
		build := exec.Command("go", args...)
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=amd64")
		output(t, build)
	}
	const pack = `install -m 755 "$0" "$1/bin/busybox" && install -m 755 testdata/init "$1" && cd "$1" &&
		chmod -R a+rX . && find . | "$0" cpio -o -H newc -R 0:0 >"$2"`
	output(t, exec.Command("sh", "-c", pack, busybox, root, image))

	// It has one core, for tasks to compete for.
	console := output(t, exec.CommandContext(t.Context(), qemu, "-accel", "tcg", "-smp", "1", "-m", "1024", "-nodefaults", "-nic", "none",
		"-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernel, "-initrd", image,
		"-append", "console=ttyS0 loglevel=1 panic=-1 mitigations=off tests="+*inside+" "+guestFlag))
	t.Log("\n" + strings.ReplaceAll(console, "\r", ""))
	if !strings.Contains(console, "the guest's tests exited with 0") || !strings.Contains(console, "--- PASS") {
		t.Fail()
	}
}
