package dial

import (
	"cmp"
	"context"
	"os"
	"os/user"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// The metadata that names the caller on an insecure connection. The keys are binary so that a
// name may hold any character. GroupsKey is repeated, once for each group.
const (
	UserKey   = "heddle-user-bin"
	GroupsKey = "heddle-groups-bin"
)

// As makes the calls under a context come from someone other than the connection's caller. Only
// an insecure server believes it.
func As(ctx context.Context, user string, groups ...string) context.Context {
	md, ok := metadata.FromOutgoingContext(ctx)
	if !ok {
		md = metadata.MD{}
	}
	md[UserKey], md[GroupsKey] = []string{user}, groups
	return metadata.NewOutgoingContext(ctx, md)
}

type caller struct {
	user   string
	groups []string
}

func (c caller) attach(ctx context.Context) context.Context {
	if md, _ := metadata.FromOutgoingContext(ctx); len(md[UserKey]) > 0 {
		return ctx
	}
	return As(ctx, c.user, c.groups...)
}

func (c caller) unary(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn,
	invoke grpc.UnaryInvoker, options ...grpc.CallOption,
) error {
	return invoke(c.attach(ctx), method, request, reply, conn, options...)
}

func (c caller) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	return open(c.attach(ctx), desc, conn, method, options...)
}

// ProcessUser names the account that runs this process. It has fallbacks for containers, whose
// accounts often have no entry in /etc/passwd.
func ProcessUser() string {
	if account, err := user.Current(); err == nil && account.Username != "" {
		return account.Username
	}
	return cmp.Or(os.Getenv("USER"), "uid-"+strconv.Itoa(os.Getuid()))
}
