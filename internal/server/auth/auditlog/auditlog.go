// Package auditlog records admin actions and refusals as JSON lines, in files of bounded size.
package auditlog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"golang.org/x/time/rate"
)

const (
	maxTextBytes   = 512
	maxDetailBytes = 2048

	// Repetitive entries are limited for each source, so that one cannot drown out the others, and
	// in all, so that many cannot push admin actions out of the files in a hurry.
	sourceBurst, sourceInterval = 30, 10 * time.Second
	totalBurst, totalInterval   = 600, time.Second
	maxSources                  = 4096
	// summaryDelay is how long entries that were left out are counted before the count is written.
	summaryDelay = time.Minute
)

// Outcome is how a request ended.
type Outcome string

// The outcomes.
const (
	OK Outcome = "ok"
	// Unauthenticated means that there was no valid credential.
	Unauthenticated Outcome = "unauthenticated"
	// Denied means that the caller may not do it.
	Denied Outcome = "denied"
	// Failed means that it was refused, or went wrong, for another reason.
	Failed Outcome = "failed"
	// Omitted is the outcome of a line that counts entries which the limits kept out.
	Omitted Outcome = "omitted"
)

// Caller is who made a request, as far as is known.
type Caller struct {
	Kind         string `json:"kind,omitempty"`
	Name         string `json:"name,omitempty"`
	ClusterAdmin bool   `json:"clusterAdmin,omitempty"`
	Credential   string `json:"credential,omitempty"`
}

// Entry is one request.
type Entry struct {
	Action  string  `json:"action,omitempty"`
	Outcome Outcome `json:"outcome"`
	Caller  Caller  `json:"caller,omitzero"`
	Peer    string  `json:"peer,omitempty"`
	// Owner is the owner of the app that was acted on, if that is not the caller.
	Owner string `json:"owner,omitempty"`
	// Request and Reply say what was acted on. They hold no secrets.
	Request json.RawMessage `json:"request,omitempty"`
	Reply   json.RawMessage `json:"reply,omitempty"`
	Error   string          `json:"error,omitempty"`
}

type line struct {
	Time time.Time `json:"time"`
	Entry
	Count int `json:"count,omitempty"`
}

// Log is safe for concurrent use.
type Log struct {
	logger *slog.Logger

	mu      sync.Mutex
	file    *rotatingFile
	failing bool
	total   *rate.Limiter
	sources map[string]*rate.Limiter
	omitted int
	summary *time.Timer
}

// Open appends to the file at path. An entry that cannot be written there goes to the logger.
func Open(path string, logger *slog.Logger) (*Log, error) {
	file := &rotatingFile{path: path, limit: maxFileBytes}
	if err := file.open(); err != nil {
		return nil, fmt.Errorf("open the audit log: %w", err)
	}
	return &Log{
		logger:  logger,
		file:    file,
		total:   rate.NewLimiter(rate.Every(totalInterval), totalBurst),
		sources: map[string]*rate.Limiter{},
	}, nil
}

// Record writes an entry, always. It is for what only an admin can cause.
func (l *Log) Record(entry Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(line{Entry: entry})
}

// RecordRepetitive writes an entry that may come in floods, or past the limits only counts it.
func (l *Log) RecordRepetitive(entry Entry) {
	host, _, _ := net.SplitHostPort(entry.Peer)
	source := cmp.Or(entry.Caller.Credential, host) + " " + string(entry.Outcome)
	l.mu.Lock()
	defer l.mu.Unlock()
	limiter := l.sources[source]
	if limiter == nil {
		if len(l.sources) == maxSources {
			clear(l.sources)
		}
		limiter = rate.NewLimiter(rate.Every(sourceInterval), sourceBurst)
		l.sources[source] = limiter
	}
	if limiter.Allow() && l.total.Allow() {
		l.write(line{Entry: entry})
		return
	}
	l.omitted++
	if l.omitted == 1 {
		l.summary = time.AfterFunc(summaryDelay, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.summarise()
		})
	}
}

func (l *Log) summarise() {
	if l.omitted > 0 {
		l.summary.Stop()
		l.write(line{Entry: Entry{Outcome: Omitted}, Count: l.omitted})
		l.omitted = 0
	}
}

// Close writes the last count.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.summarise()
	return l.file.close()
}

func (l *Log) write(entry line) {
	text := entry.encode()
	err := l.file.write([]byte(text + "\n"))
	if err != nil && !l.failing {
		l.logger.Error("the audit log cannot be written, so its entries go here", "error", err)
	}
	l.failing = err != nil
	if l.failing {
		l.logger.Warn("audit", "entry", text)
	}
}

func (e line) encode() string {
	e.Time = time.Now().UTC()
	for _, text := range []*string{&e.Action, &e.Caller.Name, &e.Owner, &e.Error} {
		*text = clip(*text, maxTextBytes)
	}
	for _, detail := range []*json.RawMessage{&e.Request, &e.Reply} {
		if len(*detail) > maxDetailBytes || len(*detail) > 0 && !json.Valid(*detail) {
			*detail, _ = json.Marshal(map[string]string{"clipped": clip(string(*detail), maxDetailBytes/2)})
		}
	}
	data, _ := json.Marshal(e) // Only the details could fail, and they are valid.
	return printable(string(data))
}

func clip(text string, limit int) string {
	if len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "..."
	}
	return text
}

// printable escapes what JSON allows in strings but a terminal would obey.
func printable(text string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsPrint(c) {
			out.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
