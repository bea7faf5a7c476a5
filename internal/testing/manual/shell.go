package manual

import (
	"io"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A Statement is what a reader would type before pressing Enter.
type Statement struct {
	Text string
	// Commands has the words of each simple command in it. $(...) and a script's own variables, in
	// lower case, are 1, which will do for a name or a number. Other variables are empty.
	Commands [][]string
}

// Script returns what there is to type: all of a shell example, or what follows a transcript's prompts.
func (b Block) Script() (script string) {
	if b.Language == "sh" || b.Language == "" && strings.HasPrefix(b.Text, "heddle ") {
		return b.Text
	}
	for line := range strings.Lines(b.Text) {
		if typed, ok := strings.CutPrefix(line, "$ "); ok {
			script += typed
		}
	}
	return script
}

// Statements parses a shell script, and runs none of it.
func Statements(t testing.TB, script string) (statements []Statement) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, script)
	}
	inert := &expand.Config{CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
		_, err := io.WriteString(w, "1")
		return err
	}}
	inert.Env = expand.FuncEnviron(func(name string) string {
		if name == strings.ToLower(name) {
			return "1"
		}
		return ""
	})
	for _, parsed := range file.Stmts {
		statement := Statement{Text: script[parsed.Pos().Offset():parsed.End().Offset()]}
		syntax.Walk(parsed, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok {
				words, err := expand.Fields(inert, call.Args...)
				if err != nil {
					t.Fatalf("%s: %v", statement.Text, err)
				}
				statement.Commands = append(statement.Commands, words)
			}
			return true
		})
		statements = append(statements, statement)
	}
	return statements
}
