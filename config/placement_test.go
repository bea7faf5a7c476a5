package config

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestRuleMatch(t *testing.T) {
	ana := Applicant{User: "ana.li", Groups: []Group{"eng", "sre"}, App: "etl/daily", Requested: "prod.etl"}
	bare := Applicant{User: "bo"}
	const skipped = "(does not apply)"
	for _, c := range []struct {
		rule      Rule
		applicant Applicant
		want      string
	}{
		{Rule{Queue: "root.a"}, bare, "root.a"},
		{Rule{User: "bo", Queue: "root.a"}, bare, "root.a"},
		{Rule{User: "bo", Queue: "root.a"}, ana, skipped},
		{Rule{User: Everyone, Queue: "root.a"}, ana, "root.a"},
		{Rule{Group: "sre", Queue: "root.{group}"}, ana, "root.sre"},
		{Rule{Group: "ops", Queue: "root.a"}, ana, skipped},
		{Rule{Group: "eng", User: "bo", Queue: "root.a"}, ana, skipped},
		{Rule{Queue: "root.{group}.{user}"}, ana, "root.eng.ana_dot_li"},
		{Rule{Queue: "root.{group}.{user}"}, bare, skipped},
		{Rule{App: "etl*", Queue: "root.{app}"}, ana, "root.etl_x2f_daily"},
		{Rule{App: "web*", Queue: "root.a"}, ana, skipped},
		{Rule{Queue: "root.{app}"}, bare, skipped},
		{Rule{Queue: RequestedQueue}, ana, "prod.etl"},
		{Rule{Queue: RequestedQueue}, bare, skipped},
		{Rule{Requested: "root.prod.*", Queue: "root.a"}, ana, "root.a"},
		{Rule{Requested: "prod.*", Queue: "root.a"}, Applicant{Requested: "root.prod.etl"}, "root.a"},
		{Rule{Requested: "dev", Queue: "root.a"}, ana, skipped},
		{Rule{Requested: "*", Queue: "root.a"}, bare, skipped},
		{Rule{User: "bo", Reject: true}, bare, ""},
	} {
		got, ok := c.rule.Match(c.applicant)
		if !ok {
			got = skipped
		}
		if got != c.want {
			t.Errorf("%+v on %+v: got %q, want %q", c.rule, c.applicant, got, c.want)
		}
	}
}

func TestEscapeName(t *testing.T) {
	for text, want := range map[string]string{
		"ana": "ana", "José_2": "José_2", "first.last": "first_dot_last", "first_dot_last": "first_x5f_dot_last",
		"a@b": "a_x40_b", "a_x40_b": "a_x5f_x40_b", "{user}": "_x7b_user_x7d_",
	} {
		if got := EscapeName(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// A function that can be undone gives no two names the same result.
func TestEscapeNameIsInjective(t *testing.T) {
	escapes := regexp.MustCompile(`_dot_|_x[0-9a-f]+_`)
	unescape := func(escape string) string {
		code, err := strconv.ParseInt(strings.Trim(escape, "_x"), 16, 32)
		if err != nil {
			return "."
		}
		return string(rune(code))
	}
	piece := rapid.OneOf(rapid.SampledFrom([]string{"_", ".", "dot", "_dot", "x", "_x", "5f", "2e", "@"}), rapid.StringN(1, 2, -1))
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(rapid.SliceOfN(piece, 1, 12).Draw(t, "pieces"), "")
		escaped := EscapeName(name)
		if back := escapes.ReplaceAllStringFunc(escaped, unescape); back != name || !ValidName(escaped) {
			t.Fatalf("%q became %q, which reads back as %q", name, escaped, back)
		}
	})
}

func TestPath(t *testing.T) {
	for name, want := range map[string]Path{"root": "root", "root.a": "root.a", "a.b": "root.a.b", "rooted": "root.rooted"} {
		if got := Rooted(name); got != want {
			t.Errorf("Rooted(%q) = %q, want %q", name, got, want)
		}
	}
	path := Root.Child("a").Child("bc")
	if path.Name() != "bc" || path.Parent() != "root.a" || Root.Parent() != "" || Root.Name() != "root" {
		t.Errorf("%s has name %q and parent %q", path, path.Name(), path.Parent())
	}
	if !path.Contains(path) || !path.Parent().Contains(path) || path.Contains(path.Parent()) || Path("root.a.b").Contains(path) {
		t.Error("Contains should follow whole segments, downwards")
	}
}
