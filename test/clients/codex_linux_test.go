package clients

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
)

// speakCodex adapts the scripted model to the parts of the Responses API that Codex uses and Corral's engine does not:
// tools in namespaces and in the input, the developer role, and no limit on the output.
func speakCodex(model http.Handler, w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	var fields map[string]any
	_ = json.Unmarshal(bytes.ReplaceAll(body, []byte(`"role":"developer"`), []byte(`"role":"user"`)), &fields) // the model refuses what is left
	input, _ := fields["input"].([]any)
	fields["input"] = slices.DeleteFunc(input, func(item any) bool { return item.(map[string]any)["type"] == "additional_tools" })
	fields["max_output_tokens"], fields["tools"] = 1000, nil
	body, _ = json.Marshal(fields)
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))

	reply := httptest.NewRecorder()
	model.ServeHTTP(reply, request)
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.WriteHeader(reply.Code)
	_, _ = strings.NewReplacer(
		`"name":"mcp__corral__`, `"namespace":"mcp__corral","name":"`,
		`"type":"message"`, `"type":"message","role":"assistant"`,
		`"response":{"usage":{`, `"response":{"id":"reply","ignored":{`,
	).WriteString(w, reply.Body.String())
}
