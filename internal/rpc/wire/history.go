package wire

import (
	"github.com/heddle-sched/heddle/config"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func history(totals *model.Totals, h *model.History) *heddlev1.UsageHistory {
	if h == nil {
		return nil
	}
	return &heddlev1.UsageHistory{DecayedSeconds: figures(totals, &h.DecayedSeconds), Used: h.Used, Part: h.Part, Factor: h.Factor}
}

func readHistory(totals *model.Totals, m *heddlev1.UsageHistory) *model.History {
	if m == nil {
		return nil
	}
	return &model.History{
		DecayedSeconds: readFigures(totals, m.GetDecayedSeconds()),
		HistoryEffect:  model.HistoryEffect{Used: m.GetUsed(), Part: m.GetPart(), Factor: m.GetFactor()},
	}
}

func historyPenalty(p *model.HistoryPenalty) *heddlev1.HistoryPenalty {
	return &heddlev1.HistoryPenalty{Queue: string(p.Queue), User: string(p.User), Used: p.Used, Part: p.Part, Factor: p.Factor}
}

func readHistoryPenalty(m *heddlev1.HistoryPenalty) model.HistoryPenalty {
	return model.HistoryPenalty{
		Queue: config.Path(m.GetQueue()), User: config.User(m.GetUser()),
		HistoryEffect: model.HistoryEffect{Used: m.GetUsed(), Part: m.GetPart(), Factor: m.GetFactor()},
	}
}
