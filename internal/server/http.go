package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/server/allowance"
	"github.com/heddle-sched/heddle/internal/server/httpapi"
	"github.com/heddle-sched/heddle/internal/server/web"
	"github.com/heddle-sched/heddle/metrics/exporter"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// loopTimeout is how long a scrape or a probe waits for the loop.
	loopTimeout = 3 * time.Second

	metricsPath = "/metrics"
)

func (s *Server) newWebServer(ctx context.Context, dashboard, httpAPI http.Handler) *http.Server {
	s.registry.MustRegister(exporter.NewExpiries(s.expiries))
	routes := http.NewServeMux()
	routes.Handle("GET /{$}", dashboard)
	routes.Handle("GET "+web.Prefix, dashboard)
	routes.Handle(httpapi.Prefix, httpAPI)
	scrapers := allowance.NewLedger(func(kind allowance.Kind) { s.metrics.ReadThrottled(string(kind)) })
	routes.Handle("GET "+metricsPath, paceScrapes(scrapers, exporter.NewHandler(s.registry, s.queueMetrics, s.options.Logger)))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { answerProbe(w, nil) })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), loopTimeout)
		defer cancel()
		if leadership, _ := s.leaderState.Get(); leadership.Term == nil {
			http.Error(w, "this server "+leadership.Why, http.StatusServiceUnavailable)
		} else {
			answerProbe(w, leadership.Term.Manager.Ping(ctx))
		}
	})
	s.yarn.addRoutes(routes)
	return s.newHTTPServer(ctx, routes)
}

func (s *Server) newHTTPServer(ctx context.Context, routes http.Handler) *http.Server {
	return &http.Server{
		Handler:           routes,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(s.options.Logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       5 * time.Minute,
	}
}

// queueMetrics falls back on older ones while the loop is held up, which is when metrics matter most.
// A standby has none.
func (s *Server) queueMetrics(ctx context.Context) (*model.Totals, config.Metrics, error) {
	ctx, cancel := context.WithTimeout(ctx, loopTimeout)
	defer cancel()
	leadership, _ := s.leaderState.Get()
	if leadership.Term == nil {
		return nil, config.Metrics{}, nil
	}
	view, err := leadership.Term.Manager.View(ctx)
	if err != nil {
		view, err = leadership.Term.Manager.RecentView(ctx)
	}
	if err != nil {
		return nil, config.Metrics{}, err
	}
	return view.Totals, view.Config.Metrics, nil
}

func answerProbe(w http.ResponseWriter, err error) {
	switch {
	case err == nil:
		_, _ = io.WriteString(w, "ok\n") // A prober that has gone needs no answer.
	case errors.Is(err, context.DeadlineExceeded):
		http.Error(w, "the scheduling loop does not answer", http.StatusServiceUnavailable)
	default:
		http.Error(w, "the server is shutting down", http.StatusServiceUnavailable)
	}
}
