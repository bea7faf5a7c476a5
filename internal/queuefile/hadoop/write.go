package hadoop

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/effective"
)

// write makes the queue file, with each note above its queue and the rest at the top.
func (im *importer) write(result *Result) []byte {
	notesOf := map[config.Path][]Note{}
	for _, note := range result.Notes {
		notesOf[note.Queue] = append(notesOf[note.Queue], note)
	}
	comments := effective.Comments{Queues: map[config.Path]string{}, Rules: im.headings}
	for queue, notes := range notesOf {
		comments.Queues[queue] = im.comment(notes)
	}
	const maxName = 200
	file := fmt.Appendf(nil, "# Imported from %s, a file of YARN's %s scheduler.\n", printable(filepath.Base(im.file), maxName), result.Scheduler)
	if general := comments.Queues[""]; general != "" {
		file = fmt.Appendf(file, "#\n%s\n", general)
	}
	return append(file, effective.Short(im.cfg, comments)...)
}

func (im *importer) comment(notes []Note) string {
	const width = 96
	var lines []string
	for _, note := range notes {
		place := "not set"
		if note.Line > 0 {
			place = "line " + strconv.Itoa(note.Line)
		}
		if note.File != printable(im.file, len(note.File)) {
			place = strings.TrimSuffix(filepath.Base(note.File)+", "+place, ", not set")
		}
		lines = append(lines, fmt.Sprintf("# %s: %s (%s)", note.Fate, note.subject(), place), "#  ")
		for word := range strings.FieldsSeq(note.Message) {
			if len(lines[len(lines)-1])+len(word) > width {
				lines = append(lines, "#  ")
			}
			lines[len(lines)-1] += " " + word
		}
	}
	return strings.Join(lines, "\n")
}
