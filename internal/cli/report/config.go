package report

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/resource"
)

// Config adds the tree of a queue file, with the settings that decide who gets what.
func (p *Page) Config(cfg *config.Config) {
	queues := slices.Collect(cfg.Queues())
	paths := make([]config.Path, len(queues))
	for i, queue := range queues {
		paths[i] = queue.Path
	}
	table := Table{Columns: []Column{
		{Title: "QUEUE"}, {Title: "POLICY"}, {Title: "GUARANTEE", Optional: true},
		{Title: "WEIGHT", Optional: true, Right: true}, {Title: "MAX", Optional: true},
		{Title: "NOTES", Optional: true, Shrink: 12},
	}}
	for i, name := range branches(paths) {
		queue := queues[i]
		var weight Text
		if queue.Weight != 1 && queue.Path != config.Root {
			weight = Plain.Text(exact(queue.Weight))
		}
		table.Row(name, Plain.Text(string(queue.Policy)), Plain.Text(size(queue.Guarantee)), weight,
			Plain.Text(size(queue.Max)), Faint.Text(strings.Join(notes(queue), ", ")))
	}
	p.Table(&table)

	preemption := "off"
	switch {
	case cfg.Preemption.Enabled && cfg.Preemption.ObserveOnly:
		preemption = "observed only"
	case cfg.Preemption.Enabled:
		preemption = fmt.Sprintf("on, after %s, with %s of grace", cfg.Root.Preemption.After, cfg.Preemption.Grace)
	}
	p.Line()
	p.Linef("Preemption is %s.", preemption)
}

// Problems adds a labelled line for each error or warning about a queue file.
func (p *Page) Problems(label Text, problems []config.Problem) {
	for _, problem := range problems {
		p.Hanging(label, Plain.Text(problem.String()))
	}
}

// Changes adds an indented line for each difference between two queue files.
func (p *Page) Changes(changes *effective.Changes) {
	line := func(style Style, verb, format string, args ...any) {
		p.Hanging(style.Textf("  %-8s", verb), Plain.Textf(format, args...))
	}
	for _, path := range changes.Added {
		line(Good, "added", "%s", path)
	}
	for _, path := range changes.Removed {
		line(Bad, "removed", "%s", path)
	}
	for _, move := range changes.Moved {
		line(Notice, "moved", "%s to %s", move.From, move.To)
	}
	for _, change := range changes.Changed {
		line(Notice, "changed", "%s: %s", change.Queue, strings.Join(change.Keys, ", "))
	}
	for _, section := range changes.Sections {
		line(Notice, "changed", "%s", section)
	}
}

func exact(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func size(s config.Size) string {
	if s.All != nil {
		return exact(float64(*s.All)) + "%"
	}
	var parts []string
	for _, name := range slices.SortedFunc(maps.Keys(s.Kinds), resource.CompareNames) {
		if amount := s.Kinds[name]; amount.Relative {
			parts = append(parts, string(name)+"="+exact(float64(amount.Percent))+"%")
		} else {
			parts = append(parts, string(name)+"="+resource.FormatQuantity(name, amount.Quantity))
		}
	}
	return strings.Join(parts, ",")
}

func notes(queue *config.Queue) []string {
	var list []string
	add := func(applies bool, note string) {
		if applies {
			list = append(list, note)
		}
	}
	users := &queue.Users
	add(queue.Stopped, "stopped")
	add(queue.Strict && queue.IsLeaf(), "strict")
	add(queue.Order == config.Shortest && queue.IsLeaf(), "shortest first")
	add(queue.Preemption.Protected, "protected")
	add(queue.AutoCreate != nil, "creates queues")
	add(queue.MaxApps != nil || queue.MaxRunningApps != nil, "app limits")
	add(users.MinShare > 0 || len(users.Max) > 0 || users.MaxMultiple > 0 || users.MaxRunningApps != nil, "user limits")
	add(queue.ACL.Submit != nil || queue.ACL.Admin != nil, "acl")
	add(queue.Formerly != "", "formerly "+string(queue.Formerly))
	return list
}
