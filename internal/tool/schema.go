package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is the JSON Schema of a tool's input.
type Schema struct {
	JSON     json.RawMessage
	resolved func() (*jsonschema.Resolved, error)
}

// ParseSchema reads a schema that a server sent. It follows no reference to another document.
func ParseSchema(text json.RawMessage) (*Schema, error) {
	var parsed jsonschema.Schema
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	schema := newSchema(text, &parsed)
	_, err := schema.resolved()
	return schema, err
}

// Validate returns why the input does not fit the schema, or nil.
func (s *Schema) Validate(input json.RawMessage) error {
	resolved, err := s.resolved()
	if err != nil {
		return err
	}
	var value map[string]any
	if err := json.Unmarshal(input, &value); err != nil || value == nil {
		return errors.New("the input must be a JSON object")
	}
	return resolved.Validate(value)
}

func newSchema(text json.RawMessage, parsed *jsonschema.Schema) *Schema {
	return &Schema{JSON: text, resolved: sync.OnceValues(func() (*jsonschema.Resolved, error) {
		return parsed.Resolve(nil)
	})}
}

type schemaKey struct {
	tool  string
	input reflect.Type
}

// inferred lets a thousand sessions share one schema for each tool.
var inferred sync.Map

// schemaFor infers the schema of In. For one name and type, refine must always do the same.
func schemaFor[In any](name string, refine func(*jsonschema.Schema)) (*Schema, error) {
	key := schemaKey{name, reflect.TypeFor[In]()}
	if known, ok := inferred.Load(key); ok {
		return known.(*Schema), nil
	}
	parsed, err := Infer(key.input)
	if err != nil {
		return nil, err
	}
	if parsed.Type != "object" {
		return nil, fmt.Errorf("the input must be a struct, not %v", key.input)
	}
	if refine != nil {
		refine(parsed)
	}
	text, err := json.Marshal(parsed)
	if err != nil {
		return nil, err
	}
	schema := newSchema(text, parsed)
	inferred.Store(key, schema)
	return schema, nil
}
