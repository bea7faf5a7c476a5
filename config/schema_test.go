package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema()))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("queues.schema.json", document); err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile("queues.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// readAsEditor reads YAML by YAML's own rules for types, with keys as text.
func readAsEditor(t *testing.T, text string) any {
	t.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return withTextKeys(value)
}

func withTextKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		converted := map[string]any{}
		for key, item := range value {
			converted[fmt.Sprint(key)] = withTextKeys(item)
		}
		return converted
	case map[string]any:
		for key, item := range value {
			value[key] = withTextKeys(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withTextKeys(item)
		}
	}
	return value
}

// schemaSection is a mapping with fixed keys, and a file with %s where its entries go.
type schemaSection struct {
	file string
	keys map[string]*jsonschema.Schema
}

// schemaSections walks the schema, and enters each definition once.
func schemaSections(s *jsonschema.Schema, file string, seen map[*jsonschema.Schema]bool) (sections []schemaSection) {
	if s.Ref != nil {
		return schemaSections(s.Ref, file, seen)
	}
	if len(s.AllOf) > 0 {
		return schemaSections(s.AllOf[0], file, seen)
	}
	if seen[s] {
		return nil
	}
	seen[s] = true
	if items, ok := s.Items.(*jsonschema.Schema); ok {
		return schemaSections(items, fmt.Sprintf(file, "[%s]"), seen)
	}
	if named, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		return schemaSections(named, fmt.Sprintf(file, "{a: %s}"), seen)
	}
	if s.AdditionalProperties != false {
		return nil
	}
	sections = append(sections, schemaSection{fmt.Sprintf(file, "{%s}"), s.Properties})
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		inner := fmt.Sprintf(file, "{"+key+": %s}")
		if file == "%s" && key != "root" {
			inner = "{root: {}, " + key + ": %s}"
		}
		sections = append(sections, schemaSections(s.Properties[key], inner, seen)...)
	}
	return sections
}

func TestSchemaHasTheParsersKeysAndNoOthers(t *testing.T) {
	// The parser knows these in every queue, so as to say why root or a template cannot have them.
	misplaced := map[string]string{"guarantee": "1%", "weight": "2", "formerly": "old", "queues": "{b: {}}", "autoCreate": "{}"}
	for _, section := range schemaSections(compileSchema(t), "%s", map[*jsonschema.Schema]bool{}) {
		_, err := Parse(fmt.Appendf(nil, section.file, "zzzzzzzz: 1"))
		problems, _ := errors.AsType[Problems](err)
		var known []string
		for _, problem := range problems {
			if keys, ok := strings.CutPrefix(problem.Remedy, "the keys here are "); ok {
				known = slices.DeleteFunc(strings.Split(keys, ", "), func(key string) bool { return strings.HasPrefix(key, "x-") })
			}
		}
		known = slices.DeleteFunc(known, func(key string) bool {
			_, err := Parse(fmt.Appendf(nil, section.file, key+": "+misplaced[key]))
			return section.keys[key] == nil && misplaced[key] != "" && err != nil
		})
		slices.Sort(known)
		if !slices.Equal(known, slices.Sorted(maps.Keys(section.keys))) {
			t.Errorf("%s: the parser has %v, and the schema %v", section.file, known, slices.Sorted(maps.Keys(section.keys)))
		}
		for key, s := range section.keys {
			if s.Description == "" && (s.Ref == nil || s.Ref.Description == "") {
				t.Errorf("%s: %s has no description", section.file, key)
			}
		}
	}
}

// Every key is tried with every value, so a mapping that the parser reads and the schema leaves
// open is found here too.
func TestSchemaAndParserAgreeOnValues(t *testing.T) {
	values := strings.Split(`null|0|1|-1|2.5|100001|3000000000|0.0000001|"7"|true|off|YES|""|banana|a.b|a b|"a,b"|"*"|"a*"|`+
		`0%|50%|33.3 %|100%|101%|-5%|30s|1h30m|10 min|2D|5M|0s|-1s|3 parsecs|2x|0.5x|0x|fair|FIFO|stopped|spread|`+
		`[]|[ana, 7]|["*"]|["a*"]|[""]|[[a]]|{}|{zzzzzzzz: x}|{cpu: 4, memory: 8Gi}|{vcores: 500m, Memory: 4 GB}|{cpu: -1}|{cpu: lots}|`+
		`{memory: 4}|{memory: 0}|{memory: 40%}|{cpu: 150%}|{gpu: 0.5}|{fpga: 2}|{"9 lives": 1}|{ana: 0}|{"a*": 1}|{a.b: {}}|{é-1_: {}}|{users: [ana]}`, "|")
	// A schema cannot know which queues exist.
	const beyondSchema = "there is no queue"
	compiled, tried := compileSchema(t), map[*jsonschema.Schema]bool{}
	for _, section := range schemaSections(compiled, "%s", map[*jsonschema.Schema]bool{}) {
		for key, s := range section.keys {
			// Root, queues and templates share most definitions.
			if s.Ref != nil && tried[s.Ref] {
				continue
			}
			tried[s.Ref] = true
			rest := ""
			if section.file == "{%s}" && key != "root" {
				rest = ", root: {}"
			} else if section.keys["reject"] != nil && key != "queue" && key != "reject" {
				rest = ", queue: default"
			}
			for _, value := range values {
				file := fmt.Sprintf(section.file, key+": "+value+rest)
				_, parsed := Parse([]byte(file))
				validated := compiled.Validate(readAsEditor(t, file))
				if (parsed == nil) != (validated == nil) && (parsed == nil || !strings.Contains(parsed.Error(), beyondSchema)) {
					t.Errorf("%s: the parser says %v, and the schema says %v", file, parsed, validated)
				}
			}
		}
	}
}

func TestSchemaRefusesWholeFiles(t *testing.T) {
	compiled := compileSchema(t)
	for _, file := range []string{
		"{}", "[]", "{root: {weight: 2}}", "{root: {autoCreate: {template: {guarantee: 5%}}}}",
		"{root: , placement: [{user: ana}]}", "{root: , placement: [{queue: default, reject: true}]}",
		`{root: {autoCreate: }, placement: [{queue: "root.u-{user}"}]}`, "{root: , placement: [{queue: {requested}}]}",
	} {
		if _, err := Parse([]byte(file)); err == nil || compiled.Validate(readAsEditor(t, file)) == nil {
			t.Errorf("%s: both should refuse it, and the parser says %v", file, err)
		}
	}
}

func TestSchemaPassesEveryQueueFileInTheProject(t *testing.T) {
	compiled, checked := compileSchema(t), 0
	var visit func(name string, value any)
	visit = func(name string, value any) {
		switch value := value.(type) {
		case []any:
			for _, item := range value {
				visit(name, item)
			}
		case map[string]any:
			text, _ := json.Marshal(value)
			// Some scenarios reload a file that is meant to be refused.
			if _, err := Parse(text); err == nil {
				checked++
				if compiled.Validate(value) != nil {
					t.Errorf("%s: %v", name, compiled.Validate(value))
				}
			}
			visit(name, []any{value["config"], value["steps"], value["reload"]})
		}
	}
	for _, folder := range []string{"../examples", "../scenarios"} {
		err := filepath.WalkDir(folder, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(name) != ".yaml" {
				return err
			}
			text, err := os.ReadFile(name)
			before := checked
			visit(name, readAsEditor(t, string(text)))
			if checked == before && strings.Contains(string(text), "root:") {
				t.Errorf("%s: its queue file was not found", name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readManual(t), -1) {
		if err := compiled.Validate(readAsEditor(t, block[1])); err != nil {
			t.Errorf("%s\n%v", block[1], err)
		}
	}
	if checked == 0 {
		t.Error("no queue file was found")
	}
}
