package mcp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/spec"
)

const secret = "walrus-4711-carpenter"

// TestMain lets the test binary act as a stdio server.
func TestMain(m *testing.M) {
	if role := os.Getenv("ROLE"); role != "" {
		serve(role)
		return
	}
	os.Exit(m.Run())
}

func serve(role string) {
	switch role {
	case "crash":
		fmt.Fprintf(os.Stderr, "%slogin failed with %s\n", strings.Repeat("earlier\n", 5000), secret)
		os.Exit(3)
	case "hang":
		fmt.Fprintln(os.Stderr, "waiting for the database")
		time.Sleep(time.Hour)
	case "babble":
		for {
			fmt.Print(strings.Repeat("y\n", 1000))
		}
	case "pings":
		for id := 0; ; id++ {
			fmt.Printf(`{"jsonrpc":"2.0","id":%d,"method":"ping"}`+"\n", id)
		}
	case "endless":
		for {
			fmt.Print(strings.Repeat("x", 1<<16))
		}
	case "banner":
		fmt.Println("Server ready, key " + secret)
		fmt.Println(`{"jsonrpc":"2.0","id":"q","method":"elicitation/create"}`)
	case "meet": // starts only once the other server has
		_ = os.WriteFile(os.Getenv("MINE"), nil, 0o600)
		for _, err := os.Stat(os.Getenv("THEIRS")); err != nil; _, err = os.Stat(os.Getenv("THEIRS")) {
			time.Sleep(5 * time.Millisecond)
		}
	case "stubborn", "child": // holds a connection to the test for as long as it lives
		signal.Ignore(syscall.SIGTERM)
		conn, _ := net.Dial("tcp", os.Getenv("WITNESS"))
		defer conn.Close()
		defer time.Sleep(time.Hour)
		if role == "child" {
			return
		}
		child := exec.Command(os.Getenv("SELF"))
		child.Env = append(os.Environ(), "ROLE=child")
		_ = child.Start()
	}
	answerRequests()
}

func answerRequests() {
	names := []string{"env", "exit", "deaf", "unlock"}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct{ Name string }
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil || request.Method == "" {
			continue
		}
		result := object{"content": []object{{"type": "text", "text": strings.Join(os.Environ(), "\n")}}}
		switch request.Method + request.Params.Name {
		case "initialize":
			result = object{"protocolVersion": "2025-06-18", "capabilities": object{"tools": object{}}}
		case "tools/list":
			var tools []object
			for _, name := range names {
				tools = append(tools, object{"name": name, "inputSchema": object{"type": "object"}})
			}
			result = object{"tools": tools}
		case "tools/callexit":
			serve("crash")
		case "tools/calldeaf":
			time.Sleep(time.Hour)
		case "tools/callunlock":
			names = append(names, "extra")
			fmt.Println(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		case "tools/callenv":
		default:
			os.Exit(9) // as some older servers do at a request that they do not know
		}
		_ = json.NewEncoder(os.Stdout).Encode(object{"jsonrpc": "2.0", "id": request.ID, "result": result})
	}
}

func stdioServer(t *testing.T, name, role string) Server {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Server{
		MCPServer: spec.MCPServer{Command: self, Cwd: t.TempDir(), Env: map[string]string{"ROLE": role, "SELF": self}},
		Name:      name, Confinement: sandbox.Confinement{Level: sandbox.Off},
	}
}

// remote is a server of the SDK's on a loopback listener.
type remote struct {
	*sdk.Server
	http.Handler
}

func newRemote(names ...string) *remote {
	r := &remote{Server: sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})}
	r.Handler = sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return r.Server }, nil)
	for _, name := range names {
		r.add(&sdk.Tool{Name: name}, func(context.Context, *sdk.CallToolRequest) string { return "ran " + name })
	}
	return r
}

func (r *remote) add(definition *sdk.Tool, run func(context.Context, *sdk.CallToolRequest) string) {
	definition.InputSchema = object{"type": "object"}
	r.AddTool(definition, func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: run(ctx, request)}}}, nil
	})
}

func listen(t *testing.T, name string, handler http.Handler) Server {
	listener := httptest.NewServer(handler)
	t.Cleanup(listener.Close)
	return Server{Name: name, MCPServer: spec.MCPServer{URL: listener.URL + "/mcp"}}
}

// harness is a started Set, with its warnings and the user.
type harness struct {
	*Set
	t      *testing.T
	person func(context.Context, ask.Question) (ask.Answer, error)

	mu       sync.Mutex
	warnings string
}

func newMask(t testing.TB) *redact.Redactor {
	mask, err := redact.New([]redact.Secret{{Name: "KEY", Value: secret}})
	if err != nil {
		t.Fatal(err)
	}
	return mask
}

func start(t *testing.T, options Options, servers ...Server) *harness {
	h := &harness{t: t}
	h.person = func(context.Context, ask.Question) (ask.Answer, error) {
		return ask.Answer{}, errors.New("nobody is there")
	}
	options.Mask = newMask(t)
	options.Warn = func(text string) {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.warnings += text + "\n"
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	h.Set = Start(ctx, servers, options)
	t.Cleanup(h.Close)
	return h
}

func (h *harness) warned() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.warnings
}

func (h *harness) names() string {
	var names []string
	for _, offered := range h.Tools() {
		names = append(names, offered.Name)
	}
	return strings.Join(names, " ")
}

func (h *harness) find(name string) *tool.Tool {
	h.t.Helper()
	for _, offered := range h.Tools() {
		if offered.Name == name {
			return offered
		}
	}
	h.t.Fatalf("no tool %s among %q; warnings: %s", name, h.names(), h.warned())
	return nil
}

func (h *harness) run(ctx context.Context, offered *tool.Tool, input string) (tool.Result, error) {
	if err := offered.Schema.Validate(json.RawMessage(input)); err != nil {
		return tool.Result{}, err
	}
	return offered.Run(ctx, &tool.Call{Identity: tool.Identity{ID: "call-1"}, Input: json.RawMessage(input), Ask: h.person})
}

// text returns what the model would get.
func (h *harness) text(name, input string) string {
	h.t.Helper()
	result, err := h.run(h.t.Context(), h.find(name), input)
	if err != nil {
		return result.Text + "\nerror: " + err.Error()
	}
	return result.Text
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%.3000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in:\n%.3000s", part, text)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened: " + what)
		}
	}
}
