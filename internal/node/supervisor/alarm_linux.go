package supervisor

import (
	"os"

	"golang.org/x/sys/unix"
)

const leaseClock = unix.CLOCK_BOOTTIME

// alarm rings at an Instant. Go's own timers stand still while the machine is suspended.
type alarm struct {
	fd    int
	timer *os.File
	rings chan struct{}
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(leaseClock, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	a := &alarm{fd: fd, timer: os.NewFile(uintptr(fd), "timer"), rings: make(chan struct{}, 1)}
	go func() {
		for count := make([]byte, 8); ; {
			if _, err := a.timer.Read(count); err != nil {
				return
			}
			notify(a.rings)
		}
	}()
	return a, nil
}

// set replaces any earlier time.
func (a *alarm) set(at Instant) {
	// It fails only for a negative time, and at is after now.
	_ = unix.TimerfdSettime(a.fd, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}, nil)
}

func (a *alarm) close() { _ = a.timer.Close() } // Nothing was written to it.
