package hadoop

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-sched/heddle/internal/format/yamldoc"
)

// properties is what Hadoop's Configuration class makes of some files: the last value of a key
// wins unless an earlier one is final, and an empty value sets nothing.
type properties struct {
	*journal
	byName map[string]*property
	// names is sorted.
	names []string
	// expanded counts the bytes that substitution has made.
	expanded int
	// hasIncludes says that some properties may be in a file that was not read.
	hasIncludes bool
}

type property struct {
	setting
	// written is the value before substitution.
	written         string
	final, fromSite bool
}

func (p *properties) load(configuration *element, fromSite bool) {
	p.collect(configuration, fromSite)
	p.names = slices.Sorted(maps.Keys(p.byName))
}

func (p *properties) collect(parent *element, fromSite bool) {
	for _, e := range parent.children {
		switch e.name {
		case "configuration":
			p.collect(e, fromSite || e.isSite)
		case "property":
			p.put(p.readProperty(e, fromSite))
		default:
			p.hasIncludes = p.hasIncludes || e.name == "include"
			p.dropElement(e, "Hadoop reads only <property> here")
		}
	}
}

func (p *properties) readProperty(e *element, fromSite bool) *property {
	prop := &property{setting: setting{file: e.file, line: e.line}, fromSite: fromSite}
	fields := slices.Clone(e.attributes)
	for _, child := range e.children {
		fields = append(fields, &child.setting)
		if child.name == "name" || child.name == "value" {
			for _, inner := range child.children {
				p.dropElement(inner, "Hadoop reads only text here")
			}
		}
	}
	var value *setting
	for _, field := range fields {
		switch field.name {
		case "name":
			if prop.name != "" {
				p.note(Dropped, &prop.setting, "its <property> has another <name>, and Hadoop takes the last")
			}
			prop.name, prop.line = field.text(), field.line
		case "value":
			if field.value == "" {
				continue
			}
			if value != nil && value.value != field.value {
				p.note(Dropped, &setting{name: prop.name, value: value.value, file: e.file, line: value.line}, "its <property> has another <value>, and Hadoop takes the last")
			}
			value, prop.value, prop.written = field, field.value, field.value
		case "final":
			prop.final = field.value == "true"
		case "description", "source", "tag":
		default:
			p.note(Dropped, &setting{name: field.name, value: field.text(), file: e.file, line: field.line}, "Hadoop does not read this part of a <property>")
		}
	}
	return prop
}

func (p *properties) put(prop *property) {
	switch earlier := p.byName[prop.name]; {
	case prop.name == "":
		prop.name = "property"
		p.note(Dropped, &prop.setting, "it has no name")
	case earlier == nil:
		p.byName[prop.name] = prop
	case earlier.written == prop.written:
		earlier.final, earlier.fromSite = earlier.final || prop.final, prop.fromSite
	case earlier.final:
		p.note(Dropped, &prop.setting, "the value on line %d is final", earlier.line)
	case prop.written == "":
		earlier.final = prop.final
		p.note(Dropped, &prop.setting, "an empty value does not replace the one on line %d", earlier.line)
	default:
		p.byName[prop.name] = prop
		p.note(Dropped, &earlier.setting, "the key is set again on line %d, and the last value wins", prop.line)
	}
}

// get returns a property with its variables filled in, and marks it as read.
func (p *properties) get(name string) *setting {
	prop := p.byName[name]
	if prop == nil {
		return nil
	}
	if !prop.used {
		prop.used = true
		prop.value = p.substitute(prop)
		p.checkEncoding(&prop.setting)
	}
	if prop.value == "" {
		return nil
	}
	return &prop.setting
}

// under returns the rest of each name that starts with prefix.
func (p *properties) under(prefix string) (rests []string) {
	start, _ := slices.BinarySearch(p.names, prefix)
	for _, name := range p.names[start:] {
		rest, ok := strings.CutPrefix(name, prefix)
		if !ok {
			break
		}
		rests = append(rests, rest)
	}
	return rests
}

var (
	variable = regexp.MustCompile(`\$\{([^}$ ]+)\}`)
	// fromEnvironment matches env.NAME:-DEFAULT and env.NAME-DEFAULT.
	fromEnvironment = regexp.MustCompile(`^env\.([^:-]+):?-(.*)$`)
)

// substitute returns a value with each ${name} replaced, or nothing after a problem.
func (p *properties) substitute(prop *property) string {
	const maxSubstitutions = 20 // as in Hadoop
	value := prop.written
	for range maxSubstitutions + 1 {
		at := variable.FindStringSubmatchIndex(value)
		if at == nil {
			return value
		}
		name := value[at[2]:at[3]]
		var replacement string
		if source := p.byName[name]; source != nil && source.written != "" {
			replacement = source.written
		} else if env := fromEnvironment.FindStringSubmatch(name); env != nil {
			replacement = env[2]
			p.note(Changed, &prop.setting, "the environment is not read, so %s is taken to be unset", env[1])
		} else {
			p.fail(&prop.setting, "the variable "+yamldoc.Quote(name)+" is not set in the file",
				"write its value in place, or add a property of that name: the environment and Java's properties are not read")
			return ""
		}
		p.expanded += len(value) + len(replacement)
		if p.expanded > maxSize {
			p.fail(&prop.setting, "the variables stand for too much text", "write the values in place")
			return ""
		}
		value = value[:at[0]] + replacement + value[at[1]:]
	}
	p.fail(&prop.setting, "the variables go round in a circle, or need more than 20 substitutions", "write the value in place")
	return ""
}

// dropUnread reports every property that nothing has read. explain may file it under a queue.
func (p *properties) dropUnread(explain func(*setting) string) {
	var others []*property
	for _, name := range p.names {
		switch prop := p.byName[name]; {
		case prop.used:
		case prop.fromSite && !aboutScheduling.MatchString(name):
			others = append(others, prop)
		default:
			reason := explain(&prop.setting)
			p.note(Dropped, &prop.setting, "%s", reason)
		}
	}
	if len(others) > 0 {
		p.note(Dropped, &setting{name: "other properties", file: others[0].file},
			"those that are not about scheduling, %d in all, such as %s", len(others), others[0].name)
	}
}

var aboutScheduling = regexp.MustCompile(`^yarn\.(scheduler|resource-types|acl|admin\.acl|cluster|node-labels|resourcemanager\.(scheduler|monitor|reservation-system))\b`)
