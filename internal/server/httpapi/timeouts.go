package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
)

// transferTimeout is how long a caller may take to send its body, or to take one part of the reply.
const transferTimeout = time.Minute

// readBody replaces a request's body with a copy in memory.
func readBody(w http.ResponseWriter, r *http.Request) error {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(transferTimeout)) // A connection that has gone fails the read too.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, protocol.MaxRequestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &runtime.HTTPStatusError{
			HTTPStatus: http.StatusRequestEntityTooLarge,
			Err:        status.Errorf(codes.ResourceExhausted, "the body is larger than %d MiB", protocol.MaxRequestBytes>>20),
		}
	} else if err != nil {
		return status.Errorf(codes.InvalidArgument, "the body could not be read: %v", err)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	return control.SetReadDeadline(time.Time{})
}

// pacedWriter times each write, in place of the whole reply, since a watch may last for days.
type pacedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func newPacedWriter(w http.ResponseWriter) pacedWriter {
	paced := pacedWriter{w, http.NewResponseController(w)}
	paced.allowSilence()
	return paced
}

// These fail only for a connection that has gone, and then so does the next write.
func (w pacedWriter) expectProgress() {
	_ = w.control.SetWriteDeadline(time.Now().Add(transferTimeout))
}
func (w pacedWriter) allowSilence() { _ = w.control.SetWriteDeadline(time.Time{}) }

func (w pacedWriter) Write(data []byte) (int, error) {
	w.expectProgress()
	defer w.allowSilence()
	return w.ResponseWriter.Write(data)
}

func (w pacedWriter) FlushError() error {
	w.expectProgress()
	defer w.allowSilence()
	return w.control.Flush()
}
