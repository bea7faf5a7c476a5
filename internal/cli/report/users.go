package report

import (
	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Users adds a table of what each user has in each leaf queue, with a row for every resource that
// they hold or wait for.
func (p *Page) Users(totals *model.Totals) {
	if len(totals.Users) == 0 {
		p.Linef("No users.")
		return
	}
	parents := map[config.Path]bool{}
	for i := range totals.Users {
		parents[totals.Users[i].Queue.Parent()] = true
	}
	table := Table{Columns: []Column{
		{Title: "QUEUE", Shrink: 8}, {Title: "USER", Shrink: 8}, {Title: "APPS", Right: true}, {Title: "WAITING", Right: true},
		{Title: "RESOURCE", Shrink: 8}, {Title: "USED", Right: true}, {Title: "PENDING", Right: true}, {Title: "AVAILABLE", Right: true},
		{Title: "HISTORY", Optional: true},
	}}
	for i := range totals.Users {
		user := &totals.Users[i]
		if parents[user.Queue] {
			continue
		}
		queue, who := p.queueName(user.Queue), Plain.Text(string(user.User))
		apps, waiting := tally(Plain, user.AppsRunning+user.AppsPending), tally(Accent, user.AppsPending)
		history := historyCell(user.History)
		for k, name := range totals.Kinds {
			if k == 0 || user.Allocated[k]+user.Pending[k] > 0 {
				table.Row(queue, who, apps, waiting, Faint.Text(string(name)),
					figure(Plain, name, user.Allocated[k]), figure(Accent, name, user.Pending[k]), figure(Plain, name, user.Available[k]), history)
				queue, who, apps, waiting, history = nil, nil, nil, nil, nil
			}
		}
	}
	p.Table(&table)
}
