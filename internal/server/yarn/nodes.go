package yarn

import (
	"cmp"
	"context"
	"maps"
	"math"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// defaultRack is YARN's for a node that has none.
	defaultRack = "/default-rack"
	// directoryAge is how long one reading of all the nodes serves every master's heartbeats.
	directoryAge = 5 * time.Second
)

// directory is the nodes that take YARN's containers. It is shared, and never changes.
type directory struct {
	read time.Time
	// at has them by host and by rack, as YARN names those, and racks has Heddle's names for the latter.
	at    map[string][]model.NodeID
	racks map[string]model.Rack
	count int32
	// largest has the most of each kind that any has.
	largest resource.List
}

type directoryCache struct {
	mu     sync.Mutex
	latest *directory
}

func (t *term) nodes() (*directory, error) {
	cache := &t.directory
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.latest != nil && cache.latest.count > 0 && time.Since(cache.latest.read) < directoryAge {
		return cache.latest, nil
	}
	d := &directory{read: time.Now(), at: map[string][]model.NodeID{}, racks: map[string]model.Rack{}, largest: resource.List{}}
	for node, err := range t.manager.Nodes(t.ctx, "") {
		if err != nil {
			return nil, err
		}
		if node.Labels[launch.NodeLabel] == "true" && node.State != model.NodeLost {
			d.add(&node)
		}
	}
	cache.latest = d
	return d, nil
}

func (d *directory) add(node *model.NodeStatus) {
	d.count++
	for _, place := range []string{nodeID(node).GetHost(), rackOf(node)} {
		d.at[place] = append(d.at[place], node.ID)
	}
	if node.Rack != "" {
		d.racks[rackOf(node)] = node.Rack
	}
	for name, amount := range node.Resources {
		d.largest[name] = max(d.largest[name], amount)
	}
}

// nodesAt returns as many of the nodes at some places as an ask can name.
func (d *directory) nodesAt(places []string) (nodes []model.NodeID) {
	for _, place := range places {
		nodes = append(nodes, d.at[place]...)
	}
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	return nodes[:min(len(nodes), model.MaxPreferred)]
}

func (d *directory) preference(places map[string]bool) (prefer model.Preference) {
	sorted := slices.Sorted(maps.Keys(places))
	for _, place := range sorted {
		if rack, known := d.racks[place]; known && len(prefer.Racks) < model.MaxPreferred {
			prefer.Racks = append(prefer.Racks, rack)
		}
	}
	prefer.Nodes = d.nodesAt(slices.DeleteFunc(sorted, isRack))
	return prefer
}

// largestContainer lets a program refuse at once what could never run. While there is no node, any size may yet fit.
func (t *term) largestContainer() (*hadooppb.Resource, error) {
	nodes, err := t.nodes()
	if err != nil {
		return nil, err
	}
	view, err := t.manager.View(t.ctx)
	if err != nil {
		return nil, err
	}
	largest := maps.Clone(nodes.largest)
	if nodes.count == 0 {
		largest = resource.List{resource.Memory: math.MaxInt32 * resource.MiB, resource.CPU: math.MaxInt32 * resource.Core}
	}
	for name, most := range view.Config.Allocation.Max {
		largest[name] = min(largest[name], most)
	}
	return resourceOf(largest), nil
}

// nodeID is the address of a node's relay. One that has none goes by its name, with port 0.
func nodeID(node *model.NodeStatus) *hadooppb.NodeId {
	host, portText, _ := net.SplitHostPort(node.Labels[launch.AddressLabel])
	port, _ := strconv.ParseUint(portText, 10, 16)
	return &hadooppb.NodeId{Host: new(cmp.Or(host, string(node.ID))), Port: new(int32(port))}
}

func rackOf(node *model.NodeStatus) string {
	switch rack := string(node.Rack); {
	case rack == "":
		return defaultRack
	case isRack(rack):
		return rack
	default:
		return "/" + rack
	}
}

func nodeState(state model.NodeState) hadooppb.NodeState {
	switch state {
	case model.NodeReady:
		return hadooppb.NodeState_NODE_RUNNING
	case model.NodeDraining:
		return hadooppb.NodeState_NODE_DECOMMISSIONING
	case model.NodeDrained:
		return hadooppb.NodeState_NODE_DECOMMISSIONED
	case model.NodeLost:
		return hadooppb.NodeState_NODE_LOST
	default:
		return hadooppb.NodeState_NODE_UNHEALTHY
	}
}

// nodeReport gives the relay's address for that of the node's pages too, since programs need one and a node has none.
func nodeReport(node *model.NodeStatus) *hadooppb.NodeReport {
	id := nodeID(node)
	return &hadooppb.NodeReport{
		Node: id, HttpAddress: new(net.JoinHostPort(id.GetHost(), strconv.Itoa(int(id.GetPort())))), Rack: new(rackOf(node)),
		Capability: resourceOf(node.Resources), Used: resourceOf(node.Allocated), Containers: new(int32(node.Containers)),
		State: nodeState(node.State).Enum(), HealthReport: &node.Message,
	}
}

// describeNode reads the node afresh, since its agent may just have come back on another port.
func (t *term) describeNode(id model.NodeID) (*hadooppb.NodeReport, error) {
	node, err := t.manager.Node(t.ctx, id)
	if hasCode(err, model.NotFound) { // Word of the end of its containers follows.
		node, err = model.NodeStatus{NodeSpec: model.NodeSpec{ID: id}, State: model.NodeLost}, nil
	}
	return nodeReport(&node), err
}

func (c *call) listNodes(request *hadooppb.NodesRequest) (*hadooppb.NodesResponse, error) {
	reports, err := c.findNodes(c.charged(), request.GetStates())
	return &hadooppb.NodesResponse{Reports: reports}, err
}

// findNodes returns those in any of some states, or all.
func (t *term) findNodes(ctx context.Context, states []hadooppb.NodeState) (reports []*hadooppb.NodeReport, _ error) {
	for node, err := range t.manager.Nodes(ctx, "") {
		if err != nil {
			return nil, err
		}
		if len(states) == 0 || slices.Contains(states, nodeState(node.State)) {
			reports = append(reports, nodeReport(&node))
		}
	}
	return reports, nil
}

func (t *term) countNodes(*hadooppb.Empty) (*hadooppb.ClusterMetricsResponse, error) {
	view, err := t.manager.View(t.ctx)
	if err != nil {
		return nil, err
	}
	return &hadooppb.ClusterMetricsResponse{Metrics: nodeCounts(view.Totals)}, nil
}

func nodeCounts(totals *model.Totals) *hadooppb.ClusterMetrics {
	counts := map[hadooppb.NodeState]int32{}
	for state, count := range totals.Nodes {
		counts[nodeState(state)] += int32(count)
	}
	active := counts[hadooppb.NodeState_NODE_RUNNING]
	return &hadooppb.ClusterMetrics{
		Nodes: &active, Active: &active, Unhealthy: new(counts[hadooppb.NodeState_NODE_UNHEALTHY]), Lost: new(counts[hadooppb.NodeState_NODE_LOST]),
		Decommissioning: new(counts[hadooppb.NodeState_NODE_DECOMMISSIONING]), Decommissioned: new(counts[hadooppb.NodeState_NODE_DECOMMISSIONED]),
	}
}
