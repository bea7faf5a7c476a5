package web

import (
	"context"
	"errors"
	"io"
	"math"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// tailBytes is how much of the end of each of a task's outputs is shown.
const tailBytes = 64 << 10

type logsForm struct {
	Stdout tail `json:"stdout"`
	Stderr tail `json:"stderr"`
	// Problems say why some may be missing.
	Problems []string `json:"problems"`
}

type tail struct {
	// Data is sent in base64, since it need not be text.
	Data []byte `json:"data"`
	// Written counts all that the task wrote there.
	Written int64 `json:"written"`
}

func (t *tail) add(chunk *heddlev1.LogChunk) {
	if chunk.GetOffset() != t.Written { // The node has dropped what came between.
		t.Data = nil
	}
	t.Data = append(t.Data, chunk.GetData()...)
	t.Data, t.Written = t.Data[max(len(t.Data)-tailBytes, 0):], chunk.GetOffset()+int64(len(chunk.GetData()))
}

// showLogs reads through the API as the viewer, so that its access table and its audit log apply.
func (d *Dashboard) showLogs(ctx context.Context, r request) (*logsForm, error) {
	id, idErr := r.appID("id")
	index, indexErr := r.number("index", 0)
	if err := errors.Join(idErr, indexErr); err != nil {
		return nil, err
	}
	if r.viewer == nil {
		return nil, model.Refuse(model.Denied, "", "only an app's owner and the admins of its queue may read its logs, once they have signed in")
	}
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, r.viewer.Metadata))
	defer cancel()
	stream, err := d.options.Apps.ReadLogs(ctx, &heddlev1.ReadLogsRequest{AppId: id.String(), Index: new(int32(min(index, math.MaxInt32)))})
	form := &logsForm{Stdout: tail{Data: []byte{}}, Stderr: tail{Data: []byte{}}, Problems: []string{}}
	for err == nil {
		var step *heddlev1.ReadLogsResponse
		step, err = stream.Recv()
		switch entry := step.GetEntry(); {
		case step.GetProblem() != "" && step.GetNode() == r.Get("node"):
			form.Problems = append(form.Problems, step.GetProblem())
		case entry.GetChunk() == nil || entry.GetContainerId() != r.Get("container"):
		case entry.GetChunk().GetStream() == heddlev1.LogStream_LOG_STREAM_STDERR:
			form.Stderr.add(entry.GetChunk())
		default:
			form.Stdout.add(entry.GetChunk())
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, invalid("the logs could not be read: %s", status.Convert(err).Message())
	}
	return form, nil
}
