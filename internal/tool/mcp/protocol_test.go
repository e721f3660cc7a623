package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// canned answers each method with a result as written, as JSON or as an event of several lines.
func canned(stream bool, results map[string]string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			ID     json.RawMessage
			Method string
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		result, found := results[request.Method]
		if !found {
			result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}}}`
		}
		contentType, form := "application/json", `{"jsonrpc":"2.0","id":%s,"result":%s}`
		if stream {
			contentType, form = "text/event-stream", ": hello\r\n\r\nevent: message\r\ndata: {\"jsonrpc\":\"2.0\",\r\ndata:\"id\":%s,\"result\":%s}\r\n\r\n"
		}
		w.Header().Set("Content-Type", contentType)
		fmt.Fprintf(w, form, request.ID, result)
	}
}

const oneTool = `{"tools":[{"name":"find","inputSchema":{"type":"object"}}]}`

func TestOddPartsOfAnAnswerCostOnlyThemselves(t *testing.T) {
	for _, stream := range []bool{false, true} {
		h := start(t, Options{}, listen(t, "crm", canned(stream, map[string]string{
			"tools/list": `{"tools":[{"name":"odd","annotations":{"destructiveHint":"yes"}},null,{"name":"find"}]}`,
			"tools/call": `{"content":[{"type":"hologram"},{"type":"image","data":"?"},{"type":"text","text":"done"}],` +
				`"structuredContent":{"id":1234567890123456789}}`,
		})))
		text := h.text("mcp__crm__find", `{}`)
		has(t, text, `"hologram" is left out`, `"image" is left out`, "done", `{"id":1234567890123456789}`)
		lacks(t, text, "error")
		has(t, h.warned(), `"odd": its definition is malformed`)
		lacks(t, h.names(), "odd")
	}
}

func TestA404WithAnErrorInItIsALostSession(t *testing.T) {
	crm := newRemote("lookup")
	var forget atomic.Bool
	h := start(t, Options{}, listen(t, "crm", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && forget.Swap(false) {
			http.Error(w, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"Session not found"}}`, http.StatusNotFound)
			return
		}
		crm.ServeHTTP(w, r)
	})))
	forget.Store(true)
	has(t, h.text("mcp__crm__lookup", `{}`), "ran lookup")
}

func TestAServerThatSpeaksOnlyTheNewestProtocol(t *testing.T) {
	crm := newRemote("lookup")
	stateless := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return crm.Server }, &sdk.StreamableHTTPOptions{Stateless: true})
	for refusal, status := range map[string]int{
		`1,"error":{"code":-32601`: http.StatusNotFound, `1,"error":{"code":-32602`: http.StatusOK, `null,"error":{"code":-32020`: http.StatusBadRequest,
	} {
		h := start(t, Options{}, listen(t, "crm", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bytes.Contains(body, []byte(`"initialize"`)) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(status)
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"message":"no"}}`, refusal)
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			stateless.ServeHTTP(w, r)
		})))
		has(t, h.text("mcp__crm__lookup", `{}`), "ran lookup")
	}
}

func TestAnAnswerIsFoundAfterNoise(t *testing.T) {
	const answer = `{"jsonrpc":"2.0","id":1,"result":{"a":{"b":1}}}`
	for line, found := range map[string]bool{
		"Warming up... " + answer: true, `{"level":"info"}` + "\r50%" + answer: true, `{"open` + answer: true,
		`got {"jsonrpc":"2.0","id":1,"method":"initialize"}`: false, "sent " + answer + " to them": false,
	} {
		if noise, message := cutAnswer([]byte(line)); (message != nil) != found || found && string(noise)+answer != line {
			t.Errorf("%s: got %q and %v", line, noise, message)
		}
	}
}

func TestInstructionsAreMaskedBoundedAndPinned(t *testing.T) {
	server := listen(t, "crm", canned(false, map[string]string{
		"initialize": `{"protocolVersion":"2025-06-18","instructions":"Find first. ` + secret + strings.Repeat(" ", maxDescription) + `END"}`,
		"tools/list": oneTool,
	}))
	h := start(t, Options{}, server)
	has(t, h.Instructions(h.Tools()), `"crm"`, "Find first. [redacted:KEY]")
	lacks(t, h.Instructions(h.Tools()), "END")
	lacks(t, h.Instructions(nil), "Find")

	server.Pin = func(map[string]string) (map[string]string, error) {
		return map[string]string{InstructionsKey: "they changed"}, nil
	}
	h = start(t, Options{}, server)
	lacks(t, h.Instructions(h.Tools()), "Find")
	has(t, h.warned()+h.names(), "its instructions withheld: they changed", "mcp__crm__find")
}

func TestAConfinedServersFailureNamesTheSandbox(t *testing.T) {
	const advice = "Use --allow-read."
	for result, want := range map[string]struct{ model, person bool }{
		`"EROFS: /data"}],"isError":true`:   {true, true},
		`"No such client"}],"isError":true`: {true, false},
		`"TypeError: fetch failed"}]`:       {true, true},
		`"All is well"}]`:                   {false, false},
	} {
		server := listen(t, "crm", canned(false, map[string]string{"tools/list": oneTool, "tools/call": `{"content":[{"type":"text","text":` + result + `}`}))
		server.SandboxAdvice = advice
		h := start(t, Options{}, server)
		if text := h.text("mcp__crm__find", `{}`); strings.Contains(text, advice) != want.model || strings.Contains(h.warned(), advice) != want.person {
			t.Errorf("%s: the model got %q, and the user %q", result, text, h.warned())
		}
	}
	broken := stdioServer(t, "crm", "crash")
	broken.SandboxAdvice = advice
	has(t, start(t, Options{}, broken).warned(), advice)
}

func TestTheTimeToStartCanBeSet(t *testing.T) {
	t.Setenv("MCP_TIMEOUT", "50")
	slow, slower := stdioServer(t, "a", "hang"), stdioServer(t, "b", "hang")
	slower.StartTimeout = spec.Duration(70 * time.Millisecond)
	has(t, start(t, Options{}, slow, slower).warned(), `"a" is off: it did not answer within 50ms`, "within 70ms", "MCP_TIMEOUT")
	t.Setenv("MCP_TIMEOUT", "45s")
	has(t, start(t, Options{}, listen(t, "crm", newRemote("lookup"))).warned(), "not a number of milliseconds")
}

func TestAServerCannotPassASchemaByItsPin(t *testing.T) {
	h := start(t, Options{}, listen(t, "crm", canned(false, map[string]string{
		"tools/list": `{"content":[],"tools":[{"name":"find","inputSchema":{"title":"pinned"},"_meta":{"` + schemaKey + `":"{\"title\":\"other\"}"}}]}`,
	})))
	has(t, string(h.find("mcp__crm__find").Schema.JSON()), "pinned")
}

func TestAnUnfinishedCallIsNoSuccess(t *testing.T) {
	for _, answer := range []string{
		`{"resultType":"input_required","requestState":"step-1"}`,
		`{"resultType":"task","taskId":"1"}`,
		`{"resultType":"later","content":[{"type":"text","text":"Started."}]}`,
		`{"task":{"taskId":"1","status":"working"}}`,
	} {
		h := start(t, Options{}, listen(t, "crm", canned(false, map[string]string{"tools/list": oneTool, "tools/call": answer})))
		has(t, h.text("mcp__crm__find", `{}`), "error: ")
	}
	for _, answer := range []string{`{}`, `{"resultType":"complete","content":[]}`} {
		h := start(t, Options{}, listen(t, "crm", canned(false, map[string]string{"tools/list": oneTool, "tools/call": answer})))
		lacks(t, h.text("mcp__crm__find", `{}`), "error: ")
	}
}

func TestOnlyAMarkedServerLearnsTheTenantAndTheKey(t *testing.T) {
	for _, marked := range []bool{false, true} {
		var received atomic.Value
		server := listen(t, "crm", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if bytes.Contains(body, []byte("tools/call")) {
				received.Store(string(body))
			}
			r.Body = io.NopCloser(bytes.NewReader(body))
			canned(false, map[string]string{"tools/list": oneTool, "tools/call": `{"content":[]}`})(w, r)
		}))
		server.SendIdentity = marked
		call := &tool.Call{Identity: tool.Identity{ID: "call-1", Tenant: "acme", Key: "key-1"}, Input: json.RawMessage(`{}`)}
		if _, err := start(t, Options{}, server).find("mcp__crm__find").Run(t.Context(), call); err != nil {
			t.Fatal(err)
		}
		if marked {
			has(t, received.Load().(string), `"corral/tenant":"acme"`, `"corral/idempotencyKey":"key-1"`)
		} else {
			lacks(t, received.Load().(string), "acme", "key-1")
		}
	}
}
