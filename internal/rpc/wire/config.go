package wire

import (
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// AppChange says how an app would fare differently under a plan.
type AppChange string

// The changes.
const (
	AppStarts         AppChange = "starts"
	AppNoLongerStarts AppChange = "no-longer-starts"
	AppGrows          AppChange = "grows"
	AppShrinks        AppChange = "shrinks"
	AppEnds           AppChange = "ends"
)

// AccessRight is what an access list grants.
type AccessRight string

// The rights.
const (
	SubmitRight AccessRight = "submit"
	AdminRight  AccessRight = "admin"
)

// Problems converts what is wrong with a queue file.
func Problems(problems config.Problems) []*heddlev1.ConfigProblem {
	return each(problems, func(p *config.Problem) *heddlev1.ConfigProblem {
		return &heddlev1.ConfigProblem{
			File:    protocol.Clip(p.File),
			Line:    protocol.Int32(p.Line),
			Queue:   protocol.Clip(string(p.Queue)),
			Field:   protocol.Clip(p.Field),
			Message: protocol.Clip(p.Message),
			Remedy:  protocol.Clip(p.Remedy),
		}
	})
}

// ReadProblems is the inverse of Problems.
func ReadProblems(problems []*heddlev1.ConfigProblem) config.Problems {
	return readEach(problems, func(m *heddlev1.ConfigProblem) config.Problem {
		return config.Problem{
			File:    m.GetFile(),
			Line:    int(m.GetLine()),
			Queue:   config.Path(m.GetQueue()),
			Field:   m.GetField(),
			Message: m.GetMessage(),
			Remedy:  m.GetRemedy(),
		}
	})
}

// ReadReloadError returns the problems for which ReloadConfig refused the file, or nil if it
// failed for another cause.
func ReadReloadError(err error) config.Problems {
	for _, detail := range status.Convert(err).Details() {
		if refusal, ok := detail.(*heddlev1.ConfigRefusal); ok {
			return ReadProblems(refusal.GetProblems())
		}
	}
	return nil
}

// Changes converts the difference between two configs, with as many of its settings as fit in about
// limit bytes.
func Changes(c *effective.Changes, limit int) *heddlev1.ConfigChanges {
	changes := &heddlev1.ConfigChanges{
		Added:   Strings[string](c.Added),
		Removed: Strings[string](c.Removed),
		Moved: each(c.Moved, func(move *effective.Move) *heddlev1.QueueMove {
			return &heddlev1.QueueMove{From: string(move.From), To: string(move.To)}
		}),
		Changed: each(c.Changed, func(change *effective.Change) *heddlev1.QueueChange {
			return &heddlev1.QueueChange{Queue: string(change.Queue), Keys: change.Keys}
		}),
		Sections:        c.Sections,
		SettingsOmitted: protocol.Int32(c.SettingsOmitted),
	}
	for _, d := range c.Settings {
		m := &heddlev1.SettingChange{Queue: string(d.Queue), Key: d.Key, Before: d.Before, After: d.After, Heirs: protocol.Int32(d.Heirs)}
		if size := proto.Size(m); size <= limit {
			changes.Settings, limit = append(changes.Settings, m), limit-size
		} else {
			changes.SettingsOmitted++
		}
	}
	return changes
}

// ReadChanges is the inverse of Changes.
func ReadChanges(m *heddlev1.ConfigChanges) effective.Changes {
	return effective.Changes{
		Added:   Strings[config.Path](m.GetAdded()),
		Removed: Strings[config.Path](m.GetRemoved()),
		Moved: readEach(m.GetMoved(), func(m *heddlev1.QueueMove) effective.Move {
			return effective.Move{From: config.Path(m.GetFrom()), To: config.Path(m.GetTo())}
		}),
		Changed: readEach(m.GetChanged(), func(m *heddlev1.QueueChange) effective.Change {
			return effective.Change{Queue: config.Path(m.GetQueue()), Keys: m.GetKeys()}
		}),
		Sections: m.GetSections(),
		Settings: readEach(m.GetSettings(), func(m *heddlev1.SettingChange) effective.Difference {
			return effective.Difference{Queue: config.Path(m.GetQueue()), Key: m.GetKey(), Before: m.GetBefore(), After: m.GetAfter(), Heirs: int(m.GetHeirs())}
		}),
		SettingsOmitted: int(m.GetSettingsOmitted()),
	}
}
