package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/heddle-sched/heddle/resource"
)

// allocator hands out what live processes do not hold. The manager counts this too, but it frees a
// container when it orders the kill, and the task may live on through its grace.
type allocator struct {
	capacity resource.List
	gpus     []gpu

	mu   sync.Mutex
	free resource.List
	// heldGPUs counts the tasks that were given each name.
	heldGPUs map[string]int
	// returned is closed, and replaced, whenever something comes back.
	returned chan struct{}
}

// allocation is what one task has of the node.
type allocation struct {
	Resources resource.List `json:"resources,omitempty"`
	GPUs      []string      `json:"gpus,omitempty"`
}

func newAllocator(capacity resource.List, gpus []gpu) *allocator {
	return &allocator{capacity: capacity, gpus: gpus, free: maps.Clone(capacity), heldGPUs: map[string]int{}, returned: make(chan struct{})}
}

// take waits until the resources are free. It does not wait for cpu, which can be shared.
func (s *allocator) take(ctx context.Context, wanted resource.List) (allocation, error) {
	for name, amount := range wanted {
		if amount > s.capacity[name] {
			return allocation{}, fmt.Errorf("it needs %s, and the node has %s", wanted, s.capacity)
		}
	}
	for ctx.Err() == nil {
		taken, returned := s.try(wanted)
		if returned == nil {
			return taken, nil
		}
		select {
		case <-returned:
		case <-ctx.Done():
		}
	}
	return allocation{}, ctx.Err()
}

// try returns an allocation, or else a channel that says when to try again.
func (s *allocator) try(wanted resource.List) (allocation, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, amount := range wanted {
		if name != resource.CPU && amount > max(s.free[name], 0) {
			return allocation{}, s.returned
		}
	}
	taken := allocation{Resources: wanted}
	if count := int(wanted[resource.GPU]); count > 0 {
		idle := slices.DeleteFunc(slices.Clone(s.gpus), s.isHeld)
		if len(idle) < count { // A task that was given a whole card holds all its slices.
			return allocation{}, s.returned
		}
		for _, g := range idle[:count] {
			taken.GPUs = append(taken.GPUs, g.name)
		}
	}
	s.count(taken, true)
	return taken, nil
}

func (s *allocator) isHeld(g gpu) bool {
	for name := range s.heldGPUs {
		if g.answersTo(name) {
			return true
		}
	}
	return false
}

// restore notes what an adopted task holds, whether or not there is room for it.
func (s *allocator) restore(h allocation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(h, true)
}

func (s *allocator) release(h allocation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count(h, false)
	close(s.returned)
	s.returned = make(chan struct{})
}

func (s *allocator) count(h allocation, held bool) {
	for name, amount := range h.Resources {
		if held {
			amount = -amount
		}
		s.free[name] += amount
	}
	for _, name := range h.GPUs {
		if held {
			s.heldGPUs[name]++
			continue
		}
		s.heldGPUs[name]--
		if s.heldGPUs[name] <= 0 {
			delete(s.heldGPUs, name)
		}
	}
}
