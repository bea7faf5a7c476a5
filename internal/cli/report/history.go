package report

import (
	"cmp"
	"fmt"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// History is the JSON form of decayed usage, and of its effect.
type History struct {
	DecayedSeconds Resources `json:"decayedSeconds"`
	HistoryEffect
}

// HistoryEffect is a fraction of recent usage, a fraction of the weights, and what multiplies the weight.
type HistoryEffect struct {
	Used   float64 `json:"used"`
	Part   float64 `json:"part"`
	Factor float64 `json:"factor"`
}

// HistoryPenalty is a queue, or a user in it, whose work comes later because of its history.
type HistoryPenalty struct {
	Queue config.Path `json:"queue"`
	User  config.User `json:"user,omitempty"`
	HistoryEffect
}

func newHistory(totals *model.Totals, h *model.History) *History {
	if h == nil {
		return nil
	}
	return &History{named(totals, &h.DecayedSeconds), HistoryEffect(h.HistoryEffect)}
}

func newHistoryPenalty(p *model.HistoryPenalty) HistoryPenalty {
	return HistoryPenalty{p.Queue, p.User, HistoryEffect(p.HistoryEffect)}
}

// historyCell is empty where history does not count.
func historyCell(h *model.History) Text {
	switch {
	case h == nil:
		return nil
	case h.Factor < 1:
		return Join(Plain.Text(wholePercent(h.Used)), Notice.Textf(" ×%.2g", h.Factor))
	}
	return Plain.Text(wholePercent(h.Used))
}

func wholePercent(fraction float64) string {
	if fraction > 0 && fraction < 0.01 {
		return fmt.Sprintf("%.1g%%", 100*max(fraction, 1e-5))
	}
	return fmt.Sprintf("%.0f%%", 100*fraction)
}

func (p *Page) historyPenalties(penalties []model.HistoryPenalty) {
	label := "History"
	for _, penalty := range penalties {
		among := penalty.Queue
		if penalty.User == "" {
			among = among.Parent()
		}
		p.field(label, Plain.Textf("%s has had %s of recent use in %s, against a part of %s: weight ",
			cmp.Or(string(penalty.User), string(penalty.Queue)), wholePercent(penalty.Used), among, wholePercent(penalty.Part)), Notice.Textf("×%.2g", penalty.Factor))
		label = ""
	}
}
