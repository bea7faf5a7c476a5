package plan

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// cluster is a core with nodes of 8 cpu.
type cluster struct {
	*scheduler.Scheduler
	t testing.TB
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *config.Config { return must(config.Parse([]byte(text))) }

func newCluster(t testing.TB, queues string, nodes int) *cluster {
	c := &cluster{must(scheduler.New(parse(queues), scheduler.Options{Epoch: 1, GrantExpiry: time.Minute}, 1)), t}
	for i := range nodes {
		must(0, c.AddNode(model.NodeSpec{ID: model.NodeID(fmt.Sprint("n", i)), Resources: size(8, 8), Workload: model.AnyWorkload}))
	}
	return c
}

func (c *cluster) submit(user config.User, queue string, tasks int, timeout time.Duration) {
	group := model.TaskGroup{Count: tasks, Shape: model.Shape{Resources: size(1, 1)}, Timeout: timeout}
	must(c.Submit(model.Caller{User: user, ClusterAdmin: true}, &model.Job{Queue: queue, Tasks: []model.TaskGroup{group}}))
	for c.Schedule(turnBudget) {
	}
}

func (c *cluster) plan(queues string) *heddlev1.ConfigPlan {
	return must(Make(c.t.Context(), Request{Snapshot: c.Snapshot(), Config: parse(queues), Caller: admin}))
}

const (
	halves = "root: {maxLifetime: 5m, queues: {a: {}, b: {}}}\n"
	slowly = "preemption: {enabled: true, after: 1h, grace: 1m}\n"
)

func TestNothingEndsByTheClockInAPlan(t *testing.T) {
	c := newCluster(t, halves, 1)
	c.submit("ana", "a", 8, 10*time.Second)
	// The others are left to expire.
	for _, event := range c.TakeOutput().Events[:4] {
		c.Started(event.Node, event.ID)
	}
	c.submit("bo", "b", 8, 10*time.Second)
	must(0, c.AddNode(model.NodeSpec{ID: "leaving", Resources: size(2, 2), Workload: model.AnyWorkload}))
	c.Schedule(turnBudget)
	must(0, c.Drain("leaving", model.Drain{Deadline: new(time.Minute)}))

	var got []string
	for _, app := range c.plan(halves + slowly).GetApps() {
		got = append(got, fmt.Sprint(app.GetUser(), " ", app.GetRunningBefore(), " ", app.GetRunningAfter()))
	}
	if diff := cmp.Diff([]string{"ana 8 5", "bo 2 5"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestAPlanAdmitsThatItWasCutShort(t *testing.T) {
	c := newCluster(t, halves, 1)
	c.submit("ana", "a", 8, 0)
	c.submit("bo", "b", 8, 0)
	request := Request{Snapshot: c.Snapshot(), Config: parse(halves + slowly), Caller: admin, Timeout: time.Nanosecond}
	if plan := must(Make(t.Context(), request)); !plan.GetPartial() || !strings.Contains(fmt.Sprint(plan.GetWarnings()), "bound on work") {
		t.Errorf("got %v", plan)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Make(ctx, request); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWarnings(t *testing.T) {
	c := newCluster(t, "root: {queues: {a: {}, b: {}, c: {}}}", 1)
	c.submit("ana", "a", 8, 0)
	c.submit("bo", "b", 8, 0)
	must(c.Reload(parse("root: {acl: {admin: {users: [cy]}}, queues: {b: {}, c: {}}}")))
	next := parse("root: {queues: {a: {formerly: c}, b: {guarantee: {cpu: 100}}}}\npreemption: {enabled: true, observeOnly: true}")
	plan := must(Make(t.Context(), Request{Snapshot: c.Snapshot(), Config: next, Caller: model.Caller{User: "cy"}}))
	for _, want := range []string{"you (cy) would no longer be an admin", "root.c would not move to root.a", "would otherwise mark 8", "100"} {
		if all := strings.Join(plan.GetWarnings(), "\n"); !strings.Contains(all, want) || plan.GetPartial() {
			t.Errorf("%q is not in\n%s", want, all)
		}
	}
}

func TestAWarningWhenAppsWouldHaveToNameAQueue(t *testing.T) {
	c := newCluster(t, "root: {queues: {default: {}, a: {}}}", 1)
	for next, want := range map[string]bool{
		"root: {queues: {a: {}}}":                                              true,
		"root: {queues: {default: {queues: {a: {}}}}}":                         true,
		"{root: {queues: {default: {}}}, placement: [{queue: '{requested}'}]}": true,
		"{root: {queues: {a: {}}}, placement: [{queue: a}]}":                   false,
		"root: {}": false,
	} {
		if got := strings.Contains(fmt.Sprint(c.plan(next).GetWarnings()), "name no queue"); got != want {
			t.Errorf("%s: warned: %t", next, got)
		}
	}
}

func TestWhoWouldLoseAccess(t *testing.T) {
	for name, test := range map[string]struct {
		// before and after are the children of root. Ana has an app in the queue that is named.
		before, after, queue string
		want                 []string
	}{
		"nobody, when a list goes":    {"a: {acl: {submit: {users: [bo]}}}", "a: {}", "a", nil},
		"nobody, when a queue drains": {"p: {autoCreate: {template: {acl: {submit: {}}}}, queues: {a: {}}}", "p: {autoCreate: {template: {acl: {submit: {}}}}}", "p.a", nil},
		"everyone, when one comes": {"p: {queues: {a: {}, b: {}}}", "p: {acl: {submit: {users: [bo]}}, queues: {a: {}, b: {}}}", "a",
			[]string{"* submit root.p", "ana submit root.p apps 1"}},
		"a name": {"a: {acl: {submit: {users: [ana, bo]}}}", "a: {acl: {submit: {users: [bo], groups: [sre]}}}", "a",
			[]string{"ana submit root.a unless [sre] apps 1"}},
		"a group, and perhaps an owner": {"a: {acl: {submit: {groups: [eng]}}}", "a: {acl: {submit: {}}}", "a",
			[]string{"@eng submit root.a", "ana submit root.a if [eng] apps 1"}},
		"not one who becomes an admin":    {"a: {acl: {submit: {users: [ana]}}}", "a: {acl: {submit: {}, admin: {users: [ana]}}}", "a", nil},
		"not where a nearer list decides": {"p: {queues: {a: {acl: {submit: {users: [ana]}}}}}", "p: {acl: {submit: {}}, queues: {a: {acl: {submit: {users: [ana]}}}}}", "a", nil},
		"an admin, once for a subtree": {"p: {acl: {admin: {users: [bo]}}, queues: {a: {acl: {admin: {users: [cy]}}}}}", "p: {queues: {a: {acl: {admin: {users: [cy]}}}}}", "a",
			[]string{"bo admin root.p"}},
		"by a move": {"p: {acl: {admin: {users: [bo]}}, queues: {a: {}, b: {}}}, q: {acl: {submit: {users: [ana]}}}",
			"p: {acl: {admin: {users: [bo]}}, queues: {b: {}}}, q: {acl: {submit: {users: [ana]}}, queues: {a: {formerly: p.a}}}", "a",
			[]string{"bo admin root.q.a", "* submit root.q.a", "bo submit root.q.a"}},
		"in created leaves": {"u: {autoCreate: {}}", "u: {autoCreate: {template: {acl: {submit: {groups: [eng]}}}}}", "u.ana",
			[]string{"* submit root.u.* unless [eng]", "ana submit root.u.* unless [eng] apps 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, "root: {queues: {"+test.before+"}}", 1)
			c.submit("ana", test.queue, 1, 0)
			var got []string
			for _, loss := range c.plan("root: {queues: {" + test.after + "}}").GetAccessLosses() {
				line := fmt.Sprintf("%s@%s %s %s if %v unless %v apps %d", loss.GetUser(), loss.GetGroup(), wire.AccessRights.Word(loss.GetRight()),
					loss.GetQueue(), loss.GetIfGroups(), loss.GetUnlessGroups(), loss.GetApps())
				got = append(got, strings.NewReplacer("@ ", " ", " if []", "", " unless []", "", " apps 0", "").Replace(line))
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// wide returns a file of 100 parents with 100 leaves each.
func wide(root, firstParent string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "root:\n  %s\n  queues:\n", root)
	for parent := range 100 {
		fmt.Fprintf(&text, "    p%d:\n      %s\n      queues:\n", parent, firstParent)
		for leaf := range 100 {
			fmt.Fprintf(&text, "        q%d: {}\n", leaf)
		}
		firstParent = ""
	}
	return text.String()
}

// BenchmarkPlan has 10,101 queues, 5,000 nodes with 40,000 containers, and 2,000 apps that want 80,000.
func BenchmarkPlan(b *testing.B) {
	c := newCluster(b, wide("", ""), 5000)
	for i := range 2000 {
		c.submit("ana", fmt.Sprintf("p%d.q%d", i/20, i%20), 40, 0)
	}
	c.TakeOutput()
	b.Run("snapshot", func(b *testing.B) {
		for b.Loop() {
			c.Snapshot()
		}
	})
	request := Request{Snapshot: c.Snapshot(), Config: parse(wide("policy: fair", "weight: 5") + "preemption: {enabled: true}"), Caller: admin}
	b.Run("plan", func(b *testing.B) {
		for b.Loop() {
			b.ReportMetric(float64(len(must(Make(b.Context(), request)).GetPreemptions())), "preemptions")
		}
	})
}
