package tool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Infer returns the schema of a Go type, with the enums and bounds that its fields' tags give.
func Infer(t reflect.Type) (*jsonschema.Schema, error) {
	anyJSON := &jsonschema.Schema{Types: []string{"object", "array", "string", "number", "boolean", "null"}}
	known := map[reflect.Type]*jsonschema.Schema{reflect.TypeFor[json.RawMessage](): anyJSON}
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: known})
	if err != nil {
		return nil, err
	}
	return schema, applyTags(schema, t)
}

func applyTags(schema *jsonschema.Schema, t reflect.Type) error {
	if schema == nil {
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return applyTags(schema, t.Elem())
	case reflect.Slice, reflect.Array:
		return applyTags(schema.Items, t.Elem())
	case reflect.Map:
		return applyTags(schema.AdditionalProperties, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := schema.Properties[cmp.Or(name, field.Name)]
			if property == nil {
				continue
			}
			if err := cmp.Or(constrain(property, field.Tag), applyTags(property, field.Type)); err != nil {
				return fmt.Errorf("field %s: %w", field.Name, err)
			}
		}
	}
	return nil
}

// constrain reads one field's tags. On a list, all but the counts of items hold for each item.
func constrain(field *jsonschema.Schema, tags reflect.StructTag) error {
	item := cmp.Or(field.Items, field)
	for _, bound := range []struct {
		tag, kind string
		on        *jsonschema.Schema
		into      any
	}{
		{"minimum", "number", item, &item.Minimum}, {"maximum", "number", item, &item.Maximum},
		{"minLength", "string", item, &item.MinLength}, {"maxLength", "string", item, &item.MaxLength},
		{"minItems", "array", field, &field.MinItems}, {"maxItems", "array", field, &field.MaxItems},
	} {
		text, tagged := tags.Lookup(bound.tag)
		if tagged && (!takes(bound.on, bound.kind) || json.Unmarshal([]byte(text), bound.into) != nil) {
			return fmt.Errorf("the tag %s:%q needs a number, and a field of the JSON type %s", bound.tag, text, bound.kind)
		}
	}
	values, tagged := tags.Lookup("enum")
	if !tagged {
		return nil
	}
	for text := range strings.SplitSeq(values, ",") {
		var value any = strings.TrimSpace(text)
		if !takes(item, "string") && json.Unmarshal([]byte(text), &value) != nil {
			return fmt.Errorf("%q in the tag enum is not a value of the field's type", text)
		}
		item.Enum = append(item.Enum, value)
	}
	if takes(item, "null") {
		item.Enum = append(item.Enum, nil)
	}
	return nil
}

func takes(schema *jsonschema.Schema, kind string) bool {
	for _, own := range append([]string{schema.Type}, schema.Types...) {
		if own == kind || (own == "integer" && kind == "number") {
			return true
		}
	}
	return false
}
