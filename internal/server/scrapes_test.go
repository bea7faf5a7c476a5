package server

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-sched/heddle/internal/server/allowance"
)

type slowReader struct {
	http.ResponseWriter
	takes time.Duration
}

func (w slowReader) Write(p []byte) (int, error) {
	time.Sleep(w.takes)
	return len(p), nil
}

func TestScrapesInALoopSlowOnlyTheirOwnHost(t *testing.T) {
	for name, c := range map[string]struct {
		work, reading time.Duration
		want          int
	}{
		"small ones":    {time.Millisecond, 0, 1000},
		"large ones":    {time.Second, 0, 50},
		"a slow reader": {time.Millisecond, time.Second, 100},
	} {
		synctest.Test(t, func(t *testing.T) {
			handler := paceScrapes(allowance.NewLedger(func(allowance.Kind) {}), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				time.Sleep(c.work)
				_, _ = w.Write(nil)
			}))
			scrape := func(from string) time.Duration {
				began, request := time.Now(), httptest.NewRequest(http.MethodGet, metricsPath, nil)
				request.RemoteAddr = from
				handler.ServeHTTP(slowReader{httptest.NewRecorder(), c.reading}, request)
				return time.Since(began)
			}
			scrapes := 0
			for end := time.Now().Add(100 * time.Second); time.Now().Before(end); scrapes++ {
				scrape("127.0.0.1:1")
			}
			if scrapes < c.want || scrapes > c.want*12/10 {
				t.Errorf("%s: %d scrapes in 100 s, want about %d", name, scrapes, c.want)
			}
			if took := scrape("127.0.0.2:1"); took != c.work+c.reading {
				t.Errorf("%s: another host's took %s", name, took)
			}
		})
	}
}
