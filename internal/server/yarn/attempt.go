package yarn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// YARN's exit statuses for a container that did not end by itself. Frameworks count only some of them
// against an app.
const (
	exitAborted         = -100
	exitPreempted       = -102
	exitOutOfMemory     = -104
	exitStoppedByMaster = -105
	exitKilled          = -106
	exitNotYet          = -1000
)

// attempt is what one run of a master has and wants. Its driver's mutex guards it.
type attempt struct {
	app    *hadooppb.AppId
	number int32
	// askPrefix starts the name of each of its asks, by which the next driver knows whose a container is.
	askPrefix string

	asks    map[string]*ask
	avoided map[string]bool
	// containers has the live ones, by YARN's number.
	containers map[int64]*container

	// These wait for the master's next heartbeat.
	undelivered []*container
	completed   []completion
	drains      map[model.NodeID]*heddlev1.NodeDrain

	// last is the answer to the latest heartbeat, and nil until the master registers. Reported has the
	// completions in it, which are acknowledged when the next one shows that it arrived.
	last     *hadooppb.AllocateResponse
	reported []string
	// introduced has the nodes whose tokens the master has been given.
	introduced map[string]bool
}

type container struct {
	id *hadooppb.ContainerId
	// name is Heddle's id for it.
	name, ask       string
	node            model.NodeID
	size            resource.List
	marked, stopped bool
	// origin is nil for one that an earlier driver delivered.
	origin *ask
}

type completion struct {
	name   string
	status *hadooppb.ContainerStatus
}

func newAttempt(app *hadooppb.AppId, number int32) *attempt {
	return &attempt{
		app: app, number: number, askPrefix: fmt.Sprintf("a%d-", number), asks: map[string]*ask{}, avoided: map[string]bool{},
		containers: map[int64]*container{}, drains: map[model.NodeID]*heddlev1.NodeDrain{}, introduced: map[string]bool{},
	}
}

func (a *attempt) owns(ask string) bool { return a != nil && strings.HasPrefix(ask, a.askPrefix) }

func (a *attempt) idOf(name string) *hadooppb.ContainerId {
	id, _ := model.ParseContainerID(name) // No container has the zero id.
	return launch.ContainerID(a.app, a.number, id)
}

// named returns a live container by Heddle's id for it, or nil.
func (a *attempt) named(name string) *container {
	if c := a.containers[a.idOf(name).GetId()]; c != nil && c.name == name {
		return c
	}
	return nil
}

// find returns a live container, or nil. It refuses one of another app or attempt.
func (a *attempt) find(id *hadooppb.ContainerId) (*container, error) {
	if !proto.Equal(id.GetAttempt().GetApp(), a.app) || id.GetAttempt().GetAttempt() != a.number {
		return nil, fmt.Errorf("%s is not a container of attempt %d of %s", launch.ContainerName(id), a.number, launch.AppName(a.app))
	}
	return a.containers[id.GetId()], nil
}

func (a *attempt) add(grant *heddlev1.Grant) *container {
	c := &container{
		id: a.idOf(grant.GetContainerId()), name: grant.GetContainerId(), ask: grant.GetAsk(), origin: a.asks[grant.GetAsk()],
		node: model.NodeID(grant.GetNode()), size: wire.ReadResources(grant.GetResources()),
	}
	a.containers[c.id.GetId()] = c
	return c
}

func (a *attempt) noteMark(name string, marked bool) {
	if a == nil {
		return
	}
	if c := a.named(name); c != nil {
		c.marked = marked
	}
}

// dropUndelivered forgets a container that ended before the master heard of it, and has another asked for.
func (a *attempt) dropUndelivered(end *heddlev1.Completion) bool {
	c := a.named(end.GetContainerId())
	at := slices.Index(a.undelivered, c)
	if at < 0 {
		return false
	}
	a.undelivered = slices.Delete(a.undelivered, at, at+1)
	delete(a.containers, c.id.GetId())
	if k := a.asks[c.ask]; k != nil {
		k.changed = true
	}
	return true
}

func (a *attempt) complete(end *heddlev1.Completion) {
	id, c := a.idOf(end.GetContainerId()), a.named(end.GetContainerId())
	delete(a.containers, id.GetId())
	outcome := wire.Outcomes.Word(end.GetOutcome())
	status := exitStatus(outcome, end.GetExitCode())
	if outcome == model.Released && c != nil && c.stopped {
		status = exitStoppedByMaster
	}
	diagnostics := fmt.Sprintf("Heddle's container %s: %s", end.GetContainerId(), outcome)
	if end.GetMessage() != "" {
		diagnostics += ": " + end.GetMessage()
	}
	a.completed = append(a.completed, completion{end.GetContainerId(), &hadooppb.ContainerStatus{
		Id: id, State: hadooppb.ContainerState_CONTAINER_COMPLETE.Enum(), ExitStatus: &status, Diagnostics: &diagnostics,
	}})
}

func exitStatus(outcome model.Outcome, code int32) int32 {
	switch outcome {
	case model.Succeeded:
		return 0
	case model.Preempted:
		return exitPreempted
	case model.OutOfMemory:
		return exitOutOfMemory
	case model.Killed:
		return exitKilled
	case model.Lost, model.Rejected, model.Expired, model.Released:
		return exitAborted
	default:
		return cmp.Or(code, 1)
	}
}
