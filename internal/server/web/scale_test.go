package web

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/testing/statetest"
	"github.com/heddle-sched/heddle/metrics/exporter"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// largeCluster returns a running manager with 10,000 leaves, 50,000 nodes and 100,000 live apps.
func largeCluster(tb testing.TB) *manager.Manager {
	must := func(err error) {
		if err != nil {
			tb.Fatal(err)
		}
	}
	var file strings.Builder
	file.WriteString("root:\n  queues:\n")
	for team := range 100 {
		fmt.Fprintf(&file, "    team-%d:\n      queues:\n", team)
		for leaf := range 100 {
			fmt.Fprintf(&file, "        project-%d: {}\n", leaf)
		}
	}
	cfg, err := config.Parse([]byte(file.String()))
	must(err)
	ctx := tb.Context()
	m, err := manager.New(ctx, cfg, manager.Options{
		Store: &statetest.Memory{}, Epoch: 1, HeartbeatInterval: time.Minute, NodeExpiry: time.Hour, AppExpiry: time.Hour, GrantExpiry: time.Hour,
		Logger: slog.New(slog.DiscardHandler), Metrics: exporter.NewService(prometheus.NewRegistry(), "", ""),
	})
	must(err)
	var running errgroup.Group
	running.Go(func() error { return m.Run(ctx) })
	tb.Cleanup(func() { must(running.Wait()) })

	must(inBulk(ctx, 50_000, func(ctx context.Context, i int) error {
		_, err := m.ConnectNode(ctx, &heddlev1.ConnectNodeRequest{Message: &heddlev1.ConnectNodeRequest_Register{Register: &heddlev1.Register{
			Instance: "i", Node: wire.NodeSpec(&model.NodeSpec{
				ID: model.NodeID(fmt.Sprint("node-", i)), Rack: model.Rack(fmt.Sprint("rack-", i/40)), Workload: model.Simulated,
				Resources: resource.List{resource.CPU: 32 * resource.Core, resource.Memory: 128 * resource.GiB},
			}),
		}}})
		return err
	}))
	must(inBulk(ctx, 100_000, func(ctx context.Context, i int) error {
		size := resource.List{resource.CPU: resource.Quantity(1+i%19) * resource.Core, resource.Memory: resource.Quantity(1+i%47) * resource.GiB}
		_, err := m.Submit(ctx, manager.Submission{Owner: model.Caller{User: config.User(fmt.Sprint("user-", i%97))}, Job: &model.Job{
			Name: fmt.Sprint("job-", i), Queue: fmt.Sprintf("team-%d.project-%d", i%97, i/97%100),
			Tasks: []model.TaskGroup{{Count: 1, Shape: model.Shape{Resources: size}}},
		}})
		return err
	}))
	return m
}

func inBulk(ctx context.Context, count int, do func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(256)
	for i := range count {
		group.Go(func() error { return do(ctx, i) })
	}
	return group.Wait()
}

// BenchmarkLargeCluster times answers that no other viewer has asked for, and gives their size.
func BenchmarkLargeCluster(b *testing.B) {
	m := largeCluster(b)
	for _, path := range []string{"tree", "apps", "apps?q=nowhere", "nodes"} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				time.Sleep(1100 * time.Millisecond) // By then the manager's own view is stale too.
				b.StartTimer()
				w := fetch(leading(m), Prefix+"data/"+path, "Accept-Encoding", "gzip")
				if w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
				b.ReportMetric(float64(w.Body.Len())/1024, "KiB")
			}
		})
	}
}
