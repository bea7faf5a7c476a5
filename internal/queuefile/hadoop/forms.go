package hadoop

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/heddle-sched/heddle/internal/format/textfile"
	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

const knownForms = "give capacity-scheduler.xml or fair-scheduler.xml, or the Capacity Scheduler's keys " +
	"as key=value lines, as EMR's JSON, or as the JSON of /ws/v1/cluster/scheduler-conf"

// parse returns a file's top element, or nil after a problem. Properties that are kept in another
// form than XML come back as the <configuration> that would hold them.
func (j *journal) parse(file File) *element {
	if len(file.Data) > maxSize {
		j.fail(&setting{file: file.Name}, fmt.Sprintf("the file is larger than %d MiB", maxSize>>20), "check that it is the right file")
		return nil
	}
	text := textfile.Decode(file.Data)
	top := &element{setting: setting{name: "configuration", file: file.Name, line: 1}}
	problems := len(j.problems)
	switch start := bytes.TrimSpace(text); {
	case len(start) == 0:
		j.fail(&setting{file: file.Name, line: 1}, "the file is empty", knownForms)
	case bytes.IndexByte(start, 0) >= 0:
		j.fail(&setting{file: file.Name, line: 1}, "the file is not text, or is UTF-16 with no byte-order mark", "save it as UTF-8")
	case start[0] == '<':
		return j.parseXML(file)
	case start[0] == '[' || start[0] == '{':
		j.parseJSON(top, text)
	default:
		j.parseLines(top, string(text))
	}
	if len(top.children) > maxElements {
		j.fail(&setting{file: file.Name}, fmt.Sprintf("the file has more than %d properties", maxElements), "check that it is the right file")
	}
	if len(j.problems) > problems {
		return nil
	}
	return top
}

func (e *element) addProperty(line int, name, value string, final bool) {
	property := &element{setting: setting{name: "property", file: e.file, line: line}}
	for _, attribute := range [][2]string{{"name", name}, {"value", value}, {"final", fmt.Sprint(final)}} {
		property.attributes = append(property.attributes, &setting{name: attribute[0], value: attribute[1], file: e.file, line: line})
	}
	e.children = append(e.children, property)
}

// parseLines reads the key=value text that Ambari shows. It is not a Java properties file: a space
// at the start of a value counts, since it makes an ACL's names those of groups.
func (j *journal) parseLines(top *element, text string) {
	number := 0
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		number++
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		key, value, found := strings.Cut(line, "=")
		if !found {
			j.fail(&setting{file: top.file, line: number}, yamldoc.Quote(line)+" is not key=value, and the file is neither XML nor JSON", knownForms)
		}
		if !found || len(top.children) > maxElements {
			return
		}
		name := strings.TrimSpace(key)
		if name != key { // written as key = value
			value = strings.TrimPrefix(value, " ")
		}
		if bare := strings.TrimSpace(value); len(bare) > 1 && bare[0] == '"' && bare[len(bare)-1] == '"' {
			value = bare[1 : len(bare)-1]
		}
		top.addProperty(number, name, value, false)
	}
}

func (j *journal) parseJSON(top *element, text []byte) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		j.fail(&setting{file: top.file, line: line}, "the JSON is not well formed: "+syntax.Error(), "correct it, here or just above")
		return
	}
	document, err := yamldoc.Parse(text)
	if err == nil {
		j.readJSON(top, document)
		err = document.Err()
	}
	problems, _ := errors.AsType[yamldoc.Problems](err)
	for _, p := range problems {
		j.fail(&setting{name: p.Field, file: top.file, line: p.Line}, p.Message, p.Remedy)
	}
	if err == nil && len(top.children) == 0 {
		j.fail(&setting{file: top.file, line: 1}, "the JSON holds no properties of YARN's scheduler", knownForms)
	}
}

// readJSON adds the properties in a value to a configuration. They are the keys of an object (EMR,
// Ambari) or objects with a name and a value (YARN), inside whatever each tool wraps them in.
func (j *journal) readJSON(into *element, node yamldoc.Node) {
	if node.IsList() {
		for _, item := range node.Items() {
			j.readJSON(into, item)
		}
		return
	}
	entries := node.Entries()
	field := func(names ...string) (value yamldoc.Node) {
		for _, entry := range entries {
			if slices.Contains(names, strings.ToLower(entry.Key)) {
				return entry.Value
			}
		}
		return value
	}
	if name := field("name", "key"); name.IsScalar() && !field("configurations").Exists() {
		into.addProperty(name.Line(), name.Text(""), field("value").Text(""), field("final", "isfinal").Text("") == "true")
		return
	}
	if class := field("classification", "type"); class.IsScalar() {
		j.readClass(into, class.Text(""), class.Line(), field("properties"))
		return
	}
	for _, entry := range entries {
		switch key := strings.ToLower(entry.Key); {
		case strings.Contains(key, "."):
			into.addProperty(entry.Value.Line(), entry.Key, entry.Value.Text(""), false)
		case slices.Contains([]string{"property", "properties", "configuration", "configurations", "cluster", "items"}, key):
			j.readJSON(into, entry.Value)
		default:
			j.readClass(into, entry.Key, entry.Value.Line(), entry.Value)
		}
	}
}

// readClass reads what stands for one of Hadoop's files, if that is one of the scheduler's.
func (j *journal) readClass(into *element, class string, line int, properties yamldoc.Node) {
	switch class {
	case "capacity-scheduler":
		j.readJSON(into, properties)
	case "yarn-site":
		site := &element{setting: setting{name: "configuration", file: into.file, line: line}, isSite: true}
		into.children = append(into.children, site)
		j.readJSON(site, properties)
	default:
		j.note(Dropped, &setting{name: class, file: into.file, line: line}, "only the properties of capacity-scheduler and yarn-site are read")
	}
}
