package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/server/store"
	"github.com/heddle-sched/heddle/internal/server/yarn"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/internal/yarn/relay"
)

// yarnServerPrefix is followed by a server's two addresses, with a space between them.
const yarnServerPrefix store.Key = "auth/yarn-server/"

// YarnOptions configure the YARN gateway, which is off unless Listen is set.
type YarnOptions struct {
	// Listen is the address for YARN's protocols. AllowUnencrypted accepts one that is not loopback.
	Listen           string
	AllowUnencrypted bool
	// UIPort has apps' pages, on the host of the HTTP port. It defaults to the port after that one.
	UIPort uint16
}

// yarnGateway is unset while the gateway is off.
type yarnGateway struct {
	*yarn.Gateway
	listener, pages net.Listener
	servers         serverList
}

func (o *YarnOptions) check() error {
	if o.Listen == "" && o.UIPort != 0 {
		return wrongOptions("--yarn-ui-port is only for --yarn-listen")
	} else if o.Listen == "" {
		return nil
	}
	if err := relay.CheckAddress(o.Listen, o.AllowUnencrypted); err != nil {
		return wrongOptions("--yarn-listen: %v", err)
	}
	return nil
}

// YarnAddr returns the address of the port for YARN's protocols, or "".
func (s *Server) YarnAddr() string {
	if s.yarn.listener == nil {
		return ""
	}
	return s.yarn.listener.Addr().String()
}

// openYarn comes once the HTTP port is bound, and before the first term.
func (s *Server) openYarn(ctx context.Context) (err error) {
	o, y := &s.options, &s.yarn
	if o.Yarn.Listen == "" {
		return nil
	}
	y.listener, err = net.Listen("tcp", o.Yarn.Listen)
	if err != nil {
		return fmt.Errorf("--yarn-listen: %w", err)
	}
	y.pages, err = net.Listen("tcp", o.yarnPagesAddress())
	if err != nil {
		return fmt.Errorf("--yarn-ui-port: %w", err)
	}
	dashboard, err := url.Parse(s.DashboardURL())
	if err != nil {
		return err
	}
	self := s.publicAddress(y.listener) + " " + dashboard.Host
	if err := y.servers.join(ctx, o.sharedStore(s.store), yarnServerPrefix, self, self); err != nil {
		return err
	}
	authority := s.authority
	if o.Insecure {
		authority, err = auth.Open(ctx, s.store)
	}
	if err != nil {
		return err
	}
	y.Gateway = yarn.New(yarn.Options{
		Authority: authority, Insecure: o.Insecure, Servers: y.currentServers, DashboardURL: dashboard.String(), Version: o.Version, Audit: s.audit,
	})
	return nil
}

func (o *Options) yarnPagesAddress() string {
	if o.Yarn.UIPort == 0 {
		return relay.NextPort(o.HTTP)
	}
	host, _, _ := net.SplitHostPort(o.HTTP) // It has been checked.
	return net.JoinHostPort(host, strconv.Itoa(int(o.Yarn.UIPort)))
}

func (y *yarnGateway) currentServers(ctx context.Context) (servers []*hadooppb.Server) {
	for _, addresses := range y.servers.current(ctx) {
		rpc, web, _ := strings.Cut(addresses, " ")
		servers = append(servers, &hadooppb.Server{Address: &rpc, HttpAddress: &web})
	}
	return servers
}

// addRoutes puts the gateway's part on the HTTP port.
func (y *yarnGateway) addRoutes(routes *http.ServeMux) {
	if y.Gateway == nil {
		return
	}
	_, port, _ := net.SplitHostPort(y.pages.Addr().String()) // It is a TCP listener's.
	routes.Handle(yarn.RESTPrefix, y.REST())
	routes.Handle("GET "+launch.ProxyPrefix, yarn.RedirectToPages(port))
}

// serveYarn serves the gateway's ports until ctx ends. That of apps' pages is guarded as the HTTP port is.
func (s *Server) serveYarn(ctx context.Context, group *errgroup.Group) {
	y := &s.yarn
	if y.Gateway == nil {
		return
	}
	s.options.Logger.Info("listening for YARN's programs", "yarn", s.YarnAddr(), "pages", y.pages.Addr().String())
	web, listener := s.newHTTPServer(ctx, y.Pages(isLoopback(y.listener))), y.pages
	if !s.options.Insecure {
		web.Handler = auth.Guard{Authority: s.authority, Audit: s.audit}.Metrics(web.Handler)
	}
	if isLoopback(listener) {
		web.Handler = auth.LocalOnly(web.Handler, s.audit)
	} else if s.servesHTTPS() {
		listener = tls.NewListener(listener, s.tls)
	}
	context.AfterFunc(ctx, func() { _ = web.Close() }) // It fails only for a listener that is closed already.
	group.Go(func() error { y.Serve(ctx, y.listener); return nil })
	group.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return fmt.Errorf("serve apps' pages: %w", err)
		}
		return nil
	})
}

func isLoopback(listener net.Listener) bool {
	address, ok := listener.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}
