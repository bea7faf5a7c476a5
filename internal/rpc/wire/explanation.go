package wire

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Explanation converts the answer to "why is my app waiting?".
func Explanation(e *model.Explanation) *heddlev1.Explanation {
	return &heddlev1.Explanation{
		AppId:      AppID(e.App),
		Queue:      string(e.Queue),
		Reason:     Reasons.Value(e.Reason),
		Message:    e.Message,
		Group:      e.Group,
		Need:       Resources(e.Need),
		Waited:     protocol.Duration(e.Waited),
		Limit:      limit(e.Limit),
		History:    each(e.History, historyPenalty),
		Nodes:      each(e.Nodes, nodeCount),
		Ahead:      each(e.Ahead, rival),
		AheadCount: int64(e.AheadCount),
		Remedies:   each(e.Remedies, remedy),
		Warnings:   e.Warnings,

		EstimatedStart: startEstimate(e.Start),
	}
}

// ReadExplanation is the inverse of Explanation.
func ReadExplanation(m *heddlev1.Explanation) model.Explanation {
	return model.Explanation{
		App:        readAppID(m.GetAppId()),
		Queue:      config.Path(m.GetQueue()),
		Reason:     Reasons.Word(m.GetReason()),
		Message:    m.GetMessage(),
		Group:      m.GetGroup(),
		Need:       ReadResources(m.GetNeed()),
		Waited:     m.GetWaited().AsDuration(),
		Limit:      readLimit(m.GetLimit()),
		History:    readEach(m.GetHistory(), readHistoryPenalty),
		Nodes:      readEach(m.GetNodes(), readNodeCount),
		Ahead:      readEach(m.GetAhead(), readRival),
		AheadCount: int(m.GetAheadCount()),
		Remedies:   readEach(m.GetRemedies(), readRemedy),
		Warnings:   m.GetWarnings(),
		Start:      readStartEstimate(m.GetEstimatedStart()),
	}
}

func startEstimate(s *model.StartEstimate) *heddlev1.StartEstimate {
	if s == nil {
		return nil
	}
	return &heddlev1.StartEstimate{Time: Time(s.At), Bound: s.Bound, WaitsForAppId: AppID(s.WaitsFor)}
}

func readStartEstimate(m *heddlev1.StartEstimate) *model.StartEstimate {
	if m == nil {
		return nil
	}
	return &model.StartEstimate{At: ReadTime(m.GetTime()), Bound: m.GetBound(), WaitsFor: readAppID(m.GetWaitsForAppId())}
}

func limit(l *model.Limit) *heddlev1.Limit {
	if l == nil {
		return nil
	}
	return &heddlev1.Limit{
		Queue:    string(l.Queue),
		User:     string(l.User),
		Setting:  string(l.Setting),
		Resource: string(l.Resource),
		Value:    l.Value,
		Used:     l.Used,
		Wanted:   l.Wanted,
	}
}

func readLimit(m *heddlev1.Limit) *model.Limit {
	if m == nil {
		return nil
	}
	return &model.Limit{
		Queue:    config.Path(m.GetQueue()),
		User:     config.User(m.GetUser()),
		Setting:  model.Setting(m.GetSetting()),
		Resource: resource.Name(m.GetResource()),
		Value:    m.GetValue(),
		Used:     m.GetUsed(),
		Wanted:   m.GetWanted(),
	}
}

func nodeCount(c *model.NodeCount) *heddlev1.NodeCount {
	return &heddlev1.NodeCount{
		Verdict:  NodeVerdicts.Value(c.Verdict),
		Resource: string(c.Resource),
		Count:    int64(c.Count),
		Example:  string(c.Example),
	}
}

func readNodeCount(m *heddlev1.NodeCount) model.NodeCount {
	return model.NodeCount{
		Verdict:  NodeVerdicts.Word(m.GetVerdict()),
		Resource: resource.Name(m.GetResource()),
		Count:    int(m.GetCount()),
		Example:  model.NodeID(m.GetExample()),
	}
}

func rival(r *model.Rival) *heddlev1.Rival {
	return &heddlev1.Rival{
		AppId:   AppID(r.App),
		Name:    r.Name,
		User:    string(r.User),
		Queue:   string(r.Queue),
		Pending: int64(r.Pending),
	}
}

func readRival(m *heddlev1.Rival) model.Rival {
	return model.Rival{
		App:     readAppID(m.GetAppId()),
		Name:    m.GetName(),
		User:    config.User(m.GetUser()),
		Queue:   config.Path(m.GetQueue()),
		Pending: int(m.GetPending()),
	}
}

func remedy(r *model.Remedy) *heddlev1.Remedy {
	return &heddlev1.Remedy{Text: r.Text, Queue: string(r.Queue), Setting: string(r.Setting), Value: r.Value}
}

func readRemedy(m *heddlev1.Remedy) model.Remedy {
	return model.Remedy{
		Text:    m.GetText(),
		Queue:   config.Path(m.GetQueue()),
		Setting: model.Setting(m.GetSetting()),
		Value:   m.GetValue(),
	}
}
