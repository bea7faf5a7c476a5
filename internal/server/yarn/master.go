package yarn

import (
	"errors"
	"maps"
	"math"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/yarn/hadoopconf"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// progressStep is the least change of progress that is worth a write to the store.
	progressStep = 0.01
	// plannedDrainNotice is how long before a planned drain a master is told of it.
	plannedDrainNotice = 10 * time.Minute
)

func (c *call) register(request *hadooppb.RegisterRequest) (*hadooppb.RegisterResponse, error) {
	d, a, err := c.enter()
	if err != nil {
		return nil, err
	}
	d.masterCall.Lock()
	defer d.masterCall.Unlock()
	err = d.updateRecord(func(r *hadooppb.AppRecord) {
		if r.GetAttempt() != a.number {
			r.FinalStatus, r.Diagnostics = nil, nil
		}
		r.Attempt, r.Host, r.RpcPort = &a.number, new(clip(request.GetHost(), model.MaxTextLength)), request.RpcPort
		r.TrackingUrl = new(clip(request.GetTrackingUrl(), maxURLBytes))
	})
	if err != nil {
		return nil, err
	}
	app, err := c.manager.App(c.ctx, d.id)
	if err != nil {
		return nil, err
	}
	largest, err := c.largestContainer()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	a.last = &hadooppb.AllocateResponse{}
	return &hadooppb.RegisterResponse{
		Maximum: largest, Queue: new(string(app.Queue)),
		ScheduledKinds: []hadooppb.ScheduledKind{hadooppb.ScheduledKind_KIND_MEMORY, hadooppb.ScheduledKind_KIND_CPU},
	}, nil
}

// updateRecord also has the app link to this server, which may not be the one that it was submitted to.
func (d *driver) updateRecord(change func(*hadooppb.AppRecord)) error {
	record := proto.CloneOf(d.record)
	change(record)
	annotations := model.Annotations{recordAnnotation: d.term.records.seal(record, d.owner), model.URLAnnotation: d.term.pageURL(record)}
	if record.GetFinalStatus() == hadooppb.FinalStatus_FINAL_SUCCEEDED {
		annotations[model.ProgressAnnotation] = "1"
	}
	if err := d.request(annotate(annotations)); err != nil {
		return err
	}
	d.record = record
	return nil
}

// finish stores the result, and leaves the master to clean up and exit. Its words are for the app's
// owner, and an app's message is for everyone, so they go only in the record.
func (c *call) finish(request *hadooppb.FinishRequest) (*hadooppb.FinishResponse, error) {
	response := &hadooppb.FinishResponse{Unregistered: new(true)}
	d, a, err := c.enter()
	if errors.Is(err, errAppEnded) { // The answer to an earlier call was lost.
		return response, nil
	} else if err != nil {
		return nil, err
	}
	d.masterCall.Lock()
	defer d.masterCall.Unlock()
	err = d.updateRecord(func(r *hadooppb.AppRecord) {
		r.Attempt, r.FinalStatus, r.Diagnostics = &a.number, request.GetStatus().Enum(), new(clip(request.GetDiagnostics(), maxDiagnosticsBytes))
		r.TrackingUrl = new(clip(request.GetTrackingUrl(), maxURLBytes))
	})
	if err != nil {
		return nil, err
	}
	finish := &heddlev1.Finish{State: heddlev1.AppState_APP_STATE_SUCCEEDED, WaitForMaster: true}
	if status := request.GetStatus(); status != hadooppb.FinalStatus_FINAL_SUCCEEDED && status != hadooppb.FinalStatus_FINAL_ENDED {
		finish.State, finish.Message = heddlev1.AppState_APP_STATE_FAILED, "its master gave YARN's final status as "+statusName(status)
	}
	return response, d.request(&heddlev1.DriveAppRequest{Message: &heddlev1.DriveAppRequest_Finish{Finish: finish}})
}

// allocate is the master's heartbeat. Only that keeps the app from expiring.
func (c *call) allocate(request *hadooppb.AllocateRequest) (*hadooppb.AllocateResponse, error) {
	d, a, err := c.enter()
	if err != nil {
		return nil, err
	}
	d.masterCall.Lock()
	defer d.masterCall.Unlock()
	switch {
	case a.last == nil:
		return nil, notRegistered.Errorf("the master has not registered with this run of the server")
	case nextResponseID(request.GetResponseId()) == a.last.GetResponseId(): // The answer was lost.
		return a.last, nil
	case request.GetResponseId() != a.last.GetResponseId():
		return nil, invalidHeartbeat.Errorf("the heartbeat follows answer %d, and the last was %d", request.GetResponseId(), a.last.GetResponseId())
	case len(request.GetResizes())+len(request.GetConstrainedAsks()) > 0:
		return nil, invalidAsk.Errorf("changes to a container's size, and placement constraints, are not supported by Heddle")
	}
	nodes, err := c.nodes()
	if err != nil {
		return nil, err
	}
	if url := clip(request.GetTrackingUrl(), maxURLBytes); url != "" && url != d.record.GetTrackingUrl() {
		err = d.updateRecord(func(r *hadooppb.AppRecord) { r.TrackingUrl = &url })
	}
	if err == nil {
		err = d.passOn(a, request, nodes)
	}
	if err != nil {
		return nil, err
	}
	response, err := c.takeNews(d, a)
	if err != nil {
		return nil, err
	}
	response.ResponseId, response.ClusterNodes = new(nextResponseID(request.GetResponseId())), &nodes.count
	a.last = response
	return response, nil
}

func nextResponseID(id int32) int32 { return (id + 1) & math.MaxInt32 }

// passOn tells the manager what a heartbeat changes.
func (d *driver) passOn(a *attempt, request *hadooppb.AllocateRequest, nodes *directory) error {
	messages, asks, err := d.readHeartbeat(a, request, nodes)
	if err != nil {
		return err
	}
	if progress := request.GetProgress(); progress >= 0 && progress <= 1 && max(progress-d.progress, d.progress-progress) >= progressStep && d.record.FinalStatus == nil {
		d.progress = progress
		messages = append(messages, annotate(model.Annotations{model.ProgressAnnotation: strconv.FormatFloat(float64(progress), 'f', 2, 32)}))
	}
	if len(asks) > 0 {
		messages = append(messages, setAsks(asks))
	}
	if len(messages) == 0 {
		messages = append(messages, heartbeat())
	}
	err = d.request(messages...)
	d.mu.Lock()
	defer d.mu.Unlock()
	a.noteAnswer(asks, err == nil)
	if refusal, refused := errors.AsType[*model.Refusal](err); refused {
		return invalidAsk.Errorf("%s", refusal.Message)
	}
	return err
}

func (d *driver) readHeartbeat(a *attempt, request *hadooppb.AllocateRequest, nodes *directory) (messages []*heddlev1.DriveAppRequest, _ []*heddlev1.Ask, _ error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, entry := range request.GetAsks() {
		if err := a.noteRequest(entry, nodes); err != nil {
			return nil, nil, err
		}
	}
	if err := a.noteBlacklist(request.GetBlacklist()); err != nil {
		return nil, nil, err
	}
	var released []string
	for _, id := range request.GetReleases() {
		if c, _ := a.find(id); c != nil { // Any other is not the master's to release.
			released = append(released, c.name)
		}
	}
	if len(released) > 0 {
		messages = append(messages, release(released))
	}
	if len(a.reported) > 0 {
		messages, a.reported = append(messages, acknowledge(a.reported)), nil
	}
	return messages, a.takeChanges(d.accounted, nodes), nil
}

// takeNews returns what has happened since the last heartbeat.
func (c *call) takeNews(d *driver, a *attempt) (*hadooppb.AllocateResponse, error) {
	response := &hadooppb.AllocateResponse{}
	granted, drains := d.takeEvents(a, response)
	reports := map[model.NodeID]*hadooppb.NodeReport{}
	reportOn := func(id model.NodeID) (_ *hadooppb.NodeReport, err error) {
		if reports[id] == nil {
			reports[id], err = c.describeNode(id)
		}
		return reports[id], err
	}
	for _, container := range granted {
		node, err := reportOn(container.node)
		if err != nil {
			return nil, err
		}
		response.Allocated = append(response.Allocated, container.describe(node))
		if !a.introduced[node.GetHttpAddress()] {
			a.introduced[node.GetHttpAddress()] = true
			response.NodeTokens = append(response.NodeTokens, &hadooppb.NodeToken{Node: node.GetNode(), Token: c.tokens.nodeToken(c.token)})
		}
	}
	for id, drain := range drains {
		node, err := reportOn(id)
		if err != nil {
			return nil, err
		}
		if noteDrain(node, drain, c.manager.Now()) {
			response.UpdatedNodes = append(response.UpdatedNodes, node)
			d.drainTold(a, drain)
		}
	}
	return response, nil
}

// noteDrain puts a drain in a node's report, unless it is too soon to. A master leaves a node as soon as
// it hears, and a planned drain may be weeks away.
func noteDrain(node *hadooppb.NodeReport, drain *heddlev1.NodeDrain, now model.Time) bool {
	left := max(wire.ReadTime(drain.GetKillTime()).Sub(now), 0)
	switch {
	case !drain.GetDraining():
		node.Update = hadooppb.NodeUpdate_UPDATE_USABLE.Enum()
		return true
	case node.GetState() == hadooppb.NodeState_NODE_RUNNING && left > plannedDrainNotice:
		return false
	case drain.GetKillTime() != nil:
		node.DecommissioningSeconds = new(uint32(math.Ceil(left.Seconds())))
	}
	node.State, node.Update = hadooppb.NodeState_NODE_DECOMMISSIONING.Enum(), hadooppb.NodeUpdate_UPDATE_DECOMMISSIONING.Enum()
	return true
}

func (d *driver) drainTold(a *attempt, drain *heddlev1.NodeDrain) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id := model.NodeID(drain.GetNode()); a.drains[id] == drain {
		delete(a.drains, id)
	}
}

// takeEvents puts in a response all that needs no look at a node, and returns the rest.
func (d *driver) takeEvents(a *attempt, response *hadooppb.AllocateResponse) (granted []*container, drains map[model.NodeID]*heddlev1.NodeDrain) {
	d.mu.Lock()
	defer d.mu.Unlock()
	response.Headroom = resourceOf(d.headroom)
	for _, c := range a.undelivered {
		d.accounted[c.ask]++
		c.origin.wanted = max(c.origin.wanted-1, 0)
	}
	for _, c := range a.completed {
		response.Completed, a.reported = append(response.Completed, c.status), append(a.reported, c.name)
	}
	marked := &hadooppb.PreemptionContract{}
	for _, c := range a.containers {
		if c.marked {
			marked.Containers = append(marked.Containers, &hadooppb.PreemptedContainer{Id: c.id})
			response.Preemption = &hadooppb.Preemption{Strict: marked}
		}
	}
	granted, a.undelivered, a.completed = a.undelivered, nil, nil
	return granted, maps.Clone(a.drains)
}

// describe gives the container a token that only names it. The node's token is what proves the right to it.
func (c *container) describe(node *hadooppb.NodeReport) *hadooppb.Container {
	return &hadooppb.Container{
		Id: c.id, Node: node.GetNode(), NodeHttpAddress: node.HttpAddress, Size: resourceOf(c.size),
		Priority: c.origin.priority, RequestId: &c.origin.requestID,
		Token: &hadooppb.Token{Identifier: []byte(c.name), Password: []byte{}, Kind: new(string(hadoopconf.ContainerToken)), Service: node.HttpAddress},
	}
}
