package sim

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/cli/report"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/resource"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// lookUp finds an expected key in a map of the state.
func (c *checker) lookUp(s expectation, entry yamldoc.Entry) (child expectation, ok bool) {
	key := entry.Key
	var kind resource.Name
	if s.got.Type() == reflect.TypeFor[report.Resources]() {
		kind, _ = resource.ParseName(key) // A name that is not valid will not be found.
		key = cmp.Or(string(kind), key)
	}
	child = s.child(entry.Key, entry.Value, s.got.MapIndex(reflect.ValueOf(key).Convert(s.got.Type().Key())))
	child.kind = kind
	return child, child.got.IsValid() || c.mayLack(s.got, key, entry.Value)
}

// mayLack reports whether a key that a map lacks can be taken as absent, or as 0, and notes a
// problem if not. Were any key allowed, a slip in a name would meet every such expectation.
func (c *checker) mayLack(in reflect.Value, key string, want yamldoc.Node) bool {
	switch in.Interface().(type) {
	case report.Resources:
		return exists(want, "resource", resource.Name(key), slices.Values(c.state.totals.Kinds[:]))
	case map[model.NodeID]int:
		id := model.NodeID(key)
		return c.run.nodes[id] || exists(want, "node", id, maps.Keys(c.run.nodes))
	case map[string]report.App:
		return want.IsNull() || exists(want, "app", key, maps.Keys(c.state.Apps))
	case map[config.Path]report.Queue:
		return c.mayLackQueue(config.Path(key), want)
	}
	path, user, ok := strings.Cut(key, "/")
	if !ok {
		want.Fail(yamldoc.Quote(key)+" is not PATH/USER", "write it as in root.dev/alice")
		return false
	}
	// The record of a user who has submitted goes when they have been idle for a while.
	return c.mayLackQueue(config.Path(path), want) &&
		(want.IsNull() || exists(want, "user", config.User(user), maps.Keys(c.run.users)))
}

func (c *checker) mayLackQueue(path config.Path, want yamldoc.Node) bool {
	if !config.Root.Contains(path) {
		want.Fail(yamldoc.Quote(string(path))+" is not the full path of a queue", "start it with root")
		return false
	}
	return want.IsNull() || exists(want, "queue", path, maps.Keys(c.state.Queues))
}

// exists reports whether a name is among the known ones, and notes a problem with at if it is not.
func exists[Name ~string](at yamldoc.Node, noun string, name Name, known iter.Seq[Name]) bool {
	var choices []string
	for choice := range known {
		if choice != "" {
			choices = append(choices, string(choice))
		}
	}
	if slices.Contains(choices, string(name)) {
		return true
	}
	slices.Sort(choices)
	remedy := ""
	if nearest, ok := yamldoc.Nearest(string(name), choices); ok {
		remedy = fmt.Sprintf("did you mean %q?", nearest)
	}
	at.Fail("there is no "+noun+" "+yamldoc.Quote(string(name)), remedy)
	return false
}
