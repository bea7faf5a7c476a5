package yarn

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
	"github.com/heddle-sched/heddle/internal/server/manager"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	masterGroup = "master"
	// defaultAttempts is YARN's.
	defaultAttempts = 2
	// unnamedQueue is what programs send when their user names none. As in YARN, placement rules then decide.
	unnamedQueue = "default"
)

func (c *call) newApp(*hadooppb.Empty) (*hadooppb.NewAppResponse, error) {
	largest, err := c.largestContainer()
	id := &hadooppb.AppId{ClusterTimestamp: new(int64(c.manager.Epoch())), Id: new(c.lastID.Add(1))}
	return &hadooppb.NewAppResponse{App: id, Maximum: largest}, err
}

// submit may be repeated, since the id is the submission's idempotency key.
func (c *call) submit(request *hadooppb.SubmitRequest) (*hadooppb.Empty, error) {
	s, owner := request.GetSubmission(), c.token.caller()
	job, err := c.jobOf(s)
	if err != nil {
		return nil, err
	}
	encoded, err := proto.MarshalOptions{Deterministic: true}.Marshal(s)
	if err != nil {
		return nil, err
	}
	if err := c.reserve(s.GetApp()); err != nil {
		return nil, err
	}
	admitted, err := c.manager.Submit(c.ctx, manager.Submission{Owner: owner, Job: job, Key: launch.AppName(s.GetApp()), Digest: sha256.Sum256(encoded)})
	known := knownApp{admitted.ID, owner.User}
	c.settle(s.GetApp(), known)
	if err != nil {
		return nil, err
	}
	c.drive(known)
	return &hadooppb.Empty{}, nil
}

// reserve keeps an id for the caller until settle.
func (c *call) reserve(id *hadooppb.AppId) error {
	key, epoch, owner := keyOf(id), int64(c.manager.Epoch()), c.token.caller().User
	c.mu.Lock()
	defer c.mu.Unlock()
	switch known, taken := c.apps[key]; {
	case key.timestamp <= 0 || key.number <= 0 || key.timestamp > epoch || key.timestamp == epoch && key.number > c.lastID.Load():
		return fmt.Errorf("this cluster has not handed out the id %s", launch.AppName(id))
	case !taken:
		c.apps[key] = knownApp{owner: owner}
	case known.owner != owner:
		return fmt.Errorf("%s is the id of another user's app", launch.AppName(id))
	}
	return nil
}

// settle notes the app that has an id, or that it was refused.
func (t *term) settle(id *hadooppb.AppId, app knownApp) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if app.id != 0 {
		t.apps[keyOf(id)] = app
	} else if t.apps[keyOf(id)].id == 0 {
		delete(t.apps, keyOf(id))
	}
}

func (c *call) jobOf(s *hadooppb.Submission) (*model.Job, error) {
	switch {
	case s.GetLabelExpression() != "":
		return nil, checkPlacement(&hadooppb.ResourceRequest{LabelExpression: s.LabelExpression})
	case len(s.GetTimeouts()) > 0:
		return nil, errors.New("an app's own lifetime is not supported by Heddle: give its queue a maxLifetime")
	case len(s.GetTags()) > maxTags || slices.ContainsFunc(s.GetTags(), func(tag string) bool { return len(tag) > maxTagBytes }):
		return nil, fmt.Errorf("an app may have %d tags of up to %d bytes", maxTags, maxTagBytes)
	}
	record := &hadooppb.AppRecord{App: s.GetApp(), Type: new(clip(s.GetType(), maxTypeBytes)), Tags: s.GetTags(), Unmanaged: s.Unmanaged}
	job := &model.Job{
		Name: strings.ReplaceAll(clip(s.GetName(), model.MaxTextLength), "\x00", ""), Priority: s.GetPriority().GetPriority(), Driven: true,
		// A JVM that gets SIGTERM stops at once, and would lose the grace.
		SilentMarks: true,
		Annotations: model.Annotations{
			model.AliasAnnotation: launch.AppName(s.GetApp()), recordAnnotation: c.records.seal(record, c.token.caller().User),
		},
	}
	if s.GetQueue() != unnamedQueue {
		job.Queue = clip(s.GetQueue(), protocol.MaxMessageBytes)
	}
	if s.GetUnmanaged() {
		return job, nil
	}
	var err error
	job.Master, err = c.masterOf(s)
	if err != nil {
		return nil, err
	}
	return wire.ParseJob(wire.Job(job)) // What is stored must load again.
}

func (c *call) masterOf(s *hadooppb.Submission) (*model.TaskGroup, error) {
	wanted := s.GetMasterSize()
	for _, request := range s.GetMasterRequests() {
		if err := checkPlacement(request); err != nil {
			return nil, err
		}
		wanted = cmp.Or(request.GetSize(), wanted)
	}
	size, err := parseResource(wanted)
	if err != nil {
		return nil, err
	}
	attempts := s.GetMaxAttempts()
	if attempts <= 0 {
		attempts = defaultAttempts
	}
	claims := encodeClaims(c.tokens.masterClaims(s.GetApp(), c.token.caller().User))
	process, err := c.processOf(&hadooppb.Launch{
		Container: &hadooppb.ContainerId{Attempt: &hadooppb.AttemptId{App: s.GetApp()}}, SubmitTime: new(time.Now().UnixMilli()),
		MaxAttempts: &attempts, MasterClaims: claims, MasterSecret: c.tokens.secret(claims),
	}, s.GetMaster())
	return &model.TaskGroup{Name: masterGroup, Count: 1, Shape: shapeOf(size, model.Preference{}), Process: process, Retries: int(attempts - 1)}, err
}

func (c *call) kill(request *hadooppb.KillRequest) (*hadooppb.KillResponse, error) {
	app, err := c.findApp(c.charged(), request.GetApp())
	if err != nil {
		return nil, err
	}
	if err := c.token.checkExpiryFor(app); err != nil {
		return nil, err
	}
	caller := c.token.caller()
	killed, err := c.manager.Kill(c.ctx, caller, app.ID, protocol.Clip(request.GetDiagnostics()))
	if err != nil {
		return nil, err
	}
	if app.User != caller.User && !killed.AlreadyFinished {
		entry := c.auditEntry("forceKillApplication", auditlog.OK, nil)
		entry.Owner = string(app.User)
		entry.Request, _ = json.Marshal(map[string]string{"appId": app.ID.String()}) // Strings always encode.
		c.options.Audit.Record(entry)
	}
	return &hadooppb.KillResponse{Completed: new(true)}, nil
}
