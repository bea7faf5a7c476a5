package config

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

func TestExampleDrawsNoWarning(t *testing.T) {
	cfg, err := Load("../examples/queues.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if warnings := cfg.Warnings(); len(warnings) > 0 {
		t.Error(warnings)
	}
}

func readManual(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../docs/queue-file.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestManualExamplesDrawNoWarning(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readManual(t), -1)
	if len(blocks) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, block := range blocks {
		if warnings := mustParse(t, block[1]).Warnings(); len(warnings) > 0 {
			t.Errorf("%s\n%v", block[1], warnings)
		}
	}
}

func TestManualHasARowForEveryKey(t *testing.T) {
	page := readManual(t)
	for file, prefix := range map[string]string{
		"{root: , %s}":                "",
		"root: {%s}":                  "",
		"root: {users: {%s}}":         "users.",
		"root: {acl: {%s}}":           "acl.",
		"root: {preemption: {%s}}":    "preemption.",
		"root: {autoCreate: {%s}}":    "autoCreate.",
		"{root: , placement: [{%s}]}": "",
		"{root: , preemption: {%s}}":  "preemption.",
		"{root: , holds: {%s}}":       "holds.",
		"{root: , allocation: {%s}}":  "allocation.",
		"{root: , locality: {%s}}":    "locality.",
		"{root: , metrics: {%s}}":     "metrics.",
	} {
		_, err := Parse(fmt.Appendf(nil, file, "zzzzzzzz: 1"))
		problems, _ := errors.AsType[Problems](err)
		keys, listed := strings.CutPrefix(problems[0].Remedy, "the keys here are ")
		if !listed {
			t.Fatalf("%s: got %v", file, err)
		}
		for key := range strings.SplitSeq(keys, ", ") {
			if row := "\n| `" + prefix + key; !strings.Contains(page, row+"` |") && !strings.Contains(page, row+".") {
				t.Errorf("no row for %s%s", prefix, key)
			}
		}
	}
}

func TestFromNodeKeepsTheOuterFilesLinesAndAnchors(t *testing.T) {
	doc, err := yamldoc.ParseNamed("s.yaml", []byte("first: &bad {weight: -1}\nsecond:\n  root: {queues: {a: *bad}}\n"))
	if err != nil {
		t.Fatal(err)
	}
	_, err = FromNode(doc.Fields("first", "second").Get("second"))
	if want := "s.yaml: line 1: root.a: weight: "; err == nil || !strings.HasPrefix(err.Error(), want) || doc.Err() != nil {
		t.Errorf("got %v, and %v in the outer file; want %q and none", err, doc.Err(), want)
	}
}
