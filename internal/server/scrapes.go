package server

import (
	"net"
	"net/http"
	"time"

	"github.com/heddle-sched/heddle/internal/server/allowance"
)

// leastScrapeCost allows a host ten scrapes a second. Even a small one leaves megabytes of garbage.
const leastScrapeCost = 100 * time.Millisecond

// paceScrapes charges each scrape to the host that it comes from, since most have no credential.
func paceScrapes(ledger *allowance.Ledger, scrape http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host, _, _ := net.SplitHostPort(r.RemoteAddr) // An address of another form is charged nothing.
		charged, err := ledger.Begin(allowance.For(r.Context(), allowance.Caller(host)), allowance.Scrape)
		if err != nil {
			http.Error(w, "the server is shutting down", http.StatusServiceUnavailable)
			return
		}
		// A reader that stalls neither holds up its host's other scrapes, nor has the wait charged.
		charged.End(leastScrapeCost)
		began, timed := time.Now(), &timedWriter{ResponseWriter: w}
		scrape.ServeHTTP(timed, r)
		charged.End(max(allowance.OffLoopCost(time.Since(began)-timed.writing)-leastScrapeCost, 0))
	})
}

type timedWriter struct {
	http.ResponseWriter
	writing time.Duration
}

func (w *timedWriter) Write(p []byte) (int, error) {
	began := time.Now()
	defer func() { w.writing += time.Since(began) }()
	return w.ResponseWriter.Write(p)
}
