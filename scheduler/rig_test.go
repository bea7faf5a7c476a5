package scheduler_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// rig drives a scheduler from outside, for what a scenario cannot say. Its nodes start every
// launch at once and end nothing by themselves. The totals are audited after every turn.
type rig struct {
	*scheduler.Scheduler
	t        *testing.T
	file     string
	now      model.Time
	ids      map[string]model.AppID
	finished map[model.AppID]model.AppStatus
	events   []scheduler.Event
	observed []model.Receipt
	// rejects is a node that fails every launch.
	rejects model.NodeID
}

var operator = model.Caller{User: "operator", ClusterAdmin: true}

// newRig takes a queue file and the sizes of nodes n-1, n-2 and so on.
func newRig(t *testing.T, file string, nodes ...string) *rig {
	t.Helper()
	r := &rig{t: t, file: file, ids: map[string]model.AppID{}, finished: map[model.AppID]model.AppStatus{}}
	var err error
	r.Scheduler, err = scheduler.New(r.parse(file), scheduler.Options{Epoch: 1, GrantExpiry: 10 * time.Minute}, 0)
	r.must(err)
	for i, size := range nodes {
		r.do(r.addNode(fmt.Sprintf("n-%d", i+1), size))
	}
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// do takes the result of a command, and finishes the turn.
func (r *rig) do(err error) {
	r.t.Helper()
	r.must(err)
	r.turn()
}

func (r *rig) turn() {
	r.t.Helper()
	for busy := true; busy; {
		busy = r.Schedule(1000)
		output := r.TakeOutput()
		r.events, r.observed = append(r.events, output.Events...), append(r.observed, output.Observed...)
		for _, status := range output.Finished {
			r.finished[status.ID] = status
		}
		for _, e := range output.Events {
			if e.Kind == scheduler.Launched && e.Node == r.rejects {
				busy = r.Complete(e.Node, e.ID, model.Exit{Outcome: model.Rejected, Message: "disk full"}) || busy
			} else if e.Kind == scheduler.Launched {
				r.Started(e.Node, e.ID)
			}
		}
	}
	if problems := r.Audit().Problems; len(problems) > 0 {
		r.t.Fatalf("audit at %s: %q", r.now.Sub(0), problems)
	}
}

// wait lets time pass, with a turn only when the scheduler asks for one.
func (r *rig) wait(d time.Duration) {
	r.t.Helper()
	end := r.now.Add(d)
	for next, ok := r.NextDeadline(); ok && next <= end; next, ok = r.NextDeadline() {
		r.now = next
		r.Advance(next)
		r.turn()
	}
	r.now = end
	r.Advance(end)
}

func (r *rig) parse(file string) *config.Config {
	r.t.Helper()
	cfg, err := config.Parse([]byte(file))
	r.must(err)
	return cfg
}

func (r *rig) reload(file string) error {
	r.t.Helper()
	_, err := r.Reload(r.parse(file))
	if err == nil {
		r.file = file
	}
	return err
}

func (r *rig) list(text string) resource.List {
	r.t.Helper()
	list, err := resource.ParseList(text)
	r.must(err)
	return list
}

func (r *rig) addNode(name, size string) error {
	r.t.Helper()
	return r.AddNode(model.NodeSpec{ID: model.NodeID(name), Resources: r.list(size), Workload: model.Simulated})
}

// reserve takes each stack as its owners, with spaces between them.
func (r *rig) reserve(caller model.Caller, node model.NodeID, size, from, to string) error {
	r.t.Helper()
	return r.Reserve(caller, model.Reservation{Node: node, Resources: r.list(size), From: ownerStack(from), To: ownerStack(to)})
}

func ownerStack(owners string) (paths []config.Path) {
	for name := range strings.FieldsSeq(owners) {
		paths = append(paths, config.Rooted(name))
	}
	return paths
}

// cpuJob spells a job of like tasks. Its head is its name and any other keys: "etl, queue: prod".
func cpuJob(head string, count int, cpu float64) string {
	return fmt.Sprintf("%s, tasks: [{count: %d, resources: {cpu: %g}}]", head, count, cpu)
}

// read takes a job as a scenario has it, from its name on.
func (r *rig) read(text string) (model.Caller, *model.Job) {
	r.t.Helper()
	node, err := yamldoc.Parse([]byte("{name: " + text + "}"))
	r.must(err)
	job, caller, err := jobfile.FromNode(node)
	r.must(err)
	return caller, job
}

func (r *rig) admit(caller model.Caller, job *model.Job) model.Admission {
	r.t.Helper()
	admission, err := r.Submit(caller, job)
	r.must(err)
	r.ids[job.Name] = admission.ID
	return admission
}

// submit takes a turn after each job.
func (r *rig) submit(jobs ...string) {
	r.t.Helper()
	for _, text := range jobs {
		r.admit(r.read(text))
		r.turn()
	}
}

// complete ends an app's oldest containers, all in one turn.
func (r *rig) complete(name string, count int, outcome model.Outcome) {
	r.t.Helper()
	for _, c := range r.containers(name)[:count] {
		r.Complete(c.Node, c.ID, model.Exit{Outcome: outcome})
	}
	r.turn()
}

func (r *rig) containers(name string) []model.ContainerStatus {
	return r.AppContainers(r.ids[name])
}

func (r *rig) app(name string) model.AppStatus {
	r.t.Helper()
	status, ok := r.App(r.ids[name])
	if !ok {
		if status, ok = r.finished[r.ids[name]]; !ok {
			r.t.Fatalf("no app is called %s", name)
		}
	}
	return status
}

func (r *rig) explain(name string) model.Explanation {
	r.t.Helper()
	e, err := r.Explain(r.ids[name])
	r.must(err)
	return e
}

func (r *rig) queue(name string) model.QueueStatus {
	r.t.Helper()
	for _, q := range r.Totals().Queues {
		if q.Path == config.Rooted(name) {
			return q
		}
	}
	r.t.Fatalf("no queue is called %s", name)
	return model.QueueStatus{}
}

func (r *rig) equal(what string, got, want any) {
	r.t.Helper()
	if reflect.DeepEqual(got, want) {
		return // cmp is slow on large values.
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		r.t.Errorf("%s at %s (-want +got):\n%s", what, r.now.Sub(0), diff)
	}
}

func (r *rig) counts(name string, want model.TaskCounts) {
	r.t.Helper()
	r.equal("tasks of "+name, r.app(name).TaskCounts, want)
}

func (r *rig) mentions(text string, parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%q does not mention %q", text, part)
		}
	}
}

func (r *rig) refused(err error, code model.Code, field string, parts ...string) {
	r.t.Helper()
	refusal, ok := errors.AsType[*model.Refusal](err)
	if !ok || refusal.Code != code || refusal.Field != field {
		r.t.Fatalf("got %#v, want a refusal of code %d for field %q", err, code, field)
	}
	r.mentions(refusal.Message, parts...)
}
