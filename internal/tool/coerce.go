package tool

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Coerce decodes each string in an input that is JSON text for a value of another type, where the
// schema takes no string. Models often send "2", "true" or "[1, 2]". For a Go tool it also drops
// each optional argument that is null. The input may be changed in place.
func (s *Schema) Coerce(input any) any {
	resolved, err := s.resolved()
	if err != nil {
		return input
	}
	root := resolved.Schema()
	if arguments, isObject := input.(map[string]any); isObject && s.ofStruct {
		maps.DeleteFunc(arguments, func(name string, value any) bool { return value == nil && !slices.Contains(root.Required, name) })
	}
	return coerce(root, branches(root, root), input)
}

// coerce fits a value to any of the schemas.
func coerce(root *jsonschema.Schema, schemas []*jsonschema.Schema, value any) any {
	if len(schemas) == 0 {
		return value
	}
	if text, isText := value.(string); isText && !slices.ContainsFunc(schemas, takesText) && json.Valid([]byte(text)) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is valid
	}
	within := func(pick func(*jsonschema.Schema) *jsonschema.Schema) []*jsonschema.Schema {
		picked := make([]*jsonschema.Schema, len(schemas))
		for i, schema := range schemas {
			picked[i] = pick(schema)
		}
		return branches(root, picked...)
	}
	switch value := value.(type) {
	case []any:
		items := within(func(schema *jsonschema.Schema) *jsonschema.Schema { return schema.Items })
		for i, item := range value {
			value[i] = coerce(root, items, item)
		}
	case map[string]any:
		for key, item := range value {
			member := within(func(schema *jsonschema.Schema) *jsonschema.Schema {
				return cmp.Or(schema.Properties[key], schema.AdditionalProperties)
			})
			value[key] = coerce(root, member, item)
		}
	}
	return value
}

// branches returns the schemas with those that they refer to or combine, each once.
func branches(root *jsonschema.Schema, pending ...*jsonschema.Schema) (found []*jsonschema.Schema) {
	seen := map[*jsonschema.Schema]bool{nil: true}
	for len(pending) > 0 {
		schema := pending[0]
		if pending = pending[1:]; seen[schema] {
			continue
		}
		seen[schema], found = true, append(found, schema)
		pending = append(pending, slices.Concat(schema.AnyOf, schema.OneOf, schema.AllOf)...)
		switch schema.Ref {
		case "":
		case "#":
			pending = append(pending, root)
		default:
			name := path.Base(schema.Ref)
			pending = append(pending, cmp.Or(root.Defs[name], root.Definitions[name], anything))
		}
	}
	return found
}

// anything stands for a schema that is referred to in some other way.
var anything = &jsonschema.Schema{}

// takesText reports whether a schema itself, and not one of its branches, may take a string.
func takesText(schema *jsonschema.Schema) bool {
	switch {
	case schema.Type != "" || schema.Types != nil:
		return schema.Type == "string" || slices.Contains(schema.Types, "string")
	case schema.Enum != nil:
		return slices.ContainsFunc(schema.Enum, func(value any) bool { _, isText := value.(string); return isText })
	}
	return schema.Ref == "" && len(schema.AnyOf)+len(schema.OneOf)+len(schema.AllOf) == 0
}
