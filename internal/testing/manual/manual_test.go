package manual_test

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/jobfile"
	"github.com/heddle-sched/heddle/internal/sim"
	"github.com/heddle-sched/heddle/internal/testing/manual"
	_ "github.com/heddle-sched/heddle/proto/heddle/v1"
)

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchor is the name that GitHub and most other viewers give a heading.
func anchor(heading string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}

func TestLinksResolve(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(page.Prose, -1) {
			file, fragment, _ := strings.Cut(link[1], "#")
			target := page.Path
			if file != "" {
				target = path.Join(path.Dir(page.Path), file)
			}
			if _, err := os.Stat(filepath.Join(manual.Root(t), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page.Path, link[1])
			} else if fragment != "" && !slices.ContainsFunc(manual.Read(t, target).Headings, func(h string) bool { return anchor(h) == fragment }) {
				t.Errorf("%s links to %s, which is no heading", page.Path, link[1])
			}
		}
	}
}

func TestTheIndexHasEveryPage(t *testing.T) {
	readme := manual.Read(t, "README.md")
	for _, page := range manual.Glob(t, "docs/*.md") {
		if !strings.Contains(readme.Prose, "]("+page+") |") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
}

func TestYAMLExamplesParse(t *testing.T) {
	for _, page := range manual.Pages(t) {
		for _, block := range page.Blocks {
			if block.Language != "yaml" {
				continue
			}
			if err := parseByKind(block.Text); err != nil {
				t.Errorf("%s:%d: %v", page.Path, block.Line, err)
			}
		}
	}
	for _, file := range manual.Glob(t, "examples/*.yaml") {
		if err := parseByKind(manual.File(t, file)); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
}

// parseByKind takes whatever it does not recognise for part of a queue file, so that nothing goes unchecked.
func parseByKind(text string) error {
	var keys map[string]yaml.Node
	err := yaml.Unmarshal([]byte(text), &keys)
	has := func(key string) bool { _, ok := keys[key]; return ok }
	switch {
	case err != nil, has("token"): // The example of a credential has its secrets cut short.
	case has("steps"):
		_, err = sim.Parse(text)
	case has("tasks"), has("master"):
		_, err = jobfile.Parse([]byte(text))
	case has("root"):
		_, err = config.Parse([]byte(text))
	default:
		_, err = config.Parse([]byte("root: {}\n" + text))
	}
	return err
}

func TestMakeTargetsExist(t *testing.T) {
	_, phony, _ := strings.Cut(manual.File(t, "Makefile"), ".PHONY:")
	phony, _, _ = strings.Cut(phony, "\n\n")
	for _, page := range manual.Pages(t) {
		for _, use := range regexp.MustCompile("(?m)(?:`|^)make ([a-z][a-z-]*)(?:`|$| [ A-Z&#])").FindAllStringSubmatch(manual.File(t, page.Path), -1) {
			if !slices.Contains(strings.Fields(phony), use[1]) {
				t.Errorf("%s: the Makefile has no target %s", page.Path, use[1])
			}
		}
	}
}

func apiMethods() map[string]protoreflect.MethodDescriptor {
	methods := map[string]protoreflect.MethodDescriptor{}
	protoregistry.GlobalFiles.RangeFilesByPackage("heddle.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				methods[string(service.FullName())+"/"+string(method.Name())] = method
			}
		}
		return true
	})
	return methods
}

func TestTheAPIPageNamesEveryMethod(t *testing.T) {
	spans := manual.Read(t, "docs/api.md").Spans()
	for name, method := range apiMethods() {
		if !slices.Contains(spans, string(method.Name())) {
			t.Errorf("docs/api.md does not name %s", name)
		}
	}
}

// Where grpcurl is installed, internal/testing/e2e runs these too.
func TestGrpcurlRequestsFitTheAPI(t *testing.T) {
	methods, checked := apiMethods(), 0
	for _, block := range manual.Read(t, "docs/api.md").Blocks {
		for _, statement := range manual.Statements(t, block.Script()) {
			words := statement.Commands[0]
			data := slices.Index(words, "-d")
			if words[0] != "grpcurl" || data < 0 {
				continue
			}
			if method, ok := methods[words[len(words)-1]]; !ok {
				t.Errorf("%s: there is no such method", statement.Text)
			} else if err := protojson.Unmarshal([]byte(words[data+1]), dynamicpb.NewMessage(method.Input())); err != nil {
				t.Errorf("%s: %v", statement.Text, err)
			}
			checked++
		}
	}
	if checked == 0 {
		t.Error("the page has no example")
	}
}
