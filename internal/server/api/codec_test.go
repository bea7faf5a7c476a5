package api

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

func TestASharedLaunchIsSentWholeAndNotCopied(t *testing.T) {
	process := &heddlev1.Process{Command: []string{"work"}, Env: map[string]string{"V": strings.Repeat("x", 100_000)}}
	encoded, err := proto.Marshal(&heddlev1.Launch{AppId: "app-1", Process: process})
	if err != nil {
		t.Fatal(err)
	}
	shared := func(l *heddlev1.Launch) { l.ProtoReflect().SetUnknown(encoded) }
	plain := func(l *heddlev1.Launch) { l.AppId, l.Process = "app-1", process }
	small := func(l *heddlev1.Launch) { l.AppId = "app-2" }
	response := func(large func(*heddlev1.Launch)) *heddlev1.ConnectNodeResponse {
		launch := func(id string, describe func(*heddlev1.Launch)) *heddlev1.NodeCommand {
			l := &heddlev1.Launch{Tasks: []*heddlev1.Task{{ContainerId: id}}}
			describe(l)
			return &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Launch{Launch: l}}
		}
		kill := &heddlev1.NodeCommand{Command: &heddlev1.NodeCommand_Kill{Kill: &heddlev1.Kill{ContainerId: "c-1-1"}}}
		return &heddlev1.ConnectNodeResponse{
			Commands: []*heddlev1.NodeCommand{kill, launch("c-1-2", large), launch("c-1-3", large), launch("c-1-4", small), kill},
			Position: &heddlev1.StatePosition{Revision: 7},
		}
	}
	parts, err := newCodec().Marshal(response(shared))
	if err != nil {
		t.Fatal(err)
	}
	got := &heddlev1.ConnectNodeResponse{}
	if err := proto.Unmarshal(parts.Materialize(), got); err != nil || !proto.Equal(got, response(plain)) {
		t.Errorf("a node reads %.500v, %v", got, err)
	}
	own := slices.DeleteFunc(parts, func(part mem.Buffer) bool { return part.Len() > 0 && &part.ReadOnlyData()[0] == &encoded[0] })
	if own.Len() > 200 {
		t.Errorf("the stream holds %d bytes of its own", own.Len())
	}
}
