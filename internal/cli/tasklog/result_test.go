package tasklog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/rpc/logs"
	heddlev1 "github.com/heddle-sched/heddle/proto/heddle/v1"
	"github.com/heddle-sched/heddle/scheduler/model"
)

func TestAResultIsWholeAndPassedOnOnce(t *testing.T) {
	of := func(attempt int32, entry *heddlev1.LogEntry) *heddlev1.LogEntry {
		entry.ContainerId, entry.Attempt = fmt.Sprint("c-1-", attempt), attempt
		return entry
	}
	out := func(attempt int32, offset int64, text string) *heddlev1.LogEntry {
		return of(attempt, chunk(0, stdout, offset, text))
	}
	end := func(attempt int32) *heddlev1.LogEntry {
		return of(attempt, &heddlev1.LogEntry{Content: &heddlev1.LogEntry_End{End: &heddlev1.Completion{Outcome: heddlev1.Outcome_OUTCOME_SUCCEEDED}}})
	}
	late := out(0, 0, "a")
	late.Restarted = heddlev1.Outcome_OUTCOME_LOST
	type entries = []*heddlev1.LogEntry
	for name, c := range map[string]struct {
		entries       entries
		requeue       bool
		passed, fault string
	}{
		"marked as restarted":    {entries: entries{late, end(0), out(1, 0, "b"), end(1)}, passed: "b"},
		"behind a later attempt": {entries: entries{out(1, 0, "b"), out(0, 0, "a"), end(1)}, passed: "b"},
		"restarted unawares":     {entries: entries{out(0, 0, "a"), out(1, 0, "b")}, passed: "a", fault: "was restarted after"},
		"requeued on purpose":    {entries: entries{out(0, 0, "a"), out(1, 0, "b"), end(1)}, requeue: true, passed: "ab"},
		"a gap":                  {entries: entries{out(0, 5, "a"), end(0)}, passed: "a", fault: "5 bytes"},
		"no end":                 {entries: entries{out(0, 0, "a")}, passed: "a", fault: "could not be read"},
		"only an earlier end":    {entries: entries{out(1, 0, "b"), end(0)}, passed: "b", fault: "could not be read"},
	} {
		result, positions, passed := NewResult(&model.TaskGroup{Count: 1}, c.requeue), logs.Positions{}, ""
		var fault error
		for _, entry := range c.entries {
			var wanted bool
			if wanted, fault = result.Admit("n1", entry, positions.Advance("n1", entry)); wanted {
				passed += string(entry.GetChunk().GetData())
			}
		}
		if fault == nil {
			fault = result.Missing()
		}
		if passed != c.passed || (fault == nil) != (c.fault == "") || fault != nil && !strings.Contains(fault.Error(), c.fault) {
			t.Errorf("%s: %q was passed on, and the fault is %v", name, passed, fault)
		}
	}
}
