package yarn

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// anywhere is the place whose count is the number of containers that are wanted. The counts of
	// hosts and racks only say where some of those should be.
	anywhere = "*"
	// maxAvoided bounds a master's blacklist, which may name hosts that are not nodes.
	maxAvoided = 10_000
)

// ask is a master's requests of one priority, id and size.
type ask struct {
	priority  *hadooppb.Priority
	requestID int64
	size      resource.List
	// wanted is how many more containers the master is to be given.
	wanted    int64
	preferred map[string]bool
	// changed means that the manager has yet to hear the above, and stated that it knows the ask.
	changed, stated bool
}

// askName is the same for every driver, so that the next one goes on from the same total.
func (a *attempt) askName(request *hadooppb.ResourceRequest, size resource.List) string {
	name := fmt.Sprintf("%sp%d-%dm-%dc", a.askPrefix, request.GetPriority().GetPriority(), size[resource.Memory]/resource.MiB, size[resource.CPU]/resource.Core)
	for _, kind := range slices.Sorted(maps.Keys(size)) {
		if kind != resource.CPU && kind != resource.Memory {
			name += fmt.Sprintf("-%s=%d", kind, size[kind])
		}
	}
	if id := request.GetRequestId(); id > 0 {
		name += fmt.Sprintf("-r%d", id)
	}
	return name
}

// checkPlacement refuses to take for a wish what the master means as a rule.
func checkPlacement(request *hadooppb.ResourceRequest) error {
	switch {
	case request.GetLabelExpression() != "":
		return invalidAsk.Errorf("the node label expression %.100q is not supported by Heddle", request.GetLabelExpression())
	case request.GetPlace() == anywhere && !request.GetRelaxLocality():
		return invalidAsk.Errorf("strict locality is not supported by Heddle: let the request relax")
	}
	return nil
}

// noteRequest takes a count, which replaces the last for its place.
func (a *attempt) noteRequest(request *hadooppb.ResourceRequest, nodes *directory) error {
	size, err := parseResource(request.GetSize())
	if err != nil {
		return invalidAsk.Errorf("%v", err)
	}
	name := a.askName(request, size)
	k := a.asks[name]
	if request.GetCount() > 0 {
		err = checkPlacement(request)
	}
	switch {
	case err != nil, k == nil && request.GetCount() <= 0:
		return err
	case k == nil && len(a.asks) >= model.MaxGroupsPerApp:
		return invalidAsk.Errorf("a master may wait for %d kinds of container at once", model.MaxGroupsPerApp)
	case k == nil:
		k = &ask{priority: request.GetPriority(), requestID: request.GetRequestId(), size: size, preferred: map[string]bool{}}
		a.asks[name] = k
	}
	k.changed = true
	switch place := request.GetPlace(); {
	case place == anywhere:
		k.wanted = int64(max(request.GetCount(), 0))
	case request.GetCount() <= 0:
		delete(k.preferred, place)
	case len(nodes.at[place]) > 0:
		k.preferred[place] = true
	}
	return nil
}

func (a *attempt) noteBlacklist(changes *hadooppb.Blacklist) error {
	if len(changes.GetAdditions())+len(changes.GetRemovals()) == 0 {
		return nil
	}
	for _, place := range changes.GetRemovals() {
		delete(a.avoided, place)
	}
	for _, place := range changes.GetAdditions() {
		if len(a.avoided) >= maxAvoided || len(place) > model.MaxTextLength {
			return invalidAsk.Errorf("a blacklist may have %d names of up to %d bytes", maxAvoided, model.MaxTextLength)
		}
		a.avoided[place] = true
	}
	for _, k := range a.asks {
		k.changed = true
	}
	return nil
}

// takeChanges returns the asks that the manager has yet to hear of. YARN counts what is outstanding, and
// Heddle all that there has been. Grants that are on their way to the master are part of what it wants.
func (a *attempt) takeChanges(accounted map[string]int64, nodes *directory) (changes []*heddlev1.Ask) {
	var avoided []string
	for _, name := range slices.Sorted(maps.Keys(a.asks)) {
		k := a.asks[name]
		if !k.changed {
			continue
		}
		k.changed = false
		if k.wanted == 0 && !k.stated {
			delete(a.asks, name)
			continue
		}
		if avoided == nil {
			avoided = wire.Strings[string](nodes.nodesAt(slices.Collect(maps.Keys(a.avoided))))
		}
		changes = append(changes, &heddlev1.Ask{
			Name: name, Total: accounted[name] + k.wanted, NoReplace: true, Workload: heddlev1.Workload_WORKLOAD_COMMANDS,
			Shape: wire.Shape(new(shapeOf(k.size, nodes.preference(k.preferred)))), AvoidNodes: avoided,
		})
	}
	return changes
}

// noteAnswer follows the manager's answer to some changes. Those that it refused are tried again.
func (a *attempt) noteAnswer(changes []*heddlev1.Ask, accepted bool) {
	for _, change := range changes {
		switch k := a.asks[change.GetName()]; {
		case !accepted:
			k.changed = true
		case k.wanted == 0:
			delete(a.asks, change.GetName())
		default:
			k.stated = true
		}
	}
}

func shapeOf(size resource.List, prefer model.Preference) model.Shape {
	return model.Shape{Resources: size, Selector: model.Labels{launch.NodeLabel: "true"}, Prefer: prefer}
}

func isRack(place string) bool { return strings.HasPrefix(place, "/") }
