package sim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-sched/heddle/config"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
	"github.com/heddle-sched/heddle/scheduler/model"
)

// MaxNodes is the most nodes that one list of a scenario, or the cluster of a trace, may have.
const MaxNodes = 1_000_000

// Scenario is a config, a cluster and steps in virtual time.
type Scenario struct {
	file   string
	config *config.Config
	nodes  []nodeGroup
	steps  []step
}

// step keeps its action and its expectations unread: what is wrong with them is a result of the
// run, and no reason not to start it.
type step struct {
	line     int
	at       time.Duration
	verb     verb // the zero verb if the step has no action
	argument yamldoc.Node
	refused  yamldoc.Node
	expect   yamldoc.Node
}

// nodeGroup is one entry of a list of nodes.
type nodeGroup struct {
	line  int
	nodes []model.NodeSpec
}

// Load reads a scenario. The files that it names are looked for beside it.
func Load(path string) (*Scenario, error) {
	doc, err := yamldoc.Load(path)
	if err != nil {
		return nil, err
	}
	return readScenario(doc)
}

// Parse reads a scenario from text. The files that it names are looked for in the working
// directory.
func Parse(text string) (*Scenario, error) {
	doc, err := yamldoc.Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return readScenario(doc)
}

func readScenario(doc yamldoc.Node) (*Scenario, error) {
	if isOtherFile(doc) {
		doc.Fail("this is a queue file or a job, not a scenario", "a scenario has config, nodes and steps")
		return nil, doc.Err()
	}
	fields := doc.Fields("config", "nodes", "steps", yamldoc.Extensions)
	scenario := &Scenario{file: doc.File(), nodes: readNodes(fields.Get("nodes"))}

	var configErr error
	if source := fields.Require("config"); source.Exists() {
		scenario.config, configErr = readConfig(source.Detach())
	}
	steps := fields.Require("steps")
	var previous time.Duration
	for _, item := range steps.Items() {
		next := readStep(item, previous)
		scenario.steps, previous = append(scenario.steps, next), next.at
	}
	if len(scenario.steps) == 0 && (steps.IsList() || steps.IsNull()) {
		steps.Fail("there are no steps", "add one, as in {at: 0s}")
	}
	if err := errors.Join(configErr, doc.Err()); err != nil {
		return nil, err
	}
	return scenario, nil
}

// readConfig reads a queue file that is written in place, or named.
func readConfig(source yamldoc.Node) (*config.Config, error) {
	if !source.IsScalar() {
		return config.FromNode(source)
	}
	path := source.Text("")
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(source.File()), path)
	}
	doc, err := yamldoc.Load(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		source.Fail(err.Error(), "name a queue file, by its path from the scenario's folder")
		return nil, source.Err()
	} else if err != nil {
		return nil, err
	}
	return config.FromNode(doc)
}

func readStep(item yamldoc.Node, previous time.Duration) step {
	keys := []string{"at", "refused", "expect"}
	for _, v := range verbs() {
		keys = append(keys, v.key)
	}
	fields := item.Fields(keys...)
	s := step{
		line:    item.Line(),
		at:      fields.Require("at").Duration(previous),
		refused: fields.Get("refused"),
		expect:  fields.Get("expect"),
	}
	if s.at < previous {
		fields.Get("at").Fail(fmt.Sprintf("%v is before the step above, at %v", s.at, previous),
			"put the steps in order; times count from the start")
		s.at = previous
	}
	for _, v := range verbs() {
		switch argument := fields.Get(v.key); {
		case !argument.Exists():
		case s.argument.Exists():
			argument.Fail("the step already has "+s.verb.key, "give each action a step of its own; steps may share a time")
		default:
			s.verb, s.argument = v, argument
		}
	}
	if s.refused.IsSet() && strings.TrimSpace(s.refused.Text("?")) == "" {
		s.refused.Fail("the text is empty", "write some words of the message")
	}
	if s.refused.IsSet() && !s.argument.Exists() {
		s.refused.Fail("the step has no action that could be refused", "move this to the step with the action")
	}
	return s
}

func readNodes(list yamldoc.Node) []nodeGroup {
	var groups []nodeGroup
	named := map[model.NodeID]int{}
	for _, item := range list.Items() {
		fields := item.Fields("name", "count", "resources", "rack", "labels")
		spec := model.NodeSpec{
			ID:        model.NodeID(fields.Require("name").Text("")),
			Resources: fields.Require("resources").Resources(),
			Rack:      model.Rack(fields.Get("rack").Text("")),
			Labels:    fields.Get("labels").StringMap(),
		}
		group := nodeGroup{line: item.Line(), nodes: []model.NodeSpec{spec}}
		if count := fields.Get("count"); count.IsSet() {
			group.nodes = Numbered(spec, count.Int(0, 0, MaxNodes))
		}
		for _, node := range group.nodes {
			if first, repeated := named[node.ID]; repeated && spec.ID != "" {
				item.Fail(fmt.Sprintf("the node %s is already on line %d", yamldoc.Quote(string(node.ID)), first), "rename one of them")
				return nil
			}
			named[node.ID] = item.Line()
		}
		if len(named) > MaxNodes {
			item.Fail(fmt.Sprintf("there are more than %d nodes", MaxNodes), "use fewer")
			return nil
		}
		groups = append(groups, group)
	}
	return groups
}

// Numbered returns count nodes like the given one, called NAME-1, NAME-2 and so on.
func Numbered(like model.NodeSpec, count int) []model.NodeSpec {
	nodes := slices.Repeat([]model.NodeSpec{like}, count)
	for i := range nodes {
		nodes[i].ID += model.NodeID("-" + strconv.Itoa(i+1))
	}
	return nodes
}

// Find returns the path of a file as it is, and for a folder the scenarios in it and below it:
// every YAML file but hidden ones, queue files and jobs.
func Find(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	var found []string
	err = fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
		switch extension := strings.ToLower(filepath.Ext(name)); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case err != nil, hidden, entry.IsDir(), extension != ".yaml" && extension != ".yml":
			return err
		}
		// A file that does not parse may be a scenario, and must not drop out unseen.
		file := filepath.Join(path, name)
		if doc, err := yamldoc.Load(file); err != nil || !isOtherFile(doc) {
			found = append(found, file)
		}
		return nil
	})
	if err == nil && len(found) == 0 {
		err = fmt.Errorf("%s holds no scenarios", path)
	}
	return found, err
}

// isOtherFile reports whether a document is a queue file or a job.
func isOtherFile(doc yamldoc.Node) bool {
	entries := doc.Detach().Entries()
	has := func(key string) bool {
		return slices.ContainsFunc(entries, func(entry yamldoc.Entry) bool { return entry.Key == key })
	}
	return (has("root") || has("tasks")) && !has("steps") && !has("config")
}
