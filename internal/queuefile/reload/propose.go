package reload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// ErrOutdated says that the config has changed since a proposal was planned.
var ErrOutdated = errors.New("the config has changed since the plan was made")

// Proposal is a valid config that someone would put in force.
type Proposal struct {
	Config *config.Config
	// Warnings are about what a rollback cannot undo.
	Warnings []string
	// InForce says that the very same text is.
	InForce bool

	text []byte
}

// Preview reads a proposal, and calls inspect while the version that it returns stays in force. It
// changes nothing. If the proposal is not valid, the error is a config.Problems.
func (r *Reloader) Preview(asked *heddlev1.ConfigProposal, inspect func() error) (p *Proposal, base uint64, err error) {
	// Parsing comes first, so that a large file keeps no reload waiting.
	p, err = r.parse(asked)
	if err != nil {
		return nil, r.current().GetVersion().GetVersion(), err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.fit(p, asked); err != nil {
		return nil, 0, err
	}
	return p, r.current().GetVersion().GetVersion(), inspect()
}

// Apply puts a proposal in force, for a user on a host. A refusal leaves no mark on the status or
// the metrics, which are about the file.
func (r *Reloader) Apply(ctx context.Context, request *heddlev1.ApplyConfigRequest, user config.User, host string) (*heddlev1.ApplyConfigResponse, error) {
	asked := request.GetProposal()
	origin := &heddlev1.ConfigVersion{
		Source: heddlev1.ConfigSource_CONFIG_SOURCE_APPLY, User: string(user), Host: protocol.Clip(host),
		File: protocol.Clip(asked.GetFile()), RestoredVersion: asked.GetVersion(), Message: protocol.Clip(request.GetMessage()),
	}
	if asked.GetVersion() != 0 {
		origin.Source = heddlev1.ConfigSource_CONFIG_SOURCE_ROLLBACK
	}
	p, err := r.parse(asked)
	if problems, invalid := errors.AsType[config.Problems](err); invalid {
		return nil, refusal(origin.GetSource(), problems)
	} else if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if current := r.current().GetVersion(); current.GetVersion() != request.GetBaseVersion() {
		return nil, fmt.Errorf("%w: that was against version %d, and version %d is in force", ErrOutdated, request.GetBaseVersion(), current.GetVersion())
	}
	if err := errors.Join(ctx.Err(), r.fit(p, asked)); err != nil {
		return nil, err
	}
	if p.InForce {
		return &heddlev1.ApplyConfigResponse{Current: r.current().GetVersion()}, nil
	}
	// A file that was refused counts as handled too, or it would win once what stood in its way had gone.
	handled := r.handled
	if r.decided.err == nil {
		handled = r.decided.content()
	}
	err = r.apply(ctx, p.Config, p.text, origin, handled)
	if _, refused := errors.AsType[*model.Refusal](err); refused {
		return nil, refusal(origin.GetSource(), problemsOf(asked.GetFile(), err))
	} else if err != nil {
		return nil, err
	}
	r.publish(r.decided.problems != nil, nil)
	_ = r.updateOwnFile(ctx, origin.GetSource()) // The config is applied, and a failed write ends the term.
	return &heddlev1.ApplyConfigResponse{Current: origin, Changed: true}, nil
}

func (r *Reloader) parse(asked *heddlev1.ConfigProposal) (p *Proposal, err error) {
	p = &Proposal{text: asked.GetText()}
	if _, isText := asked.GetConfig().(*heddlev1.ConfigProposal_Text); !isText {
		if asked.GetVersion() == 0 {
			return nil, wire.Invalid("proposal", "give the text of a queue file, or a version from 1")
		}
		earlier, err := r.Version(asked.GetVersion())
		if err != nil {
			return nil, err
		}
		p.text = earlier.GetText()
	}
	p.Config, err = config.Parse(p.text)
	if err != nil {
		return nil, problemsOf(asked.GetFile(), err)
	}
	return p, nil
}

// fit relates a proposal to the config in force.
func (r *Reloader) fit(p *Proposal, asked *heddlev1.ConfigProposal) error {
	p.InForce = bytes.Equal(p.text, r.current().GetText())
	if asked.GetVersion() == 0 {
		return nil
	}
	h := *r.history.Load()
	i, err := h.find(asked.GetVersion())
	if err == nil {
		p.Warnings = restoreFormerly(p.Config, h[i+1:], r.inForce)
	}
	return err
}

// restoreFormerly sets the formerly keys of an earlier config so that each of its queues takes back what it
// has become since. The keys that it had are about a tree that is gone, and could now claim a
// stranger. Only a reload reads them, so the stored text need not have them.
func restoreFormerly(earlier *config.Config, since history, inForce *config.Config) (warnings []string) {
	// origins maps a path of the time to the earlier queue that had come to be there.
	origins, listed, present := map[config.Path]*config.Queue{}, map[config.Path]bool{}, map[config.Path]bool{}
	for q := range earlier.Queues() {
		q.Formerly, origins[q.Path], listed[q.Path] = "", q, true
	}
	for _, version := range since {
		arrivals := map[config.Path]*config.Queue{}
		for _, move := range wire.ReadChanges(version.GetVersion().GetChanges()).Moved {
			arrivals[move.To] = origins[move.From]
			delete(origins, move.From)
		}
		maps.Copy(origins, arrivals)
	}
	for q := range inForce.Queues() {
		present[q.Path] = true
	}
	for _, path := range slices.Sorted(maps.Keys(origins)) {
		switch q := origins[path]; {
		case q == nil || q.Path == path:
		case present[q.Path]:
			warnings = append(warnings, fmt.Sprintf("%s cannot move back to %s, which another queue has taken: its apps finish where they are", path, q.Path))
		case listed[path] && !path.Contains(q.Path):
			warnings = append(warnings, fmt.Sprintf("%s cannot move back to %s, since that version has both: its apps stay where they are", path, q.Path))
		default:
			q.Formerly = path
		}
	}
	return warnings
}
