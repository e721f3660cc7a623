package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/plainjson"
)

// Marshal encodes a value that cannot fail to encode: raw JSON in it has been validated.
func Marshal(value any) []byte {
	data, _ := plainjson.Marshal(value)
	return data
}

// Items encodes a list that is not empty, without its brackets.
func Items[T any](list []T) []byte {
	data := Marshal(list)
	return data[1 : len(data)-1]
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

// ToolSchema drops what the APIs refuse at the top of a schema, which would fail every
// request, and adds what they insist on. Calls are still checked against the whole schema.
func ToolSchema(schema json.RawMessage) json.RawMessage {
	var members map[string]json.RawMessage
	if json.Unmarshal(plainjson.WellFormed(schema), &members) != nil || members == nil {
		members = map[string]json.RawMessage{}
	}
	members["type"] = json.RawMessage(`"object"`)
	if members["properties"] == nil {
		members["properties"] = json.RawMessage(`{}`)
	}
	for _, keyword := range []string{"oneOf", "anyOf", "allOf", "not", "enum"} {
		delete(members, keyword)
	}
	return Marshal(members)
}

// IsPDF tells a PDF from a picture.
func IsPDF(media convo.Block) bool { return media.MediaType == "application/pdf" }
