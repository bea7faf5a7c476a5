package client_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// The linter sees only direct imports, and a program links the indirect ones too.
func TestLinksOnlyWhatAClientNeeds(t *testing.T) {
	const heddle = "github.com/heddle-sched/heddle/"
	allowed := []string{
		heddle + "client", heddle + "proto/heddle/v1", heddle + "resource",
		heddle + "internal/atomicfile", heddle + "internal/sleep",
		heddle + "internal/format/textfile", heddle + "internal/format/yamldoc",
		heddle + "internal/rpc/credfile", heddle + "internal/rpc/dial",
		heddle + "internal/rpc/logs", heddle + "internal/rpc/protocol", heddle + "internal/rpc/remoteexec", heddle + "internal/rpc/retry",
		"golang.org/x/", "google.golang.org/", "gopkg.in/yaml.v3", "github.com/agnivade/levenshtein",
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".")
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	linked := strings.Fields(string(output))
	if !slices.Contains(linked, "google.golang.org/grpc") {
		t.Fatalf("the list lacks gRPC: %q", linked)
	}
	for _, path := range linked {
		if !slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			t.Errorf("client links %s", path)
		}
	}
}
