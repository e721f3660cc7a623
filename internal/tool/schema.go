package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema is the JSON Schema of a tool's input.
type Schema struct {
	text     func() (json.RawMessage, error)
	resolved func() (*jsonschema.Resolved, error)
	// ofStruct says that the input is decoded into a Go struct, to which null is the same as an omitted argument.
	ofStruct bool
}

// JSON returns the schema's text.
func (s *Schema) JSON() json.RawMessage {
	text, _ := s.text() // only a built-in tool's has not been checked, and tests use each
	return text
}

// ShownAs returns a schema that checks the same, and has another text.
func (s *Schema) ShownAs(text json.RawMessage) *Schema {
	return &Schema{text: func() (json.RawMessage, error) { return text, nil }, resolved: s.resolved, ofStruct: s.ofStruct}
}

// ParseSchema reads a schema that a server sent. It follows no reference to another document.
func ParseSchema(text json.RawMessage) (*Schema, error) {
	var parsed jsonschema.Schema
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	resolved, err := parsed.Resolve(nil)
	schema := Schema{resolved: func() (*jsonschema.Resolved, error) { return resolved, nil }}
	return schema.ShownAs(text), err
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
	if err := resolved.Validate(value); err != nil {
		return fmt.Errorf("%s%s", strings.TrimPrefix(err.Error(), "validating root: "), argumentsOf(resolved.Schema()))
	}
	return nil
}

// argumentsOf lists a tool's arguments, since the validator names only the wrong one, and a small model then gives up.
func argumentsOf(schema *jsonschema.Schema) string {
	const maxListed = 40
	names := slices.Sorted(maps.Keys(schema.Properties))
	if len(names) == 0 || len(names) > maxListed {
		return ""
	}
	for i, name := range names {
		if slices.Contains(schema.Required, name) {
			names[i] += " (required)"
		}
	}
	return "; the arguments are " + strings.Join(names, ", ")
}

type schemaKey struct {
	tool  string
	input reflect.Type
}

// inferred lets a thousand sessions share one schema for each tool.
var inferred sync.Map

// schemaFor infers the schema of a type when it is first needed. For one key, refine must always do the same.
func schemaFor(key schemaKey, refine func(*jsonschema.Schema)) *Schema {
	if known, ok := inferred.Load(key); ok {
		return known.(*Schema)
	}
	parsed := sync.OnceValues(func() (*jsonschema.Schema, error) {
		parsed, err := Infer(key.input)
		switch {
		case err != nil:
			return nil, err
		case parsed.Type != "object":
			return nil, fmt.Errorf("the input must be a struct, not %v", key.input)
		case refine != nil:
			refine(parsed)
		}
		return parsed, nil
	})
	schema := &Schema{
		ofStruct: true,
		text:     then(parsed, func(s *jsonschema.Schema) (json.RawMessage, error) { return s.MarshalJSON() }),
		resolved: then(parsed, func(s *jsonschema.Schema) (*jsonschema.Resolved, error) { return s.Resolve(nil) }),
	}
	inferred.Store(key, schema)
	return schema
}

// then returns a function that works something out from a schema, once.
func then[T any](parsed func() (*jsonschema.Schema, error), derive func(*jsonschema.Schema) (T, error)) func() (T, error) {
	return sync.OnceValues(func() (derived T, err error) {
		schema, err := parsed()
		if err != nil {
			return derived, err
		}
		return derive(schema)
	})
}
