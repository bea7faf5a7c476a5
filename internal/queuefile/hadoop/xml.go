package hadoop

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxElements = 500_000
	maxNesting  = 100
	maxEntities = 100
)

// element is an XML element. Its value is the text directly inside it.
type element struct {
	setting
	attributes []*setting
	children   []*element
	// isSite marks a configuration that stands for yarn-site.xml inside another file.
	isSite bool
}

// attribute returns an attribute and marks it as read, or returns nil.
func (e *element) attribute(name string) *setting {
	for _, attribute := range e.attributes {
		if attribute.name == name {
			attribute.used = true
			return attribute
		}
	}
	return nil
}

// plainEntity is one that stands for text alone: no file, no markup and no other entity.
var plainEntity = regexp.MustCompile(`<!ENTITY\s+([\w.-]+)\s+(?:"([^"&<%]*)"|'([^'&<%]*)')\s*>`)

// newDecoder reads a file in the encoding that its byte-order mark names, or else its declaration.
func newDecoder(data []byte) (decoder *xml.Decoder, text []byte) {
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // It replaces what it cannot read.
	// The decoder refuses XML 1.1, which changes nothing that is read here.
	decoder = xml.NewDecoder(bytes.NewReader(bytes.Replace(text, []byte(`<?xml version="1.1"`), []byte(`<?xml version="1.0"`), 1)))
	decoder.CharsetReader = func(label string, rest io.Reader) (io.Reader, error) {
		if !bytes.Equal(text, data) {
			return rest, nil
		}
		return charset.NewReaderLabel(label, rest)
	}
	return decoder, text
}

// parseXML returns a file's top element, or nil after a problem.
func (j *journal) parseXML(file File) *element {
	document, line, err := readElements(file)
	if err != nil {
		j.failSyntax(&setting{file: file.Name, line: line}, err)
		return nil
	}
	switch tops := document.children; {
	case len(tops) == 0:
		j.fail(&setting{file: file.Name, line: 1}, "the file holds no XML elements", "check that it is whole, and in the encoding that it declares")
	case tops[0].name == "property":
		j.note(Repaired, &setting{name: "configuration", file: file.Name, line: tops[0].line}, "the element is missing, and is taken to be around the properties")
		document.name, document.line = "configuration", tops[0].line
		return document
	case len(tops) > 1:
		j.fail(&tops[1].setting, fmt.Sprintf("this comes after the end of <%s>", tops[0].name), "move it inside")
	default:
		if document.text() != "" {
			j.note(Repaired, &setting{name: "text", value: document.text(), file: file.Name, line: tops[0].line}, "it is outside <%s>, and is ignored", tops[0].name)
		}
		return tops[0]
	}
	return nil
}

func (j *journal) failSyntax(at *setting, err error) {
	message, remedy := err.Error(), "check that it is the right file"
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		at.line, message, remedy = syntax.Line, "the XML is not well formed: "+syntax.Msg, "correct it, here or just above"
	}
	switch {
	case strings.Contains(message, "entity"):
		remedy = "write the text in place, with &amp; for &: an entity that stands for a file, markup or other entities is never expanded"
	case strings.Contains(message, "charset"), strings.Contains(message, "UTF-8"):
		remedy = "save the file as UTF-8, or name its encoding in the XML declaration"
	}
	j.fail(at, message, remedy)
}

// readElements returns a nameless element that holds those at the top, or an error and its line.
func readElements(file File) (document *element, line int, err error) {
	decoder, text := newDecoder(file.Data)
	document = &element{setting: setting{file: file.Name}}
	open, values := []*element{document}, [][]byte{nil}
	for count := 0; ; {
		line, _ = decoder.InputPos()
		token, err := decoder.Token()
		last := len(open) - 1
		if errors.Is(err, io.EOF) {
			document.value = string(values[0])
			return document, 0, nil
		} else if err != nil {
			return nil, line, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			count += 1 + len(token.Attr)
			if count > maxElements || len(open) > maxNesting {
				return nil, line, fmt.Errorf("the file has more than %d elements and attributes, or more than %d levels", maxElements, maxNesting)
			}
			e := newElement(&token, file.Name, line)
			open[last].children = append(open[last].children, e)
			open, values = append(open, e), append(values, nil)
		case xml.EndElement:
			open[last].value = string(values[last])
			open, values = open[:last], values[:last]
		case xml.CharData:
			values[last] = append(values[last], token...)
		case xml.Directive:
			if decoder.Entity != nil {
				return nil, line, errors.New("the file has a second document type")
			}
			decoder.Entity, err = readEntities(token, text)
			if err != nil {
				return nil, line, err
			}
		}
	}
}

func newElement(start *xml.StartElement, file string, line int) *element {
	e := &element{setting: setting{name: start.Name.Local, file: file, line: line}}
	for _, attr := range start.Attr {
		// Namespaces and schema locations are about the XML, and set nothing.
		if attr.Name.Space == "" && attr.Name.Local != "xmlns" {
			e.attributes = append(e.attributes, &setting{name: attr.Name.Local, value: attr.Value, file: file, line: line})
		}
	}
	return e
}

func readEntities(doctype xml.Directive, text []byte) (map[string]string, error) {
	entities, size := map[string]string{}, len(text)
	for _, match := range plainEntity.FindAllSubmatch(doctype, maxEntities) {
		name, value := string(match[1]), string(match[2])+string(match[3])
		if _, taken := entities[name]; !taken {
			entities[name] = value
			size += len(value) * bytes.Count(text, []byte("&"+name+";"))
		}
	}
	if size > max(maxSize, len(text)) {
		return nil, fmt.Errorf("with its entities, the file is larger than %d MiB", maxSize>>20)
	}
	return entities, nil
}

// dropElement reports an element that nothing reads.
func (j *journal) dropElement(e *element, reason string) {
	at := e.setting
	at.value = e.text()
	if e.name == "include" {
		at.value = e.attribute("href").text()
		reason = "includes are never fetched, so the settings in that file are missing here; paste them in and import again"
	}
	j.note(Dropped, &at, "%s", reason)
}

// dropAttributes reports the attributes that nothing has read.
func (j *journal) dropAttributes(e *element) {
	for _, attribute := range e.attributes {
		if !attribute.used {
			j.note(Dropped, attribute.about(e.queue), "YARN does not read this attribute of <%s>", e.name)
		}
	}
}
