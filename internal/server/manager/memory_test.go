package manager

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// jobOf has groups of one small task, which change may make something else of.
func jobOf(groups int, change func(i int, group *model.TaskGroup)) *model.Job {
	job := &model.Job{Name: "job", Tasks: make([]model.TaskGroup, groups)}
	for i := range job.Tasks {
		job.Tasks[i] = model.TaskGroup{Count: 1, Shape: model.Shape{Resources: resource.List{resource.CPU: 1}}}
		if change != nil {
			change(i, &job.Tasks[i])
		}
	}
	return job
}

func withEnv(variables, length int) func(int, *model.TaskGroup) {
	return func(_ int, group *model.TaskGroup) {
		group.Env = map[string]string{}
		for i := range variables {
			group.Env[fmt.Sprint("V", i)] = strings.Repeat("x", length)
		}
	}
}

func submitAs(t *testing.T, m *Manager, user config.User, job *model.Job, key string) (Admitted, error) {
	return m.Submit(t.Context(), Submission{Owner: model.Caller{User: user}, Job: job, Key: key})
}

func finishAs(t *testing.T, m *Manager, user config.User, job *model.Job, key string) model.AppID {
	t.Helper()
	admitted, err := submitAs(t, m, user, job, key)
	must(t, err)
	_, err = m.Kill(t.Context(), model.Caller{User: user}, admitted.ID, "")
	must(t, err)
	return admitted.ID
}

// observed is a manager whose log and metrics can be read.
type observed struct {
	*Manager
	log      bytes.Buffer
	registry *prometheus.Registry
	stop     func()
}

func startObserved(t *testing.T, records Store, change func(*Options)) *observed {
	o := &observed{registry: prometheus.NewRegistry()}
	ctx, cancel := context.WithCancel(t.Context())
	m, ended := startOn(t, ctx, records, change, func(options *Options) {
		options.Logger, options.Metrics = slog.New(slog.NewTextHandler(&o.log, nil)), exporter.NewService(o.registry, "", "")
	})
	o.Manager, o.stop = m, func() { cancel(); must(t, <-ended) }
	return o
}

// expectNamed wants one user, and no other, in one warning and in the gauge.
func (o *observed) expectNamed(t *testing.T, user string, use exporter.MemoryUse) {
	t.Helper()
	synctest.Wait()
	if log := o.log.String(); strings.Count(log, "level=WARN") != 1 || !strings.Contains(log, "user="+user) {
		t.Errorf("the log has:\n%s", log)
	}
	families, err := o.registry.Gather()
	must(t, err)
	var named []string
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if labels := series.GetLabel(); family.GetName() == "heddle_app_heap_over_bytes" && series.GetGauge().GetValue() > 0 {
				named = append(named, labels[0].GetValue(), labels[1].GetValue())
			}
		}
	}
	if got := strings.Join(named, " "); got != string(use)+" "+user {
		t.Errorf("the gauge names %q", got)
	}
}

func TestTheUserWhoIsOverIsTheOneRefused(t *testing.T) {
	for name, job := range map[string]*model.Job{"groups": jobOf(1000, nil), "bytes": jobOf(1, withEnv(5, 100_000))} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				records, bound := &statetest.Memory{}, func(o *Options) { o.AppMemory = 16 << 20 }
				m := startObserved(t, records, bound)
				var last model.AppID
				for range 20 {
					if admitted, err := submitAs(t, m.Manager, "hog", job, ""); err == nil {
						last = admitted.ID
					}
				}
				if last < 4 || last > 6 {
					t.Fatalf("half of 16 MiB had room for %d jobs of 1.5 MB", last)
				}
				m.expectNamed(t, "hog", exporter.LiveMemory)
				m.stop()

				m = startObserved(t, records, bound)
				defer m.stop()
				_, err := submitAs(t, m.Manager, "hog", job, "")
				if refusal, _ := errors.AsType[*model.Refusal](err); refusal == nil || refusal.Code != model.Exhausted || !strings.Contains(refusal.Message, " hog ") {
					t.Errorf("after a restart, got %v", err)
				}
				other, err := submitAs(t, m.Manager, "ann", job, "")
				must(t, err)
				for _, id := range []model.AppID{last, other.ID} {
					_, err = m.Kill(t.Context(), model.Caller{User: "root", ClusterAdmin: true}, id, "")
					must(t, err)
				}
				_, err = submitAs(t, m.Manager, "hog", job, "")
				must(t, err)
			})
		})
	}
}

func TestTheUserWithTheMostHistoryLosesItAndKeysLastTheirTerm(t *testing.T) {
	for name, bound := range map[string]func(*Options){
		"bytes": func(o *Options) { o.HistoryMemory, o.FinishedApps = 1<<20, 1000 },
		"count": func(o *Options) { o.FinishedApps = 5 },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				records, large := &statetest.Memory{}, jobOf(1, withEnv(1, 100_000))
				m := startObserved(t, records, bound)
				kept := finishAs(t, m.Manager, "ann", jobOf(1, nil), "")
				lost := finishAs(t, m.Manager, "hog", large, "once")
				for range 20 {
					finishAs(t, m.Manager, "hog", large, "")
				}
				m.expectNamed(t, "hog", exporter.FinishedMemory)
				m.stop()

				m = startObserved(t, records, bound)
				defer m.stop()
				_, err := m.App(t.Context(), kept)
				must(t, err)
				if _, err := m.App(t.Context(), lost); err == nil {
					t.Error("nothing was forgotten")
				}
				time.Sleep(m.options.KeyAge - time.Second)
				if again, err := submitAs(t, m.Manager, "hog", large, "once"); err != nil || !again.Duplicate || again.ID != lost {
					t.Errorf("within its term, the key of %s gave %+v, %v", lost, again, err)
				}
				time.Sleep(2 * time.Second)
				synctest.Wait()
				for key := range records.Records() {
					if strings.HasSuffix(string(key), "/ticket") {
						t.Errorf("%s has outlasted its term", key)
					}
				}
				if again, err := submitAs(t, m.Manager, "hog", large, "once"); err != nil || again.Duplicate {
					t.Errorf("after its term, the key gave %+v, %v", again, err)
				}
			})
		})
	}
}

func TestLargeJobsArePacedForTheirOwnUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := startObserved(t, &statetest.Memory{}, func(o *Options) { o.SubmitRate = 1000 })
		defer m.stop()
		const jobs = 40
		large, results := jobOf(1, withEnv(10, 100_000)), make(chan error, jobs)
		for range jobs {
			go func() {
				_, err := submitAs(t, m.Manager, "hog", large, "")
				results <- err
			}()
		}
		synctest.Wait()
		began, admitted := time.Now(), 0
		if first, err := submitAs(t, m.Manager, "ann", large, ""); err != nil || first.ID > 3 || time.Since(began) > 0 {
			t.Errorf("after %s, another user got %+v, %v", time.Since(began), first, err)
		}
		for range jobs {
			if err := <-results; err == nil {
				admitted++
			} else if _, throttled := errors.AsType[*ThrottledError](err); !throttled {
				t.Fatal(err)
			}
		}
		if admitted < 20 || admitted > 25 || time.Since(began) < time.Second {
			t.Errorf("%d jobs of 3 MB on the heap were admitted in %s", admitted, time.Since(began))
		}
	})
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools are emptied by the second.
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestMemoryIsCountedAsItIsUsed(t *testing.T) {
	distinct := 0
	for _, c := range []struct {
		name         string
		jobs, groups int
		change       func(int, *model.TaskGroup)
	}{
		{"small jobs", 2000, 1, nil},
		{"many groups", 10, 1000, nil},
		{"many sizes", 5, 1000, func(_ int, g *model.TaskGroup) {
			distinct++
			g.Resources[resource.Memory] = resource.Quantity(distinct)
		}},
		{"many selectors", 5, 1000, func(_ int, g *model.TaskGroup) { distinct++; g.Selector = model.Labels{"zone": fmt.Sprint(distinct)} }},
		{"long variables", 10, 1, withEnv(10, 100_000)},
		{"many variables", 10, 1, withEnv(15_000, 1)},
		{"many arguments", 10, 1, func(_ int, g *model.TaskGroup) { g.Command = strings.Fields(strings.Repeat("arg ", 30_000)) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := startObserved(t, &statetest.Memory{}, func(o *Options) { o.FinishedApps = c.jobs })
				defer m.stop()
				empty := heapBytes()
				compare := func(what string) {
					counted, err := query(t.Context(), m.Manager, func() (int, error) { return m.recorder.LiveMemory() + m.apps.finished.bytes, nil })
					must(t, err)
					used := heapBytes() - empty
					if counted < used*7/10 || counted > used*5/2 {
						t.Errorf("%s count for %d bytes, and take up %d", what, counted, used)
					}
				}
				for i := range c.jobs {
					// As from the wire, so that nothing in it is shared.
					encoded, err := proto.Marshal(wire.Job(jobOf(c.groups, c.change)))
					must(t, err)
					message := &heddlev1.Job{}
					must(t, proto.Unmarshal(encoded, message))
					job, err := wire.ParseJob(message)
					must(t, err)
					_, err = submitAs(t, m.Manager, "ann", job, fmt.Sprintf("%026d", i))
					must(t, err)
				}
				compare("live apps")
				for i := range c.jobs {
					_, err := m.Kill(t.Context(), model.Caller{User: "ann"}, model.AppID(i+1), "")
					must(t, err)
				}
				time.Sleep(2 * time.Minute) // The core keeps a selector's nodes for a while.
				compare("finished apps")
			})
		})
	}
}
