package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/tool"
)

// maxSchema is the most bytes of one schema.
const maxSchema = 256 << 10

// object is a schema, or a map of them, as JSON decodes.
type object = map[string]any

// adaptSchema returns a schema that checks input as the server's does, and whose JSON the
// model's API takes. It also names the optional arguments that could not be offered.
func adaptSchema(written any, mask *redact.Redactor) (*tool.Schema, []string, error) {
	root, err := upgraded(written)
	if err != nil {
		return nil, nil, err
	}
	text, err := json.Marshal(root)
	if err != nil {
		return nil, nil, err
	}
	schema, err := tool.ParseSchema(text)
	if err != nil {
		return nil, nil, err
	}
	flatten(root)
	dropped, err := dropRefusedNames(root)
	if err != nil {
		return nil, nil, err
	}
	text, err = json.Marshal(root)
	schema.JSON = mask.JSON(text)
	return schema, dropped, err
}

// upgraded returns a copy of an object's schema in draft 2020-12, safe to validate with.
func upgraded(written any) (object, error) {
	text, err := json.Marshal(written)
	if err != nil {
		return nil, err
	}
	if len(text) > maxSchema {
		return nil, fmt.Errorf("it is larger than %d KiB", maxSchema>>10)
	}
	root := object{}
	if written != nil && json.Unmarshal(text, &root) != nil || root["type"] != nil && root["type"] != "object" {
		return nil, errors.New("it does not describe an object")
	}
	root["type"] = "object"
	walk(root, upgrade)
	return root, errors.Join(checkTypes(root), checkReferences(root))
}

func checkTypes(root object) (err error) {
	walk(root, func(node object) {
		types, many := node["type"].([]any)
		if !many {
			types = []any{node["type"]}
		}
		for _, name := range types {
			switch name {
			case nil, "object", "array", "string", "number", "integer", "boolean", "null":
			default:
				err = fmt.Errorf("%q is not a type of JSON Schema", name)
			}
		}
	})
	return err
}

// flatten merges the alternatives at the top of a schema, which the API refuses, into its properties.
func flatten(root object) {
	choices := map[string][]any{}
	seen := map[string]bool{}
	var collect func(object)
	collect = func(node object) {
		own, _ := node["properties"].(object)
		for name, schema := range own {
			choices[name] = append(choices[name], schema)
		}
		for _, branch := range below(node, "allOf", "anyOf", "oneOf") {
			collect(branch)
		}
		if ref, ok := node["$ref"].(string); ok && !seen[ref] {
			seen[ref] = true
			collect(referent(root, ref))
		}
	}
	collect(root)
	properties := object{}
	for name, schemas := range choices {
		properties[name] = schemas[0]
		if len(schemas) > 1 {
			properties[name] = object{"anyOf": schemas}
		}
	}
	root["properties"] = properties
	for _, key := range []string{"allOf", "anyOf", "oneOf", "$ref"} {
		delete(root, key)
	}
}

func dropRefusedNames(root object) (dropped []string, err error) {
	properties, _ := root["properties"].(object)
	required, _ := root["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if name != "" && len(name) <= maxName && plain(name) == strings.ReplaceAll(name, ".", "_") {
			continue
		}
		if slices.Contains(required, any(name)) {
			return nil, fmt.Errorf("the model's API refuses the name of its argument %q", name)
		}
		delete(properties, name)
		dropped = append(dropped, name)
	}
	return dropped, nil
}
