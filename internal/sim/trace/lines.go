package trace

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// builder makes a Log of the lines of a file.
type builder struct {
	log Log
	// records counts the lines that were about a job.
	records int
	// titles holds the lines above the first job, which come again where logs were joined.
	titles map[string]bool
	// notAJob says why the last of them was not one.
	notAJob error
	// parts joins the partial runs of each checkpointed job, by its number.
	parts map[int64]Job
	// unusable has the numbers of the jobs that are skipped.
	unusable []int64
}

// maxTitles keeps a file of some other sort from being read to its end.
const maxTitles = 20

func (b *builder) add(line string, number int) error {
	line, _, _ = strings.Cut(line, ";")
	if strings.ContainsRune(line, 0) {
		return errors.New("this is not text: a log is UTF-8, or UTF-16 with a byte-order mark, and may be gzipped")
	}
	if strings.ContainsRune(line, '\ufeff') {
		return errors.New("a byte-order mark is inside the log, as when files are joined: remove it")
	}
	fields := strings.Fields(line)
	if len(fields) == 0 || b.titles[line] {
		return nil
	}
	job, partial, err := parseRecord(fields)
	switch {
	case err != nil && b.records == 0 && len(b.titles) < maxTitles && isTitle(fields):
		b.titles[line], b.notAJob = true, fmt.Errorf("line %d: %w", number, err)
		return nil
	case err != nil:
		return err
	}
	b.records++
	job.Line = number
	if partial {
		b.addPart(job)
	} else {
		b.addJob(job)
	}
	return nil
}

// isTitle tells a heading or the names of the columns from a job with a slip in it.
func isTitle(fields []string) bool {
	figures := 0
	for _, field := range fields {
		if strings.Trim(field, `0123456789.,+-"`) == "" && strings.ContainsAny(field, "0123456789") {
			figures++
		}
	}
	return 2*figures <= len(fields)
}

func (b *builder) addJob(job Job) {
	if job.Tasks > 0 && job.Submit >= 0 && job.Runtime >= 0 {
		b.log.Jobs = append(b.log.Jobs, job)
	} else {
		b.unusable = append(b.unusable, job.Number)
	}
}

// addPart adds up a job's run times. Only its first part has the submit time.
func (b *builder) addPart(part Job) {
	job, begun := b.parts[part.Number]
	switch {
	case !begun:
		job = part
	case job.Runtime < 0 || part.Runtime < 0 || job.Runtime+part.Runtime > maxSeconds*time.Second:
		job.Runtime = -1
	default:
		job.Runtime, job.Tasks = job.Runtime+part.Runtime, max(job.Tasks, part.Tasks)
	}
	b.parts[part.Number] = job
}

// finish counts a checkpointed job once: by its summary line, or else by its parts.
func (b *builder) finish() (*Log, error) {
	switch {
	case b.records == 0 && b.notAJob != nil:
		return nil, b.notAJob
	case b.records == 0:
		return nil, errors.New("the log has no jobs")
	}
	for i := range b.log.Jobs {
		delete(b.parts, b.log.Jobs[i].Number)
	}
	for _, number := range b.unusable {
		delete(b.parts, number)
	}
	for _, job := range b.parts {
		b.addJob(job)
	}
	b.log.Skipped = len(b.unusable)
	b.log.order()
	return &b.log, nil
}
