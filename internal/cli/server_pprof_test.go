package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"testing"
)

func TestProfilesAreOnlyForThisMachine(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewJSONHandler(&log, nil))
	for _, address := range []string{":0", "0.0.0.0:0", "6060"} {
		if _, err := serveProfiles(address, logger); !errors.As(err, new(usageError)) {
			t.Errorf("--pprof %s gave %v, want wrong usage", address, err)
		}
	}
	stop, err := serveProfiles("127.0.0.1:0", logger)
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	var line struct{ Pprof string }
	if err := json.Unmarshal(log.Bytes(), &line); err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct {
		host, profile string
		want          int
	}{
		{"localhost", "heap", http.StatusOK},
		{"localhost", "cmdline", http.StatusNotFound},
		{"rebound.example", "heap", http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+line.Pprof+"/debug/pprof/"+test.profile, nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host, request.Close = test.host, true
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if reply.Body.Close(); reply.StatusCode != test.want {
			t.Errorf("%s, asked of %s, gave %s", test.profile, test.host, reply.Status)
		}
	}
}
