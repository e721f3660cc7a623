package cli_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestMCPListShowsStatesAndTheLineToPaste(t *testing.T) {
	wiki := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
	for name, reads := range map[string]bool{"get": true, "find": true, "a.b": true, "put": false} {
		definition := &mcp.Tool{Name: name, Description: "Clears \x1b[2J with CANARY-key", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: reads}}
		mcp.AddTool(wiki, definition, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			t.Error("a tool was called")
			return nil, nil, nil
		})
	}
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return wiki }, nil))
	defer site.Close()
	s := newShelf(t)
	t.Setenv("WIKI_KEY", "CANARY-key")
	s.write("agent.yaml", "name: tutor\nmcpServers:\n  gone: {command: no-such-program}\n  wiki: {url: "+site.URL+
		", readOnlyTools: [get], headers: {Authorization: '${WIKI_KEY}'}}")
	s.write(".mcp.json", `{"notes": {"url": "`+site.URL+`", "readOnlyTools": ["find"]}}`)
	s.run("mcp list", 2, "corral trust")
	s.run("mcp login notes --agent agent.yaml", 2, "corral trust")
	s.run("trust --yes", 0, "counted as read-only: find")
	s.run("mcp list", 0, "gone, of the agent: failed", "no-such-program", "wiki, of the agent: connected",
		`readOnlyTools: [get, "a.b", find]`, `"readOnlyTools": ["find", "a.b", "get"]`)
	s.run("mcp list wiki --json", 0, `"fullName":"mcp__wiki__a_b"`)
	s.run("mcp list wkii", 2, `"wiki"`)
	s.run("mcp login gone", 2, "no sign-in")
	s.run("mcp login wiki", 2, "Authorization header")
	s.run("mcp logout "+site.URL, 0, "not signed in")
}
