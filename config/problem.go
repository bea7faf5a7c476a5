package config

import (
	"errors"
	"strings"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// Problem is one error or warning about a queue file. Its text is safe to print.
type Problem struct {
	File string `json:"file,omitempty"`
	// Line counts from 1, and is 0 for the file as a whole.
	Line int `json:"line,omitempty"`
	// Queue is empty outside the tree of queues.
	Queue Path `json:"queue,omitempty"`
	// Field is the way to the value from the queue or the top, such as users.max.cpu.
	Field   string `json:"field,omitempty"`
	Message string `json:"message"`
	Remedy  string `json:"remedy"`
}

// String writes the problem on one line.
func (p Problem) String() string {
	return yamldoc.Problem{
		File: p.File, Line: p.Line, Subject: string(p.Queue), Field: p.Field, Message: p.Message, Remedy: p.Remedy,
	}.String()
}

// Problems is everything that is wrong with a queue file, in the order of its lines.
type Problems []Problem

// Error writes one problem on each line.
func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func asProblems(err error) error {
	found, ok := errors.AsType[yamldoc.Problems](err)
	if !ok {
		return err
	}
	problems := make(Problems, len(found))
	for i, p := range found {
		problems[i] = Problem{File: p.File, Line: p.Line, Queue: Path(p.Subject), Field: p.Field, Message: p.Message, Remedy: p.Remedy}
	}
	return problems
}
