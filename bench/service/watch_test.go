//go:build linux

package service

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// span is when something began and ended.
type span struct{ from, to time.Time }

func (s span) length() time.Duration { return s.to.Sub(s.from) }

func (s span) overlaps(other span) bool { return s.from.Before(other.to) && other.from.Before(s.to) }

// download copies a reply as it comes, compressed or not.
func download(ctx context.Context, to io.Writer, url, encoding string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", encoding)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, reply.Status)
	}
	_, err = io.Copy(to, reply.Body)
	return err
}

// scraper asks for gzip, as Prometheus does, and reads nothing: that is another machine's work.
type scraper struct {
	cancel  context.CancelFunc
	stopped chan struct{}
	scrapes []span
}

func startScraper(tb testing.TB, address string, every time.Duration) *scraper {
	ctx, cancel := context.WithCancel(tb.Context())
	s := &scraper{cancel: cancel, stopped: make(chan struct{})}
	tb.Cleanup(func() { s.stop() })
	go func() {
		defer close(s.stopped)
		for ticks := time.Tick(every); ctx.Err() == nil; {
			began := time.Now()
			if err := download(context.WithoutCancel(ctx), io.Discard, "http://"+address+"/metrics", "gzip"); err != nil {
				tb.Errorf("scrape: %v", err)
			}
			s.scrapes = append(s.scrapes, span{began, time.Now()})
			select {
			case <-ticks:
			case <-ctx.Done():
			}
		}
	}()
	return s
}

// stop lets a scrape that is under way finish, and returns them all.
func (s *scraper) stop() []span {
	s.cancel()
	<-s.stopped
	return s.scrapes
}

// exposition is a scrape that has been read.
type exposition struct {
	tb testing.TB
	// values has the series with no labels, and counts the number of samples under each name.
	values map[string]float64
	counts map[string]int
}

func (c *cluster) readMetrics() exposition {
	var text bytes.Buffer
	must(c.tb, download(c.tb.Context(), &text, "http://"+c.http+"/metrics", "identity"))
	e := exposition{c.tb, map[string]float64{}, map[string]int{}}
	for lines := bufio.NewScanner(&text); lines.Scan(); {
		if line := lines.Text(); line[0] != '#' {
			end := strings.IndexAny(line, "{ ")
			e.counts[line[:end]]++
			if value, err := strconv.ParseFloat(line[end+1:], 64); err == nil {
				e.values[line[:end]] = value
			}
		}
	}
	return e
}

func (e exposition) value(name string) float64 {
	value, ok := e.values[name]
	if !ok {
		e.tb.Fatalf("the scrape has no %s", name)
	}
	return value
}

// profile begins a CPU profile of the server, if profiles are wanted. Finish waits for it, and
// then takes one of the heap.
func (c *cluster) profile(length time.Duration) (finish func()) {
	if c.profiles == "" {
		return func() {}
	}
	must(c.tb, os.MkdirAll(c.profiles, 0o755))
	url := "http://" + c.server.await("serving profiles").Pprof + "/debug/pprof/"
	_, name, _ := strings.Cut(c.tb.Name(), "/")
	save := func(kind, query string) error {
		var profile bytes.Buffer
		if err := download(c.tb.Context(), &profile, url+query, "identity"); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(c.profiles, strings.ReplaceAll(name, "/", "-")+"."+kind+".pprof"), profile.Bytes(), 0o644)
	}
	saved := make(chan error, 1)
	go func() { saved <- save("cpu", fmt.Sprint("profile?seconds=", math.Ceil(length.Seconds()))) }()
	return func() {
		must(c.tb, <-saved)
		must(c.tb, save("heap", "heap?gc=1"))
	}
}
