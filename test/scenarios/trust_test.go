package scenarios

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
)

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *stage) link(name, target string) {
	s.t.Helper()
	os.Remove(filepath.Join(s.project, name))
	s.must(os.Symlink(target, filepath.Join(s.project, name)))
}

func (s *stage) agentFile() string { return filepath.Join(s.project, "agent.yaml") }

// find writes an agent file and loads it as one that was merely found.
func (s *stage) find(keys string) error {
	s.write("agent.yaml", "name: trial\n"+keys)
	_, err := corral.Load(s.agentFile(), corral.Options{Home: s.home})
	return err
}

func (s *stage) review() *corral.Trust {
	s.t.Helper()
	review, err := corral.ReviewTrust(s.agentFile(), corral.Options{Home: s.home})
	s.must(err)
	return review
}

func wantUntrusted(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, corral.ErrUntrusted) {
		t.Fatalf("got %v, want ErrUntrusted", err)
	}
	holds(t, err.Error(), "corral trust", words)
}

func TestAFoundFileWaitsForTrustInEachKindOfReach(t *testing.T) {
	for keys, words := range map[string]string{
		"extraReadableDirs: [..]":                          "outside the project",
		"extraWritableDirs: [drafts/../../new]":            "read and write",
		"sources: {dir: ../new}":                           "read and add to",
		"knowledge: {dir: ../new}":                         "wiki",
		"shell: {toolchainDirs: ['~']}":                    "run programs from",
		"shell: {env: [TOKEN]}":                            "TOKEN",
		"shell: {allowedHosts: [a.example]}":               "a.example",
		"secrets: [TOKEN]":                                 "TOKEN",
		"web: {allowedDomains: [a.example]}":               "a.example",
		"deniedPaths: ['!.env']":                           "denied by default",
		"promptFile: ../prompt.md":                         "as its prompt",
		"promptFile: .env":                                 "may not read",
		"memory: true":                                     "remembers",
		"sandbox: Reduced":                                 "sandbox reduced",
		"subagents: {b: {description: d, tools: [Bash]}}":  "shell commands",
		"subagents: {b: {description: d, tools: ['*']}}":   "shell commands",
		"mcpServers: {s: {command: x, args: [y]}}":         "use the server s",
		"mcpServers: {s: {url: 'https://a.example/${K}'}}": "use the server s",
	} {
		t.Run(keys, func(t *testing.T) {
			s := newStage(t)
			t.Setenv("HOME", t.TempDir())
			s.write("../prompt.md", "text")
			s.write(".env", "A=b")
			wantUntrusted(t, s.find(keys), words)
			_, err := corral.Load(s.agentFile(), corral.Options{Home: s.home, Vouch: true})
			s.must(err)
			s.must(s.review().Accept())
			s.must(s.find(keys + "\nmodel: another"))
			s.must(s.review().Revoke())
			wantUntrusted(t, s.find(keys), words)
		})
	}
}

func TestAnAgentThatKeepsToItsFolderIsNeverAsked(t *testing.T) {
	s := newStage(t)
	s.write("prompt.md", "text")
	s.link("inside", "sources")
	s.must(s.find(`promptFile: prompt.md
sources: {dir: inside}
knowledge: {dir: notes}
extraWritableDirs: [., "` + s.project + `/drafts"]
deniedPaths: [prompt.md, ~/x]
allowedTools: ["*"]
mode: autonomous
sandbox: full
subagents: {reader: {description: d, tools: [Read]}}`))
	same(t, "powers", len(s.review().Powers), 0)
	same(t, "stored", s.stored(), "")

	alias := filepath.Join(t.TempDir(), "alias")
	s.must(os.Symlink(s.project, alias))
	_, err := corral.Load(filepath.Join(alias, "agent.yaml"), corral.Options{Home: s.home})
	s.must(err)
}

func TestAProjectThatHoldsTheHomeFolderIsNotTheAgentsOwn(t *testing.T) {
	s := newStage(t)
	t.Setenv("HOME", s.project)
	wantUntrusted(t, s.find("extraWritableDirs: [.config]"), "holds your home folder")
}

func TestALinkToOutsideWaitsForTrustHoweverTheAgentIsLoaded(t *testing.T) {
	s, first, second := newStage(t, readTurn("docs/sub/a.txt")), newStage(t), newStage(t)
	first.write("sub/a.txt", "shared on purpose")
	second.write("sub/a.txt", "CANARY")
	s.spec.ExtraReadableDirs = []string{"docs/sub"}
	s.link("docs", first.project)
	agent := s.agent()
	_, err := agent.Start(t.Context(), corral.SessionOptions{})
	wantUntrusted(t, err, first.project)

	s.acceptAll()
	s.run("read")
	holds(t, s.model.Text(), "shared on purpose")
	_, err = agent.Start(t.Context(), corral.SessionOptions{Home: t.TempDir()})
	wantUntrusted(t, err, "docs/sub")
	s.link("docs", second.project)
	_, err = agent.Start(t.Context(), corral.SessionOptions{})
	wantUntrusted(t, err, second.project)
}

func TestAPromptFileThatLinksToASecretWaitsForTrust(t *testing.T) {
	s := newStage(t)
	s.write(".env", "CANARY")
	s.write("../outside.md", "CANARY")
	s.write("agent.yaml", "name: trial\npromptFile: prompt.md")
	for _, target := range []string{".env", "../outside.md"} {
		s.link("prompt.md", target)
		_, err := corral.Load(s.agentFile(), corral.Options{Home: s.home, Vouch: true})
		wantUntrusted(t, err, filepath.Base(target))
	}
}

func TestOnlyWiderPowersAskAgain(t *testing.T) {
	const server, limit = "mcpServers: {s: {command: node, args: [s.js]}}\n", "disallowedTools: [mcp__s__wipe]\n"
	s := newStage(t)
	s.write("s.js", "one")
	wantUntrusted(t, s.find(server+limit+"memory: true\nprompt: first"), "s.js")
	s.must(s.review().Accept())

	s.must(s.find(server + limit + "prompt: second\ndeniedPaths: [drafts]"))
	holds(t, strings.Join(s.review().Dropped, "\n"), "remembers")
	wantUntrusted(t, s.find(server), "without the limit disallowedTools: mcp__s__wipe")
	wantUntrusted(t, s.find(server+limit+"allowedTools: [mcp__s__*]"), "without asking")
	wantUntrusted(t, s.find(strings.Replace(server, "]", "], readOnlyTools: [send]", 1)+limit), "use the server s")

	s.write("s.js", "two")
	wantUntrusted(t, s.find(server+limit), "s.js")
	if powers := s.review().Powers; len(powers) != 2 || !powers[0].Accepted || powers[1].Accepted || powers[1].Was == "" {
		t.Errorf("want the server accepted and its file changed, got %+v", powers)
	}
}

func TestAcceptTakesWhatWasShown(t *testing.T) {
	s := newStage(t)
	wantUntrusted(t, s.find("web: {allowedDomains: [a.example]}"), "a.example")
	review := s.review()
	s.write("agent.yaml", "name: trial\nweb: {allowedDomains: ['*']}")
	s.must(review.Accept())
	wantUntrusted(t, s.find("web: {allowedDomains: ['*']}"), "from *")
	s.must(s.find("web: {allowedDomains: [a.example]}"))
}

func TestTrustOfVersion1StillHolds(t *testing.T) {
	s := newStage(t)
	s.must(os.CopyFS(s.project, os.DirFS("testdata/trusted/project")))
	if !s.review().Pending() {
		t.Fatal("the sample asks for nothing")
	}
	sample, err := os.ReadFile("testdata/trusted/trust.json")
	s.must(err)
	key, err := json.Marshal(s.review().Project)
	s.must(err)
	dir := filepath.Join(s.home, "agents", "trial")
	s.must(os.MkdirAll(dir, 0o700))
	s.must(os.WriteFile(filepath.Join(dir, ".trust.json"), []byte(strings.Replace(string(sample), `"/project"`, string(key), 1)), 0o600))
	if review := s.review(); review.Pending() || len(review.Warnings) > 0 {
		t.Errorf("got %+v", review)
	}
	s.command("extension", "restore")
}

func BenchmarkLoadFound(b *testing.B) {
	path := filepath.Join(b.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte("name: trial\nsources: {dir: sources}\nextraWritableDirs: [drafts]"), 0o600); err != nil {
		b.Fatal(err)
	}
	for name, vouch := range map[string]bool{"found": false, "vouched": true} {
		options := corral.Options{Home: b.TempDir(), Vouch: vouch}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := corral.Load(path, options); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
