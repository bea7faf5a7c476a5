package manager

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/state"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// AppSession is one stream of a driven app.
type AppSession struct {
	*outbox[*heddlev1.DriveEvent]
	closing sync.Once
	// app and heartbeat are set when the stream is attached to a live app.
	app       *app
	heartbeat *heartbeat
}

// action carries out a driven app's message in the loop.
type action func(a *app) (warnings []string, err error)

// AttachApp opens a driven app's stream. The caller sends the app what Next returns, passes what
// it says to Receive, and calls Close.
func (m *Manager) AttachApp(ctx context.Context, caller model.Caller, first *heddlev1.DriveAppRequest) (*AppSession, error) {
	if first.GetAttach() == nil {
		return nil, wire.Invalid("attach", "must be the first message of the stream")
	}
	id, err := wire.ParseAppID("attach.app_id", first.GetAttach().GetAppId())
	if err != nil {
		return nil, err
	}
	s := &AppSession{outbox: newOutbox[*heddlev1.DriveEvent](m)}
	if _, err := command(ctx, m, func() (struct{}, error) { return struct{}{}, m.attach(s, caller, id, first.GetAttach()) }); err != nil {
		s.Close() // If ctx ended, the stream may be attached all the same.
		return nil, err
	}
	return s, nil
}

func (m *Manager) attach(s *AppSession, caller model.Caller, id model.AppID, request *heddlev1.Attach) error {
	a, err := m.apps.find(id)
	if err != nil {
		return err
	}
	// To drive an app is to run commands as its owner, which being a queue's admin does not allow.
	if caller.User != a.user && !caller.ClusterAdmin {
		return model.Refuse(model.Denied, "", "%s belongs to %s, and %s is not a cluster admin", id, a.user, caller.User)
	}
	status := m.status(a)
	if !status.Driven {
		return model.Refuse(model.Conflict, "attach.app_id", "%s is a job, not a driven app", id)
	}
	// A new driver must learn what every ask has spent.
	withFreed := *status
	withFreed.Groups = slices.Concat(m.core.FreedAsks(id), status.Groups)
	attached := &heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Attached{Attached: &heddlev1.Attached{
		Epoch:             uint64(m.Epoch()),
		HeartbeatInterval: protocol.Duration(m.options.HeartbeatInterval),
		App:               wire.App(&withFreed),
	}}}
	synced := &heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Synced{Synced: &heddlev1.Synced{}}}
	if a.Final != nil {
		finished := &heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Finished{Finished: wire.App(status)}}
		for _, event := range []*heddlev1.DriveEvent{attached, synced, finished} {
			s.stage(event, appBacklog)
		}
		s.close(io.EOF)
		return nil
	}
	master := request.GetMasterContainerId()
	isThatMaster := func(c model.ContainerStatus) bool { return a.IsMaster(&c.Container) && c.ID.String() == master }
	if master != "" && !slices.ContainsFunc(m.core.AppContainers(id), isThatMaster) {
		return fmt.Errorf("%w: %.64q is not the master of %s, or no longer", ErrReplaced, master, id)
	}
	d := a.driver
	replaced := fmt.Errorf("%w: a newer one drives %s", ErrReplaced, id)
	if !d.takeClaim(request.GetClaim(), m.now) {
		return replaced
	}
	attached.GetAttached().Claim = d.claim
	d.hangUp(replaced)
	d.session, s.app, s.heartbeat = s, a, &d.heartbeat
	d.beat(&m.clock)
	d.send(attached)
	m.restate(a)
	d.send(synced)
	return nil
}

// Receive takes a message from the app. It returns an error once the session is over; a message
// that is refused is answered on the stream.
func (s *AppSession) Receive(ctx context.Context, message *heddlev1.DriveAppRequest) error {
	if err := s.ended(); err != nil {
		return err
	}
	m := s.manager
	s.heartbeat.beat(&m.clock)
	act, malformed := m.parseAction(message)
	if err := s.pace(ctx, message); err != nil {
		return err
	}
	return m.postFrom(ctx, s.heartbeat, func() {
		if !s.isCurrent() {
			return
		}
		m.checkHeadroom(s.app)
		var warnings []string
		err := malformed
		if act != nil {
			warnings, err = act(s.app)
		}
		if message.GetSequence() != 0 || err != nil || len(warnings) > 0 {
			s.app.driver.send(&heddlev1.DriveEvent{Event: &heddlev1.DriveEvent_Reply{Reply: &heddlev1.Reply{
				Sequence: message.GetSequence(),
				Refusal:  wire.Refusal(err),
				Warnings: warnings,
			}}})
		}
	})
}

// pace holds back a large message while its user is sending too much. The app is not silent meanwhile.
func (s *AppSession) pace(ctx context.Context, message *heddlev1.DriveAppRequest) error {
	const bytesPerRestatedAsk = 512
	size := proto.Size(message) + bytesPerRestatedAsk*len(message.GetSetAsks().GetAsks())
	if size <= ordinaryMemory {
		return nil
	}
	s.heartbeat.queued.Add(1)
	defer s.heartbeat.queued.Add(-1)
	defer s.heartbeat.beat(&s.manager.clock)
	return s.manager.sleep(ctx, s.manager.throttle.pace(s.app.user, size))
}

// Close says that the app will send no more on this stream. The app goes on.
func (s *AppSession) Close() {
	s.closing.Do(func() {
		_ = s.manager.post(context.Background(), func() { // It fails only if the manager has stopped.
			if s.isCurrent() {
				s.app.driver.hangUp(io.EOF)
			}
		})
	})
}

func (s *AppSession) isCurrent() bool {
	return s.app != nil && s.app.driver != nil && s.app.driver.session == s
}

// parseAction reads a message on the app's goroutine. A heartbeat, like an error, has no action.
func (m *Manager) parseAction(message *heddlev1.DriveAppRequest) (action, error) {
	switch body := message.GetMessage().(type) {
	case *heddlev1.DriveAppRequest_SetAsks:
		return m.setAsks(body.SetAsks)
	case *heddlev1.DriveAppRequest_Launch:
		return m.launchGrant(body.Launch)
	case *heddlev1.DriveAppRequest_Release:
		return m.releaseGrants(body.Release)
	case *heddlev1.DriveAppRequest_Acknowledge:
		return m.acknowledge(body.Acknowledge)
	case *heddlev1.DriveAppRequest_Finish:
		return m.finish(body.Finish)
	case *heddlev1.DriveAppRequest_Annotate:
		return m.annotate(body.Annotate), nil
	case *heddlev1.DriveAppRequest_Attach:
		return nil, wire.Invalid("attach", "may only be the first message of a stream")
	}
	if message.GetMessage() == nil && len(message.ProtoReflect().GetUnknown()) > 0 {
		return nil, wire.Invalid("message", "is of a kind that this server does not know")
	}
	return nil, nil
}

func (m *Manager) setAsks(message *heddlev1.SetAsks) (action, error) {
	asks, err := wire.ParseAsks(message)
	if err != nil {
		return nil, err
	}
	return func(a *app) ([]string, error) {
		if kept := len(a.Unacknowledged); kept >= maxUnacknowledged {
			return nil, model.Refuse(model.Exhausted, "", "%d completions have not been acknowledged; acknowledge them, and ask again", kept)
		}
		more := 0
		for i := range asks {
			switch k, size := &asks[i], proto.Size(message.GetAsks()[i]); {
			case !m.core.HasAsk(a.ID, k.Name):
				more += state.AskMemory(&k.Shape, size)
			case !k.Prefer.IsEmpty() || len(k.Avoid) > 0: // These may have grown.
				more += size
			}
		}
		if err := m.checkRoom(a.user, more); err != nil {
			return nil, err
		}
		return m.core.SetAsks(a.ID, asks)
	}, nil
}

func (m *Manager) launchGrant(message *heddlev1.LaunchContainer) (action, error) {
	id, err := wire.ParseContainerID("container_id", message.GetContainerId())
	if err != nil {
		return nil, err
	}
	process, err := wire.ParseProcess(message.GetProcess())
	if err != nil {
		return nil, wire.Within("process", err)
	}
	memory := state.ProcessMemory(len(process.Command), len(process.Env), proto.Size(message))
	return func(a *app) ([]string, error) {
		// A user who is over may still launch ordinary processes, so that their apps can finish.
		if memory > ordinaryMemory {
			if err := m.checkRoom(a.user, memory); err != nil {
				return nil, err
			}
		}
		container, err := m.core.Launch(a.ID, id, &process)
		if err != nil {
			return nil, err
		}
		m.recorder.Launched(&container, wire.Process(&process))
		if node := m.nodeSession(container.Node); node != nil {
			node.launch(a, &container, m.recorder.Process(id))
			if deadline, marked := a.driver.marks[id]; marked {
				node.mark(a, id, deadline)
			}
		}
		return nil, nil
	}, nil
}

func (m *Manager) releaseGrants(message *heddlev1.Release) (action, error) {
	ids, err := wire.ParseContainerIDs("container_ids", message.GetContainerIds())
	if err != nil {
		return nil, err
	}
	return func(a *app) ([]string, error) {
		for _, id := range ids {
			// The core refuses another app's container, and by then part of the message would stand.
			if a.driver.grants[id] {
				m.must(m.core.Release(a.ID, id))
			}
		}
		return nil, nil
	}, nil
}

func (m *Manager) acknowledge(message *heddlev1.Acknowledge) (action, error) {
	ids, err := wire.ParseContainerIDs("container_ids", message.GetContainerIds())
	if err != nil {
		return nil, err
	}
	return func(a *app) ([]string, error) {
		for _, id := range ids {
			m.recorder.Acknowledged(a.App, id)
		}
		return nil, nil
	}, nil
}

func (m *Manager) finish(message *heddlev1.Finish) (action, error) {
	state := wire.AppStates.Word(message.GetState())
	if state != model.AppSucceeded && state != model.AppFailed {
		return nil, wire.Invalid("state", "must be succeeded or failed")
	}
	return func(a *app) ([]string, error) {
		if message.GetWaitForMaster() {
			return nil, m.core.FinishWithMaster(a.ID, scheduler.Result{State: state, Message: protocol.Clip(message.GetMessage())})
		}
		return nil, m.core.Finish(a.ID, state, protocol.Clip(message.GetMessage()))
	}, nil
}

func (m *Manager) annotate(message *heddlev1.Annotate) action {
	return func(a *app) ([]string, error) {
		changed := a.Annotations.With(message.GetAnnotations())
		if maps.Equal(changed, a.Annotations) {
			return nil, nil
		}
		if err := changed.Check(); err != nil {
			return nil, err
		}
		if err := m.checkRoom(a.user, changed.Size()-a.Annotations.Size()); err != nil {
			return nil, err
		}
		m.recorder.Annotated(a.App, changed)
		m.wakeWatchers(a)
		return nil, nil
	}
}
