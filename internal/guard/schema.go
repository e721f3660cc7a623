package guard

import (
	"slices"
	"strings"

	"github.com/corral/corral/internal/tool"
)

// schemaPart is what a tool's JSON Schema says about one place in the input. The guard uses it
// only to tell the keys that the tool's author named from the keys that the model chose.
// A keyword that it does not follow leaves a key unnamed, so that the key is tested.
type schemaPart struct {
	root         any
	alternatives []map[string]any // every subschema that may apply at this place
}

func schemaOf(t *tool.Tool) schemaPart {
	if t.Schema == nil {
		return schemaPart{}
	}
	root := decode(t.Schema.JSON())
	return schemaPart{root: root}.at([]any{root})
}

// property returns the schema of an object's item, and whether its key is under "properties".
func (s schemaPart) property(key string) (part schemaPart, named bool) {
	var found []any
	for _, schema := range s.alternatives {
		properties, _ := schema["properties"].(map[string]any)
		item, listed := properties[key]
		if !listed {
			item = schema["additionalProperties"]
		}
		found, named = append(found, item), named || listed
	}
	return s.at(found), named
}

// items returns the schema of a list's items.
func (s schemaPart) items() schemaPart {
	var found []any
	for _, schema := range s.alternatives {
		found = append(found, schema["items"])
	}
	return s.at(found)
}

// namesProperties reports whether the schema names any key of the object.
func (s schemaPart) namesProperties() bool {
	return slices.ContainsFunc(s.alternatives, func(schema map[string]any) bool {
		properties, _ := schema["properties"].(map[string]any)
		return len(properties) > 0
	})
}

// at returns the part made of these subschemas and of all that they refer to or combine.
func (s schemaPart) at(pending []any) schemaPart {
	part := schemaPart{root: s.root}
	var followed set[string]
	for ; len(pending) > 0; pending = pending[1:] {
		schema, isObject := pending[0].(map[string]any)
		if !isObject { // no effect: a nil map names no property and refers to nothing
			continue
		}
		part.alternatives = append(part.alternatives, schema)
		for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
			combined, _ := schema[keyword].([]any)
			pending = append(pending, combined...)
		}
		if ref, _ := schema["$ref"].(string); strings.HasPrefix(ref, "#") && !followed[ref] {
			followed.add(ref)
			pending = append(pending, s.resolve(ref))
		}
	}
	return part
}

// resolve returns the target of a reference such as "#/$defs/Address", or nil.
func (s schemaPart) resolve(ref string) any {
	target := s.root
	for _, key := range strings.Split(ref, "/")[1:] {
		object, _ := target.(map[string]any)
		target = object[key]
	}
	return target
}
