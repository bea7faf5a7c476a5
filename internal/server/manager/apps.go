package manager

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/state"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// One step of a list looks at so many records, and asks the core for so many copies.
	recordsPerStep = 4096
	copiesPerStep  = 128
)

// costOf returns what a status costs the loop to make, in copies of a small app's.
func costOf(status *model.AppStatus) int {
	return 1 + (len(status.Nodes)+len(status.Groups)+len(status.Receipts)+len(status.Restarts))/100 + status.Running/1000
}

// Submission is a job, and whose it is.
type Submission struct {
	Owner model.Caller
	Job   *model.Job
	// Key, unless it is empty, makes the submission safe to repeat. Digest tells one job from another.
	Key    string
	Digest [sha256.Size]byte
}

// Admitted is the answer to a submission.
type Admitted struct {
	model.Admission
	// Duplicate means that an earlier submission with the key admitted the app.
	Duplicate bool
}

// Submit admits an app, and returns once it is stored. The job is then the manager's.
func (m *Manager) Submit(ctx context.Context, s Submission) (Admitted, error) {
	state.ShareShapes(s.Job)
	encoded, err := state.EncodeJob(s.Job)
	if err != nil {
		return Admitted{}, wire.Invalid("job", "%v", err)
	}
	memory := encoded.Memory()
	wait, err := m.throttle.admit(s.Owner.User, memory)
	if err != nil {
		m.options.Metrics.Throttled()
		return Admitted{}, err
	}
	if wait > 0 {
		if err := m.sleep(ctx, wait); err != nil {
			return Admitted{}, err
		}
	}
	return call(ctx, m, m.submissions, onceStored, func() (Admitted, error) {
		if earlier := m.apps.byKey[ticketKey{s.Owner.User, s.Key}]; earlier != nil {
			if earlier.Digest != s.Digest {
				return Admitted{}, fmt.Errorf("%w, %s", ErrKeyReused, earlier.Admission.ID)
			}
			return Admitted{Admission: earlier.Admission, Duplicate: true}, nil
		}
		if err := m.checkRoom(s.Owner.User, memory); err != nil {
			return Admitted{}, err
		}
		admission, err := m.core.Submit(s.Owner, s.Job, m.apps.endedBefore(s.Job)...)
		if err != nil {
			return Admitted{}, err
		}
		var ticket *state.Ticket
		if s.Key != "" {
			ticket = &state.Ticket{Key: s.Key, Digest: s.Digest, Admission: admission}
		}
		m.admit(m.recorder.Admitted(admission.ID, encoded, ticket), s.Owner.User, s.Job)
		return Admitted{Admission: admission}, nil
	})
}

func (m *Manager) admit(stored *state.App, owner config.User, job *model.Job) *app {
	a := &app{App: stored, name: job.Name, user: owner, pacedStdout: job.PacedStdout, umask: job.Umask, silentMarks: job.SilentMarks}
	if job.Stdin != "" {
		m.startInput(a, job)
	}
	for i := 0; job.Gang && i < len(job.Tasks); i++ {
		a.gangSize += int32(job.Tasks[i].Count)
	}
	if job.Driven {
		m.startDriver(a, job.Master != nil)
	}
	m.apps.add(a)
	return a
}

// DryRun says what would become of a job.
func (m *Manager) DryRun(ctx context.Context, owner model.Caller, job *model.Job) (model.Explanation, error) {
	return read(ctx, m, allowance.Explanation, atOnce, func() (model.Explanation, error) { return m.core.DryRun(owner, job, m.apps.endedBefore(job)...) })
}

// Killed is the answer to a kill.
type Killed struct {
	Final           *model.AppStatus
	AlreadyFinished bool
}

// Kill ends an app, unless it has finished. The core may take many turns over a large one.
func (m *Manager) Kill(ctx context.Context, caller model.Caller, id model.AppID, message string) (Killed, error) {
	type killing struct {
		app   *app
		ended <-chan struct{}
	}
	k, err := command(ctx, m, func() (killing, error) {
		a, err := m.apps.find(id)
		if err != nil || a.Final != nil {
			return killing{app: a}, err
		}
		if a.ended == nil {
			a.ended = make(chan struct{})
		}
		return killing{a, a.ended}, m.core.Kill(caller, id, message)
	})
	if err == nil && k.ended != nil {
		err = m.await(ctx, k.ended)
	}
	if err != nil {
		return Killed{}, err
	}
	return Killed{Final: k.app.Final, AlreadyFinished: k.ended == nil}, nil
}

// Move takes an app to another leaf, and returns that leaf's path.
func (m *Manager) Move(ctx context.Context, caller model.Caller, id model.AppID, queue string) (config.Path, error) {
	return command(ctx, m, func() (config.Path, error) {
		if _, err := m.findUnfinished(id); err != nil {
			return "", err
		}
		return m.core.Move(caller, id, queue)
	})
}

// Explain says why an app waits, or how it ended.
func (m *Manager) Explain(ctx context.Context, id model.AppID) (model.Explanation, error) {
	return read(ctx, m, allowance.Explanation, atOnce, func() (model.Explanation, error) {
		a, err := m.apps.find(id)
		if err != nil {
			return model.Explanation{}, err
		}
		if a.Final == nil {
			return m.core.Explain(id)
		}
		message := fmt.Sprintf("it has finished (%s)", a.Final.State)
		if a.Final.Message != "" {
			message += ": " + a.Final.Message
		}
		return model.Explanation{App: id, Queue: a.Final.Queue, Message: message}, nil
	})
}

// App returns an app's status. Like every status from the manager, it must not be changed.
func (m *Manager) App(ctx context.Context, id model.AppID) (*model.AppStatus, error) {
	return storedQuery(ctx, m, func() (*model.AppStatus, error) {
		a, err := m.apps.find(id)
		if err != nil {
			return nil, err
		}
		return m.status(a), nil
	})
}

// AppWithStart is App with an estimated start, even if none is planned. It costs too much for lists.
func (m *Manager) AppWithStart(ctx context.Context, id model.AppID) (*model.AppStatus, error) {
	return storedQuery(ctx, m, func() (*model.AppStatus, error) {
		a, err := m.apps.find(id)
		if err != nil {
			return nil, err
		}
		status := *m.status(a)
		if status.Start == nil {
			status.Start = m.core.EstimateStart(id)
		}
		return &status, nil
	})
}

// Ownership is what access to an app depends on.
type Ownership struct {
	User     config.User
	Finished bool
}

// Owner returns whose an app is. It costs the same whatever the app's size, and is charged to nobody.
func (m *Manager) Owner(ctx context.Context, id model.AppID) (Ownership, error) {
	return storedQuery(allowance.Exempt(ctx), m, func() (Ownership, error) {
		a, err := m.apps.find(id)
		if err != nil {
			return Ownership{}, err
		}
		return Ownership{User: a.user, Finished: a.Final != nil}, nil
	})
}

func (m *Manager) status(a *app) *model.AppStatus {
	if a.Final != nil {
		return a.Final
	}
	status, _ := m.core.App(a.ID) // An app is the core's until it is final.
	status.Restarts, status.Annotations = slices.Clone(a.Restarts), a.Annotations
	return &status
}
