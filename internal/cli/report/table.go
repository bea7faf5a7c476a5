package report

import "slices"

// Column describes one column of a table.
type Column struct {
	Title string
	// Right aligns the column as numbers are.
	Right bool
	// Shrink lets a narrow terminal cut the column to this many columns; with 0 it is never cut.
	Shrink int
	// Optional leaves the column out when every cell is empty.
	Optional bool
}

// Table is rows of cells, under a row of titles if any column has one.
type Table struct {
	Columns []Column
	rows    [][]Text
}

// Row adds a row, with one cell for each column.
func (t *Table) Row(cells ...Text) { t.rows = append(t.rows, cells) }

const columnGap = 2

// Table adds a table, with its columns aligned and, where they may be, cut to fit.
func (p *Page) Table(table *Table) {
	widths := table.widths()
	if p.Interactive() {
		table.shrink(widths, p.Width)
	}
	titles := make([]Text, len(table.Columns))
	for i, column := range table.Columns {
		titles[i] = Faint.Text(column.Title)
	}
	rows := table.rows
	if Join(titles...).width() > 0 {
		rows = slices.Concat([][]Text{titles}, rows)
	}
	for _, row := range rows {
		var line Text
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			cell = cell.clipped(widths[i])
			padding := spaces(widths[i] - cell.width())
			if table.Columns[i].Right {
				cell, padding = padding, cell
			}
			line = append(append(append(line, cell...), padding...), spaces(columnGap)...)
		}
		p.Line(line)
	}
}

// widths returns what each column needs, or 0 for one that is left out.
func (t *Table) widths() []int {
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		for _, row := range t.rows {
			widths[i] = max(widths[i], row[i].width())
		}
		if widths[i] > 0 || !column.Optional {
			widths[i] = max(widths[i], Plain.Text(column.Title).width())
		}
	}
	return widths
}

func totalWidth(widths []int) int {
	total := -columnGap
	for _, width := range widths {
		if width > 0 {
			total += width + columnGap
		}
	}
	return total
}

// shrink takes from the column with the most to spare until the table fits, or none has any.
func (t *Table) shrink(widths []int, room int) {
	for excess := totalWidth(widths) - room; excess > 0; excess-- {
		widest, mostSpare := 0, 0
		for i, column := range t.Columns {
			if spare := widths[i] - column.Shrink; column.Shrink > 0 && spare > mostSpare {
				widest, mostSpare = i, spare
			}
		}
		if mostSpare == 0 {
			return
		}
		widths[widest]--
	}
}
