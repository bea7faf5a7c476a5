package demo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// cycle is the length of the teams' day. They are busy in different parts of it, so that one
// borrows what another leaves idle, and has to give it back.
const cycle = 48 * time.Second

// span is a range of whole numbers, with both its ends.
type span struct{ least, most int }

func (s span) draw(random *rand.Rand) int { return s.least + random.IntN(s.most-s.least+1) }

// stream is the jobs of one kind that a team submits.
type stream struct {
	name string
	// queue is a leaf's name, which goes on working if the leaf is moved.
	queue string
	users []config.User
	// Jobs come about once in every interval, during the part of each cycle between from and until.
	from, until, interval time.Duration
	// limit is how many may be unfinished, which keeps the backlog short however long the demo runs.
	limit int

	gang           bool
	tasks, seconds span
	size           resource.List
	// timeout, unless it is 0, fails the jobs whose tasks take longer.
	timeout time.Duration
}

func size(cores, gibibytes resource.Quantity) resource.List {
	return resource.List{resource.CPU: cores * resource.Core, resource.Memory: gibibytes * resource.GiB}
}

func streams() []stream {
	const s = time.Second
	withGPU := size(1, 4)
	withGPU[resource.GPU] = 1
	return []stream{
		{name: "sweep", queue: "research", users: []config.User{"vision", "speech"}, until: cycle, interval: s / 2, limit: 3,
			tasks: span{30, 40}, seconds: span{25, 40}, size: size(2, 6)},
		{name: "train", queue: "training", users: []config.User{"speech"}, until: cycle, interval: s, limit: 2,
			gang: true, tasks: span{5, 7}, seconds: span{16, 19}, size: withGPU, timeout: 20 * s},
		{name: "evaluate", queue: "training", users: []config.User{"vision"}, from: 2 * s, until: cycle, interval: 2 * s, limit: 3,
			tasks: span{1, 1}, seconds: span{2, 3}, size: withGPU, timeout: 4 * s},
		{name: "ingest", queue: "etl", users: []config.User{"pipeline"}, from: 3 * s, until: 20 * s, interval: 2 * s, limit: 3,
			tasks: span{30, 60}, seconds: span{5, 9}, size: size(2, 4)},
		{name: "report", queue: "reports", users: []config.User{"finance", "sales"}, from: 9 * s, until: 34 * s, interval: 2 * s, limit: 3,
			tasks: span{10, 30}, seconds: span{3, 7}, size: size(1, 4)},
		{name: "build", queue: "dev", users: []config.User{"ci"}, from: s, until: cycle, interval: 4 * s, limit: 2,
			tasks: span{2, 6}, seconds: span{1, 5}, size: size(2, 2), timeout: 4500 * time.Millisecond},
		{name: "backup", queue: "batch", users: []config.User{"cron"}, until: 38 * s, interval: 3 * s, limit: 4,
			gang: true, tasks: span{3, 6}, seconds: span{4, 8}, size: size(2, 4)},
	}
}

// arrival is a job, and who submits it.
type arrival struct {
	user config.User
	job  *model.Job
}

// stuck is the first app, and the one to ask "heddle why" about: it runs until it is killed, and
// asks for more than the queue file lets one user have.
func stuck() arrival {
	return arrival{"developer", &model.Job{Name: "notebooks", Queue: "dev", Tasks: []model.TaskGroup{
		{Name: "kernel", Count: 8, Shape: model.Shape{Resources: size(4, 8)}},
	}}}
}

// workload makes up the teams' jobs. A seed always offers the same ones at the same times.
type workload struct {
	sources []source
}

type source struct {
	stream
	random *rand.Rand
	next   time.Duration
	count  int
}

func newWorkload(seed uint64) *workload {
	w := &workload{}
	for i, stream := range streams() {
		w.sources = append(w.sources, source{stream: stream, random: rand.New(rand.NewPCG(seed, uint64(i))), next: stream.from})
	}
	return w
}

// due returns the jobs whose time has come, but for those whose stream has enough among live.
func (w *workload) due(elapsed time.Duration, live []model.AppStatus) []arrival {
	var arrivals []arrival
	for i := range w.sources {
		source := &w.sources[i]
		room := source.limit
		for j := range live {
			if strings.HasPrefix(live[j].Name, source.name+"-") {
				room--
			}
		}
		for source.next <= elapsed {
			if next := source.take(); room > 0 {
				arrivals, room = append(arrivals, next), room-1
			}
		}
	}
	return arrivals
}

// take makes the next job, and picks the time of the one after.
func (s *source) take() arrival {
	s.count++
	s.next += s.interval/2 + time.Duration(s.random.Int64N(int64(s.interval)))
	if hour := s.next % cycle; hour >= s.until {
		s.next += cycle - hour + s.from
	}
	return arrival{s.users[s.count%len(s.users)], &model.Job{
		Name: fmt.Sprintf("%s-%d", s.name, s.count), Queue: s.queue, Gang: s.gang,
		Tasks: []model.TaskGroup{{
			Name: s.name, Count: s.tasks.draw(s.random), Timeout: s.timeout,
			Shape:   model.Shape{Resources: s.size},
			Process: model.Process{Duration: new(time.Duration(s.seconds.draw(s.random)) * time.Second)},
		}},
	}}
}
