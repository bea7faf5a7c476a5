package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/sim/trace"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// lost is the state of a job whose app the manager no longer knows.
const lost model.AppState = "lost"

// Summary is the outcome of a replay. Times are in seconds as they passed, not as the log has them.
type Summary struct {
	// Jobs and Tasks count what the log holds, and Skipped its records that lack a size or a time.
	Jobs    int `json:"jobs"`
	Tasks   int `json:"tasks"`
	Skipped int `json:"skipped"`
	// These six add up to Jobs. Lost jobs were admitted, and the manager then knew nothing of them.
	// Unfinished ones had not ended, or were not yet submitted, when the replay stopped.
	Succeeded  int `json:"succeeded"`
	Failed     int `json:"failed"`
	Killed     int `json:"killed"`
	Refused    int `json:"refused"`
	Lost       int `json:"lost"`
	Unfinished int `json:"unfinished"`

	Preempted int     `json:"preempted"`
	MeanWait  float64 `json:"meanWait"`
	MaxWait   float64 `json:"maxWait"`
	// MaxLag is the furthest that a submission fell behind its time.
	MaxLag   float64         `json:"maxLag"`
	Elapsed  float64         `json:"elapsed"`
	Problems []trace.Problem `json:"problems"`
}

// Draw puts the summary on a page.
func (s *Summary) Draw(page *report.Page) {
	duration := func(seconds float64) string { return report.Duration(time.Duration(seconds * float64(time.Second))) }
	outcomes := fmt.Sprintf("%d succeeded", s.Succeeded)
	for _, other := range []struct {
		count int
		word  string
	}{{s.Failed, "failed"}, {s.Killed, "killed"}, {s.Refused, "refused"}, {s.Lost, "lost"}, {s.Unfinished, "unfinished"}} {
		if other.count > 0 {
			outcomes += fmt.Sprintf(", %d %s", other.count, other.word)
		}
	}
	page.Linef("%s of %s in %s: %s.", report.Count(s.Jobs, "job"), report.Count(s.Tasks, "task"), duration(s.Elapsed), outcomes)
	page.Linef("The mean wait was %s, and the longest %s. Submissions were at most %s late.",
		duration(s.MeanWait), duration(s.MaxWait), duration(s.MaxLag))
	if s.Preempted > 0 {
		page.Linef("Preemption took %s.", report.Count(s.Preempted, "container"))
	}
	if s.Skipped > 0 {
		page.Linef("Skipped %s of the log for want of a size or a time.", report.Count(s.Skipped, "record"))
	}
	trace.DrawProblems(page, s.Problems)
}

// noticeKind is a kind of notice, which is given once.
type noticeKind uint8

const (
	outage noticeKind = iota
	throttled
	refusals
	tooWide
	stalled
	nodesAway
	forgotten
)

// tracker knows what has become of each job. The submitter and the follower share it.
type tracker struct {
	mu       sync.Mutex
	observer Observer
	noticed  map[noticeKind]bool
	// open holds the jobs that were admitted, and have not been seen to end.
	open    map[model.AppID]*trace.Job
	summary Summary
	// started counts the waits that waited adds up.
	started int
	waited  float64
}

func newTracker(log *trace.Log, observer Observer) *tracker {
	l := &tracker{
		observer: observer, noticed: map[noticeKind]bool{}, open: map[model.AppID]*trace.Job{},
		summary: Summary{Jobs: len(log.Jobs), Unfinished: len(log.Jobs), Skipped: log.Skipped, Problems: []trace.Problem{}},
	}
	for _, job := range log.Jobs {
		l.summary.Tasks += job.Tasks
	}
	return l
}

func (l *tracker) admit(job *trace.Job, id model.AppID) {
	l.mu.Lock()
	earlier := l.open[id]
	l.mu.Unlock()
	if earlier != nil {
		l.lose(earlier, id) // Only a manager that has lost its state gives an id twice.
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open[id] = job
}

func (l *tracker) refuse(job *trace.Job, refusal error) {
	l.notice(refusals, fmt.Sprintf("%s, on line %d, was refused, and the summary will list any others: %v", job.Name(), job.Line, refusal))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.count(job, &model.AppStatus{State: trace.Refused, Message: refusal.Error()})
}

func (l *tracker) lose(job *trace.Job, id model.AppID) {
	if l.finish(job, &model.AppStatus{ID: id, State: lost, Message: "the manager no longer knows " + id.String()}) {
		l.notice(forgotten, "the manager no longer knows some of the jobs, which count as lost")
	}
}

// finish notes the end of a job, and reports whether that was news.
func (l *tracker) finish(job *trace.Job, app *model.AppStatus) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[app.ID] != job {
		return false
	}
	delete(l.open, app.ID)
	l.count(job, app)
	return true
}

func (l *tracker) count(job *trace.Job, app *model.AppStatus) {
	s := &l.summary
	s.Unfinished--
	s.Preempted += app.Preempted
	if app.HasStarted {
		wait := app.Started.Sub(app.Submitted).Seconds()
		l.started, l.waited, s.MaxWait = l.started+1, l.waited+wait, max(s.MaxWait, wait)
	}
	switch app.State {
	case model.AppSucceeded:
		s.Succeeded++
		return
	case model.AppKilled:
		s.Killed++
	case trace.Refused:
		s.Refused++
	case lost:
		s.Lost++
	default:
		s.Failed++
	}
	s.Problems = append(s.Problems, trace.Problem{Job: job.Name(), Line: job.Line, State: app.State, Reason: app.Reason, Message: app.Message})
}

func (l *tracker) noteLag(lag time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.summary.MaxLag = max(l.summary.MaxLag, lag.Seconds())
}

// isEmpty reports whether no job has had an answer yet.
func (l *tracker) isEmpty() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.open) == 0 && l.summary.Unfinished == l.summary.Jobs
}

func (l *tracker) openJobs() map[model.AppID]*trace.Job {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.open)
}

// report tells the observer how far the replay has come, given how many jobs were seen running.
func (l *tracker) report(running int) Progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	progress := Progress{
		Jobs: l.summary.Jobs, Done: l.summary.Jobs - l.summary.Unfinished,
		Running: running, Waiting: max(len(l.open)-running, 0),
	}
	if l.observer != nil {
		l.observer.Progress(progress)
	}
	return progress
}

func (l *tracker) notice(kind noticeKind, message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.noticed[kind] && l.observer != nil {
		l.noticed[kind] = true
		l.observer.Notice(message)
	}
}

func (l *tracker) summarize(elapsed time.Duration) *Summary {
	l.mu.Lock()
	defer l.mu.Unlock()
	summary := l.summary
	summary.Elapsed, summary.MeanWait = elapsed.Seconds(), l.waited/float64(max(l.started, 1))
	slices.SortFunc(summary.Problems, func(a, b trace.Problem) int { return cmp.Compare(a.Line, b.Line) })
	return &summary
}
