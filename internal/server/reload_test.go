package server_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const threeQueues = twoQueues + "    new: {}\n"

func (c *cluster) configStatus() *pb.ConfigStatus {
	c.t.Helper()
	response, err := c.admin.GetConfigStatus(c.ctx, &pb.GetConfigStatusRequest{})
	ok(c.t, err)
	return response.GetStatus()
}

func (c *cluster) expectNewQueue(source pb.ConfigSource) {
	c.t.Helper()
	current := c.configStatus().GetCurrent()
	equal(c.t, "the version, source and changes", []any{uint64(2), source, &pb.ConfigChanges{Added: []string{"root.new"}}},
		[]any{current.GetVersion(), current.GetSource(), current.GetChanges()})
	c.submit(job("new", 1))
	c.expectMetrics(map[string]float64{`heddle_config_reloads_total{result="applied"}`: 1, "heddle_config_version": 2, "heddle_config_refused": 0})
}

// await waits in real time, which a watch on a file needs.
func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func TestReloadByRPC(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		for _, changed := range []bool{true, false} {
			response, err := c.reload(threeQueues)
			ok(t, err)
			equal(t, "changed", changed, response.GetChanged())
		}
		c.expectNewQueue(pb.ConfigSource_CONFIG_SOURCE_RELOAD)
	})
}

func TestReloadBySignal(t *testing.T) {
	hangups := make(chan os.Signal)
	c := startCluster(t, twoQueues, server.Options{Hangups: hangups, NoWatch: true})
	c.write(threeQueues)
	hangups <- syscall.SIGHUP
	await(t, "the reload", func() bool { return c.configStatus().GetCurrent().GetVersion() > 1 })
	c.expectNewQueue(pb.ConfigSource_CONFIG_SOURCE_SIGNAL)
}

func TestReloadByWatch(t *testing.T) {
	c := startCluster(t, twoQueues, server.Options{})
	c.write("")
	await(t, "the refusal", func() bool { return c.configStatus().GetRefused() })
	c.expectMetrics(map[string]float64{"heddle_config_refused": 1})
	equal(t, "the state", pb.QueueState_QUEUE_STATE_RUNNING, c.queues()["root.dev"].GetState())

	draft := c.ConfigPath() + ".swp"
	ok(t, os.WriteFile(draft, []byte(threeQueues), 0o644), os.Rename(draft, c.ConfigPath()))
	await(t, "the reload", func() bool { return !c.configStatus().GetRefused() })
	c.expectNewQueue(pb.ConfigSource_CONFIG_SOURCE_WATCH)
}

func TestAHalfWrittenFileDrainsNothing(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux says whether a file is open for writing")
	}
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		c.submit(job("dev", 1))
		half := strings.Index(threeQueues, "    dev")
		writer, err := os.Create(c.ConfigPath())
		ok(t, err)
		defer writer.Close()
		ok(t, errorOf(writer.WriteString(threeQueues[:half])))
		refused(t, errorOf(c.admin.ReloadConfig(c.ops, &pb.ReloadConfigRequest{})), codes.FailedPrecondition, "still open for writing")
		equal(t, "the state", pb.QueueState_QUEUE_STATE_RUNNING, c.queues()["root.dev"].GetState())

		time.AfterFunc(time.Second, func() {
			_, _ = writer.WriteString(threeQueues[half:]) // If either fails, so does the reload.
			_ = writer.Close()
		})
		ok(t, errorOf(c.admin.ReloadConfig(c.ops, &pb.ReloadConfigRequest{})))
		c.expectNewQueue(pb.ConfigSource_CONFIG_SOURCE_RELOAD)
	})
}

func TestARefusedFileChangesNothing(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		c.submit(job("dev", 1))
		before := c.queues()

		_, err := c.reload(threeQueues + "    bad: {wieght: 1}\n")
		refused(t, err, codes.FailedPrecondition, "line 6")
		equal(t, "the queue at fault", "root.bad", wire.ReadReloadError(err)[0].Queue)

		_, err = c.reload(strings.Replace(threeQueues, "dev: {", "dev: {queues: {a: {}}, ", 1))
		refused(t, err, codes.FailedPrecondition, "root.dev")

		many := threeQueues
		for i := range 500 {
			many += fmt.Sprintf("    q%d: {wieght: 1}\n", i)
		}
		_, err = c.reload(many)
		refused(t, err, codes.FailedPrecondition, "and 499 more")
		if size := proto.Size(status.Convert(err).Proto()); size > 6<<10 {
			t.Errorf("the status takes %d bytes, which is too many for a header", size)
		}
		equal(t, "problems in the config's status", 500, len(c.configStatus().GetLastRefusal().GetProblems()))

		equal(t, "queues", before, c.queues())
		c.expectMetrics(map[string]float64{`heddle_config_reloads_total{result="refused"}`: 3, "heddle_config_refused": 1, "heddle_config_version": 1})
	})
}

func TestGaugesFallToZeroAndSeriesLeaveWithTheirQueue(t *testing.T) {
	inVirtualTime(t, threeQueues, server.Options{}, func(t *testing.T, c *cluster) {
		n := c.join("n1", 2)
		c.submit(job("dev", 1))
		c.submit(job("new", 1))
		ids := n.start(2)
		ok(t, errorOf(c.reload("root:\n  queues:\n    prod: {}\n    renamed: {formerly: root.dev}\n")))
		equal(t, "the state", pb.QueueState_QUEUE_STATE_DRAINING, c.queues()["root.new"].GetState())
		refused(t, errorOf(c.apps.SubmitApp(c.ctx, &pb.SubmitAppRequest{Job: job("new", 1)})), codes.FailedPrecondition, "draining")
		c.expectMetrics(map[string]float64{
			`heddle_queue_allocated_cpu_cores{queue="root.new"}`:               1,
			`heddle_user_allocated_cpu_cores{queue="root.renamed",user="ann"}`: 1,
		})

		n.complete(succeeded, ids...)
		c.expectMetrics(map[string]float64{
			`heddle_queue_allocated_cpu_cores{queue="root"}`:                             0,
			`heddle_user_allocated_cpu_cores{queue="root.renamed",user="ann"}`:           0,
			`heddle_queue_apps{queue="root.renamed",state="running"}`:                    0,
			`heddle_queue_containers_allocated_total{queue="root.renamed"}`:              1,
			`heddle_queue_apps_finished_total{outcome="succeeded",queue="root"}`:         2,
			`heddle_queue_apps_finished_total{outcome="succeeded",queue="root.renamed"}`: 1,
		})
		absent := func(labels ...string) {
			t.Helper()
			for series := range c.scrape() {
				for _, label := range labels {
					if strings.Contains(series, label) {
						t.Fatalf("%s is still exported", series)
					}
				}
			}
		}
		absent(`queue="root.new"`, `queue="root.dev"`)
		pass(time.Hour + time.Minute)
		absent(`user="ann"`)
	})
}
