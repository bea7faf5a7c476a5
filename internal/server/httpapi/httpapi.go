// Package httpapi serves the API as JSON over HTTP. It turns each request into a gRPC call within the
// process, so the access table, the limits and the audit log are those of the gRPC port.
package httpapi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	gateway "github.com/heddle-sched/heddle/internal/proto/gateway"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// Prefix starts the path of every route.
const Prefix = "/v1/"

const documentPath = Prefix + "openapi.json"

// Options are all required.
type Options struct {
	// Conn leads to the server's own services.
	Conn grpc.ClientConnInterface
	// Authenticate returns the gRPC metadata that says who sent a request, or else why it is not let in.
	Authenticate func(*http.Request) (Caller, error)
}

type handler struct {
	Options
	routes *runtime.ServeMux
	codec  *codec
}

// New returns the handler of all under Prefix.
func New(ctx context.Context, options Options) (http.Handler, error) {
	h := &handler{Options: options, codec: newCodec()}
	h.routes = runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, h.codec),
		runtime.WithForwardResponseRewriter(rewriteResponse),
		runtime.WithErrorHandler(writeError),
		runtime.WithRoutingErrorHandler(writeRoutingError),
		runtime.WithOutgoingHeaderMatcher(func(string) (string, bool) { return "", false }),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved), // A node's name may have a slash.
	)
	conn := connection{options.Conn}
	return h, errors.Join(
		h.routes.HandlePath(http.MethodGet, documentPath, h.serveDocument),
		gateway.RegisterApplicationServiceHandlerClient(ctx, h.routes, heddlev1.NewApplicationServiceClient(conn)),
		gateway.RegisterAdminServiceHandlerClient(ctx, h.routes, heddlev1.NewAdminServiceClient(conn)),
		gateway.RegisterCredentialServiceHandlerClient(ctx, h.routes, heddlev1.NewCredentialServiceClient(conn)),
		gateway.RegisterYarnServiceHandlerClient(ctx, h.routes, heddlev1.NewYarnServiceClient(conn)),
		gateway.RegisterNodeServiceHandlerClient(ctx, h.routes, heddlev1.NewNodeServiceClient(conn)),
	)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// This comes first, so that a stranger's body is never read.
	caller, err := h.Authenticate(r)
	if err != nil {
		h.fail(w, r, status.Error(codes.Unauthenticated, err.Error()))
		return
	}
	r = r.Clone(context.WithValue(r.Context(), originKey{}, origin{caller, r}))
	// What curl calls a form is JSON or YAML here, and must not be parsed as one.
	r.Header.Del("Content-Type")
	if err := readBody(w, r); err != nil {
		h.fail(w, r, err)
		return
	}
	paced := newPacedWriter(w)
	defer paced.expectProgress() // For what the server has yet to flush.
	h.routes.ServeHTTP(paced, r)
}

func (h *handler) fail(w http.ResponseWriter, r *http.Request, err error) {
	writeError(r.Context(), h.routes, h.codec, w, r, err)
}

func writeError(ctx context.Context, routes *runtime.ServeMux, codec runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	for _, detail := range status.Convert(err).Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(retry.GetRetryDelay().AsDuration().Seconds()))))
		}
	}
	runtime.DefaultHTTPErrorHandler(ctx, routes, codec, challengeWriter{w}, r, err)
}

// challengeWriter corrects grpc-gateway, which puts the error's message in WWW-Authenticate.
type challengeWriter struct{ http.ResponseWriter }

func (w challengeWriter) WriteHeader(code int) {
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="Heddle"`)
	}
	w.ResponseWriter.WriteHeader(code)
}

func writeRoutingError(ctx context.Context, routes *runtime.ServeMux, codec runtime.Marshaler, w http.ResponseWriter, r *http.Request, httpStatus int) {
	message := fmt.Sprintf("there is no route %.16s %.200q: %s lists them", r.Method, r.URL.Path, documentPath)
	writeError(ctx, routes, codec, w, r, &runtime.HTTPStatusError{HTTPStatus: httpStatus, Err: status.Error(codes.NotFound, message)})
}
