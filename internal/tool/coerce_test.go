package tool

import (
	"cmp"
	"encoding/json"
	"testing"
)

func TestCoerce(t *testing.T) {
	schema, err := ParseSchema(json.RawMessage(`{"type":"object","properties":{
		"count":{"type":"integer"},"on":{"type":["null","boolean"]},"name":{"type":"string"},"free":{},"level":{"enum":[1,2]},
		"either":{"anyOf":[{"type":"string"},{"type":"integer"}]},
		"terms":{"anyOf":[{"type":"array","items":{"type":"number"}},{"type":"null"}]},
		"sizes":{"type":"object","additionalProperties":{"type":"integer"}},
		"node":{"$ref":"#/$defs/node"}},
		"$defs":{"node":{"type":"object","properties":{"depth":{"type":"integer"},"next":{"$ref":"#/$defs/node"}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string]string{
		`{"count":" 12345678901234567890","level":"2","on":"true"}`: `{"count":12345678901234567890,"level":2,"on":true}`,
		`{"terms":"[1, \"2.5\"]"}`:                                  `{"terms":[1,2.5]}`,
		`{"sizes":{"a":"1"}}`:                                       `{"sizes":{"a":1}}`,
		`{"node":"{\"next\":{\"depth\":\"1\"}}"}`:                   `{"node":{"next":{"depth":1}}}`,
		`"{\"count\":1}"`:                                           `{"count":1}`,
		`{"either":"1","free":"2","name":"3","unknown":"4"}`:        "",
		`{"count":"007","on":"yes","terms":"[1] [2]"}`:              "",
	} {
		var value any
		if err := json.Unmarshal([]byte(input), &value); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(schema.Coerce(value)); string(got) != cmp.Or(want, input) {
			t.Errorf("%s: got %s", input, got)
		}
	}
}
