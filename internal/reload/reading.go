package reload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/watch"
)

// File is where the queue file is read from.
type File interface {
	Read() (watch.Content, error)
}

// reading is the file at one instant.
type reading struct {
	watch.Content
	err error
	// parse sets one of these.
	config   *config.Config
	problems config.Problems
}

func (r *Reloader) read() *reading {
	content, err := r.File.Read()
	return &reading{Content: content, err: err}
}

// awaitClosed gives a writer a moment to finish.
func (r *Reloader) awaitClosed(ctx context.Context) {
	for began := time.Now(); r.read().Open && time.Since(began) < closeWait; {
		if !pause(ctx) {
			return
		}
	}
}

func (r *reading) sameContent(other *reading) bool {
	return bytes.Equal(r.Data, other.Data) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

func (r *reading) same(other *reading) bool { return r.Open == other.Open && r.sameContent(other) }

func (r *reading) parse(path string) {
	if r.config != nil || r.problems != nil {
		return
	}
	err := r.err
	if err == nil {
		r.config, err = config.Parse(r.Data)
	}
	if err != nil {
		r.problems = problemsOf(path, err)
	}
}

func problemsOf(path string, err error) config.Problems {
	if problems, ok := errors.AsType[config.Problems](err); ok {
		for i := range problems {
			problems[i].File = path
		}
		return problems
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return config.Problems{{File: path, Message: "cannot be read: " + unreadable.Err.Error()}}
	}
	return config.Problems{{File: path, Message: err.Error()}}
}
