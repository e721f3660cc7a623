package mcp

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestSchemasAreAdapted(t *testing.T) {
	for name, c := range map[string]struct{ schema, good, bad, offered, gone string }{
		"empty": {`{}`, `{"a":1}`, `[]`, `"type":"object"`, "null"},
		"nulls": {`{"properties":null,"required":null}`, `{}`, `1`, `"properties":{}`, "null"},
		"draft-07": {
			`{"$schema":"http://json-schema.org/draft-07/schema","properties":{"at":{"$ref":"#/definitions/at"}},"dependencies":{"a":["b"]},
			"definitions":{"at":{"items":[{"type":"number"}],"additionalItems":false}}}`,
			`{"at":[1]}`, `{"at":[1,2]}`, "prefixItems", "$schema"},
		"draft-04": {
			`{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"n":{"minimum":0,"exclusiveMinimum":true,"required":true}}}`,
			`{"n":1}`, `{"n":0}`, `"exclusiveMinimum":0`, "required"},
		"look-ahead": {`{"properties":{"pattern":{"type":"string","pattern":"^(?!x)"}}}`, `{"pattern":"a"}`, `{"pattern":1}`, `"pattern":{`, "?!"},
		"alternatives": {
			`{"oneOf":[{"$ref":"#/$defs/id"},{"properties":{"mail":{}},"required":["mail"]}],"$defs":{"id":{"properties":{"id":{}},"required":["id"]}}}`,
			`{"id":1}`, `{"id":1,"mail":2}`, `"properties":{"id":{},"mail":{}}`, "oneOf"},
		"recursive":     {`{"properties":{"n":{"type":"number"},"next":{"$ref":"#"}}}`, `{"next":{"n":1}}`, `{"next":{"n":""}}`, "$ref", "anyOf"},
		"argument name": {`{"properties":{"$top":{},"a.b":{"type":"null"}}}`, `{}`, `{"a.b":1}`, "a.b", "$top"},
		"letter case":   {`{"$REF":"#","AllOf":[{"$ref":"#"}]}`, `{}`, `2`, "object", "#"},
		"repeats":       {`{"required":["a","a",1],"properties":{"a":{"type":["null","null"]}}}`, `{"a":null}`, `{}`, `"required":["a"]`, `"null","null"`},
		"bad bounds":    {`{"properties":{"a":{"maxLength":2,"minLength":-1,"multipleOf":0,"anyOf":[],"$anchor":"1 "}}}`, `{"a":""}`, `{"a":"abc"}`, `"a":{"maxLength":2}`, "anyOf"},
		"bare array":    {`{"properties":{"a":{"type":"array"}}}`, `{"a":[1]}`, `{"a":1}`, `"items":{}`, "null"},
		"large number":  {`{"properties":{"id":{"enum":[1234567890123456789]}}}`, `{"id":1234567890123456789}`, `{"id":1}`, "1234567890123456789", "800"},
		"secret":        {`{"properties":{"key":{"default":"` + secret + `"}}}`, `{}`, `2`, "[redacted:KEY]", secret},
	} {
		t.Run(name, func(t *testing.T) {
			schema, _, err := adaptSchema([]byte(c.schema), newMask(t))
			if err != nil {
				t.Fatal(err)
			}
			if err := schema.Validate([]byte(c.good)); err != nil {
				t.Error(err)
			}
			if schema.Validate([]byte(c.bad)) == nil {
				t.Error("took " + c.bad)
			}
			has(t, string(schema.JSON()), c.offered)
			lacks(t, string(schema.JSON()), c.gone)
		})
	}
}

func TestSchemasThatCannotBeUsed(t *testing.T) {
	doubling := `"d60":{}`
	for i := range 60 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	for schema, want := range map[string]string{
		`{"type":"string"}`: "object",
		`[1]`:               "object",
		`{"$ref":"#"}`:      "circle",
		`{"properties":{"a":{"not":{"$ref":"#/properties/a"}}}}`: "circle",
		`{"$defs":{` + doubling + `}}`:                           "multiply",
		`{"properties":{"a":{"$ref":"other.json"}}}`:             "leads to no part",
		`{"properties":{"a b":{}},"required":["a b"]}`:           `argument "a b"`,
		`{"properties":{"a":null}}`:                              "nil",
		`{"properties":{"a":{"type":"str"}}}`:                    `"str"`,
	} {
		_, _, err := adaptSchema([]byte(schema), newMask(t))
		has(t, fmt.Sprint(err), want)
	}
}

func FuzzAdaptSchema(f *testing.F) {
	f.Add(`{"anyOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"properties":{"a":{"items":[{"$ref":"#"}]}}}},"dependencies":{"a":{"not":{}}}}`)
	mask := newMask(f)
	f.Fuzz(func(t *testing.T, text string) {
		schema, _, err := adaptSchema([]byte(text), mask)
		if err != nil {
			return
		}
		_ = schema.Validate([]byte(`{"a":[{"a":1}]}`)) // must return
		var offered object
		if json.Unmarshal(schema.JSON(), &offered) != nil || offered["type"] != "object" || offered["anyOf"] != nil {
			t.Errorf("offered %s", schema.JSON())
		}
	})
}
