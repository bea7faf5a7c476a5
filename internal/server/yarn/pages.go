package yarn

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	hadooppb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/server/auth"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// Spark shows its pages only to the resource manager's host, so the gateway fetches them for browsers.
// They are their owner's code. So they have a port of their own, which keeps their scripts from the
// dashboard's data, and only their owner is shown them, which keeps those from other users' apps.

// pageTimeout is how long an app has to accept a connection, and to start its answer.
const pageTimeout = 30 * time.Second

// pageURL returns where a browser finds an app's own pages, or "" if it has none.
func (g *Gateway) pageURL(record *hadooppb.AppRecord) string {
	target := trackingURL(record)
	switch {
	case target == nil:
		return ""
	case record.FinalStatus != nil: // It is a history server's, which needs no proxy.
		return target.String()
	}
	return strings.TrimSuffix(g.options.DashboardURL, "/") + launch.ProxyPrefix + launch.AppName(record.GetApp()) + "/"
}

// trackingURL returns the one that the master gave, which may lack its scheme, or nil.
func trackingURL(record *hadooppb.AppRecord) *url.URL {
	text := record.GetTrackingUrl()
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	target, err := url.Parse(model.Annotations{model.URLAnnotation: text}.URL())
	if err != nil || target.Host == "" || record.GetTrackingUrl() == none {
		return nil
	}
	return target
}

// RedirectToPages sends a browser from the HTTP port to the same host's port for apps' pages.
func RedirectToPages(port string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		to := *r.URL
		to.Scheme, to.Host = "http", net.JoinHostPort((&url.URL{Host: r.Host}).Hostname(), port)
		if r.TLS != nil {
			to.Scheme = "https"
		}
		// Spark sends those who dial it here, with this in the path.
		to.Path, to.RawPath = strings.Replace(to.Path, launch.ProxyPrefix+"redirect/", launch.ProxyPrefix, 1), ""
		http.Redirect(w, r, to.String(), http.StatusTemporaryRedirect)
	})
}

// Pages serves the pages of running apps. Unless the server is insecure, its caller must have put the
// viewer's credential in each request's context. OneMachine says that apps run on this machine alone.
func (g *Gateway) Pages(oneMachine bool) http.Handler {
	dialer := &net.Dialer{Timeout: pageTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		return checkPageAddress(address, oneMachine)
	}}
	transport := &http.Transport{DialContext: dialer.DialContext, ResponseHeaderTimeout: pageTimeout, DisableKeepAlives: true}
	routes := http.NewServeMux()
	routes.HandleFunc("GET "+launch.ProxyPrefix+"{id}/{rest...}", func(w http.ResponseWriter, r *http.Request) {
		app, target, status, err := g.findPages(r)
		if err != nil {
			http.Error(w, err.Error(), status)
			return
		}
		newProxy(launch.ProxyPrefix+r.PathValue("id"), target, app, transport).ServeHTTP(w, r)
	})
	return routes
}

// checkPageAddress keeps a master from having the server fetch what only the server can reach.
func checkPageAddress(address string, oneMachine bool) error {
	peer, err := netip.ParseAddrPort(address)
	if ip := peer.Addr().Unmap(); err == nil && !ip.IsGlobalUnicast() && (!ip.IsLoopback() || !oneMachine) {
		return errors.New("the server fetches no pages from loopback or link-local addresses")
	}
	return err
}

func (g *Gateway) findPages(r *http.Request) (_ *model.AppStatus, target *url.URL, status int, _ error) {
	t, err := g.leading()
	if err != nil {
		return nil, nil, http.StatusServiceUnavailable, errNotLeading
	}
	id, err := launch.ParseAppName(r.PathValue("id"))
	if err != nil {
		return nil, nil, http.StatusNotFound, err
	}
	app, err := t.findApp(r.Context(), id)
	if err != nil {
		return nil, nil, http.StatusNotFound, err
	}
	if !g.options.Insecure && auth.CredentialOf(r.Context()).Caller().User != app.User {
		return nil, nil, http.StatusForbidden, fmt.Errorf("%s belongs to %s, and only its owner is shown its pages", app.ID, app.User)
	}
	record := g.records.open(app)
	target = trackingURL(record)
	if app.State.Finished() || record.GetAttempt() != attemptOf(app) || target == nil || record.FinalStatus != nil {
		return nil, nil, http.StatusNotFound, fmt.Errorf("%s is %s, and has no pages now", app.ID, app.State)
	}
	return app, target, http.StatusOK, nil
}

// newProxy passes none of the viewer's secrets to the app, and none of the app's cookies to the viewer.
func newProxy(prefix string, target *url.URL, app *model.AppStatus, transport http.RoundTripper) http.Handler {
	return http.StripPrefix(prefix, &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Cookie")
			r.Out.AddCookie(&http.Cookie{Name: "proxy-user", Value: string(app.User)}) // Spark's own access lists read it.
		},
		ModifyResponse: func(response *http.Response) error {
			response.Header.Del("Set-Cookie")
			switch to, err := response.Location(); {
			case err != nil:
			case strings.HasPrefix(to.Path, launch.ProxyPrefix+"redirect/"):
				return errors.New("it answers only to the host of the server's --http, and the server reaches it from another address")
			case to.Host == target.Host:
				path := strings.TrimPrefix(strings.TrimPrefix(to.RequestURI(), prefix), strings.TrimSuffix(target.Path, "/"))
				response.Header.Set("Location", prefix+path)
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, fmt.Sprintf("the pages of %s cannot be fetched: %v", app.ID, err), http.StatusBadGateway)
		},
	})
}
