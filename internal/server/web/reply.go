package web

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	maxBuilders = 8
	// maxQuery bounds a request's query, and maxSearch what is typed in a search box, in bytes.
	maxQuery  = 32 << 10
	maxSearch = 1024
	// packFrom is the size from which a reply is worth compressing.
	packFrom = 4 << 10
)

// request is a question about the present term.
type request struct {
	Term
	url.Values
	// viewer is set only on private routes, and there only for a user who has signed in.
	viewer *Viewer
}

// search returns the text of a search box, in lower case.
func (r request) search(name string) (string, error) {
	if text := r.Get(name); len(text) <= maxSearch {
		return strings.ToLower(strings.TrimSpace(text)), nil
	}
	return "", invalid("a search may be at most %d bytes long", maxSearch)
}

// number returns a whole number that is not negative, or otherwise if it is left out.
func (r request) number(name string, otherwise int) (int, error) {
	if r.Get(name) == "" {
		return otherwise, nil
	}
	number, err := strconv.Atoi(r.Get(name))
	if err != nil || number < 0 {
		return 0, invalid("%s must be a whole number, not %.64q", name, r.Get(name))
	}
	return number, nil
}

func invalid(format string, args ...any) error {
	return &model.Refusal{Code: model.Invalid, Message: fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) error {
	return &model.Refusal{Code: model.NotFound, Message: fmt.Sprintf(format, args...)}
}

type replyKey struct {
	manager     Manager
	name, query string
	viewer      string
}

// reply is JSON, ready to send to any number of viewers.
type reply struct {
	body   []byte
	packed bool
	tag    string
}

// route serves what build returns, as JSON that viewers share.
func route[Form any](d *Dashboard, name string, build func(context.Context, request) (Form, error)) {
	routeFor(d, name, func(*http.Request) *Viewer { return nil }, build)
}

// routeFor shares a reply only among those for whom viewerOf gives the same viewer.
func routeFor[Form any](d *Dashboard, name string, viewerOf func(*http.Request) *Viewer, build func(context.Context, request) (Form, error)) {
	d.routes.HandleFunc("GET "+Prefix+"data/"+name, func(w http.ResponseWriter, r *http.Request) {
		if len(r.URL.RawQuery) > maxQuery {
			fail(w, invalid("the query may be at most %d bytes long", maxQuery))
			return
		}
		state := d.options.ServerState()
		if state.Role != Leading {
			fail(w, errors.New("this server is not leading"))
			return
		}
		asked := request{state.Term, r.URL.Query(), viewerOf(r)}
		key := replyKey{manager: asked.Manager, name: name, query: asked.Encode()}
		if asked.viewer != nil {
			key.viewer = asked.viewer.Credential
		}
		shared, err := d.replies.get(r.Context(), key, func(ctx context.Context) (*reply, error) {
			select {
			case d.builders <- struct{}{}:
				defer func() { <-d.builders }()
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			form, err := build(ctx, asked)
			if err != nil {
				return nil, err
			}
			return newReply(form)
		})
		if err != nil {
			fail(w, err)
			return
		}
		shared.send(w, r)
	})
}

func newReply(form any) (*reply, error) {
	body, err := json.Marshal(form)
	if err != nil {
		return nil, err
	}
	if len(body) < packFrom {
		return &reply{body: body, tag: tagOf(body)}, nil
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(body)
	err = errors.Join(err, packer.Close())
	return &reply{body: packed.Bytes(), packed: true, tag: tagOf(body)}, err
}

func (a *reply) send(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Vary", "Accept-Encoding")
	if unchanged(w, r, a.tag) {
		return
	}
	var body io.Reader = bytes.NewReader(a.body)
	if a.packed && strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
	} else if a.packed {
		var err error
		body, err = gzip.NewReader(body)
		if err != nil {
			fail(w, err)
			return
		}
	}
	_, _ = io.Copy(w, body) // A viewer who has gone needs no answer.
}

func tagOf(content []byte) string {
	digest := sha256.Sum256(content)
	return fmt.Sprintf(`W/"%x"`, digest[:12])
}

// unchanged tags a response, and ends it if the viewer has that very content.
func unchanged(w http.ResponseWriter, r *http.Request, tag string) bool {
	w.Header().Set("ETag", tag)
	if r.Header.Get("If-None-Match") != tag {
		return false
	}
	w.WriteHeader(http.StatusNotModified)
	return true
}

func fail(w http.ResponseWriter, err error) {
	refusal, refused := errors.AsType[*model.Refusal](err)
	switch {
	case refused && refusal.Code == model.NotFound:
		http.Error(w, refusal.Message, http.StatusNotFound)
	case refused && refusal.Code == model.Denied:
		http.Error(w, refusal.Message, http.StatusForbidden)
	case refused:
		http.Error(w, refusal.Message, http.StatusBadRequest)
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(w, "the scheduling loop does not answer", http.StatusServiceUnavailable)
	default:
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}
