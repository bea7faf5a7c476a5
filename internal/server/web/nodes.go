package web

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const reservationsShown = 100

// The marks on a node's cell, as bits.
const (
	markReserved byte = 1 << iota
	markHeld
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
	name   model.NodeID
	rack   model.Rack
	labels model.Labels
	state  model.NodeState
	marks  byte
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
				return report.CompareNumbered(x.rack, y.rack)
			}
			return report.CompareNumbered(x.name, y.name)
		})
		c.reservations, err = from.Reservations(ctx)
		return c, err
	})
}

func newCell(node *model.NodeStatus, kinds []resource.Name) cell {
	c := cell{name: node.ID, rack: node.Rack, labels: node.Labels, state: node.State}
	if len(node.Slices) > 0 {
		c.marks |= markReserved
	}
	if node.HeldFor != 0 {
		c.marks |= markHeld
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

// words returns all that a search can find a node by.
func (c *cell) words() string {
	words := []string{string(c.name), string(c.rack), string(c.state)}
	for key, value := range c.labels {
		words = append(words, key+"="+value)
	}
	if c.marks&markReserved != 0 {
		words = append(words, "reserved")
	}
	if c.marks&markHeld != 0 {
		words = append(words, "held")
	}
	return strings.ToLower(strings.Join(words, " "))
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
	StateNames   []model.NodeState          `json:"stateNames"`
	States       []byte                     `json:"states"`
	Marks        []byte                     `json:"marks"`
	Used         [][]byte                   `json:"used"`
	Reservations listed[report.Reservation] `json:"reservations"`
}

type rackRun struct {
	Name  model.Rack `json:"name"`
	Count int        `json:"count"`
}

func (d *Dashboard) nodes(ctx context.Context, r request) (*nodesForm, error) {
	text, err := r.search()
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
	found := map[model.NodeID]bool{}
	for i := range all.cells {
		if c := &all.cells[i]; text == "" || containsWords(c.words(), text) {
			form.add(c)
			if c.marks&markReserved != 0 {
				found[c.name] = true
			}
		}
	}
	reservations := slices.DeleteFunc(slices.Clone(all.reservations), func(slice model.SliceStatus) bool { return text != "" && !found[slice.Node] })
	form.Reservations = listed[report.Reservation]{report.NewReservations(reservations[:min(len(reservations), reservationsShown)]), len(reservations)}
	return form, nil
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
	// Apps are those with tasks on the node, oldest first.
	Apps listed[nodeApp] `json:"apps"`
}

type nodeApp struct {
	App    string `json:"app"`
	Tasks  int    `json:"tasks"`
	Marked int    `json:"marked"`
}

func showNode(ctx context.Context, r request) (*nodeDetail, error) {
	const appsShown = 30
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
	nodeApps := map[model.AppID]nodeApp{}
	for _, c := range containers {
		t := cmp.Or(nodeApps[c.App], nodeApp{App: c.App.String()})
		t.Tasks++
		if c.Marked {
			t.Marked++
		}
		nodeApps[c.App] = t
	}
	apps := firstAs(slices.Sorted(maps.Keys(nodeApps)), appsShown, func(id model.AppID) nodeApp { return nodeApps[id] })
	return &nodeDetail{report.NewNode(&node), apps}, nil
}
