//go:build unix

package mcp

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/spec"
	"github.com/corral/corral/test/testneed"
)

// npmServer describes one of the MCP project's own servers.
func npmServer(t *testing.T, name string, args ...string) Server {
	modules := os.Getenv("CORRAL_TEST_NODE_MODULES")
	script := filepath.Join(modules, "@modelcontextprotocol", "server-"+name, "dist", "index.js")
	if _, err := os.Stat(script); modules == "" || err != nil {
		testneed.Missing(t, "CORRAL_TEST_NODE_MODULES names no folder with @modelcontextprotocol/server-"+name)
	}
	return Server{
		MCPServer: spec.MCPServer{Command: testneed.Program(t, "node"), Args: append([]string{script}, args...), Cwd: t.TempDir()},
		Name:      name, Confinement: sandbox.Confinement{Level: sandbox.Off},
	}
}

// overHTTP starts the server on a socket in a private folder, as with a port it would listen on every interface.
func overHTTP(t *testing.T, server Server) Server {
	dir, err := os.MkdirTemp("", "mcp") // short enough for a socket's name
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	process, err := sandbox.Start(context.Background(), sandbox.Command{
		Args: slices.Concat([]string{server.Command}, server.Args, []string{"streamableHttp"}),
		Env:  []string{"PORT=" + socket}, Dir: dir, Confinement: server.Confinement,
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process.Stop)
	eventually(t, "the server's socket", func() bool {
		connection, err := net.Dial("unix", socket)
		return err == nil && connection.Close() == nil
	})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "localhost"})
	proxy.Transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", socket)
	}}
	return listen(t, server.Name, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Else an answer that starts at once closes the request's body while the proxy still reads it.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
}

func TestServerEverything(t *testing.T) {
	t.Run("stdio", func(t *testing.T) { tryEverything(t, npmServer(t, "everything")) })
	t.Run("http", func(t *testing.T) { tryEverything(t, overHTTP(t, npmServer(t, "everything"))) })
}

func tryEverything(t *testing.T, server Server) {
	const p = "mcp__everything__"
	h := start(t, Options{StartTimeout: 5 * startTimeout}, server)
	has(t, h.text(p+"get-sum", `{"a":2,"b":40}`), "42")
	has(t, h.text(p+"get-sum", `{"a":"2","b":40}`), "error: validating")
	has(t, h.text(p+"get-structured-content", `{"location":"Chicago"}`), "temperature")
	has(t, h.text(p+"get-resource-links", `{"count":2}`), "[Resource", "demo://")
	has(t, h.text(p+"get-resource-reference", `{"resourceType":"Text","resourceId":1}`), "Resource 1:")
	has(t, h.text(p+"trigger-long-running-operation", `{"duration":0.1,"steps":2}`), "completed")
	if result, err := h.run(t.Context(), h.find(p+"get-tiny-image"), `{}`); err != nil || len(result.Media) != 1 {
		t.Errorf("image: %q, %v", result.Text, err)
	}
	has(t, h.text(p+"trigger-elicitation-request", `{}`), "decline")
	h.person = func(_ context.Context, question ask.Question) (ask.Answer, error) {
		return ask.Answer{Reply: ask.Yes, Text: "Walrus", Chosen: question.Options[max(0, len(question.Options)-1):]}, nil
	}
	has(t, h.text(p+"trigger-elicitation-request", `{}`), "accept", "Walrus")
	lacks(t, h.names(), "sampling", "roots")
	if h.warned() != "" {
		t.Error(h.warned())
	}
}

func TestServerFilesystem(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	server := npmServer(t, "filesystem")
	server.Roots = []string{dir} // its only folder
	h := start(t, Options{StartTimeout: 5 * startTimeout}, server)
	eventually(t, "the server's taking the roots", func() bool {
		return strings.Contains(h.text("mcp__filesystem__list_allowed_directories", `{}`), dir)
	})
	note := filepath.Join(dir, "note.txt")
	has(t, h.text("mcp__filesystem__read_text_file", fmt.Sprintf(`{"path":%q}`, note)), "ENOENT", "error:")
	h.text("mcp__filesystem__write_file", fmt.Sprintf(`{"path":%q,"content":"low \"water\"\n"}`, note))
	if got := h.text("mcp__filesystem__read_text_file", fmt.Sprintf(`{"path":%q}`, note)); got != "low \"water\"\n" {
		t.Errorf("read %q", got)
	}
	if !h.find("mcp__filesystem__write_file").Destructive || h.find("mcp__filesystem__read_text_file").ReadOnly || h.warned() != "" {
		t.Error("wrong traits, or warnings:", h.warned())
	}
}
