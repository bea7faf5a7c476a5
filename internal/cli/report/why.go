package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

// Explanation adds the answer to "why is my app waiting?": the reason first, the evidence next,
// and the remedy last, where the eye rests.
func (p *Page) Explanation(e *model.Explanation, now model.Time) {
	subject := Bold.Text(e.App.String())
	switch {
	case e.App == 0 && e.Reason == "":
		p.Hanging(nil, Plain.Text("This job "), Good.Text("would start at once"), Plain.Textf(" in %s.", e.Queue))
		return
	case e.Reason == "":
		p.Hanging(nil, subject, Plain.Textf(" has nothing waiting in %s.", e.Queue))
		if e.Message != "" {
			p.Hanging(nil, Plain.Text(e.Message))
		}
		return
	case e.App == 0:
		subject = Plain.Textf("This job would wait in %s: ", e.Queue)
	case !e.Reason.AsksForRoom():
		subject = Join(subject, Plain.Textf(" waits in %s: ", e.Queue))
	default:
		subject = Join(subject, Plain.Textf(" has waited %s in %s: ", Duration(e.Waited), e.Queue))
	}
	p.Hanging(nil, subject, Notice.Text(string(e.Reason)))
	if e.Message != "" {
		p.Hanging(nil, Plain.Text(e.Message))
	}
	p.Line()
	p.estimatedStart(e.App, e.Start, now)
	p.need(e)
	if e.Limit != nil {
		p.limit(e.Limit)
	}
	if e.Reason.AsksForRoom() {
		p.historyPenalties(e.History)
		p.verdicts(e.Nodes)
		p.rivals(e)
	}
	p.remedies(e.Remedies)
}

func (p *Page) need(e *model.Explanation) {
	if len(e.Need) == 0 {
		return
	}
	line := Plain.Text(ListResources(e.Need).String())
	if e.Group != "" {
		line = Join(line, Faint.Text(" for "), Plain.Text(e.Group))
	}
	p.field("Needs", line)
}

func (p *Page) limit(limit *model.Limit) {
	owner := Plain.Text(" of " + string(limit.Queue))
	switch {
	case limit.Queue == "":
		owner = nil
	case limit.User != "":
		owner = Join(owner, Plain.Text(", for "+string(limit.User)))
	}
	p.field("Limit", Bold.Text(string(limit.Setting)), owner)
	if limit.Value == 0 && limit.Used == 0 && limit.Wanted == 0 {
		return // The setting is a switch, not an amount.
	}
	amount := func(value float64) string { return Amount(limit.Resource, value) }
	allowed := amount(limit.Value) + " " + string(limit.Resource)
	if limit.Resource == "" {
		allowed = Count(int(limit.Value), "app")
	}
	const cells, beyond = 16, 4
	now := load{used: limit.Used, pending: limit.Wanted}
	p.field("", splitBar{before: cells, after: beyond}.draw(now, limit.Value, limit.Used+limit.Wanted),
		Plain.Textf("  %s used + %s wanted, of %s", amount(limit.Used), amount(limit.Wanted), allowed))
}

func (p *Page) verdicts(counts []model.NodeCount) {
	if len(counts) == 0 {
		p.field("Nodes", Plain.Text("none has registered"))
		return
	}
	table := Table{Columns: []Column{{Right: true}, {Shrink: 24}, {Shrink: 10}}}
	for _, count := range counts {
		style, example := Plain, string(count.Example)
		if count.Verdict == model.Suits {
			style = Good
		}
		if count.Count > 1 && example != "" {
			example = "such as " + example
		}
		table.Row(Bold.Text(strconv.Itoa(count.Count)), style.Text(verdictWords(count)), Faint.Text(example))
	}
	p.fieldTable("Nodes", &table)
}

// verdictWords reads well after any number.
func verdictWords(count model.NodeCount) string {
	kind := cmp.Or(string(count.Resource), "capacity")
	switch count.Verdict {
	case model.WrongWorkload:
		return "of the wrong kind (real or simulated)"
	case model.WrongLabels:
		return "without the labels asked for"
	case model.TooSmall:
		return "with too little " + kind + ", even when empty"
	case model.Unavailable:
		return "draining, unhealthy or out of touch"
	case model.Avoided:
		return "avoided, since its tasks failed there"
	case model.AtTasksPerNode:
		return "with as many of its tasks as it allows"
	case model.TooFull:
		return "with too little free " + kind
	case model.ReservedAway:
		return "reserved for other queues"
	case model.HeldAway:
		return "held for other work"
	case model.NotPreferred:
		return "with room, but not preferred"
	case model.Suits:
		return "with room"
	}
	return string(count.Verdict)
}

func (p *Page) rivals(e *model.Explanation) {
	if len(e.Ahead) == 0 {
		p.field("Ahead", Plain.Text("no waiting app"))
		return
	}
	table := Table{Columns: []Column{{}, {Shrink: 8}, {Shrink: 6}, {Shrink: 8}, {Right: true}}}
	for _, rival := range e.Ahead {
		table.Row(Plain.Text(rival.App.String()), Plain.Text(rival.Name), Plain.Text(string(rival.User)),
			Plain.Text(string(rival.Queue)), Faint.Textf("%d pending", rival.Pending))
	}
	p.fieldTable("Ahead", &table)
	if more := e.AheadCount - len(e.Ahead); more > 0 {
		p.field("", Faint.Textf("and %d more", more))
	}
}

func (p *Page) remedies(remedies []model.Remedy) {
	label := "To start"
	for i, remedy := range remedies {
		words := remedy.Text
		if i > 0 {
			label, words = "", "and "+words
		} else if len(p.lines) == 0 || p.lines[len(p.lines)-1].width() > 0 {
			p.Line()
		}
		p.Hanging(Good.Textf("%-*s", fieldWidth, label), Bold.Text(words))
		if remedy.Setting == "" {
			continue
		}
		place := "at the top of the queue file"
		if remedy.Queue != "" {
			place = "in the queue file, under " + string(remedy.Queue)
		}
		p.field("", Faint.Text(place+":  "), Accent.Text(yamlEntry(remedy.Setting, remedy.Value)))
	}
}

// yamlEntry spells a dotted setting as the file does: users.max becomes users: {max: VALUE}.
func yamlEntry(setting model.Setting, value string) string {
	key, rest, nested := strings.Cut(string(setting), ".")
	if nested {
		value = "{" + yamlEntry(model.Setting(rest), value) + "}"
	}
	return key + ": " + value
}
