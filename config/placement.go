package config

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// The placeholders that a rule's queue may hold. Each stands for a whole segment of the path,
// and RequestedQueue for the whole path.
const (
	RequestedQueue = "{requested}"
	UserSegment    = "{user}"
	GroupSegment   = "{group}" // the rule's group if it has one, else the user's first
	AppSegment     = "{app}"
)

// MaxNameLength is the longest that one segment of a path may be, in bytes.
const MaxNameLength = 255

// Rule sends the apps that match all of its conditions to a queue. An empty condition matches.
type Rule struct {
	Line  int
	User  User
	Group Group
	// App and Requested are patterns, as for path.Match, over the app's name and over the queue
	// that it asked for.
	App, Requested string
	// Queue is RequestedQueue, or a path from the root that may hold placeholders. It is empty
	// if the rule rejects.
	Queue  string
	Reject bool
}

// Applicant is what rules know of an app.
type Applicant struct {
	User      User
	Groups    []Group
	App       string
	Requested string
}

// Match reports whether the rule applies and, unless it rejects, the queue that it names. A rule
// does not apply when one of its placeholders has no value.
func (r *Rule) Match(a Applicant) (queue string, ok bool) {
	requested := a.Requested != "" &&
		(matches(r.Requested, a.Requested) || matches(string(Rooted(r.Requested)), string(Rooted(a.Requested))))
	switch {
	case r.User != "" && r.User != Everyone && r.User != a.User,
		r.Group != "" && !slices.Contains(a.Groups, r.Group),
		r.App != "" && !matches(r.App, a.App),
		r.Requested != "" && !requested:
		return "", false
	case r.Reject:
		return "", true
	case r.Queue == RequestedQueue:
		return a.Requested, a.Requested != ""
	}
	group := r.Group
	if group == "" && len(a.Groups) > 0 {
		group = a.Groups[0]
	}
	segments := strings.Split(r.Queue, ".")
	for i, segment := range segments {
		switch segment {
		case UserSegment:
			segments[i] = EscapeName(string(a.User))
		case GroupSegment:
			segments[i] = EscapeName(string(group))
		case AppSegment:
			segments[i] = EscapeName(a.App)
		}
	}
	return strings.Join(segments, "."), !slices.Contains(segments, "")
}

func matches(pattern, text string) bool {
	// Names are not file paths, so a star must match a slash too.
	flatten := func(s string) string { return strings.ReplaceAll(s, "/", "\x00") }
	ok, err := path.Match(flatten(pattern), flatten(text))
	return ok && err == nil
}

// ValidName reports whether text may be one segment of a queue's path.
func ValidName(text string) bool {
	return text != "" && len(text) <= MaxNameLength &&
		!strings.ContainsFunc(text, func(c rune) bool { return !nameCharacter(c) })
}

func nameCharacter(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || c == '-' || c == '_'
}

// EscapeName turns any name into the characters of a queue name: first.last becomes
// first_dot_last. No two names give the same result, so nobody lands in another's queue.
func EscapeName(text string) string {
	var name strings.Builder
	for i, c := range text {
		mimicsEscape := strings.HasPrefix(text[i:], "_dot") || strings.HasPrefix(text[i:], "_x")
		switch {
		case c == '.':
			name.WriteString("_dot_")
		case mimicsEscape || !nameCharacter(c):
			fmt.Fprintf(&name, "_x%x_", c)
		default:
			name.WriteRune(c)
		}
	}
	return name.String()
}
