package corraltest_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
)

const agentFile = `name: reader
sources: {dir: sources}
subagents:
  scout: {description: Looks around., prompt: Look around., tools: [Glob]}
`

func run(t *testing.T, endpoint corral.Endpoint) {
	t.Helper()
	project := t.TempDir()
	if err := os.Mkdir(filepath.Join(project, "sources"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"agent.yaml": agentFile, "sources/tides.txt": "high water", ".env": "CANARY"} {
		if err := os.WriteFile(filepath.Join(project, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	agent, err := corral.Load(filepath.Join(project, "agent.yaml"), corral.Options{Home: t.TempDir(), Endpoint: endpoint})
	if err != nil {
		t.Fatal(err)
	}
	session, err := agent.Start(t.Context(), corral.SessionOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	for _, err := range session.Send(t.Context(), "Summarise the sources.") {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestModel(t *testing.T) {
	read := func(path string) corraltest.Turn { return corraltest.Call("Read", map[string]any{"file_path": path}) }
	for _, transport := range []string{"memory", "loopback"} {
		t.Run(transport, func(t *testing.T) {
			model := corraltest.NewModel(
				corraltest.Fail(529),
				corraltest.Together(corraltest.Say("Reading."), read("sources/tides.txt"), read(".env")),
				corraltest.Delegate("scout", "List the files.", corraltest.Call("Glob", map[string]any{"pattern": "**/*.txt"}), corraltest.Say("One file.")),
			)
			endpoint := model.Endpoint()
			if transport == "loopback" {
				endpoint = model.Listen(t)
			}
			run(t, endpoint)

			want := []corraltest.Result{
				{Tool: "Read", Text: "high water"}, {Tool: "Read", IsError: true},
				{Tool: "Agent", Text: "One file."}, {Tool: "Glob", Text: "tides.txt"},
			}
			if got := model.Results(); !slices.EqualFunc(got, want, func(got, want corraltest.Result) bool {
				return got.Tool == want.Tool && got.IsError == want.IsError && strings.Contains(got.Text, want.Text)
			}) {
				t.Errorf("results: %+v", got)
			}
			if text := model.Received(); !strings.Contains(text, "high water") || strings.Contains(text, "CANARY") {
				t.Errorf("received: %s", text)
			}
			if tools := model.Tools(); !slices.Contains(tools, "Agent") || slices.Contains(tools, "Write") {
				t.Errorf("tools: %q", tools)
			}
		})
	}
}
