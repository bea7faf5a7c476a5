package manager

import (
	"time"

	"github.com/heddle-sched/heddle/scheduler"
)

const (
	// surgeBurst is how many containers may start or be killed between two rests.
	surgeBurst = 512
	// bytesPerStart is how much of a launch counts as one more start.
	bytesPerStart = 64 << 10
	// maxVacancies bounds the starts that are saved up by ends long past.
	maxVacancies = 1 << 16
)

// surge paces the starts and kills of many containers at once, as of one very large app. Each is
// also work for the store, a stream and the garbage collector, and at the loop's own speed those
// leave a small machine no core on which to read a request. A start that follows an end is not paced,
// so steady turnover has no limit.
type surge struct {
	// each is the least time for one start or kill.
	each time.Duration
	// count is how many the present burst has had since it began, and resume when the last is paid off.
	count         int
	began, resume time.Time
	// vacancies counts the containers that have ended by themselves, less the starts since.
	vacancies int
}

func newSurge(rate int) surge {
	if rate == 0 {
		return surge{}
	}
	return surge{each: time.Second / time.Duration(rate)}
}

func (s *surge) note(events []scheduler.Event) {
	paced := 0
	for i := range events {
		switch e := &events[i]; {
		case e.Kind == scheduler.Ended && !e.Kill:
			s.vacancies = min(s.vacancies+1, maxVacancies)
		case e.Kind == scheduler.Marked, e.Kind == scheduler.Unmarked:
		case e.Kind != scheduler.Ended && s.vacancies > 0:
			s.vacancies--
		default:
			paced++
		}
	}
	s.add(paced)
}

// noteLaunch counts a process that is sent to a node.
func (s *surge) noteLaunch(bytes int) { s.add(bytes / bytesPerStart) }

func (s *surge) add(paced int) {
	if paced == 0 {
		return
	}
	if s.count == 0 {
		s.began = time.Now()
	}
	s.count += paced
	if s.count >= surgeBurst {
		// One command may end any number of containers, and placement must not wait for long after it.
		s.resume, s.count = s.began.Add(time.Duration(min(s.count, 8*surgeBurst))*s.each), 0
	}
}

// rest returns how long the core is to wait before it goes on.
func (s *surge) rest() time.Duration { return max(time.Until(s.resume), 0) }
