package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-sched/heddle/internal/server"
	"github.com/heddle-sched/heddle/internal/testing/manual"
)

func TestTheManualOnHTTP(t *testing.T) {
	needProgram(t, "curl")
	python := needProgram(t, "python3")
	r := newReader(t).types("heddle server --with-node").follow("docs/http-api.md", "With curl")
	r.saw(`"app-1"`, "APP_STATE_SUCCEEDED", "TASK_STATE_SUCCEEDED")
	for _, block := range manual.Read(t, "docs/http-api.md").Blocks {
		if block.Language == "python" {
			writeFile(t, filepath.Join(r.home, "example.py"), strings.ReplaceAll(block.Text, server.DefaultHTTP, r.http))
		}
	}
	r.types(python + " example.py").saw("42\napp-2 APP_STATE_SUCCEEDED\n")
}
