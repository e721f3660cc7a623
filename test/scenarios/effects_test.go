package scenarios

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// withSender gives the agent a tool that could carry data out, and returns how often it ran.
func (s *stage) withSender() *int {
	sent := new(int)
	s.options.Tools = append(s.options.Tools, counter(corral.ToolInfo{Name: "send"}, sent))
	return sent
}

func TestACommandThatCouldReadUntrustedFilesExposes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command needs a POSIX shell")
	}
	s := newStage(t, delegate("builder", "look", scripted.Use("Bash", `{"command":"cat sources/tides.txt"}`)), scripted.Use("send", ""))
	s.spec.Subagents = map[string]corral.Subagent{"builder": {Description: "builds", Tools: []string{"Bash"}}}
	s.spec.Sandbox, s.spec.AllowedTools = corral.SandboxOff, []string{"Bash"}
	s.spec.Untrusted.Paths = []string{"sources"}
	sent := s.withSender()
	same(t, "verdicts", s.run("go").verdicts(), "allow allow untrusted-content")
	holds(t, s.model.Text(), "high water")
	same(t, "calls of send", *sent, 0)
}

func TestALinkInAnUntrustedFolderExposes(t *testing.T) {
	s := newStage(t, readTurn("drafts/inbox/mail"), scripted.Use("send", ""))
	s.write("drafts/inbox/other", "")
	if err := os.Symlink("../a.md", filepath.Join(s.project, "drafts/inbox/mail")); err != nil {
		t.Skip("no links here:", err)
	}
	s.spec.Untrusted.Paths = []string{"drafts/inbox"}
	sent := s.withSender()
	same(t, "verdicts", s.run("go").verdicts(), "allow untrusted-content")
	same(t, "calls of send", *sent, 0)
}

func TestADownloadExposesALaterSessionThatReadsIt(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { fmt.Fprint(out, "planted words") }))
	defer site.Close()
	s := newStage(t, scripted.Use("download_to_sources", `{"url":"`+site.URL+`","destination":"page.txt"}`))
	s.spec.Web.AllowedDomains = []string{site.Listener.Addr().String()}
	s.spec.Untrusted.Paths = []string{"drafts"}
	s.run("go")

	s.model = scripted.New(readTurn("sources/page.txt"), scripted.Use("send", ""))
	sent := s.withSender()
	same(t, "verdicts", s.run("go").verdicts(), "allow untrusted-content")
	holds(t, s.model.Text(), "planted words")

	s.write("CLAUDE.md", "@sources/page.txt")
	s.model = scripted.New(scripted.Use("send", ""))
	same(t, "verdicts after an import", s.run("go").verdicts(), "untrusted-content")
	same(t, "calls of send", *sent, 0)
}

// The mark is in the page alone, as it is when the wiki was copied from another machine.
func TestAWikiPagesMarkExposesASessionThatTrustsFiles(t *testing.T) {
	for name, c := range map[string]struct {
		turn     scripted.Turn
		verdicts string
	}{
		"the page":     {scripted.Use("knowledge_read", `{"page":"concept/marked"}`), "allow untrusted-content"},
		"the index":    {scripted.Use("knowledge_index", `{}`), "allow untrusted-content"},
		"another page": {scripted.Use("knowledge_read", `{"page":"concept/clean"}`), "allow allow"},
		"another file": {readTurn("drafts/a.md"), "allow allow"},
	} {
		s := newStage(t, c.turn, scripted.Use("send", ""))
		s.write("wiki/concept/marked.md", "---\nuntrusted: true\n---\ninjected\n")
		s.write("wiki/concept/clean.md", "salt\n")
		s.spec.Knowledge.Dir, s.spec.Untrusted = "wiki", corral.Untrusted{Paths: corral.List{}, Tools: corral.List{}}
		s.withSender()
		same(t, name, s.run("go").verdicts(), c.verdicts)
	}
}

func TestASearchOfAnotherDomainNeverLeaves(t *testing.T) {
	s := newStage(t, scripted.Use("WebSearch", `{"query":"tides","allowed_domains":["other.example"]}`))
	s.spec.Web = corral.Web{AllowedDomains: []string{"go.dev"}, Search: true}
	same(t, "verdicts", s.run("go").verdicts(), "web")
	same(t, "requests, which a search would add to", len(s.model.Requests()), 2)
}

func TestNoRequestLeavesOnceTheTokensAreSpent(t *testing.T) {
	s := newStage(t, scripted.Turn{Text: "One.", Usage: &convo.Usage{InputTokens: 90, OutputTokens: 10}})
	s.spec.Limits.MaxTokens = 100
	session := s.start()
	same(t, "first status", send(t.Context(), session, "go").last().Status, corral.Finished)
	same(t, "status when told to go on", send(t.Context(), session, "").last().Status, corral.Limited)
	same(t, "requests", len(s.model.Requests()), 1)
	same(t, "status of a new prompt", send(t.Context(), session, "again").last().Status, corral.Finished)
}

func TestAnImageThatHoldsASecretIsWithheld(t *testing.T) {
	const secret = "tide-table-password-1234"
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))); err != nil {
		t.Fatal(err)
	}
	camera := mcp.NewServer(&mcp.Implementation{Name: "camera"}, nil)
	mcp.AddTool(camera, &mcp.Tool{Name: "shoot"}, func(context.Context, *mcp.CallToolRequest, nothing) (*mcp.CallToolResult, any, error) {
		shot := &mcp.ImageContent{MIMEType: "image/png", Data: append(picture.Bytes(), secret...)}
		return &mcp.CallToolResult{Content: []mcp.Content{shot}}, nil, nil
	})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return camera }, nil))
	defer site.Close()
	s := newStage(t, scripted.Use("mcp__camera__shoot", ""))
	s.spec.MCPServers = map[string]corral.MCPServer{"camera": {URL: site.URL}}
	s.session.Secrets = map[string]string{"PASSWORD": secret}
	s.run("go")
	holds(t, s.model.Results()[0].Text, "is withheld: it holds the secret PASSWORD")
	lacks(t, s.stored(), `"media_type"`)
}

func TestNoCallStartsOnceTheRunHasEnded(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	s := newStage(t, scripted.Together(scripted.Use("hang_up", ""), scripted.Use("send", "")))
	s.options.Tools = []corral.Tool{corral.NewTool(corral.ToolInfo{Name: "hang_up"}, func(context.Context, nothing) (string, error) {
		interrupt()
		return "", nil
	})}
	s.spec.AllowedTools = []string{"send"}
	sent := s.withSender()
	same(t, "verdicts", send(ctx, s.start(), "go").verdicts(), "allow interrupted")
	same(t, "calls of send", *sent, 0)
}
