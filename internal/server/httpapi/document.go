package httpapi

import (
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"

	"github.com/heddle-sched/heddle/internal/format/jobfile"
	gateway "github.com/heddle-sched/heddle/internal/proto/gateway"
)

// preamble is what the protos do not say.
const preamble = `{
	"info": {"title": "Heddle", "version": "v1"},
	"securityDefinitions": {"bearer": {"type": "apiKey", "in": "header", "name": "Authorization", "description": "Bearer TOKEN"}},
	"security": [{"bearer": []}]
}`

// schema is as much of an OpenAPI schema as a job file needs.
type schema struct {
	Type        string             `json:"type,omitempty"`
	Description string             `json:"description,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	Items       *schema            `json:"items,omitempty"`
}

func (h *handler) serveDocument(w http.ResponseWriter, r *http.Request, _ map[string]string) {
	document, err := newDocument()
	if err != nil {
		h.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(document) // A caller who has gone needs no answer.
}

// newDocument returns the generated OpenAPI document, with a job as the codec has it.
func newDocument() ([]byte, error) {
	var document, definitions map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(gateway.OpenAPI), &document), json.Unmarshal([]byte(preamble), &document)); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(document["definitions"], &definitions); err != nil {
		return nil, err
	}
	job := schemaOf(reflect.TypeFor[jobfile.File]())
	job.Description = "A job, as in a job file. Amounts and durations are written as there: 2, 500m, 4Gi, 90s."
	// Neither can fail: they hold only strings, and JSON that has been read.
	definitions["v1Job"], _ = json.Marshal(job)
	document["definitions"], _ = json.Marshal(definitions)
	return json.MarshalIndent(document, "", "  ")
}

func schemaOf(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return &schema{Type: "array", Items: schemaOf(t.Elem())}
	case reflect.Map:
		return &schema{Type: "object", Values: schemaOf(t.Elem())}
	case reflect.Struct:
		object := &schema{Type: "object", Properties: map[string]*schema{}}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			object.Properties[name] = schemaOf(field.Type)
		}
		return object
	case reflect.Bool:
		return &schema{Type: "boolean"}
	case reflect.String:
		return &schema{Type: "string"}
	default:
		return &schema{Type: "integer"}
	}
}
