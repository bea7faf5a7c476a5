package httpapi

import (
	"bytes"
	"context"
	"io"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/format/textfile"
	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// codec is protobuf's JSON, except that a job is as in a job file.
type codec struct{ runtime.JSONPb }

func newCodec() *codec {
	// A script can then read a count that is 0. Unknown fields are refused, as by default.
	return &codec{runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}}
}

func (c *codec) NewDecoder(r io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(into any) error {
		body, err := io.ReadAll(r)
		if err != nil {
			return err
		}
		if job, isJob := into.(**heddlev1.Job); isJob {
			parsed, err := jobfile.Parse(body)
			if err == nil {
				*job = wire.Job(parsed)
			}
			return err
		}
		text := bytes.TrimSpace(textfile.Decode(body))
		if len(text) == 0 {
			return nil
		}
		return protojson.Unmarshal(text, into.(proto.Message)) // Every other body is a whole request.
	})
}

// rewriteResponse gives a job in the form in which it can be submitted again.
func rewriteResponse(_ context.Context, response proto.Message) (any, error) {
	reply, hasJob := response.(*heddlev1.GetJobResponse)
	if !hasJob {
		return response, nil
	}
	job, err := wire.ParseJob(reply.GetJob())
	if err != nil {
		return nil, err
	}
	return struct {
		Job *jobfile.File `json:"job"`
	}{jobfile.NewFile(job)}, nil
}
