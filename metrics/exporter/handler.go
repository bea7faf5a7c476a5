package exporter

import (
	"bufio"
	"compress/gzip"
	"context"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/scheduler/model"
)

const (
	// maxScrapes bounds the work that scrapes cause at once.
	maxScrapes = 16
	bufferSize = 64 << 10
)

// Source returns the totals to export, which are not changed afterwards, and the settings that
// were in force with them. A standby has no totals.
type Source func(context.Context) (*model.Totals, config.Metrics, error)

type handler struct {
	service prometheus.Gatherer
	source  Source
	logger  *slog.Logger
	// scrapes holds a token for each that is under way.
	scrapes chan struct{}
}

// NewHandler serves the server's own metrics and the totals, in the Prometheus text format. If one
// of the two cannot be read, it logs why and serves the other.
func NewHandler(service prometheus.Gatherer, source Source, logger *slog.Logger) http.Handler {
	return &handler{service: service, source: source, logger: logger, scrapes: make(chan struct{}, maxScrapes)}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	select {
	case h.scrapes <- struct{}{}:
		defer func() { <-h.scrapes }()
	default:
		http.Error(w, strconv.Itoa(maxScrapes)+" scrapes are under way; try again later", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	w.Header().Add("Vary", "Accept-Encoding")
	var body io.Writer = w
	if acceptsGzip(r.Header) {
		w.Header().Set("Content-Encoding", "gzip")
		zipper, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // Only an unknown level fails.
		defer zipper.Close()
		body = zipper
	}
	if err := h.write(r.Context(), bufio.NewWriterSize(yielding{body}, bufferSize)); err != nil {
		h.logger.Warn("a scrape was cut short", "error", err)
	}
}

// yielding lets other goroutines run after each write. A large scrape would otherwise keep a core for
// 10 ms at a time, and on a small machine every step of a launch could wait that long.
type yielding struct{ io.Writer }

func (y yielding) Write(p []byte) (int, error) {
	defer runtime.Gosched()
	return y.Writer.Write(p)
}

func (h *handler) write(ctx context.Context, out *bufio.Writer) error {
	totals, settings, err := h.source(ctx)
	if err != nil {
		h.logger.Warn("a scrape goes without the figures of queues, users and nodes", "error", err)
		totals = nil
	}
	families, err := h.service.Gather()
	if err != nil {
		h.logger.Warn("a scrape goes without some of the server's own metrics", "error", err)
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(out, family); err != nil {
			return err
		}
	}
	if totals != nil {
		writeTotals(newText(out), totals, settings)
	}
	return out.Flush()
}

func acceptsGzip(header http.Header) bool {
	for item := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Accept-Encoding"), ",")), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(item, " ", ""), ";q=")
		if coding == "gzip" {
			q, _ := strconv.ParseFloat(weight, 64) // What is no number counts as 0.
			return !weighted || q > 0
		}
	}
	return false
}
