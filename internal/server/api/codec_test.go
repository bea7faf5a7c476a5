package api

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestASharedProcessIsSentWholeAndNotCopied(t *testing.T) {
	process := &heddlev1.Process{Command: []string{"work"}, Env: map[string]string{"V": strings.Repeat("x", 100_000)}}
	encoded, err := proto.Marshal(process)
	if err != nil {
		t.Fatal(err)
	}
	shared := &heddlev1.Process{}
	shared.ProtoReflect().SetUnknown(encoded)
	response := func(large *heddlev1.Process) *heddlev1.ConnectNodeResponse {
		launch := func(id string, p *heddlev1.Process) *heddlev1.NodeCommand {
			return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Launch{Launch: &heddlev1.Launch{AppId: "app-1", Process: p, Tasks: []*heddlev1.Task{{ContainerId: id}}}}}
		}
		kill := &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Kill{Kill: &heddlev1.Kill{ContainerId: "c-1-1"}}}
		return &heddlev1.ConnectNodeResponse{
			Commands: []*heddlev1.NodeCommand{kill, launch("c-1-2", large), launch("c-1-3", large), launch("c-1-4", nil), kill},
			Position: &heddlev1.StatePosition{Revision: 7},
		}
	}
	parts, err := newCodec().Marshal(response(shared))
	if err != nil {
		t.Fatal(err)
	}
	got := &heddlev1.ConnectNodeResponse{}
	if err := proto.Unmarshal(parts.Materialize(), got); err != nil || !proto.Equal(got, response(process)) {
		t.Errorf("a node reads %.500v, %v", got, err)
	}
	own := slices.DeleteFunc(parts, func(part mem.Buffer) bool { return part.Len() > 0 && &part.ReadOnlyData()[0] == &encoded[0] })
	if own.Len() > 200 {
		t.Errorf("the stream holds %d bytes of its own", own.Len())
	}
}
