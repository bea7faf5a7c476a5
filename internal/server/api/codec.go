package api

import (
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/heddle-sched/heddle/internal/server/manager"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// encodedMessage is a message that is sent as it is. It must not be changed afterwards.
type encodedMessage []byte

// codec is gRPC's, except that it sends bytes that many streams share without copying them. gRPC
// keeps what is to be sent until the peer takes it, so a copy for each stream would all be held at once.
type codec struct{ encoding.CodecV2 }

func newCodec() codec { return codec{encoding.GetCodecV2(protocodec.Name)} }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	switch message := message.(type) {
	case encodedMessage:
		return mem.BufferSlice{mem.SliceBuffer(message)}, nil
	case *heddlev1.ConnectNodeResponse:
		return c.marshalCommands(message)
	}
	return c.CodecV2.Marshal(message)
}

// marshalCommands relies on the rule that to join the encodings of two messages merges them.
func (c codec) marshalCommands(response *heddlev1.ConnectNodeResponse) (mem.BufferSlice, error) {
	var parts mem.BufferSlice
	all, from := response.GetCommands(), 0
	for i, command := range all {
		launch := command.GetLaunch()
		if launch == nil {
			continue
		}
		shared := launch.ProtoReflect().GetUnknown()
		if len(shared) < manager.LargeLaunchBytes {
			continue
		}
		head, err := proto.Marshal(&heddlev1.ConnectNodeResponse{Commands: all[from:i]})
		if err != nil {
			return nil, err
		}
		rest, err := proto.Marshal(knownFields(launch))
		if err != nil {
			return nil, err
		}
		rest = append(openField(nil, command, "launch", len(rest)+len(shared)), rest...)
		head = append(openField(head, response, "commands", len(rest)+len(shared)), rest...)
		parts, from = append(parts, mem.SliceBuffer(head), mem.SliceBuffer(shared)), i+1
	}
	if from == 0 {
		return c.CodecV2.Marshal(response)
	}
	tail := knownFields(response)
	tail.Commands = all[from:]
	encoded, err := proto.Marshal(tail)
	return append(parts, mem.SliceBuffer(encoded)), err
}

// openField appends the tag and the length of a field, whose bytes are to follow.
func openField(to []byte, of proto.Message, name protoreflect.Name, length int) []byte {
	number := of.ProtoReflect().Descriptor().Fields().ByName(name).Number()
	return protowire.AppendVarint(protowire.AppendTag(to, number, protowire.BytesType), uint64(length))
}

// knownFields returns a shallow copy of a message, less its unknown fields.
func knownFields[M proto.Message](message M) M {
	known := message.ProtoReflect().New()
	for field, value := range message.ProtoReflect().Range {
		known.Set(field, value)
	}
	return known.Interface().(M)
}
