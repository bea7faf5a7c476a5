package web

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// The marks on a node's cell, as bits.
const (
	markReserved byte = 1 << iota
	markHeld
	markPlannedDrain
	markAvoided
)

// lacksKind stands in for the percentage of a kind that a node does not have.
const lacksKind = 255

// nodeList is every node in brief, by rack and then by name. It is shared, and never changes.
type nodeList struct {
	kinds        []resource.Name
	cells        []cell
	reservations []model.SliceStatus
}

type cell struct {
	name        model.NodeID
	rack        model.Rack
	labels      model.Labels
	state       model.NodeState
	marks       byte
	tasks       int
	drainAt     model.Time
	drainReason string
	// used is in percent, in the order of the list's kinds.
	used [resource.MaxKinds]byte
}

func (d *Dashboard) readNodeList(ctx context.Context, from Manager) (*nodeList, error) {
	return d.nodeList.get(ctx, from, func(ctx context.Context) (*nodeList, error) {
		b, err := d.readQueueTree(ctx, from)
		if err != nil {
			return nil, err
		}
		c := &nodeList{kinds: b.kinds}
		for node, err := range from.Nodes(ctx, "") {
			if err != nil {
				return nil, err
			}
			c.cells = append(c.cells, newCell(&node, c.kinds))
		}
		slices.SortFunc(c.cells, func(x, y cell) int {
			if x.rack != y.rack {
				return compareNames(string(x.rack), string(y.rack))
			}
			return compareNames(string(x.name), string(y.name))
		})
		c.reservations, err = from.Reservations(ctx)
		return c, err
	})
}

func newCell(node *model.NodeStatus, kinds []resource.Name) cell {
	c := cell{name: node.ID, rack: node.Rack, labels: node.Labels, state: node.State, tasks: node.Containers, drainAt: node.DrainAt, drainReason: node.DrainReason}
	if len(node.Slices) > 0 {
		c.marks |= markReserved
	}
	if node.HeldFor != 0 {
		c.marks |= markHeld
	}
	if node.DrainAt != 0 && node.State != model.NodeDraining && node.State != model.NodeDrained {
		c.marks |= markPlannedDrain
	}
	if node.AvoidedBy > 0 {
		c.marks |= markAvoided
	}
	for k, name := range kinds {
		c.used[k] = percent(node.Allocated[name], node.Resources[name])
	}
	return c
}

// percent says 0 only of an idle node, and 100 only of a full one.
func percent(part, whole resource.Quantity) byte {
	switch {
	case whole == 0:
		return lacksKind
	case part == 0:
		return 0
	case part >= whole:
		return 100
	}
	return byte(min(max(math.Round(100*float64(part)/float64(whole)), 1), 99))
}

// nodesForm is the heat map, by columns. Each []byte has one byte for each of Names, and is sent
// in base64.
type nodesForm struct {
	Kinds []resource.Name `json:"kinds"`
	Total int             `json:"total"`
	Names []model.NodeID  `json:"names"`
	// Racks divide Names into runs.
	Racks []rackRun `json:"racks"`
	// States holds positions in StateNames.
	StateNames   []model.NodeState        `json:"stateNames"`
	States       []byte                   `json:"states"`
	Marks        []byte                   `json:"marks"`
	Used         [][]byte                 `json:"used"`
	Reservations page[report.Reservation] `json:"reservations"`
	List         page[nodeRow]            `json:"list"`
	// Filters counts, of the nodes that were found, those that each filter would keep.
	Filters map[string]int `json:"filters"`
}

type rackRun struct {
	Name  model.Rack `json:"name"`
	Count int        `json:"count"`
}

func (d *Dashboard) nodes(ctx context.Context, r request) (*nodesForm, error) {
	text, err := r.search("q")
	if err != nil {
		return nil, err
	}
	all, err := d.readNodeList(ctx, r.Manager)
	if err != nil {
		return nil, err
	}
	form := &nodesForm{
		Kinds: all.kinds, Total: len(all.cells), Names: []model.NodeID{}, Racks: []rackRun{},
		StateNames: []model.NodeState{model.NodeReady}, States: []byte{}, Marks: []byte{}, Used: slices.Repeat([][]byte{{}}, len(all.kinds)),
	}
	use := nodeUse{all.kinds, resource.Name(r.Get("resource"))}
	found, names := use.find(all.cells, text), map[model.NodeID]bool{}
	form.Filters = map[string]int{}
	for _, c := range found {
		form.add(c)
		for _, filter := range use.filtersOf(c) {
			form.Filters[filter]++
		}
		if c.marks&markReserved != 0 {
			names[c.name] = true
		}
	}
	reservations := slices.DeleteFunc(slices.Clone(all.reservations), func(slice model.SliceStatus) bool { return text != "" && !names[slice.Node] })
	var listErr error
	form.List, listErr = use.listing().page(r, found)
	form.Reservations, err = reservationListing().page(r, report.NewReservations(reservations))
	return form, errors.Join(listErr, err)
}

func reservationListing() listing[report.Reservation, report.Reservation] {
	type slice = report.Reservation
	return listing[slice, slice]{
		name: "reservations", form: itself[slice],
		orders: map[string]func(x, y slice) int{
			"node":   byName(func(s slice) model.NodeID { return s.Node }),
			"owners": byName(func(s slice) string { return report.Owners(s.Owners) }),
			"size":   most(func(s slice) float64 { return s.Size[resource.CPU] }),
			"idle":   most(func(s slice) float64 { return s.Idle[resource.CPU] }),
		},
		words: func(s slice) []string { return []string{string(s.Node), report.Owners(s.Owners)} },
	}
}

func (f *nodesForm) add(c *cell) {
	if len(f.Racks) == 0 || f.Racks[len(f.Racks)-1].Name != c.rack {
		f.Racks = append(f.Racks, rackRun{Name: c.rack})
	}
	f.Racks[len(f.Racks)-1].Count++
	if !slices.Contains(f.StateNames, c.state) {
		f.StateNames = append(f.StateNames, c.state)
	}
	f.Names, f.States, f.Marks = append(f.Names, c.name), append(f.States, byte(slices.Index(f.StateNames, c.state))), append(f.Marks, c.marks)
	for k := range f.Used {
		f.Used[k] = append(f.Used[k], c.used[k])
	}
}

type nodeDetail struct {
	report.Node
	// Apps are those with tasks on the node.
	Apps page[*nodeApp] `json:"apps"`
}

type nodeApp struct {
	App    string `json:"app"`
	Tasks  int    `json:"tasks"`
	Marked int    `json:"marked"`
	// Part is the most that its tasks have of any of the node's resources, in percent.
	Part byte `json:"part"`

	held resource.List
}

func showNode(ctx context.Context, r request) (*nodeDetail, error) {
	node, err := r.Manager.Node(ctx, model.NodeID(r.Get("name")))
	if err != nil {
		return nil, err
	}
	containers, err := r.Manager.NodeContainers(ctx, node.ID)
	if err != nil {
		return nil, err
	}
	if node.State == model.NodeBackingOff {
		node.Message = "it could not start tasks" // Its own words may quote one.
	}
	apps, err := listing[*nodeApp, *nodeApp]{
		name: "apps", size: 10, form: itself[*nodeApp],
		orders: map[string]func(x, y *nodeApp) int{
			"":      most(func(a *nodeApp) byte { return a.Part }),
			"part":  most(func(a *nodeApp) byte { return a.Part }),
			"app":   byName(func(a *nodeApp) string { return a.App }),
			"tasks": most(func(a *nodeApp) int { return a.Tasks }),
		},
		words: func(a *nodeApp) []string { return []string{a.App} },
	}.page(r, appsOn(&node, containers))
	return &nodeDetail{report.NewNode(&node), apps}, err
}

// appsOn returns the apps that have containers on a node, by the oldest of those.
func appsOn(node *model.NodeStatus, containers []model.ContainerStatus) (apps []*nodeApp) {
	byID := map[model.AppID]*nodeApp{}
	for _, c := range containers {
		app := byID[c.App]
		if app == nil {
			app = &nodeApp{App: c.App.String(), held: resource.List{}}
			byID[c.App], apps = app, append(apps, app)
		}
		app.Tasks++
		app.Marked += trueFirst(c.Marked)
		for kind, amount := range c.Group.Resources {
			app.held[kind] += amount
			if node.Resources[kind] > 0 {
				app.Part = max(app.Part, percent(app.held[kind], node.Resources[kind]))
			}
		}
	}
	return apps
}
