package reload

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/queuefile/watch"
	"github.com/heddle-sched/heddle/internal/sleep"
)

// File is where the queue file is read from.
type File interface {
	Read() (watch.Content, error)
}

// reading is the file at one instant.
type reading struct {
	watch.Content
	err error
	// digest is worked out when it is first needed.
	digest string
	// parse sets one of these.
	config   *config.Config
	problems config.Problems
}

func (o *Options) read() *reading {
	now, err := o.File.Read()
	return &reading{Content: now, err: err}
}

// content is what a file held. After a restart only its digest may be known.
type content struct {
	digest string
	data   []byte
}

// content is the zero value for a file that could not be read.
func (r *reading) content() content {
	if r.digest == "" && r.err == nil {
		r.digest = digestOf(r.Data)
	}
	return content{r.digest, r.Data}
}

func digestOf(data []byte) string {
	digest := sha256.Sum256(data)
	return hex.EncodeToString(digest[:])
}

// awaitClosed gives a writer a moment to finish.
func (o *Options) awaitClosed(ctx context.Context) {
	for began := time.Now(); o.read().Open && time.Since(began) < closeWait; {
		if !sleep.For(ctx, pollInterval) {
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
