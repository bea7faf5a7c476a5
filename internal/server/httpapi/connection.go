package httpapi

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// Caller is the metadata that says who is calling.
type Caller = metadata.MD

// origin is the request that a call stands for.
type origin struct {
	caller  Caller
	request *http.Request
}

type originKey struct{}

// connection sends the caller's metadata, and none that grpc-gateway took from headers. It also
// refuses the query parameters that grpc-gateway would drop without a word.
type connection struct{ grpc.ClientConnInterface }

func (c connection) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	ctx, err := prepare(ctx, method)
	if err != nil {
		return err
	}
	return c.ClientConnInterface.Invoke(ctx, method, request, reply, options...)
}

func (c connection) NewStream(ctx context.Context, kind *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	ctx, err := prepare(ctx, method)
	if err != nil {
		return nil, err
	}
	return c.ClientConnInterface.NewStream(ctx, kind, method, options...)
}

func prepare(ctx context.Context, method string) (context.Context, error) {
	from := ctx.Value(originKey{}).(origin) // ServeHTTP puts it in every context.
	descriptor, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(method[1:], "/", ".")))
	if err != nil {
		return nil, err
	}
	return metadata.NewOutgoingContext(ctx, from.caller), checkQuery(from.request, descriptor.(protoreflect.MethodDescriptor).Input())
}

func checkQuery(r *http.Request, input protoreflect.MessageDescriptor) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return status.Errorf(codes.InvalidArgument, "the query is malformed: %v", err)
	}
	bodyHasAll := r.Method == http.MethodPost && input.Fields().ByName("job") == nil
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case bodyHasAll:
			return status.Errorf(codes.InvalidArgument, "this route takes its fields in a JSON body, and %.64q is in the query", name)
		case !hasField(input, name):
			return status.Errorf(codes.InvalidArgument, "unknown query parameter %.64q: the fields of %s are %s", name, input.Name(), fieldNames(input))
		}
	}
	return nil
}

// hasField follows a path such as onBehalfOf.user, in either spelling.
func hasField(message protoreflect.MessageDescriptor, path string) bool {
	name, rest, nested := strings.Cut(path, ".")
	field := message.Fields().ByJSONName(name)
	if field == nil {
		field = message.Fields().ByName(protoreflect.Name(name))
	}
	if field == nil || field.Name() == "job" {
		return false
	}
	return !nested || field.Message() != nil && hasField(field.Message(), rest)
}

func fieldNames(message protoreflect.MessageDescriptor) string {
	names := make([]string, message.Fields().Len())
	for i := range names {
		names[i] = message.Fields().Get(i).JSONName()
	}
	return "[" + strings.Join(names, ", ") + "]"
}
