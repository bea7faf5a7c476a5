package yarn

import (
	"slices"

	"github.com/heddle-sched/heddle/config"
	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// describeQueue answers with no queue for a name that is unknown or not unique, as YARN does.
func (c *call) describeQueue(request *hadooppb.QueueRequest) (*hadooppb.QueueResponse, error) {
	view, err := c.manager.View(c.ctx)
	if err != nil {
		return nil, err
	}
	tree := newQueueTree(view)
	queue := tree.find(request.GetName())
	if queue == nil {
		return &hadooppb.QueueResponse{}, nil
	}
	levels := 0
	if request.GetIncludeChildren() && request.GetRecursive() {
		levels = len(view.Totals.Queues)
	} else if request.GetIncludeChildren() {
		levels = 1
	}
	info := tree.describe(queue, levels)
	if request.GetIncludeApps() {
		live := []hadooppb.AppState{hadooppb.AppState_APP_ACCEPTED, hadooppb.AppState_APP_RUNNING}
		info.Apps, err = c.findReports(c.charged(), &hadooppb.AppsRequest{Queues: []string{string(queue.Path)}, States: live})
	}
	return &hadooppb.QueueResponse{Queue: info}, err
}

type queueTree struct {
	*manager.View
	byPath   map[config.Path]*model.QueueStatus
	children map[config.Path][]*model.QueueStatus
	settings map[config.Path]*config.Queue
}

func newQueueTree(view *manager.View) *queueTree {
	tree := &queueTree{view, map[config.Path]*model.QueueStatus{}, map[config.Path][]*model.QueueStatus{}, map[config.Path]*config.Queue{}}
	for i := range view.Totals.Queues {
		q := &view.Totals.Queues[i]
		tree.byPath[q.Path], tree.children[q.Path.Parent()] = q, append(tree.children[q.Path.Parent()], q)
	}
	for q := range view.Config.Queues() {
		tree.settings[q.Path] = q
	}
	return tree
}

func (tree *queueTree) find(name string) (found *model.QueueStatus) {
	if q := tree.byPath[config.Rooted(name)]; q != nil {
		return q
	}
	for path, q := range tree.byPath {
		if path.Name() != name {
			continue
		} else if found != nil {
			return nil
		}
		found = q
	}
	return found
}

// describe has so many levels of children. It counts capacities in memory, as YARN does by default.
func (tree *queueTree) describe(q *model.QueueStatus, levels int) *hadooppb.QueueInfo {
	memory := slices.Index(tree.Totals.Kinds[:], resource.Memory)
	fraction := func(part, whole *model.Figures) *float32 {
		if whole[memory] == 0 {
			return new(float32(0))
		}
		return new(float32(part[memory] / whole[memory]))
	}
	parent := tree.byPath[q.Path.Parent()]
	if parent == nil {
		parent = q
	}
	info := &hadooppb.QueueInfo{
		Name: new(q.Path.Name()), Path: new(string(q.Path)), State: queueState(q.State).Enum(),
		Capacity: fraction(&q.Share, &parent.Share), MaximumCapacity: fraction(&q.Max, &parent.Max), CurrentCapacity: fraction(&q.Allocated, &q.Share),
	}
	if settings := tree.settings[q.Path]; settings != nil { // The file does not list one that was created, or is draining.
		info.PreemptionDisabled, info.Weight = new(!tree.Config.Preemption.Enabled || settings.Preemption.Protected), new(float32(settings.Weight))
		if settings.MaxRunningApps != nil {
			info.MaxParallelApps = new(int32(*settings.MaxRunningApps))
		}
	}
	for i := 0; levels > 0 && i < len(tree.children[q.Path]); i++ {
		info.Children = append(info.Children, tree.describe(tree.children[q.Path][i], levels-1))
	}
	return info
}

func queueState(state model.QueueState) hadooppb.QueueState {
	switch state {
	case model.QueueStopped:
		return hadooppb.QueueState_QUEUE_STOPPED
	case model.QueueDraining:
		return hadooppb.QueueState_QUEUE_DRAINING
	default:
		return hadooppb.QueueState_QUEUE_RUNNING
	}
}
