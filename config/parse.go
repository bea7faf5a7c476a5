package config

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
)

// Limits on a queue file, besides those of any YAML document.
const (
	MaxQueues = 100_000 // written in the file, root included
	MaxDepth  = 32      // levels below root
	MaxRules  = 10_000
	// maxUserWeights counts the weights of each queue that sets any, with those it inherits.
	maxUserWeights = 1_000_000
)

// DefaultLeaf is the one child of a root that is given none.
const DefaultLeaf Path = Root + ".default"

const maxCount = math.MaxInt32

// Default returns the config of the file "root: {}".
func Default() *Config {
	root := defaultRoot()
	root.Children = []*Queue{root.Heir(DefaultLeaf)}
	return &Config{
		Root:       root,
		Preemption: Preemption{Grace: 15 * time.Second, Interval: 10 * time.Second},
		Holds:      Holds{Enabled: true, After: time.Minute, Max: 25},
		Allocation: Allocation{Strategy: Pack},
		Locality:   Locality{NodeWait: 3 * time.Second, RackWait: 3 * time.Second},
		Metrics:    Metrics{PerUser: true, UserIdle: time.Hour, MaxUsers: 10_000},
	}
}

func defaultRoot() *Queue {
	return &Queue{
		Path:           Root,
		Policy:         Capacity,
		Order:          Oldest,
		Weight:         1,
		MaxMasterShare: 50,
		Preemption:     QueuePreemption{After: 30 * time.Second, Threshold: 100},
	}
}

// Parse reads the content of a queue file. Its error is a Problems.
func Parse(data []byte) (*Config, error) {
	return fromDocument(yamldoc.Parse(data))
}

// Load reads a queue file. Its error is a Problems that names the file, unless the file could
// not be read at all.
func Load(path string) (*Config, error) {
	return fromDocument(yamldoc.Load(path))
}

func fromDocument(document yamldoc.Node, err error) (*Config, error) {
	if err != nil {
		return nil, asProblems(err)
	}
	return FromNode(document)
}

// FromNode reads a queue file that is part of another document, to which it adds no problems.
func FromNode(node yamldoc.Node) (*Config, error) {
	node = node.Detach()
	p := &parser{queues: map[Path]*Queue{}, leaves: map[string][]Path{}, kinds: map[resource.Name]bool{}}
	cfg := p.file(node)
	if err := node.Err(); err != nil {
		return nil, asProblems(err)
	}
	return cfg, nil
}

// parser holds what the checks that span a file need to remember.
type parser struct {
	queues map[Path]*Queue
	// leaves lists the leaves that have each name.
	leaves map[string][]Path
	// top is where the paths of placement rules start.
	top    frontier
	claims []claim
	kinds  map[resource.Name]bool
	// userWeights counts towards maxUserWeights.
	userWeights int
	// partial means that queues were left unread, so that a name may wrongly seem unknown.
	partial bool
	// full means that MaxQueues was passed, which ends the reading of queues.
	full bool
}

func (p *parser) file(node yamldoc.Node) *Config {
	fields := node.Fields("root", "placement", "preemption", "holds", "allocation", "locality", "metrics", yamldoc.Extensions)
	cfg := Default()
	cfg.Root = defaultRoot()
	readPreemption(fields.Get("preemption"), &cfg.Preemption, &cfg.Root.Preemption)
	readHolds(fields.Get("holds"), &cfg.Holds)
	readLocality(fields.Get("locality"), &cfg.Locality)
	readMetrics(fields.Get("metrics"), &cfg.Metrics)

	root := fields.Get("root")
	if !root.Exists() && (node.IsMapping() || !node.Exists() || node.IsNull()) {
		node.Fail(`the key "root" is missing`, `put the queues under it, or write "root: {}" for one default queue`)
	}
	p.partial = !root.Exists()
	p.root(root, cfg.Root)
	p.checkClaims()

	p.allocation(fields.Get("allocation"), &cfg.Allocation)
	cfg.Placement = p.placement(fields.Get("placement"))
	cfg.Kinds = slices.SortedFunc(maps.Keys(p.kinds), resource.CompareNames)
	return cfg
}

func readPreemption(node yamldoc.Node, cluster *Preemption, root *QueuePreemption) {
	fields := node.Fields("enabled", "observeOnly", "after", "grace", "minRuntime", "threshold", "maxKills", "interval")
	cluster.Enabled = fields.Get("enabled").Bool(cluster.Enabled)
	cluster.ObserveOnly = fields.Get("observeOnly").Bool(cluster.ObserveOnly)
	cluster.Grace = fields.Get("grace").Duration(cluster.Grace)
	cluster.MaxKills = fields.Get("maxKills").Int(cluster.MaxKills, 0, maxCount)
	cluster.Interval = fields.Get("interval").Duration(cluster.Interval)
	if cluster.Interval == 0 {
		fields.Get("interval").Fail("the interval is 0", "write one such as 10s; maxKills: 0 is the way to have no cap")
	}
	readClaimTiming(fields, root)
}

// readClaimTiming reads the keys that the file's and a queue's preemption sections share.
func readClaimTiming(fields yamldoc.Fields, into *QueuePreemption) {
	into.After = fields.Get("after").Duration(into.After)
	into.Threshold = readPercent(fields.Get("threshold"), into.Threshold)
	into.MinRuntime = fields.Get("minRuntime").Duration(into.MinRuntime)
}

func readHolds(node yamldoc.Node, holds *Holds) {
	fields := node.Fields("enabled", "after", "max")
	holds.Enabled = fields.Get("enabled").Bool(holds.Enabled)
	holds.After = fields.Get("after").Duration(holds.After)
	holds.Max = readPercent(fields.Get("max"), holds.Max)
}

func readLocality(node yamldoc.Node, locality *Locality) {
	fields := node.Fields("nodeWait", "rackWait")
	locality.NodeWait = fields.Get("nodeWait").Duration(locality.NodeWait)
	locality.RackWait = fields.Get("rackWait").Duration(locality.RackWait)
}

func readMetrics(node yamldoc.Node, metrics *Metrics) {
	fields := node.Fields("perUser", "userIdle", "maxUsers")
	metrics.PerUser = fields.Get("perUser").Bool(metrics.PerUser)
	metrics.UserIdle = fields.Get("userIdle").Duration(metrics.UserIdle)
	metrics.MaxUsers = fields.Get("maxUsers").Int(metrics.MaxUsers, 1, maxCount)
}

func (p *parser) allocation(node yamldoc.Node, allocation *Allocation) {
	fields := node.Fields("min", "step", "max", "strategy")
	allocation.Min = p.resources(fields.Get("min"))
	allocation.Step = p.resources(fields.Get("step"))
	allocation.Max = p.resources(fields.Get("max"))
	allocation.Strategy = yamldoc.Enum(fields.Get("strategy"), allocation.Strategy, Pack, Spread)

	// A step of 0 is no rounding, and must never become a divisor.
	maps.DeleteFunc(allocation.Step, func(_ resource.Name, step resource.Quantity) bool { return step == 0 })
	for _, floor := range []struct {
		key  string
		list resource.List
	}{{"min", allocation.Min}, {"step", allocation.Step}} {
		for _, kind := range floor.list.Names() {
			if most, ok := allocation.Max[kind]; ok && floor.list[kind] > most {
				fields.Get(floor.key).Fail(
					fmt.Sprintf("%s is above allocation.max, %s", describe(kind, floor.list[kind]), describe(kind, most)),
					"lower the one or raise the other")
			}
		}
	}
}
