package main

import (
	"context"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/heddle-sched/heddle/client"
)

const (
	batchSize = 1_000_000
	// checkpointInterval bounds what is lost with a machine, which gives no warning.
	checkpointInterval = 10 * time.Minute
)

// runWorker throws darts until its master dismisses it or its node sends SIGTERM, and then
// checkpoints.
func runWorker(ctx context.Context, dir folder) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM)
	defer stop()
	self := client.ContainerID(os.Getenv("HEDDLE_CONTAINER_ID"))
	var count tally
	for due := time.Now(); ctx.Err() == nil && !dir.dismissed(self); {
		if !time.Now().Before(due) {
			if err := dir.save(self, count); err != nil {
				return err
			}
			due = time.Now().Add(checkpointInterval)
		}
		for range batchSize {
			if x, y := rand.Float64(), rand.Float64(); x*x+y*y < 1 {
				count.Hits++
			}
		}
		count.Samples += batchSize
	}
	return dir.save(self, count)
}
