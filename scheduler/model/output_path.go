package model

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// OutputPath names the file that gets a copy of a task's standard output or error. Empty is none.
type OutputPath string

// Placeholder is a part of an OutputPath that stands for something about the task.
type Placeholder string

// The placeholders.
const (
	AppPlaceholder     Placeholder = "{app}"
	GroupPlaceholder   Placeholder = "{group}"
	IndexPlaceholder   Placeholder = "{index}"
	AttemptPlaceholder Placeholder = "{attempt}"
)

// NullDevice is the one path that any number of tasks may share.
const NullDevice OutputPath = "/dev/null"

// maxPathLength is Linux's PATH_MAX, less the NUL that ends it.
const maxPathLength = 4095

var placeholderPattern = regexp.MustCompile(`\{\w*\}`)

// Has reports whether the path holds a placeholder.
func (p OutputPath) Has(placeholder Placeholder) bool {
	return strings.Contains(string(p), string(placeholder))
}

// Check refuses a path that no node could write.
func (p OutputPath) Check() error {
	switch {
	case len(p) > maxPathLength:
		return fmt.Errorf("is %d bytes long, and Linux allows %d", len(p), maxPathLength)
	case strings.ContainsRune(string(p), 0) || strings.HasSuffix(string(p), "/"):
		return fmt.Errorf("%.200q cannot be the name of a file", p)
	}
	known := []Placeholder{AppPlaceholder, GroupPlaceholder, IndexPlaceholder, AttemptPlaceholder}
	for _, found := range placeholderPattern.FindAllString(string(p), -1) {
		if !slices.Contains(known, Placeholder(found)) {
			return fmt.Errorf("%.64s stands for nothing: use {app}, {group}, {index} or {attempt}", found)
		}
	}
	return nil
}

// Expand returns the path for one attempt of a task.
func (p OutputPath) Expand(app, group string, index, attempt int32) string {
	if p == "" {
		return ""
	}
	return strings.NewReplacer(
		string(AppPlaceholder), app, string(GroupPlaceholder), group,
		string(IndexPlaceholder), strconv.Itoa(int(index)), string(AttemptPlaceholder), strconv.Itoa(int(attempt)),
	).Replace(string(p))
}
