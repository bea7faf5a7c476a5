package server_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/heddle-sched/heddle/internal/rpc/protocol"
	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/server/auth/auditlog"
	pb "github.com/heddle-sched/heddle/proto/heddle/v1"
)

const jobInJSON = `{"name": "nightly", "queue": "dev", "tasks": [{"count": 2, "resources": {"cpu": 0.5, "memory": "1Gi"}, "timeout": "2h"}]}`

// script calls the HTTP API as curl would.
type script struct {
	t      *testing.T
	client *http.Client
	base   string
	header http.Header
}

func (c *cluster) scriptOf(user string) script {
	return script{c.t, c.web, "http://memory/", http.Header{"Authorization": {"Bearer " + user}}}
}

func (c *secureCluster) scriptWith(token string) script {
	return script{c.t, c.newBrowser().Client, c.DashboardURL(), http.Header{"Authorization": {"Bearer " + token}}}
}

// open sends a call such as "GET v1/apps".
func (s script) open(call, body string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.base+path, strings.NewReader(body))
	ok(s.t, err)
	request.Header = s.header.Clone()
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := s.client.Do(request)
	ok(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

// gets returns the reply, without the spaces that protobuf scatters through its JSON.
func (s script) gets(call, body string, status int, text string) string {
	s.t.Helper()
	response := s.open(call, body)
	raw, err := io.ReadAll(response.Body)
	ok(s.t, err)
	reply := strings.ReplaceAll(string(raw), `, "`, `,"`)
	if response.StatusCode != status || !strings.Contains(reply, text) || response.Header.Get("Content-Type") != "application/json" {
		s.t.Errorf("%s: got %d, want %d and JSON with %q:\n%.2000s", call, response.StatusCode, status, text, reply)
	}
	return reply
}

func TestEveryRPCHasAnHTTPRoute(t *testing.T) {
	inVirtualTime(t, oneQueue, server.Options{}, func(t *testing.T, c *cluster) {
		ann := c.scriptOf("ann")
		var document struct {
			Paths map[string]map[string]struct{ OperationID string }
		}
		ok(t, json.Unmarshal([]byte(ann.gets("GET v1/openapi.json", "", 200, `"title": "Heddle"`)), &document))
		for path, operations := range document.Paths {
			for method := range operations {
				// A body that is no request would be refused before the call.
				body := map[string]string{"/v1/apps": jobInJSON, "/v1/apps/dry-run": jobInJSON}[path]
				ok(t, ann.open(strings.ToUpper(method)+" "+regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path[1:], "9"), body).Body.Close())
			}
		}
		synctest.Wait()
		called := c.get("/metrics")
		protoregistry.GlobalFiles.RangeFilesByPackage("heddle.v1", func(file protoreflect.FileDescriptor) bool {
			for i := range file.Services().Len() {
				methods := file.Services().Get(i).Methods()
				for j := range methods.Len() {
					method := methods.Get(j)
					// The first is for nodes, and JSON would spoil the second, which is a file.
					exempt := method.IsStreamingClient() || slices.Contains([]protoreflect.Name{"WatchLogReads", "BackupState"}, method.Name())
					if !exempt && !strings.Contains(called, "/"+string(method.Name())+`"`) {
						t.Errorf("no route leads to %s: add one to proto/http.yaml, and register its service in httpapi.New", method.FullName())
					}
				}
			}
			return true
		})
	})
}

func TestAJobOverHTTP(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		ann := c.scriptOf("ann")
		ann.gets("POST v1/apps/dry-run", jobInJSON, 200, "REASON_NEVER_FITS")
		ann.gets("POST v1/apps?idempotencyKey=k", jobInJSON, 200, `"duplicate":false`)
		asYAML := "\ufeffname: nightly\r\nqueue: dev\r\ntasks: [{count: 2, resources: {cpu: 500m, memory: 1Gi}, timeout: 120m}]\r\n"
		ann.gets("POST v1/apps?idempotency_key=k", asYAML, 200, `"duplicate":true`)
		equal(t, "the owner", "ann", c.app("app-1").GetUser())
		ann.gets("GET v1/apps?states=APP_STATE_PENDING", "", 200, `"failed":"0"`)
		var given struct{ Job json.RawMessage }
		ok(t, json.Unmarshal([]byte(ann.gets("GET v1/apps/app-1/job", "", 200, `"memory":"1Gi"`)), &given))
		ann.gets("POST v1/apps", string(given.Job), 200, `"appId":"app-2"`)

		watch := bufio.NewScanner(ann.open("GET v1/apps/app-1/watch", "").Body)
		watch.Scan()
		pass(time.Hour) // That is longer than any timeout of the HTTP port.
		ann.gets("POST v1/apps/app-1/kill", `{"message": "wrong input"}`, 200, "APP_STATE_KILLED")
		if !watch.Scan() || !strings.Contains(watch.Text(), "wrong input") || watch.Scan() || watch.Err() != nil {
			t.Errorf("the watch ended with %q, %v", watch.Text(), watch.Err())
		}
		ann.gets("POST v1/apps/app-2/kill", "", 200, "APP_STATE_KILLED")
	})
}

func TestBadHTTPRequestsAreRefusedInWords(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{}, func(t *testing.T, c *cluster) {
		c.join("rack/1 %2F", 1)
		ops := c.scriptOf("ops")
		ops.gets("GET v1/nodes/"+url.PathEscape("rack/1 %2F"), "", 200, "NODE_STATE_READY")
		drain := "POST v1/nodes/" + url.PathEscape("rack/1 %2F") + "/drain"
		ops.gets(drain+"?deadline=60s", "", 400, "in a JSON body")
		ops.gets(drain, `{"dedline": "60s"}`, 400, "dedline")
		ops.gets(drain, `{} {}`, 400, "")
		equal(t, "the node", pb.NodeState_NODE_STATE_READY, c.nodeState("rack/1 %2F"))
		ops.gets("POST v1/apps", strings.Replace(jobInJSON, "count", "cuont", 1), 400, `did you mean \"count\"`)
		ops.gets("POST v1/apps", "", 400, "empty")
		ops.gets("POST v1/apps", strings.Repeat(" ", protocol.MaxRequestBytes+1), 413, "4 MiB")
		ops.gets("GET v1/apps?state=running", "", 400, "states")
		ops.gets("GET v1/apps/app-9", "", 404, "app-9")
		ops.gets("GET v1/apps/app-9/watch", "", 404, "app-9")
		ops.gets("GET v1/aps", "", 404, "openapi.json")
		ops.gets("GET v1/apps/app-9/kill", "", 405, "")
		c.scriptOf("").gets("POST v1/apps", jobInJSON, 401, "Bearer NAME")
	})
}

func TestHTTPCallsPassTheAccessTableAndAreAudited(t *testing.T) {
	for _, address := range []string{"127.0.0.1", "192.0.2.7"} {
		synctest.Test(t, func(t *testing.T) {
			c := startSecure(t, t.TempDir(), address)
			ann := c.issue(forUser("ann"))
			c.scriptWith(ann.Token).gets("POST v1/apps", jobInJSON, 200, "app-1")
			reader := c.scriptWith(c.issue(forReader("wall")).Token)
			reader.gets("GET v1/apps/app-1", "", 200, "nightly")
			reader.gets("GET v1/apps/app-1/logs", "", 403, "must be a user's")

			withCookie, withPassword := c.scriptWith(""), c.scriptWith("")
			withCookie.client = c.signedIn(c.adminFile()).Client
			(&http.Request{Header: withPassword.header}).SetBasicAuth("", ann.Token)
			quinn := c.scriptWith(c.issue(forUser("quinn")).Token)
			quinn.header.Set("Grpc-Metadata-Heddle-Peer", "elsewhere")
			entries := c.audited(func() {
				withCookie.gets("POST v1/apps/app-1/kill", "", 401, "needs a credential")
				quinn.gets("POST v1/apps/app-1/kill", "", 200, "APP_STATE_KILLED")
			})
			withPassword.gets("GET v1/apps", "", 401, "needs a credential")
			equal(t, "entries", 2, len(entries))
			equal(t, "the refusal", auditlog.Unauthenticated, entries[0].Outcome)
			kill := entries[1]
			equal(t, "the kill", []string{"heddle.v1.ApplicationService/KillApp", "quinn", "ann", entries[0].Peer},
				[]string{kill.Action, kill.Caller.Name, kill.Owner, kill.Peer})

			c.scriptWith(ann.Token).gets("POST v1/apps", jobInJSON, 200, "app-2")
			watch := c.scriptWith(ann.Token).open("GET v1/apps/app-2/watch", "")
			c.revoke(ann)
			if rest, err := io.ReadAll(watch.Body); err != nil || !strings.Contains(string(rest), "was revoked") {
				t.Errorf("the watch ended with %s, %v", rest, err)
			}
		})
	}
}

func TestTheRateLimitHoldsOverHTTP(t *testing.T) {
	inVirtualTime(t, twoQueues, server.Options{SubmitRate: 1}, func(t *testing.T, c *cluster) {
		for range 1000 {
			if response := c.scriptOf("ann").open("POST v1/apps", jobInJSON); response.StatusCode != http.StatusOK {
				equal(t, "the refusal", []any{429, "1"}, []any{response.StatusCode, response.Header.Get("Retry-After")})
				return
			}
		}
		t.Error("nothing was refused")
	})
}
