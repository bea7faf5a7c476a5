// Package demo runs a whole cluster in one process: a manager, simulated nodes and a few teams'
// made-up work, all over real gRPC on loopback, with the queue tree on show.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const tick = 250 * time.Millisecond

// Options describe a run. Only Out is required.
type Options struct {
	// For is how long the work goes on; with 0, until the context ends.
	For  time.Duration
	Seed uint64
	// Listen and HTTP default to the manager's usual addresses if those are free, and else to
	// any free ports.
	Listen, HTTP string
	// Program is what to call heddle in the commands that the demo suggests.
	Program string
	// Version and Commit describe the build.
	Version, Commit string
	Out             io.Writer
}

// Result is the cluster as it was when the demo stopped.
type Result struct {
	Ran    time.Duration
	Totals *model.Totals
	Audit  model.AuditReport
}

// Run runs the demo until its time is up or ctx ends, audits the cluster, and leaves nothing
// behind.
func Run(ctx context.Context, options Options) (_ *Result, err error) {
	// The cluster outlives ctx, so that an interrupted demo is still audited.
	lasting := context.WithoutCancel(ctx)
	cluster, err := startCluster(lasting, &options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cluster.stop()) }()

	d := &demo{cluster: cluster, workload: newWorkload(options.Seed), view: newView(&options, cluster), began: time.Now()}
	defer d.view.close()
	if options.For > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, options.For)
		defer cancel()
	}
	if err := d.submit(lasting, stuck()); err != nil {
		return nil, err
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		if err := d.step(lasting); err != nil {
			return nil, err
		}
		select {
		case <-ticker.C:
		case <-cluster.nodesEnded:
			return nil, errors.New("the simulated nodes stopped")
		case <-ctx.Done():
			return d.result(lasting)
		}
	}
}

type demo struct {
	cluster  *cluster
	workload *workload
	view     *view
	began    time.Time
	// refusal is the latest that a made-up job met, at refusedAt.
	refusal   string
	refusedAt time.Time
}

// step submits the work that is due, and shows what came of it.
func (d *demo) step(ctx context.Context) error {
	const refusalShownFor = 5 * time.Second
	manager := d.cluster.manager
	live, err := manager.Apps(ctx, remote.AppFilter{States: []model.AppState{model.AppPending, model.AppRunning}})
	if err != nil {
		return err
	}
	for _, next := range d.workload.due(time.Since(d.began), live) {
		if err := d.submit(ctx, next); err != nil {
			return err
		}
	}
	now := frame{elapsed: time.Since(d.began), live: live, file: d.cluster.server.ConfigStatus()}
	now.totals, err = manager.Queues(ctx, "")
	if err != nil {
		return err
	}
	if time.Since(d.refusedAt) < refusalShownFor {
		now.refusal = d.refusal
	}
	return d.view.show(&now)
}

// submit only notes a refusal: people are invited to edit the queue file, and may take away a
// team's queue.
func (d *demo) submit(ctx context.Context, next arrival) error {
	_, err := d.cluster.manager.SubmitApp(dial.As(ctx, string(next.user)), &heddlev1.SubmitAppRequest{Job: wire.Job(next.job)})
	if _, refused := wire.ReadStatus(err); refused {
		d.refusal, d.refusedAt = fmt.Sprintf("A job for %s was refused: %s", next.job.Queue, status.Convert(err).Message()), time.Now()
		return nil
	}
	return err
}

func (d *demo) result(ctx context.Context) (*Result, error) {
	ran := time.Since(d.began)
	totals, err := d.cluster.manager.Queues(ctx, "")
	if err != nil {
		return nil, err
	}
	audit, err := d.cluster.manager.Audit(ctx, &heddlev1.AuditRequest{})
	if err != nil {
		return nil, err
	}
	return &Result{Ran: ran, Totals: totals, Audit: wire.ReadAudit(audit)}, nil
}
