package supervisor

import (
	"os"

	"golang.org/x/sys/unix"
)

const leaseClock = unix.CLOCK_BOOTTIME

// alarm rings at an Instant. Go's own timers stand still while the machine is suspended.
type alarm struct {
	fd    int
	rings chan struct{}
}

func newAlarm() (*alarm, error) {
	fd, err := unix.TimerfdCreate(leaseClock, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	a := &alarm{fd: fd, rings: make(chan struct{})}
	go func() { // It lasts as long as the process.
		timer, count := os.NewFile(uintptr(fd), "timer"), make([]byte, 8)
		for {
			if _, err := timer.Read(count); err != nil {
				return
			}
			a.rings <- struct{}{}
		}
	}()
	return a, nil
}

// set replaces any earlier time.
func (a *alarm) set(at Instant) {
	// It fails only for a negative time, and at is after now.
	_ = unix.TimerfdSettime(a.fd, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at))}, nil)
}
