package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
)

// Plan adds a plan that is valid: the change, what would come of it, and last of all the sum, which
// is what stays in view.
func (p *Page) Plan(plan *Plan, most Rows) {
	if plan.InForce {
		p.Linef("No changes: this is version %d, which is in force.", plan.BaseVersion)
		return
	}
	draining := map[config.Path]int{}
	for _, q := range plan.Queues {
		if q.Draining && !q.AlreadyDraining {
			draining[q.Queue] = q.After.Apps
		}
	}
	p.diff(&plan.Changes, draining, most)
	p.figures(plan.Queues, most)
	effects := slices.Concat(p.appEffects(plan.Apps, most), p.preemptions(plan.Preemptions, most), p.overMax(plan.Queues, most), p.accessLosses(plan.AccessLosses, most))
	if len(plan.Warnings) > 0 {
		p.section("Warnings")
		shown, rest := first(p, plan.Warnings, most, "warnings")
		for _, warning := range shown {
			p.Hanging(Notice.Text("  ! "), Plain.Text(warning))
		}
		rest()
	}
	if p.Len() > 0 {
		p.Line()
	}
	p.Hanging(Bold.Textf("Plan, against version %d: ", plan.BaseVersion), Plain.Text(tallyChanges(&plan.Changes, draining)+"."))
	if len(effects) == 0 {
		effects = []string{"no app would start, and no container would be preempted"}
	}
	sentence := strings.Join(effects, "; ")
	p.Hanging(nil, Plain.Text(strings.ToUpper(sentence[:1])+sentence[1:]+"."))
	if plan.Partial {
		p.Line(Bad.Text("The plan is incomplete: see its warnings."))
	}
	assumption := plan.Assumption
	if plan.SettleTime >= 1 {
		assumption += " The cluster would come to rest in " + secondsText(plan.SettleTime) + "."
	}
	p.Hanging(nil, Faint.Text(assumption))
}

func tallyChanges(d *effective.Changes, draining map[config.Path]int) string {
	var parts []string
	for _, kind := range []struct {
		count int
		verb  string
	}{
		{len(d.Added), "add"}, {len(d.Changed), "change"}, {len(d.Moved), "move"},
		{len(draining), "drain"}, {len(newOutline(d, nil, draining).removed), "remove"},
	} {
		switch {
		case kind.count == 0:
		case len(parts) == 0:
			parts = append(parts, Count(kind.count, "queue")+" to "+kind.verb)
		default:
			parts = append(parts, fmt.Sprintf("%d to %s", kind.count, kind.verb))
		}
	}
	if len(d.Sections) > 0 {
		parts = append(parts, "new settings for "+strings.Join(d.Sections, " and "))
	}
	return cmp.Or(strings.Join(parts, ", "), "the file is written differently, and means the same")
}

// figures shows the queues whose figures differ. If they are too many, it picks those that move most.
func (p *Page) figures(queues []QueueEffect, most Rows) {
	type row struct {
		*QueueEffect
		place int
		shift float64
	}
	largest := Resources{}
	for _, q := range queues {
		for _, pair := range q.pairs() {
			for _, name := range slices.Concat(pair[0].names(), pair[1].names()) {
				largest[name] = max(largest[name], pair[0][name], pair[1][name])
			}
		}
	}
	var rows []row
	for i := range queues {
		r := row{QueueEffect: &queues[i], place: i}
		for _, pair := range r.pairs() {
			for name, scale := range largest {
				if was, is := pair[0][name], pair[1][name]; Amount(name, was) != Amount(name, is) {
					r.shift = max(r.shift, math.Abs(is-was)/scale)
				}
			}
		}
		if r.shift > 0 && r.After != nil {
			rows = append(rows, r)
		}
	}
	if len(rows) == 0 {
		return
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.shift, a.shift) })
	rows, rest := first(p, rows, most, "that change less")
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.place, b.place) })

	p.section("Shares")
	table := Table{Columns: []Column{{Title: "QUEUE", Shrink: 16}, {Title: ""}, {Title: "SHARE"}, {Title: "MAX"}, {Title: "WOULD HOLD"}}}
	for _, r := range rows {
		label := p.queueName(r.Queue)
		for _, name := range largest.names() {
			cells, differs := []Text{label, Faint.Text(string(name))}, false
			for _, pair := range r.pairs() {
				was, is := Amount(name, pair[0][name]), Amount(name, pair[1][name])
				differs = differs || was != is
				switch {
				case was == is:
					cells = append(cells, Faint.Text(is))
				case r.Before == nil:
					cells = append(cells, Plain.Text(is))
				default:
					cells = append(cells, Join(Plain.Text(was), arrow(), Bold.Text(is)))
				}
			}
			if differs {
				table.Row(cells...)
				label = nil
			}
		}
	}
	p.indented(&table)
	rest()
}

// pairs returns the share, the max and the allocation, each before and after.
func (q *QueueEffect) pairs() [3][2]Resources {
	was, is := cmp.Or(q.Before, &QueueFigures{}), cmp.Or(q.After, &QueueFigures{})
	return [3][2]Resources{{was.Share, is.Share}, {was.Max, is.Max}, {was.Allocated, is.Allocated}}
}

// appEffects, like the functions below it, returns its part of the plan's sum.
func (p *Page) appEffects(apps []AppEffect, most Rows) (sum []string) {
	for _, kind := range []struct {
		change wire.AppChange
		would  string
	}{
		{wire.AppEnds, "would be ended"}, {wire.AppStarts, "would start"}, {wire.AppNoLongerStarts, "would no longer start"},
		{wire.AppGrows, "would run more"}, {wire.AppShrinks, "would run less"},
	} {
		affected := slices.DeleteFunc(slices.Clone(apps), func(a AppEffect) bool { return a.Change != kind.change })
		if len(affected) == 0 {
			continue
		}
		sum = append(sum, Count(len(affected), "app")+" "+kind.would)
		p.section("Apps that " + kind.would)
		table := Table{Columns: []Column{
			{Title: "APP"}, {Title: "NAME", Shrink: 8}, {Title: "USER", Shrink: 8}, {Title: "QUEUE", Shrink: 12}, {Title: "CONTAINERS"},
			{Title: "STARTS", Optional: true}, {Title: "WHY", Optional: true, Shrink: 12},
		}}
		shown, rest := first(p, affected, most, "apps")
		for _, a := range shown {
			var starts, why Text
			switch a.Change {
			case wire.AppStarts:
				starts = Plain.Text(delay(*a.StartDelay))
			case wire.AppEnds, wire.AppNoLongerStarts:
				why = Plain.Text(a.Message)
			default:
			}
			table.Row(Plain.Text(a.ID), Plain.Text(a.Name), Plain.Text(string(a.User)), p.queueName(a.Queue),
				Join(Plain.Textf("%d", a.RunningBefore), arrow(), Bold.Textf("%d", a.RunningAfter)), starts, why)
		}
		p.indented(&table)
		rest()
	}
	return sum
}

func delay(seconds float64) string {
	if seconds < 1 {
		return "at once"
	}
	return "in " + secondsText(seconds)
}

// preemptedApp is an app, with all that it would lose.
type preemptedApp struct {
	*Preemption
	containers int
	resources  Resources
	claimants  []string
}

// preemptedApps sums up by app, and puts those that lose most first.
func preemptedApps(all []Preemption, before, after bool) (apps []*preemptedApp, containers int) {
	byID := map[string]*preemptedApp{}
	for i := range all {
		c := &all[i]
		if c.Before != before || c.After != after {
			continue
		}
		if byID[c.App] == nil {
			byID[c.App] = &preemptedApp{Preemption: c, resources: Resources{}}
			apps = append(apps, byID[c.App])
		}
		l := byID[c.App]
		l.containers, containers = l.containers+1, containers+1
		for name, amount := range c.Resources {
			l.resources[name] += amount
		}
		if c.ClaimantQueue != "" {
			l.claimants = append(l.claimants, string(c.ClaimantQueue))
		}
	}
	slices.SortStableFunc(apps, func(a, b *preemptedApp) int { return cmp.Compare(b.containers, a.containers) })
	return apps, containers
}

func (p *Page) preemptions(all []Preemption, most Rows) (sum []string) {
	for _, kind := range []struct {
		before, after bool
		would         string
	}{{false, true, "would be preempted"}, {true, false, "would be spared"}, {true, true, "would be preempted in any case"}} {
		apps, containers := preemptedApps(all, kind.before, kind.after)
		if containers == 0 {
			continue
		}
		sum = append(sum, Count(containers, "container")+" "+kind.would)
		p.section("Containers that " + kind.would)
		table := Table{Columns: []Column{
			{Title: "APP"}, {Title: "NAME", Shrink: 8}, {Title: "USER", Shrink: 8}, {Title: "QUEUE", Shrink: 12},
			{Title: "COUNT", Right: true}, {Title: "IN ALL"}, {Title: "FIRST"}, {Title: "FOR", Shrink: 12},
		}}
		shown, rest := first(p, apps, most, "apps")
		for _, l := range shown {
			slices.Sort(l.claimants)
			table.Row(Plain.Text(l.App), Plain.Text(l.Name), Plain.Text(string(l.User)), p.queueName(l.Queue), tally(Bold, l.containers),
				brief(Plain, l.resources), Plain.Text(delay(l.Delay)), Plain.Text(some(slices.Compact(l.claimants), 2)))
		}
		p.indented(&table)
		rest()
	}
	return sum
}

func (p *Page) overMax(queues []QueueEffect, most Rows) []string {
	over := slices.DeleteFunc(slices.Clone(queues), func(q QueueEffect) bool { return q.OverMax == nil })
	if len(over) == 0 {
		return nil
	}
	p.section("Queues that would be left over their max")
	shown, rest := first(p, over, most, "queues")
	table := Table{Columns: []Column{{Title: "QUEUE", Shrink: 16}, {Title: "WOULD HOLD"}, {Title: "MAX"}, {Title: "OVER BY"}}}
	for _, q := range shown {
		table.Row(p.queueName(q.Queue), brief(Plain, q.After.Allocated), brief(Plain, q.After.Max), brief(Bold, q.OverMax))
	}
	p.indented(&table)
	rest()
	p.Line(Faint.Text("  A max kills nothing: it stops new grants until the queue is back under it."))
	return []string{Count(len(over), "queue") + " would be left over a max"}
}

// accessLosses has a line for each who loses a right on the same terms, in however many queues.
func (p *Page) accessLosses(losses []AccessLoss, most Rows) []string {
	type key struct{ who, right, terms string }
	type line struct {
		key
		queues []string
		apps   int
	}
	var lines []*line
	byKey, people := map[key]*line{}, map[string]bool{}
	for _, loss := range losses {
		k := key{loss.who(), map[wire.AccessRight]string{wire.SubmitRight: "submit to", wire.AdminRight: "administer"}[loss.Right], loss.terms()}
		if byKey[k] == nil {
			byKey[k] = &line{key: k}
			lines = append(lines, byKey[k])
		}
		byKey[k].queues, byKey[k].apps, people[k.who] = append(byKey[k].queues, string(loss.Queue)), byKey[k].apps+loss.Apps, true
	}
	if len(lines) == 0 {
		return nil
	}
	p.section("Who would lose access")
	shown, rest := first(p, lines, most, "losses")
	for _, l := range shown {
		const fewQueues = 3
		queues, apps := strings.Join(l.queues, ", "), ""
		if most > 0 {
			queues = some(l.queues, fewQueues)
		}
		if l.apps > 0 {
			apps = " (" + Count(l.apps, "live app") + ")"
		}
		p.Hanging(Bad.Text("  - "), Bold.Text(l.who), Faint.Text(apps), Plain.Textf(" could no longer %s %s%s", l.right, queues, l.terms))
	}
	rest()
	if everyone := (&AccessLoss{User: config.Everyone}).who(); people[everyone] {
		return []string{"anyone not listed would lose some access"}
	}
	if len(people) == 1 {
		return []string{lines[0].who + " would lose access"}
	}
	return []string{fmt.Sprintf("%d users and groups would lose access", len(people))}
}

func (l *AccessLoss) who() string {
	switch l.User {
	case "":
		return "group " + string(l.Group)
	case config.Everyone:
		return "anyone not listed"
	}
	return "user " + string(l.User)
}

func (l *AccessLoss) terms() (terms string) {
	if len(l.IfGroups) > 0 {
		terms = ", if they do so through group " + strings.Join(l.IfGroups, " or ")
	}
	if len(l.UnlessGroups) > 0 && l.User != config.Everyone {
		terms += ", except through group " + strings.Join(l.UnlessGroups, " or ")
	}
	return terms
}
