// Package yamldoc reads YAML and JSON as people save them, with the line of every value.
//
// Parse and Load return the top Node of a document. A node's readers never stop at a fault: they
// note a Problem and return a fallback, so that one pass finds everything that is wrong.
//
//	doc, err := yamldoc.Load(path)
//	if err != nil {
//		return err
//	}
//	fields := doc.Fields("name", "timeout")
//	name := fields.Require("name").Text("")
//	timeout := fields.Get("timeout").Duration(time.Minute)
//	return doc.Err()
//
// The reader decides what a scalar means, never YAML's typing rules, so 2024, no and 1.10 stay
// the text that was written.
package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/internal/format/textfile"
)

// notText stands in for bytes that are not UTF-8. It does no harm in a comment.
const notText = "\uFFFD"

// version12 finds a directive that the parser refuses, though it changes nothing that is read here.
var version12 = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\r?\n)*%YAML +1\.)2\b`)

// ReadFile reads a file for Parse. It stops just past MaxSize, which Parse then refuses.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return ReadAll(file)
}

// ReadAll is ReadFile for a stream.
func ReadAll(r io.Reader) ([]byte, error) {
	return io.ReadAll(io.LimitReader(r, MaxSize+1))
}

// Load parses a file, and names it in every problem.
func Load(path string) (Node, error) {
	data, err := ReadFile(path)
	if err != nil {
		return Node{}, err
	}
	return ParseNamed(path, data)
}

// Parse reads the one document in data. Its error is a Problems.
func Parse(data []byte) (Node, error) { return ParseNamed("", data) }

// ParseNamed is Parse for the content of the named file.
func ParseNamed(file string, data []byte) (Node, error) {
	found := &report{file: file}
	top, fault := parse(data)
	if fault != nil {
		found.add(*fault)
		return Node{}, found.err()
	}
	return Node{raw: top, line: top.Line, report: found}, nil
}

// markup matches how an XML file starts, and not a merge key.
var markup = regexp.MustCompile(`^\s*<[?!\pL]`)

func parse(data []byte) (*yaml.Node, *Problem) {
	if len(data) > MaxSize {
		return nil, &Problem{
			Message: fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20),
			Remedy:  "check that it is the right file, or shorten it",
		}
	}
	text := textfile.Decode(data)
	if markup.Match(text) {
		return nil, &Problem{Line: 1, Message: "the file is XML, and not YAML", Remedy: "'heddle config import' makes a queue file from one of YARN's"}
	}
	if fault := checkSeparators(text); fault != nil {
		return nil, fault
	}
	if json.Valid(text) {
		if top := readJSON(text); !isNull(top) {
			return top, checkExpansion(top)
		}
	}
	text = version12.ReplaceAll(text, []byte("${1}1"))
	documents, err := decode(text)
	switch {
	case err != nil:
		return nil, syntaxProblem(text, err)
	case len(documents) == 0:
		return nil, &Problem{
			Line:    1,
			Message: "the file is empty, or holds only comments",
			Remedy:  "check that it was written in full",
		}
	case len(documents) > 1:
		return nil, &Problem{
			Line:    documents[1].Line,
			Message: "a second YAML document starts here",
			Remedy:  "keep one document in each file",
		}
	}
	top := documents[0].Content[0]
	return top, checkExpansion(top)
}

// decode returns the first two documents that hold anything, with their aliases unexpanded.
func decode(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for len(documents) < 2 {
		document := new(yaml.Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(document.Content) > 0 && !isNull(document.Content[0]) {
			documents = append(documents, document)
		}
	}
	return documents, nil
}

func isNull(raw *yaml.Node) bool { return raw.Kind == yaml.ScalarNode && raw.Tag == "!!null" }

// hasOwnTag reports whether a value has a tag such as !include, which asks for something that
// no reader here does.
func hasOwnTag(raw *yaml.Node) bool {
	return raw.Style&yaml.TaggedStyle != 0 && (!strings.HasPrefix(raw.Tag, "!!") || raw.Tag == "!!binary")
}
