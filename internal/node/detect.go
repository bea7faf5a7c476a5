package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/resource"
)

const (
	gpuVariable = "CUDA_VISIBLE_DEVICES"
	// gpuQueryTimeout allows for a driver that has to load first.
	gpuQueryTimeout = 30 * time.Second
	maxGPUs         = 1024
)

// detect returns what the node offers, and the names of its GPUs as CUDA takes them.
func detect(ctx context.Context, given resource.List, log *slog.Logger) (resource.List, []string, error) {
	offered, err := machineSize()
	if _, isGiven := given[resource.Memory]; err != nil && !isGiven {
		return nil, nil, fmt.Errorf("the machine's memory is not known, so it must be given: %w", err)
	}
	gpus, isChosen := chosenGPUs()
	if count, isGiven := given[resource.GPU]; !isChosen && (!isGiven || count > 0) {
		if gpus, err = installedGPUs(ctx); err != nil {
			log.Warn("no GPU was detected, since nvidia-smi failed", "error", err)
		}
	}
	offered[resource.GPU] = resource.Quantity(len(gpus))
	maps.Copy(offered, given)
	maps.DeleteFunc(offered, func(_ resource.Name, amount resource.Quantity) bool { return amount == 0 })

	count := offered[resource.GPU]
	switch {
	case count > maxGPUs:
		return nil, nil, fmt.Errorf("a node may have %d GPUs, not %d", maxGPUs, count)
	case int(count) > len(gpus) && (isChosen || len(gpus) > 0):
		return nil, nil, fmt.Errorf("the node is to offer %d GPUs, but can see %d", count, len(gpus))
	}
	for len(gpus) < int(count) {
		gpus = append(gpus, strconv.Itoa(len(gpus)))
	}
	return offered, gpus[:count], nil
}

// chosenGPUs returns those that the agent's own environment limits it to, if it does.
func chosenGPUs() (gpus []string, isChosen bool) {
	list, isChosen := os.LookupEnv(gpuVariable)
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if !isGPUName(name) {
			break // So does CUDA, which makes -1 a common way to say none.
		}
		if !slices.Contains(gpus, name) {
			gpus = append(gpus, name)
		}
	}
	return gpus, isChosen
}

func isGPUName(name string) bool {
	_, err := strconv.ParseUint(name, 10, 16)
	return err == nil || strings.HasPrefix(name, "GPU-") || strings.HasPrefix(name, "MIG-")
}

func installedGPUs(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, gpuQueryTimeout)
	defer cancel()
	query := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=index", "--format=csv,noheader")
	query.WaitDelay = time.Second
	listing, err := query.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("%w: %.200s", err, strings.TrimSpace(string(listing)))
	}
	var gpus []string
	for line := range strings.Lines(string(listing)) {
		if line = strings.TrimSpace(line); isGPUName(line) {
			gpus = append(gpus, line)
		}
	}
	return gpus, nil
}
