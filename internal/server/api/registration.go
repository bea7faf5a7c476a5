package api

import (
	"log/slog"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/heddle-sched/heddle/internal/rpc/wire"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// maxRegistrationBytes bounds the parts of a registration together. It is some two million containers.
const maxRegistrationBytes = 64 << 20

// receiveRegistration returns a stream's Register, with the containers of any parts that came before it.
func receiveRegistration(stream heddlev1.NodeService_ConnectNodeServer, log *slog.Logger) (*heddlev1.ConnectNodeRequest, error) {
	message, err := joinParts(stream)
	if status.Code(err) == codes.ResourceExhausted {
		log.Warn("a node cannot register, because it lists too many containers; if its agent is older than this server, upgrade it",
			"from", hostOf(stream.Context()), "error", status.Convert(err).Message())
	}
	return message, err
}

func joinParts(stream heddlev1.NodeService_ConnectNodeServer) (*heddlev1.ConnectNodeRequest, error) {
	message, err := firstMessage(stream)
	// The caller's right to the name was checked for the first message alone.
	name, parts := nodeNamed(message), &heddlev1.RegisterPart{}
	for size := 0; err == nil && message.GetRegisterPart() != nil; message, err = firstMessage(stream) {
		part := message.GetRegisterPart()
		size += proto.Size(part)
		if size > maxRegistrationBytes {
			return nil, status.Errorf(codes.ResourceExhausted, "the registration of node %.253q takes more than %d MiB", name, maxRegistrationBytes>>20)
		}
		parts.Running, parts.Completed = append(parts.Running, part.GetRunning()...), append(parts.Completed, part.GetCompleted()...)
	}
	register := message.GetRegister()
	if err != nil || register == nil {
		return message, err // The manager has the words for a message of another kind.
	}
	if nodeNamed(message) != name {
		return nil, wire.Invalid("register.node.name", "is not the node that the first register_part named")
	}
	register.Running = slices.Concat(parts.GetRunning(), register.GetRunning())
	register.Completed = slices.Concat(parts.GetCompleted(), register.GetCompleted())
	return message, nil
}
