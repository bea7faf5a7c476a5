//go:build linux

package service

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-sched/heddle/internal/rpc/dial"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/testing/etcdtest"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// The apps' many owners keep each far below the server's --submit-rate, which is left as it is.
	users       = 500
	appsPerLeaf = 10
	// slotsPerNode is how many tasks fill a node.
	slotsPerNode = 32
)

// setup says how a server differs from one with --insecure, bbolt and regular scrapes.
type setup struct {
	tls, etcd, unscraped bool
	flags                []string
	// queueFile, if set, takes the place of the tree of scale.queues leaves.
	queueFile string
}

// cluster is a server, and a cluster admin's connection to it.
type cluster struct {
	*remote.Manager
	tb testing.TB
	scale
	setup
	leaves []string

	server    *process
	arguments []string
	dial      dial.Options
	http      string
	scraper   *scraper
}

func startCluster(tb testing.TB, s scale, with setup) *cluster {
	dir := tb.TempDir()
	c := &cluster{tb: tb, scale: s, setup: with, dial: dial.Options{Server: "127.0.0.1:0"}}
	var keys string
	keys, c.leaves = queueTree("root", s.queues)
	queueFile, stateDir := filepath.Join(dir, "queues.yaml"), filepath.Join(dir, "state")
	must(tb, os.WriteFile(queueFile, []byte(cmp.Or(with.queueFile, "root: {"+keys+"}\n")), 0o600))
	c.arguments = append([]string{"server", "--config", queueFile, "--state-dir", stateDir, "--http", "127.0.0.1:0"}, with.flags...)
	if with.tls {
		c.dial.Credentials = stateDir
	} else {
		c.dial.Insecure, c.arguments = true, append(c.arguments, "--insecure")
	}
	if with.etcd {
		c.arguments = append(c.arguments, "--etcd", etcdtest.Start(tb).Endpoint)
	}
	if s.profiles != "" {
		c.arguments = append(c.arguments, "--pprof", "127.0.0.1:0")
	}
	c.launch()
	c.connect()
	return c
}

// queueTree returns the YAML of a queue over so many leaves, at most ten to a parent, with equal
// guarantees. 1,000 leaves make 10 x 10 x 10.
func queueTree(path string, leafCount int) (keys string, leaves []string) {
	var children []string
	fanOut := min(leafCount, 10)
	for i := range fanOut {
		name, below := fmt.Sprint("q", i), ""
		if part := (leafCount + i) / fanOut; part == 1 {
			leaves = append(leaves, path+"."+name)
		} else {
			childKeys, childLeaves := queueTree(path+"."+name, part)
			below, leaves = ", "+childKeys, append(leaves, childLeaves...)
		}
		children = append(children, fmt.Sprintf("%s: {guarantee: %.3f%%%s}", name, 100/float64(fanOut), below))
	}
	return "queues: {" + strings.Join(children, ", ") + "}", leaves
}

// launch starts the server's process, on the address that it had before, if any.
func (c *cluster) launch() {
	c.server = startProcess(c.tb, slices.Concat(c.arguments, []string{"--listen", c.dial.Server})...)
}

// connect returns once the server leads.
func (c *cluster) connect() {
	listening := c.server.await("listening")
	c.dial.Server, c.http = listening.GRPC, listening.HTTP
	c.Manager = remote.New(c.newConn())
	eventually(c.tb, "the server to lead", func() bool {
		_, err := c.Now(c.tb.Context())
		return err == nil
	})
	if !c.unscraped {
		c.scraper = startScraper(c.tb, c.http, c.scrapeEvery)
	}
}

func (c *cluster) newConn() *dial.Conn {
	conn, err := dial.New(c.dial)
	must(c.tb, err)
	c.tb.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (c *cluster) crash() {
	if c.scraper != nil {
		c.scraper.stop()
	}
	c.server.kill()
}

// simulate starts nm-sim, and returns once its nodes have registered.
func (c *cluster) simulate(nodes, slots int) *process {
	args := []string{"nm-sim", "--server", c.dial.Server, "--nodes", strconv.Itoa(nodes), "--resources", fmt.Sprintf("cpu=%d,memory=%dGi", slots, 4*slots)}
	if c.tls {
		args = append(args, "--credentials", c.dial.Credentials)
	} else {
		args = append(args, "--insecure")
	}
	sim := startProcess(c.tb, args...)
	sim.await("nodes registered")
	return sim
}

func size(cores, gibibytes int) resource.List {
	return resource.List{resource.CPU: resource.Quantity(cores) * resource.Core, resource.Memory: resource.Quantity(gibibytes) * resource.GiB}
}

// job has tasks of 1 cpu and 2Gi. With no duration they run for ever.
func job(name, queue string, tasks int, duration *time.Duration) *heddlev1.SubmitAppRequest {
	return &heddlev1.SubmitAppRequest{Job: wire.Job(&model.Job{Name: name, Queue: queue, Tasks: []model.TaskGroup{{
		Count: tasks, Shape: model.Shape{Resources: size(1, 2)}, Process: model.Process{Duration: duration},
	}}})}
}

func (c *cluster) apps() int { return appsPerLeaf * len(c.leaves) }

// load deals tasks out to ten apps in each leaf. An app's tasks run for 0.5 to 1.5 times the
// mean, so that they do not end in waves; with a mean of 0, for ever.
func (c *cluster) load(tasks int, mean time.Duration) {
	group, ctx := errgroup.WithContext(c.tb.Context())
	group.SetLimit(128)
	for i := range min(c.apps(), tasks) {
		var duration *time.Duration
		if mean > 0 {
			duration = new(mean/2 + mean*time.Duration(i*37%101)/100)
		}
		leaf, turn := i%len(c.leaves), i/len(c.leaves)
		request := job("load", c.leaves[leaf], (tasks+c.apps()-1-i)/c.apps(), duration)
		request.OnBehalfOf = &heddlev1.Principal{User: fmt.Sprint("user-", (leaf*appsPerLeaf+turn)%users)}
		group.Go(func() error {
			_, err := c.SubmitApp(ctx, request)
			return err
		})
	}
	must(c.tb, group.Wait())
}

// loadBacklog is load with more tasks than the slots can get through in any run.
func (c *cluster) loadBacklog(slots int, mean, run time.Duration) {
	c.load(min(2*slots*int(1+(run+waitTimeout)/mean), c.apps()*model.MaxTasksPerApp), mean)
}

// usage returns the whole cluster's figures.
func (c *cluster) usage() model.Usage {
	page, err := c.ListQueues(c.tb.Context(), &heddlev1.ListQueuesRequest{PageSize: 1})
	must(c.tb, err)
	return wire.ReadTotals(page.GetCluster(), page.GetQueues(), nil).Queues[0].Usage
}

func (c *cluster) awaitRunning(containers int) {
	eventually(c.tb, fmt.Sprint(containers, " containers"), func() bool { return c.usage().AllocatedContainers == containers })
}

// awaitStored returns once all that the server had decided is on disk. The totals run ahead of the
// store, but changes are stored in order, and a submission is answered only when it is stored.
func (c *cluster) awaitStored() {
	_, err := c.SubmitApp(c.tb.Context(), &heddlev1.SubmitAppRequest{Job: wire.Job(&model.Job{Name: "barrier", Queue: c.leaves[0], Driven: true})})
	must(c.tb, err)
}

// succeeded counts the tasks that have succeeded, and wants none to have ended in another way.
func (c *cluster) succeeded() (tasks int) {
	apps, err := c.Apps(c.tb.Context(), remote.AppFilter{})
	must(c.tb, err)
	for _, app := range apps {
		expect(c.tb, "failed or preempted tasks of "+app.ID.String(), app.Failed+app.Preempted, 0)
		tasks += app.Succeeded
	}
	return tasks
}

// audit ends every measure.
func (c *cluster) audit(nodes int) model.AuditReport {
	reply, err := c.Audit(c.tb.Context(), &heddlev1.AuditRequest{})
	must(c.tb, err)
	report := wire.ReadAudit(reply)
	if len(report.Problems) > 0 {
		c.tb.Fatalf("audit: %q", report.Problems)
	}
	expect(c.tb, "nodes in the audit", report.Nodes, nodes)
	metrics := c.readMetrics()
	expect(c.tb, "internal errors", int(metrics.value("heddle_internal_errors_total")), 0)
	expect(c.tb, "store errors", int(metrics.value("heddle_store_errors_total")), 0)
	return report
}
