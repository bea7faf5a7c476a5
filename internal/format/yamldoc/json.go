package yamldoc

import (
	"bytes"
	"encoding/json"
	"fmt"

	"gopkg.in/yaml.v3"
)

// jsonReader reads valid JSON as YAML nodes. The YAML parser refuses some of it, such as \/,
// surrogate pairs and a colon that starts a line.
type jsonReader struct {
	decoder *json.Decoder
	text    []byte
	// line is that of the byte at offset.
	line   int
	offset int64
}

func readJSON(text []byte) *yaml.Node {
	r := &jsonReader{decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1}
	r.decoder.UseNumber()
	return r.value()
}

func (r *jsonReader) token() json.Token {
	token, _ := r.decoder.Token() // The text is valid.
	end := r.decoder.InputOffset()
	r.line += bytes.Count(r.text[r.offset:end], []byte("\n"))
	r.offset = end
	return token
}

func (r *jsonReader) value() *yaml.Node {
	token := r.token()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token {
	case nil:
		node.Tag, node.Value = "!!null", "null"
		return node
	case json.Delim('{'):
		node.Kind = yaml.MappingNode
	case json.Delim('['):
		node.Kind = yaml.SequenceNode
	default:
		node.Value = fmt.Sprint(token)
		return node
	}
	for r.decoder.More() {
		node.Content = append(node.Content, r.value())
	}
	r.token()
	return node
}
