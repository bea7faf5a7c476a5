package server

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow up to the bounds on apps' memory, by at most mostGCPercent. Past them, what apps
	// take, which seldom changes, earns appGCPercent, and the rest Go's default.
	mostGCPercent, defaultGCPercent, appGCPercent = 200, 100, 25
	// gcPercentStep spares the pause of a new setting for small changes.
	gcPercentStep = 5
	gcInterval    = 500 * time.Millisecond
)

// gcPercent returns GOGC for a heap with so many bytes in use, of which apps take some. It is never
// under appGCPercent, so unlike a memory limit it cannot have a large cluster collect all the time.
func gcPercent(live, apps, bounds int64) int {
	growth := max(bounds-live, live-min(apps, live)*(defaultGCPercent-appGCPercent)/100)
	return int(min(max(100*growth/max(live, 1)/gcPercentStep*gcPercentStep, appGCPercent), mostGCPercent))
}

// tuneGC keeps the process's GOGC at gcPercent until ctx ends.
func (s *Server) tuneGC(ctx context.Context) {
	defer debug.SetGCPercent(defaultGCPercent)
	ticker := time.NewTicker(gcInterval)
	defer ticker.Stop()
	live, bounds := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, int64(s.options.AppMemory+s.options.HistoryMemory)
	for set := defaultGCPercent; ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		var apps int64
		if leadership, _ := s.leaderState.Get(); leadership.Term != nil {
			apps = leadership.Term.Manager.AppMemory()
		}
		metrics.Read(live)
		if percent := gcPercent(int64(live[0].Value.Uint64()), apps, bounds); percent != set {
			debug.SetGCPercent(percent)
			set = percent
		}
	}
}

// RaiseMaxProcs gives the garbage collector a thread of its own on a machine of under four cores.
// Otherwise it takes its quarter of the time from every thread, in slices of 10 ms and more, and a request
// waits for several. It leaves GOMAXPROCS alone if that is set, or lowered for a CPU quota, which more
// threads would run into.
func RaiseMaxProcs() {
	const least = 4
	if procs := runtime.GOMAXPROCS(0); procs < least && procs == runtime.NumCPU() && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(least)
	}
}
