package mcp

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxSteps bounds the subschemas that a schema unfolds into. The validator would
// overflow the stack at a circle of references, and take years over a wide tree of them.
const maxSteps = 100_000

// inPlace lists the keywords whose subschemas apply to the same value as their parent.
func inPlace() []string {
	return []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}
}

// applicators lists all the keywords that have subschemas.
func applicators() []string {
	return append(inPlace(), "properties", "patternProperties", "$defs", "definitions", "additionalProperties",
		"unevaluatedProperties", "propertyNames", "items", "prefixItems", "additionalItems", "unevaluatedItems",
		"contains", "contentSchema")
}

// below returns the subschemas under some keywords.
func below(node object, keywords ...string) []object {
	var values []any
	for _, keyword := range keywords {
		switch value := node[keyword].(type) {
		case []any:
			values = append(values, value...)
		case object:
			switch keyword {
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas":
				values = slices.AppendSeq(values, maps.Values(value))
			default:
				values = append(values, value)
			}
		}
	}
	var schemas []object
	for _, value := range values {
		if schema, ok := value.(object); ok {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

// walk visits a schema and then all of its subschemas.
func walk(node object, visit func(object)) {
	visit(node)
	for _, child := range below(node, applicators()...) {
		walk(child, visit)
	}
}

// upgrade rewrites the keywords of older drafts in one schema, and drops what cannot be checked here.
func upgrade(node object) {
	guarded := append(applicators(), "$ref", "$id", "$schema", "$dynamicRef", "dependencies")
	maps.DeleteFunc(node, func(keyword string, value any) bool {
		switch keyword {
		case "$schema", "$id", "$dynamicRef", "$vocabulary":
			return true
		case "required":
			_, list := value.([]any)
			return !list
		case "pattern": // JavaScript's look-arounds, for one, are left to the server
			pattern, _ := value.(string)
			_, err := regexp.Compile(pattern)
			return err != nil || pattern == ""
		}
		// The validator would take "$REF" for "$ref", and so follow a reference that was not checked.
		miswritten := slices.ContainsFunc(guarded, func(known string) bool { return keyword != known && strings.EqualFold(keyword, known) })
		return miswritten || value == nil && keyword != "const" && keyword != "default"
	})
	if tuple, ok := node["items"].([]any); ok {
		node["prefixItems"] = tuple
		move(node, "additionalItems", "items")
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		switch node[exclusive] {
		case true:
			move(node, bound, exclusive)
		case false:
			delete(node, exclusive)
		}
	}
	dependencies, _ := node["dependencies"].(object)
	delete(node, "dependencies")
	for name, dependency := range dependencies {
		keyword := "dependentSchemas"
		if _, names := dependency.([]any); names {
			keyword = "dependentRequired"
		}
		group, ok := node[keyword].(object)
		if !ok {
			group = object{}
			node[keyword] = group
		}
		group[name] = dependency
	}
}

func move(node object, from, to string) {
	delete(node, to)
	if value, ok := node[from]; ok {
		node[to] = value
		delete(node, from)
	}
}

func checkReferences(root object) (err error) {
	steps := 0
	var unfold func(object)
	unfold = func(node object) {
		if steps++; steps > maxSteps {
			err = errors.New("its references go round in a circle or multiply too far")
		}
		if err != nil {
			return
		}
		if ref, ok := node["$ref"].(string); ok {
			target := referent(root, ref)
			if target == nil {
				err = fmt.Errorf("the reference %q leads to no part of it", ref)
			}
			unfold(target)
		}
		for _, child := range below(node, inPlace()...) {
			unfold(child)
		}
	}
	walk(root, unfold)
	return err
}

// referent follows a JSON pointer within the schema. It returns nil for any other reference.
func referent(root object, ref string) object {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	var at any = root
	for _, step := range steps[1:] {
		switch node := at.(type) {
		case object:
			at = node[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(node) {
				return nil
			}
			at = node[index]
		default:
			return nil
		}
	}
	if _, boolean := at.(bool); boolean {
		return object{}
	}
	target, _ := at.(object)
	return target
}
