package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/resource"
)

// none stands for 0 in a table, so that the figures that matter stand out.
func none() Text { return Faint.Text("-") }

func tally(style Style, count int) Text {
	if count == 0 {
		return none()
	}
	return style.Text(strconv.Itoa(count))
}

func figure(style Style, name resource.Name, value float64) Text {
	if value == 0 {
		return none()
	}
	return style.Text(Amount(name, value))
}

// brief is Resources.String for a cell: memory is known by its unit.
func brief(style Style, resources Resources) Text {
	var parts []string
	for _, name := range resources.names() {
		switch {
		case resources[name] == 0:
		case name == resource.Memory:
			parts = append(parts, Amount(name, resources[name]))
		default:
			parts = append(parts, Amount(name, resources[name])+" "+string(name))
		}
	}
	if len(parts) == 0 {
		return none()
	}
	return style.Text(strings.Join(parts, ", "))
}

// queueName leaves out "root." on a narrow terminal. Every command takes either form.
func (p *Page) queueName(path config.Path) Text {
	const roomy = 100
	if p.Interactive() && p.Width < roomy {
		return Plain.Text(strings.TrimPrefix(string(path), string(config.Root)+"."))
	}
	return Plain.Text(string(path))
}

// some lists the first few items, and counts the rest.
func some(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// fieldWidth is the room for the label of a field.
const fieldWidth = 11

// field adds a labelled line; with no label, a further line of the field above.
func (p *Page) field(label string, parts ...Text) {
	p.Hanging(Faint.Textf("%-*s", fieldWidth, label), parts...)
}

// fieldTable adds a table as the value of a field.
func (p *Page) fieldTable(label string, table *Table) {
	inner := Page{Terminal: p.Terminal}
	if p.Interactive() {
		inner.Width = max(p.Width-fieldWidth, 1)
	}
	inner.Table(table)
	for _, line := range inner.lines {
		p.Line(Faint.Textf("%-*s", fieldWidth, label), line)
		label = ""
	}
}
