package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/heddle-sched/heddle/client"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
)

const (
	loadNodes   = 4
	submitters  = 12
	anchorTasks = 6
	loadPool    = "load"
)

// A workload keeps a cluster more than full with jobs, gangs, retries and driven apps, and remembers
// every answer. One app, the anchor, runs from first to last in the queue that moves.
type workload struct {
	*witness
	cluster *cluster
	client  *client.Client
	admin   *remote.Manager
	size    resource.List
	anchor  client.AppID

	stopping atomic.Bool
	active   atomic.Int32
	// admitted holds the name of every app whose submission was acknowledged.
	admitted sync.Map
}

func startWorkload(t *testing.T, c *cluster) *workload {
	w := &workload{witness: newWitness(t), cluster: c, admin: remote.New(connect(t, c.addresses()))}
	var err error
	w.size, err = resource.ParseList("cpu=1,memory=1Gi")
	must(t, err)
	w.client, err = client.New(client.Options{Server: c.addresses(), Insecure: true, Logger: slog.New(slog.DiscardHandler)})
	must(t, err)
	t.Cleanup(func() { w.client.Close() })
	for i := range loadNodes {
		w.join(connect(t, c.addresses()), fmt.Sprint("n-", i), loadPool)
	}

	w.anchor, err = w.submit(t.Context(), client.Job{Name: "anchor", Queue: c.movingQueue(), Tasks: []client.TaskGroup{w.group("a", anchorTasks, 0)}})
	must(t, err)
	eventually(t, "the anchor's start", func() bool { return len(w.running(string(w.anchor))) == anchorTasks })
	for submitter := range submitters {
		w.active.Add(1)
		background(t, func(ctx context.Context) {
			defer w.active.Add(-1)
			random := rand.New(rand.NewPCG(*seed, uint64(submitter)))
			for n := submitter; !w.stopping.Load(); n++ {
				name := fmt.Sprintf("s%d-%d", submitter, n)
				if err := w.runApp(ctx, w.draw(random, name, n)); err != nil {
					if ctx.Err() == nil {
						t.Errorf("%s: %v", name, err)
					}
					return
				}
			}
		})
	}
	w.awaitProgress()
	return w
}

// awaitProgress waits for work to flow from launch to acknowledgement.
func (w *workload) awaitProgress() {
	w.t.Helper()
	_, before := w.tally()
	eventually(w.t, "more completions", func() bool {
		_, now := w.tally()
		return now > before+100
	})
}

func (w *workload) group(name string, count int, duration time.Duration) client.TaskGroup {
	return client.TaskGroup{Name: name, Count: count, Resources: w.size, Selector: map[string]string{"pool": loadPool}, Duration: duration}
}

// draw takes the kinds of app in turn.
func (w *workload) draw(random *rand.Rand, name string, n int) client.Job {
	group := func(name string) client.TaskGroup {
		return w.group(name, 1+random.IntN(8), time.Duration(1+random.IntN(150))*time.Millisecond)
	}
	job := client.Job{Name: name, Queue: "batch", Tasks: []client.TaskGroup{group("a"), group("b")}}
	switch n % 4 {
	case 1:
		job.Gang, job.Queue = true, "gangs"
	case 2:
		// With just enough retries, a failure that is counted twice fails the app.
		job.Tasks[0].Retries = 1 + random.IntN(2)
		job.Tasks[0].Env = map[string]string{failuresVariable: strings.Repeat("x", job.Tasks[0].Retries)}
	case 3:
		job.Driven = true
	}
	return job
}

func (w *workload) submit(ctx context.Context, job client.Job) (client.AppID, error) {
	if job.Driven {
		job.Tasks = nil
	}
	admission, err := w.client.Submit(ctx, job)
	if err != nil {
		return "", err
	}
	if other, taken := w.admitted.LoadOrStore(admission.ID, job.Name); taken {
		return "", fmt.Errorf("%s was the id of %s already", admission.ID, other)
	}
	return admission.ID, nil
}

func (w *workload) runApp(ctx context.Context, job client.Job) error {
	id, err := w.submit(ctx, job)
	if err == nil && job.Driven {
		err = w.drive(ctx, id, job.Tasks)
	}
	if err != nil {
		return err
	}
	tasks := job.Tasks[0].Count + job.Tasks[1].Count
	app, err := w.client.Wait(ctx, id)
	if ran := w.successes(string(id)); err == nil && (app.State != client.StateSucceeded || app.Tasks.Succeeded != tasks || ran != tasks) {
		return fmt.Errorf("of %d tasks, %d ran to success, and the app is %+v", tasks, ran, app)
	}
	return err
}

// drive runs the groups one after the other, by raising the total of one ask.
func (w *workload) drive(ctx context.Context, id client.AppID, groups []client.TaskGroup) error {
	driver, err := w.client.Drive(ctx, id)
	if err != nil {
		return err
	}
	defer driver.Close()
	ask, done := client.Ask{Name: "work", Resources: w.size, Selector: groups[0].Selector, Simulated: true}, 0
	for _, group := range groups {
		ask.Total += group.Count
		for err = driver.SetAsks(ctx, ask); err == nil && done < ask.Total; {
			var event client.Event
			event, err = driver.Next(ctx)
			switch event := event.(type) {
			case client.Grant:
				err = driver.Launch(ctx, event.Container, client.Process{Duration: group.Duration, Env: map[string]string{drivenVariable: "1"}})
			case client.Completion:
				if done++; event.Outcome != client.OutcomeSucceeded {
					err = fmt.Errorf("a container ended so: %+v", event)
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return driver.Finish(ctx, client.StateSucceeded, "")
}

// check audits the totals, and waits for the anchor to be whole in the queue's latest name.
func (w *workload) check() {
	t := w.t
	t.Helper()
	if problems := w.audit().GetProblems(); len(problems) > 0 {
		t.Errorf("the audit found: %q", problems)
	}
	eventually(t, "the anchor in "+w.cluster.movingQueue(), func() bool {
		anchor, err := w.client.Get(t.Context(), w.anchor)
		if err != nil || anchor.Tasks.Running != anchorTasks {
			t.Fatalf("the anchor is %+v, %v", anchor, err)
		}
		return anchor.Queue == w.cluster.movingQueue()
	})
	if t.Failed() {
		t.FailNow()
	}
}

func (w *workload) audit() (report *heddlev1.AuditResponse) {
	w.t.Helper()
	eventually(w.t, "an audit", func() bool {
		report, _ = w.admin.Audit(w.t.Context(), &heddlev1.AuditRequest{})
		return report != nil
	})
	return report
}

// finish lets all the work end, and compares what the cluster remembers with what it acknowledged.
func (w *workload) finish() {
	t := w.t
	t.Helper()
	w.stopping.Store(true)
	eventually(t, "the end of every app", func() bool { return w.active.Load() == 0 })
	w.check()
	for _, r := range w.running(string(w.anchor)) {
		w.end(r)
	}
	eventually(t, "every completion's acknowledgement", func() bool {
		started, acknowledged := w.tally()
		return started == acknowledged
	})

	listed := map[client.AppID]string{}
	eventually(t, "a list of the apps", func() bool {
		apps, err := w.admin.Apps(t.Context(), remote.AppFilter{})
		for _, app := range apps {
			listed[client.AppID(app.ID.String())] = app.Name + " " + string(app.State)
		}
		return err == nil
	})
	apps := len(listed)
	for id, name := range w.admitted.Range {
		if got, want := listed[id.(client.AppID)], fmt.Sprint(name, " succeeded"); got != want {
			t.Errorf("%s is %q, want %q", id, got, want)
		}
		delete(listed, id.(client.AppID))
	}
	if len(listed) > 0 {
		t.Errorf("these apps were never acknowledged: %v", listed)
	}
	if report := w.audit(); len(report.GetProblems()) > 0 || report.GetContainers()+report.GetApps() > 0 {
		t.Errorf("with nothing running, the audit says: %v", report)
	}
	containers, _ := w.tally()
	t.Logf("%d apps and %d containers ran", apps, containers)
}
