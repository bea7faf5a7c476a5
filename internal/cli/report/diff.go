package report

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Rows is how many items of each list a page shows; 0 is all of them.
type Rows int

// first returns the items to show, and a function that adds a line about the rest.
func first[Item any](p *Page, items []Item, most Rows, what string) (shown []Item, rest func()) {
	if most == 0 || len(items) <= int(most)+1 {
		return items, func() {}
	}
	return items[:most], func() { p.Line(Faint.Textf("  … and %d more %s; --all lists them", len(items)-int(most), what)) }
}

// section starts a part of a page.
func (p *Page) section(title string) {
	if p.Len() > 0 {
		p.Line()
	}
	p.Line(Bold.Text(title))
}

// indented adds a table, set in from the left.
func (p *Page) indented(table *Table) {
	const by = 2
	inner := Page{Terminal: p.Terminal}
	if p.Interactive() {
		inner.Width = max(p.Width-by, 1)
	}
	inner.Table(table)
	for _, line := range inner.lines {
		p.Line(spaces(by), line)
	}
}

func arrow() Text { return Faint.Text(" → ") }

// Diff adds how two configs differ.
func (p *Page) Diff(d *effective.Changes, most Rows) { p.diff(d, nil, most) }

// diff takes the number of apps in each queue that would begin to drain.
func (p *Page) diff(d *effective.Changes, draining map[config.Path]int, most Rows) {
	settings := map[config.Path][]effective.Difference{}
	for _, setting := range d.Settings {
		settings[setting.Queue] = append(settings[setting.Queue], setting)
	}
	own := newOutline(d, settings, draining)
	if len(own.added)+len(own.changed)+len(d.Moved)+len(own.draining)+len(own.removed) > 0 {
		p.section("Queues")
	}
	list := func(paths []config.Path, sign Text, what string, note func(config.Path) string) {
		shown, rest := first(p, paths, most, what)
		for _, path := range shown {
			p.Line(spaces(2), sign, Plain.Text(" "+string(path)), Faint.Text("  "+note(path)))
			p.settings(6, settings[path], what == "added")
		}
		rest()
	}
	nothing := func(config.Path) string { return "" }
	list(own.added, Good.Text("+"), "added", nothing)
	list(own.changed, Notice.Text("~"), "changed", nothing)
	list(own.moved, Accent.Text(">"), "moved", func(path config.Path) string { return "moved from " + string(own.origins[path]) })
	list(own.draining, Bad.Text("-"), "draining", func(path config.Path) string { return "drains, with " + Count(draining[path], "app") })
	list(own.removed, Bad.Text("-"), "removed", func(config.Path) string { return "removed" })
	if len(settings[""]) > 0 {
		p.section("Settings")
		shown, rest := first(p, settings[""], most, "settings")
		p.settings(2, shown, false)
		rest()
	}
	if d.SettingsOmitted > 0 {
		p.Line(Faint.Textf("  … and %s that there was no room to keep", Count(d.SettingsOmitted, "changed setting")))
	}
}

// outline has each queue that a diff mentions, once.
type outline struct {
	added, changed, moved, draining, removed []config.Path
	origins                                  map[config.Path]config.Path
}

// outline leaves out the queues that only inherit a change.
func newOutline(d *effective.Changes, settings map[config.Path][]effective.Difference, draining map[config.Path]int) outline {
	o := outline{added: d.Added, origins: map[config.Path]config.Path{}}
	renamed := map[config.Path]config.Path{}
	for _, move := range d.Moved {
		o.moved, o.origins[move.To], renamed[move.From] = append(o.moved, move.To), move.From, move.To
	}
	for _, change := range d.Changed {
		if o.origins[change.Queue] == "" && (len(settings[change.Queue]) > 0 || d.SettingsOmitted > 0) {
			o.changed = append(o.changed, change.Queue)
		}
	}
	o.draining = slices.Sorted(maps.Keys(draining))
	for _, path := range d.Removed {
		// One that drains goes along with a parent that moves.
		if parent := renamed[path.Parent()]; parent != "" {
			renamed[path] = parent.Child(path.Name())
		}
		if _, drains := draining[cmp.Or(renamed[path], path)]; !drains {
			o.removed = append(o.removed, path)
		}
	}
	return o
}

func (p *Page) settings(indent int, all []effective.Difference, fresh bool) {
	width := 0
	for _, s := range all {
		width = max(width, len(s.Key))
	}
	value := func(style Style, yaml string) Text {
		if yaml == "" {
			return Faint.Text("none")
		}
		return style.Text(yaml)
	}
	for _, s := range all {
		change := value(Good, s.After)
		if !fresh {
			change = Join(value(Bad, s.Before), arrow(), change)
		}
		if s.Heirs > 0 {
			change = Join(change, Faint.Textf("  and in %s below", Count(s.Heirs, "queue")))
		}
		p.Hanging(Join(spaces(indent), Plain.Textf("%-*s  ", width, s.Key)), change)
	}
}

// History adds a table of versions, newest first.
func (p *Page) History(versions []Version, now model.Time) {
	table := Table{Columns: []Column{
		{Title: "VERSION", Right: true}, {Title: "AGE", Right: true}, {Title: "HOW"}, {Title: "WHO", Shrink: 8}, {Title: "FROM", Shrink: 12},
		{Title: "CHANGES", Shrink: 20}, {Title: "MESSAGE", Optional: true, Shrink: 12},
	}}
	for i := range versions {
		v := &versions[i]
		who, changes := none(), "the first version"
		if v.User != "" {
			who = Plain.Text(string(v.User))
		}
		if v.Changes != nil {
			changes = v.Changes.String()
		}
		table.Row(Plain.Textf("%d", v.Version), Plain.Text(secondsText(Seconds(now)-v.AppliedAt)), Plain.Text(v.how()), who,
			Plain.Text(v.origin()), Plain.Text(changes), Plain.Text(v.Message))
	}
	p.Table(&table)
}

// Version adds one version in full.
func (p *Page) Version(v *Version, most Rows) {
	p.section(fmt.Sprintf("Version %d", v.Version))
	p.field("Applied", Plain.Text(time.Unix(int64(v.AppliedAt), 0).Format("2006-01-02 15:04:05 MST")))
	for _, field := range [][2]string{{"How", v.how()}, {"Who", string(v.User)}, {"From", v.origin()}, {"Message", v.Message}} {
		if field[1] != "" {
			p.field(field[0], Plain.Text(field[1]))
		}
	}
	switch {
	case v.Changes == nil:
		p.field("Changes", Plain.Text("none: it is the first"))
	case v.Changes.IsEmpty():
		p.field("Changes", Plain.Text("only in how the file is written"))
	default:
		p.Diff(v.Changes, most)
	}
}

func (v *Version) how() string {
	if v.RestoredVersion != 0 {
		return fmt.Sprintf("%s to %d", v.Source, v.RestoredVersion)
	}
	return v.Source
}

func (v *Version) origin() string {
	if v.Host == "" || v.File == "" {
		return v.Host + v.File
	}
	return net.JoinHostPort(v.Host, v.File)
}

// secondsText writes a number of seconds.
func secondsText(seconds float64) string {
	return Duration(time.Duration(seconds * float64(time.Second)))
}
