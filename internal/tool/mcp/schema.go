package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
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
func adaptSchema(written []byte, mask *redact.Redactor) (*tool.Schema, []string, error) {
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
	return schema.ShownAs(mask.JSON(text)), dropped, err
}

// upgraded returns a copy of an object's schema in draft 2020-12, safe to validate with.
func upgraded(written []byte) (object, error) {
	if len(written) > maxSchema {
		return nil, fmt.Errorf("it is larger than %d KiB", maxSchema>>10)
	}
	value, _ := decodeExact(written) // a missing schema takes anything
	root, isObject := value.(object)
	if value == nil {
		root, isObject = object{}, true
	}
	typed := root["type"] != nil
	if !isObject || typed && root["type"] != "object" {
		return nil, errors.New("it does not describe an object")
	}
	root["type"] = "object"
	walk(root, upgrade)
	walk(root, repair)
	return root, errors.Join(checkTypes(root), checkReferences(root))
}

// repair drops what the validator would take and the meta-schema forbids. Over one such
// keyword in one tool, the model's API refuses every request.
func repair(node object) {
	maps.DeleteFunc(node, func(keyword string, value any) bool {
		written, _ := value.(json.Number)
		number, err := written.Float64()
		list, isList := value.([]any)
		switch keyword {
		case "minLength", "maxLength", "minItems", "maxItems", "minContains", "maxContains", "minProperties", "maxProperties":
			return err != nil || number < 0 || number > math.MaxInt32 || number != math.Trunc(number)
		case "multipleOf":
			return err != nil || number <= 0
		case "allOf", "anyOf", "oneOf", "prefixItems", "type", "enum":
			return isList && len(list) == 0
		case "examples":
			return !isList
		case "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$recursiveRef": // nothing can refer to them here
			return true
		}
		return false
	})
	dropRepeats(node, "required")
	dropRepeats(node, "type")
	dependencies, _ := node["dependentRequired"].(object)
	for name := range dependencies {
		dropRepeats(dependencies, name)
	}
	if node["type"] == "array" && node["items"] == nil {
		node["items"] = object{} // OpenAI's API insists
	}
}

// dropRepeats leaves each name in a list once, and nothing that is not a name.
func dropRepeats(node object, key string) {
	list, ok := node[key].([]any)
	if !ok && node[key] != nil {
		return
	}
	seen := map[string]bool{}
	list = slices.DeleteFunc(list, func(item any) bool {
		name, isName := item.(string)
		repeated := seen[name]
		seen[name] = true
		return !isName || repeated
	})
	node[key] = list
	if len(list) == 0 {
		delete(node, key)
	}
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
		if name != "" && len(name) <= maxName && PlainName(name) == strings.ReplaceAll(name, ".", "_") {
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
