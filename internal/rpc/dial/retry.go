package dial

import (
	"context"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/sleep"
)

const retryInterval = 100 * time.Millisecond

// Invoke makes a call. See Connect for when it is made more than once.
func (c *Conn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	for began := time.Now(); ; {
		err := c.invokeOnLeader(ctx, method, request, reply, options...)
		if !c.retries || status.Code(err) != codes.Unavailable || !protocol.IsNotLeading(err) && !repeatable(method) {
			return err
		}
		if time.Since(began) >= leaderWait || !sleep.For(ctx, retryInterval) {
			return c.currentRoute().explain(err)
		}
	}
}

// repeatable reports whether a method, such as /heddle.v1.AdminService/ListNodes, declares that
// it does no harm when it is called twice.
func repeatable(method string) bool {
	name := protoreflect.FullName(strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", "."))
	descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(name)
	if err != nil {
		return false
	}
	options, _ := descriptor.Options().(*descriptorpb.MethodOptions)
	return options.GetIdempotencyLevel() != descriptorpb.MethodOptions_IDEMPOTENCY_UNKNOWN
}
