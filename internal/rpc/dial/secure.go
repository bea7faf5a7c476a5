package dial

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/heddle-sched/heddle/internal/rpc/credfile"
)

// TokenKey is the metadata that carries a credential's token, after "Bearer ".
const TokenKey = "authorization"

// ErrNoCredential means that no credential was named, and that this account has run no server.
var ErrNoCredential = errors.New("no credential")

// Resolve reads the credential, and takes the servers from it unless the options name some.
// New does so too; this is for a caller that wants to know them, or to fail early.
func Resolve(options Options) (_ Options, err error) {
	if !options.Insecure {
		if options.User != "" || len(options.Groups) > 0 {
			return options, errors.New("a user and groups can be named only on an insecure connection: otherwise the credential says who calls")
		}
		if options.Source == nil {
			options.Source, err = OpenCredentials(options.Credentials)
			if err != nil {
				return options, err
			}
		}
		if strings.TrimSpace(options.Server) == "" {
			options.Server = strings.Join(options.Source.Current().Servers, ",")
		}
	}
	options.Server, err = Address(options.Server)
	return options, err
}

// OpenCredentials opens a credential file. A directory stands for the admin credential in it, and
// no path for that in the default state directory.
func OpenCredentials(path string) (*credfile.Source, error) {
	if path == "" {
		return openDefaultCredentials()
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, credfile.AdminName)
	}
	source, err := credfile.Open(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		if strings.Contains(path, "eyJ") && len(path) > 200 { // Every token starts so. Do not print one.
			return nil, errors.New("the credential must be the path of a file, not its content or its token")
		}
		return nil, fmt.Errorf("cannot read the credential file %s: %w", path, cause.Err)
	}
	return source, err
}

func openDefaultCredentials() (*credfile.Source, error) {
	dir, err := credfile.DefaultStateDir()
	if err != nil {
		return nil, fmt.Errorf("%w was given, and %w", ErrNoCredential, err)
	}
	path := filepath.Join(dir, credfile.AdminName)
	source, err := OpenCredentials(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w was given, and there is none at %s", ErrNoCredential, path)
	}
	return source, err
}

// security is how one link is protected, and how its calls name the caller.
type security struct {
	dialOptions []grpc.DialOption
	// handshake is nil on an insecure link.
	handshake *handshake
}

// newSecurity takes options that are resolved.
func newSecurity(options Options) security {
	if options.Insecure {
		who := caller{user: options.User, groups: options.Groups}
		if who.user == "" {
			who.user = ProcessUser()
		}
		return security{dialOptions: []grpc.DialOption{
			grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithChainUnaryInterceptor(who.unary),
			grpc.WithChainStreamInterceptor(who.stream),
		}}
	}
	config := options.Source.Current().TLS()
	h := &handshake{TransportCredentials: credentials.NewTLS(config), failure: new(atomic.Pointer[string])}
	return security{handshake: h, dialOptions: []grpc.DialOption{
		grpc.WithTransportCredentials(h),
		grpc.WithAuthority(config.ServerName), // gRPC checks the certificate against this name.
		grpc.WithPerRPCCredentials(bearer{options.Source}),
		grpc.WithChainStreamInterceptor(bearer{options.Source}.stream),
	}}
}

// explain says why a link failed although something took its TCP connection.
func (s security) explain() string {
	const notGRPC = "what listens there does not speak gRPC"
	if s.handshake == nil {
		return notGRPC + ", or needs TLS: if it is a Heddle server, connect without --insecure or HEDDLE_INSECURE"
	}
	if failure := s.handshake.failure.Load(); failure != nil {
		return *failure
	}
	return notGRPC
}

// handshake is TLS that puts its latest failure in plain words, and keeps it.
type handshake struct {
	credentials.TransportCredentials
	failure *atomic.Pointer[string]
}

func (h *handshake) Clone() credentials.TransportCredentials {
	return &handshake{TransportCredentials: h.TransportCredentials.Clone(), failure: h.failure}
}

func (h *handshake) ClientHandshake(ctx context.Context, authority string, raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	conn, info, err := h.TransportCredentials.ClientHandshake(ctx, authority, raw)
	if err == nil {
		h.failure.Store(nil)
		return conn, info, nil
	}
	cause := handshakeCause(err)
	h.failure.Store(&cause)
	return nil, nil, errors.New(cause)
}

func handshakeCause(err error) string {
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS: if it is a server that runs with --insecure, pass --insecure here too"
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "it is not of the cluster that issued this credential, so the token was not sent: check the address and the credential file"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return "its certificate is not valid at this time, so check both clocks: " + invalid.Detail
	}
	return "the TLS handshake failed: " + plainCause(err)
}

// bearer sends the token with each call. gRPC asks for it only on a connection that is verified.
type bearer struct{ source *credfile.Source }

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{TokenKey: "Bearer " + b.source.Current().Token}, nil
}

func (bearer) RequireTransportSecurity() bool { return true }

func (b bearer) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	token := b.source.Current().Token
	stream, err := open(ctx, desc, conn, method, options...)
	if err != nil {
		return nil, err
	}
	return &renewableStream{ClientStream: stream, source: b.source, token: token}, nil
}

// renewableStream ends with the token that it was opened with. If the file has another by then,
// that is only a broken stream, and its reader should open the next.
type renewableStream struct {
	grpc.ClientStream
	source *credfile.Source
	token  string
}

func (s *renewableStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	if status.Code(err) == codes.Unauthenticated && s.source.Current().Token != s.token {
		return status.Error(codes.Unavailable, "the stream ended with the old credential, and the file has a new one")
	}
	return err
}
