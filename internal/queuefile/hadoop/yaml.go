package hadoop

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/heddle-sched/heddle/config"
)

// entries is the keys and values of a mapping, in order. A nil value stands for a key that is left out.
type entries []*yaml.Node

func (m entries) with(key string, value *yaml.Node) entries { return m.commented(key, value, "") }

func (m entries) commented(key string, value *yaml.Node, comment string) entries {
	if value == nil {
		return m
	}
	name := text(key)
	name.HeadComment = comment
	return append(m, name, value)
}

// block has a line for each key.
func (m entries) block() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode, Content: m} }

// flow is on one line, and is left out if it is empty.
func (m entries) flow() *yaml.Node {
	if len(m) == 0 {
		return nil
	}
	return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle, Content: m}
}

// unless leaves out a value that is the usual one.
func unless[T comparable](value, usual T, write func(T) *yaml.Node) *yaml.Node {
	if value == usual {
		return nil
	}
	return write(value)
}

var (
	word = regexp.MustCompile(`^\pL[\pL\d_.-]*$`)
	// oldBoolean is what editors that read YAML 1.1 would not take as text.
	oldBoolean = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off)$`)
)

// text is for whatever came from the XML.
func text[T ~string](value T) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(value)}
	if !word.MatchString(node.Value) || oldBoolean.MatchString(node.Value) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func plain[T bool | int | string](value T) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
}

func number(value float64) *yaml.Node { return plain(decimal(value)) }

func percent(value config.Percent) *yaml.Node { return plain(decimal(float64(value)) + "%") }

func count(value *int) *yaml.Node {
	if value == nil {
		return nil
	}
	return plain(*value)
}

func duration(value time.Duration) *yaml.Node {
	return plain(strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(value.String()))
}

func names[T ~string](values []T) *yaml.Node {
	if len(values) == 0 {
		return nil
	}
	node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, value := range values {
		node.Content = append(node.Content, text(value))
	}
	return node
}

func sameMap(a, b map[config.User]float64) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}
