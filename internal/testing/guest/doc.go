// Package guest tests cgroups in a virtual machine, so that those of the machine that runs the tests
// are left alone. It boots qemu with no disk and no network, and runs its own tests again in there.
//
// It needs qemu-system-x86_64, a static busybox, and in HEDDLE_GUEST_KERNEL the path of a kernel
// such as that of Debian's linux-image-cloud-amd64. Without them it skips.
package guest
