package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/plainjson"
)

// Marshal encodes a value that cannot fail to encode: raw JSON in it has been validated.
func Marshal(value any) []byte {
	data, _ := plainjson.Marshal(value)
	return data
}

// CallInput returns the arguments of a call as valid JSON. What is not becomes a string, which fails every tool's schema.
func CallInput(arguments string) json.RawMessage {
	arguments = cmp.Or(strings.TrimSpace(arguments), "{}")
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(arguments)) != nil {
		return Marshal(arguments)
	}
	return compact.Bytes()
}

// AsObject wraps input that a server would not take back.
func AsObject(input json.RawMessage) json.RawMessage {
	if bytes.HasPrefix(bytes.TrimSpace(input), []byte("{")) && json.Valid(input) {
		return input
	}
	return Marshal(map[string]string{"invalid_input": string(input)})
}

// nullableType matches a list of "null" and one other type, in compact JSON. Inside a string its quotes would be escaped.
var nullableType = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"type":\[(?:"null",("\w+")|("\w+"),"null")\]`)
})

// toolSchema drops what the APIs refuse in a schema, which would fail every request, and adds
// what they insist on. Calls are still checked against the whole schema.
func toolSchema(tool convo.Tool, family engine.Family) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(plainjson.WellFormed(tool.Schema), &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	members["type"] = json.RawMessage(`"object"`)
	if members["properties"] == nil {
		members["properties"] = json.RawMessage(`{}`)
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		delete(members, keyword)
	}
	schema := Marshal(members)
	// Gemini and some chat templates fail on a list of types. In a Go tool null only means "left out",
	// but an MCP server may give it a meaning, so the models that can read the list still get it.
	keepsNull := strings.HasPrefix(tool.Name, "mcp__") && (family == engine.Claude || family == engine.GPT)
	if keepsNull || !bytes.Contains(schema, []byte(`"null"`)) {
		return schema
	}
	return nullableType().ReplaceAll(schema, []byte(`"type":$1$2`)) // decoding would lose the order of the properties
}
