package report

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-sched/heddle/scheduler/model"
)

func decoded(t *testing.T, value any) map[string]any {
	t.Helper()
	var text bytes.Buffer
	if err := WriteJSON(&text, value); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(text.String(), "null") {
		t.Errorf("a script would trip over the null in %s", &text)
	}
	var object map[string]any
	if err := json.Unmarshal(text.Bytes(), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// wantFields checks the fields that want names, and no others.
func wantFields(t *testing.T, got map[string]any, want string) {
	t.Helper()
	var fields map[string]any
	if err := json.Unmarshal([]byte(want), &fields); err != nil {
		t.Fatal(err)
	}
	for name, value := range fields {
		if diff := cmp.Diff(value, got[name]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAppJSON(t *testing.T) {
	app := sampleApp("etl")
	wantFields(t, decoded(t, NewApp(&app)), `{
		"id": "app-12", "name": "etl", "user": "etl", "queue": "root.dev", "state": "running", "reason": "queue-max",
		"pending": 2, "running": 5, "marked": 1, "succeeded": 3, "failed": 0, "preempted": 1,
		"submittedAt": 10, "startedAt": 15, "endedAt": null, "nodes": {"etl": 3, "n-2": 1, "n-10": 1},
		"resources": {"allocated": {"cpu": 10, "memory": 21474836480}, "pending": {"cpu": 4, "memory": 8589934592},
			"marked": {"cpu": 2, "memory": 4294967296}}}`)

	wantFields(t, decoded(t, NewApp(&model.AppStatus{State: model.AppFailed, ExitCode: 3})), `{"exitCode": 3}`)

	// In a simulation, 0 is a time like any other.
	instant := model.AppStatus{ID: 1, State: model.AppSucceeded, HasStarted: true}
	wantFields(t, decoded(t, NewApp(&instant)), `{"reason": null, "startedAt": 0, "endedAt": 0, "nodes": {}, "groups": [],
		"resources": {"allocated": {"cpu": 0, "memory": 0}, "pending": {"cpu": 0, "memory": 0}, "marked": {"cpu": 0, "memory": 0}}}`)
}

func TestQueueAndUserJSON(t *testing.T) {
	totals := sampleTotals("ana")
	usage := model.Usage{
		Pending: model.Figures{0.5}, Allocated: model.Figures{1, 2, 3}, Available: model.Figures{4},
		PendingContainers: 5, AllocatedContainers: 6, AppsPending: 7, AppsRunning: 8,
	}
	usage.AppsSubmitted, usage.AppsSucceeded, usage.AppsFailed, usage.AppsKilled = 9, 10, 11, 12
	usage.ContainersAllocated, usage.ContainersReleased, usage.ContainersPreempted = 13, 14, 15
	dev := &totals.Queues[4]
	dev.Usage, totals.Users[1].Usage = usage, usage
	dev.Entitlement, dev.Reserved = model.Figures{16}, model.Figures{17}

	const wantUsage = `{"pending": {"cpu": 0.5, "memory": 0}, "allocated": {"cpu": 1, "memory": 2, "gpu": 3},
		"available": {"cpu": 4, "memory": 0}, "pendingContainers": 5, "allocatedContainers": 6, "appsPending": 7, "appsRunning": 8,
		"appsSubmitted": 9, "appsSucceeded": 10, "appsFailed": 11, "appsKilled": 12,
		"containersAllocated": 13, "containersReleased": 14, "containersPreempted": 15}`
	wantFields(t, decoded(t, NewUsers(totals)["root.dev/ana"]), wantUsage)
	queue := decoded(t, NewQueues(totals)["root.dev"])
	wantFields(t, queue, wantUsage)
	wantFields(t, queue, `{"policy": "capacity", "state": "running", "share": {"cpu": 40, "memory": 85899345920},
		"entitlement": {"cpu": 16, "memory": 0}, "max": {"cpu": 80, "memory": 171798691840},
		"marked": {"cpu": 20, "memory": 42949672960}, "reserved": {"cpu": 17, "memory": 0}}`)
}

func TestExplanationJSON(t *testing.T) {
	wantFields(t, decoded(t, NewExplanation(sampleExplanation("ana"))), `{"app": "app-12", "reason": "user-max", "waited": 95,
		"need": {"cpu": 6, "memory": 1610612736}, "aheadCount": 3,
		"limit": {"queue": "root.dev", "user": "ana", "setting": "users.max", "resource": "cpu", "value": 40, "used": 38, "wanted": 6}}`)
	wantFields(t, decoded(t, NewExplanation(&model.Explanation{})), `{"app": null, "reason": null, "limit": null, "remedies": []}`)
}

func TestEmptyFormsHaveNoNulls(t *testing.T) {
	wantFields(t, decoded(t, NewNode(&model.NodeStatus{})), `{"labels": {}, "reservations": [], "heldFor": null}`)
	wantFields(t, decoded(t, NewAudit(&model.AuditReport{})), `{"clean": true, "problems": []}`)
}
