package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The SDK rounds large numbers in a tool's schema, and fails a whole answer over one part that it cannot decode.
// So each transport first wraps those parts in strings, which pass through it untouched.

// The keys that wrapping adds to a tool's _meta.
const (
	schemaKey = "corral/inputSchema"
	faultKey  = "corral/fault"
)

// wrap changes the answer to a call so that its structuredContent is the whole of it, as a string.
// In a list of tools it wraps each tool, and an empty cursor.
func wrap(message jsonrpc.Message) (changed bool) {
	response, ok := message.(*jsonrpc.Response)
	var fields map[string]json.RawMessage
	if !ok || json.Unmarshal(response.Result, &fields) != nil {
		return false
	}
	var tools []json.RawMessage
	switch {
	case fields["content"] != nil || fields["structuredContent"] != nil || fields["task"] != nil:
		delete(fields, "content")
		fields["structuredContent"], _ = json.Marshal(string(response.Result))
	case json.Unmarshal(fields["tools"], &tools) == nil:
		wrapped := make([]*sdk.Tool, len(tools))
		for i, written := range tools {
			wrapped[i] = wrapTool(written)
		}
		fields["tools"], _ = json.Marshal(wrapped)
		if string(fields["nextCursor"]) == `""` {
			fields["nextCursor"], _ = json.Marshal(emptyCursor)
		}
	default:
		return false
	}
	response.Result, _ = json.Marshal(fields) // all of it came from JSON
	return true
}

func wrapTool(written json.RawMessage) *sdk.Tool {
	var entry sdk.Tool
	var exact struct{ InputSchema json.RawMessage }
	if err := json.Unmarshal(written, &entry); err != nil {
		return &sdk.Tool{Name: entry.Name, Meta: sdk.Meta{faultKey: err.Error()}}
	}
	_ = json.Unmarshal(written, &exact)
	if entry.Meta == nil {
		entry.Meta = sdk.Meta{}
	}
	entry.Meta[schemaKey] = string(exact.InputSchema)
	return &entry
}

// unwrapTool returns what wrapTool added, and the tool as its server lists it.
func unwrapTool(wrapped *sdk.Tool) definition {
	entry := definition{Tool: *wrapped}
	entry.schema, _ = wrapped.Meta[schemaKey].(string)
	// A pin covers the schema that the SDK decoded, so the exact one must say the same.
	var rounded any
	if json.Unmarshal([]byte(entry.schema), &rounded) != nil || !reflect.DeepEqual(rounded, wrapped.InputSchema) {
		decoded, _ := json.Marshal(wrapped.InputSchema)
		entry.schema = string(decoded)
	}
	entry.fault, _ = wrapped.Meta[faultKey].(string)
	entry.Meta = sdk.Meta{}
	for key, value := range wrapped.Meta {
		if key != schemaKey {
			entry.Meta[key] = value
		}
	}
	return entry
}

// wrapEncoded is wrap for a message that the SDK has yet to decode.
func wrapEncoded(data []byte) []byte {
	if message, err := jsonrpc.DecodeMessage(data); err == nil && wrap(message) {
		if wrapped, err := jsonrpc.EncodeMessage(message); err == nil {
			return wrapped
		}
	}
	return data
}

// wrappingReader wraps the messages in an HTTP response.
type wrappingReader struct {
	source  *bufio.Reader
	next    func(*bufio.Reader) ([]byte, error)
	pending []byte
	err     error
}

func (w *wrappingReader) Read(p []byte) (int, error) {
	for len(w.pending) == 0 && w.err == nil {
		w.pending, w.err = w.next(w.source)
	}
	if len(w.pending) == 0 {
		return 0, w.err
	}
	n := copy(p, w.pending)
	w.pending = w.pending[n:]
	return n, nil
}

// nextDocument reads a body that is one message.
func nextDocument(source *bufio.Reader) ([]byte, error) {
	data, err := io.ReadAll(source)
	if err != nil {
		return nil, err
	}
	return wrapEncoded(data), io.EOF
}

// nextEvent reads one server-sent event, whose data may be spread over lines.
func nextEvent(source *bufio.Reader) ([]byte, error) {
	var event, data []byte
	for {
		line, err := source.ReadBytes('\n')
		line = bytes.TrimRight(line, "\r\n")
		if value, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(append(data, value...), ' ')
		} else if len(line) > 0 {
			event = append(append(event, line...), '\n')
		}
		if len(line) > 0 && err == nil {
			continue
		}
		if err != nil && err != io.EOF {
			return nil, err
		}
		if data = bytes.TrimSpace(data); len(data) > 0 {
			event = append(append(append(event, "data: "...), wrapEncoded(data)...), '\n')
		}
		return append(event, '\n'), err
	}
}
