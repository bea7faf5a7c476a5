package yarn_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	pb "github.com/heddle-sched/heddle/internal/proto/hadoop"
	"github.com/heddle-sched/heddle/internal/rpc/remote"
	"github.com/heddle-sched/heddle/internal/yarn/launch"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
)

// fetch follows redirects, which stay on loopback, and checks the answer.
func fetch(t *testing.T, url, token string, status int, parts ...string) *http.Response {
	t.Helper()
	request, err := http.NewRequest(http.MethodGet, url, nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Cookie", "session=secret")
	reply, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Do(request)
	must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(t, err)
	equal(t, "the status of "+url, reply.StatusCode, status)
	for _, part := range parts {
		if !strings.Contains(string(body), part) {
			t.Errorf("%s lacks %s: %s", url, part, body)
		}
	}
	return reply
}

func TestTheRESTAPIHasRealFigures(t *testing.T) {
	c := newCluster(t)
	ann := c.login("ann")
	m := ann.run()
	m.allocate(want(5))
	m.granted(3)
	_, err := remote.New(ann.conn()).SubmitApp(t.Context(), &heddlev1.SubmitAppRequest{Job: &heddlev1.Job{Name: "native", Driven: true}})
	must(t, err)

	base, name := c.DashboardURL()+"ws/v1/cluster/", launch.AppName(m.app)
	fetch(t, base+"metrics", "", http.StatusUnauthorized)
	for path, parts := range map[string][]string{
		"info": {`"haState":"ACTIVE"`},
		"metrics": {
			`"activeNodes":2`, `"allocatedMB":4096`, `"availableMB":4096`, `"totalMB":8192`, `"totalVirtualCores":4`, `"availableVirtualCores":0`,
			`"containersPending":2`, `"pendingMB":2048`, `"appsRunning":1`, `"appsPending":1`, `"appsSubmitted":2`,
		},
		"nodes":                             {`"id":"host2:8041"`, `"rack":"/default-rack","state":"RUNNING"`, `"numContainers":2,"usedMemoryMB":2048,"availMemoryMB":2048`},
		"nodes?states=lost":                 {`{"nodes":{"node":[]}}`},
		"apps?states=running&queue=default": {`{"apps":{"app":[{"id":"` + name, `"allocatedMB":4096,"allocatedVCores":4,"runningContainers":4,"unmanagedApplication":false}]}}`},
		"apps?limit=1":                      {`[{"id":"application_0_0002"`, `"applicationType":"HEDDLE"`, `"state":"ACCEPTED"`},
		"apps?user=bob":                     {`{"apps":{"app":[]}}`},
		"apps?finalStatus=FAILED":           {`{"apps":{"app":[]}}`},
		"apps?startedTimeEnd=1":             {`{"apps":{"app":[]}}`},
		"apps/" + name:                      {`{"app":{"id":"` + name},
	} {
		fetch(t, base+path, ann.credential.Token, http.StatusOK, parts...)
	}
	fetch(t, base+"apps?states=happy", ann.credential.Token, http.StatusBadRequest, "happy")
	fetch(t, base+"apps/application_0_0009", ann.credential.Token, http.StatusNotFound, "ApplicationNotFoundException")
	fetch(t, base+"scheduler", ann.credential.Token, http.StatusNotImplemented, "not supported")

	root := call[pb.QueueResponse](ann.hadoop, "getQueueInfo", &pb.QueueRequest{Name: new("root"), IncludeChildren: new(true)}).GetQueue()
	if q := root.GetChildren()[0]; root.GetCurrentCapacity() != 0.5 || q.GetName() != "default" || q.GetCapacity() != 0.5 || q.GetCurrentCapacity() != 1 {
		t.Errorf("got %v", root)
	}
}

func TestAnAppsPagesAreShownToItsOwnerOnAnotherPort(t *testing.T) {
	c := newCluster(t)
	pages := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "http://"+r.Host+"/jobs/?page=2", http.StatusFound)
			return
		}
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "planted"})
		_, _ = fmt.Fprintf(w, "%s [%s] [%s]", r.URL, r.Header.Get("Cookie"), r.Header.Get("Authorization"))
	}))
	defer pages.Close()
	ann := c.login("ann")
	m := ann.run().register(strings.TrimPrefix(pages.URL, "http://"))
	link := ann.report(m.app).GetTrackingUrl()

	reply := fetch(t, link, ann.credential.Token, http.StatusOK, "/jobs/?page=2 [proxy-user=ann] []")
	if at := reply.Request.URL; at.Host == c.HTTPAddr() || at.Path != "/proxy/"+launch.AppName(m.app)+"/jobs/" || len(reply.Cookies()) > 0 {
		t.Errorf("the page is at %s, and sets %v", at, reply.Cookies())
	}
	fetch(t, link, "", http.StatusUnauthorized)
	fetch(t, link, c.login("bob").credential.Token, http.StatusForbidden, "only its owner")
	m.finish(pb.FinalStatus_FINAL_SUCCEEDED, "")
	fetch(t, link, ann.credential.Token, http.StatusNotFound, "has no pages now")
}
