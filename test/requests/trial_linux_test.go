package requests

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// trial is an agent with a shell and some rules, in an empty project, for a user with an empty home.
type trial struct {
	t             testing.TB
	project, home string
	spec          corral.Spec
	session       corral.SessionOptions
	answers       []corral.Reply // after these, the answer is no

	questions []corral.Question
	judged    []corral.Event // the verdicts on requests and pushes
}

func newTrial(t testing.TB, rules ...corral.HTTPRule) *trial {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	testneed.Program(t, "curl")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("FORGE_TOKEN", token)
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "GOMODCACHE", "GOPATH", "GOPROXY", "CARGO_HOME", "GIT_CONFIG_GLOBAL"} {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	return &trial{t: t, project: t.TempDir(), home: t.TempDir(), spec: corral.Spec{
		Name: "trial", ExtraWritableDirs: []string{"."}, Shell: corral.Shell{MainAgent: true, HTTP: rules},
	}}
}

// run runs each command in one session, and returns the results that the model got.
func (tr *trial) run(commands ...string) (results []string) {
	tr.t.Helper()
	var turns []scripted.Turn
	for _, command := range commands {
		input, _ := json.Marshal(map[string]any{"command": command, "timeout": 600_000})
		turns = append(turns, scripted.Use("Bash", string(input)))
	}
	return tr.play(turns...)
}

func (tr *trial) play(turns ...scripted.Turn) (results []string) {
	tr.t.Helper()
	endpoint := corral.Endpoint{URL: scripted.URL, Key: "dummy-key-for-the-scripted-model", Client: scripted.New(turns...).Client()}
	agent, err := corral.New(tr.spec, corral.Options{Project: tr.project, Home: tr.home, Endpoint: endpoint})
	tr.must(err)
	tr.session.Approver = func(_ context.Context, question corral.Question) (answer corral.Answer, _ error) {
		if len(tr.questions) < len(tr.answers) {
			answer.Reply = tr.answers[len(tr.questions)]
		}
		tr.questions = append(tr.questions, question)
		return answer, nil
	}
	session, err := agent.Start(tr.t.Context(), tr.session)
	tr.must(err)
	defer session.Close()
	for event, err := range session.Send(tr.t.Context(), "go") {
		tr.must(err)
		switch {
		case event.Type == corral.ToolResult:
			results = append(results, event.Text)
		case event.Action == "request" || event.Action == "push":
			tr.judged = append(tr.judged, event)
		}
	}
	return results
}

func (tr *trial) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *trial) write(path, content string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(tr.project, path)
	}
	tr.must(os.MkdirAll(filepath.Dir(path), 0o755))
	tr.must(os.WriteFile(path, []byte(content), 0o644))
}

// shell runs a script outside the sandbox, as the user would.
func (tr *trial) shell(script string) string {
	tr.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = tr.project
	output, err := command.CombinedOutput()
	if err != nil {
		tr.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

// stored returns all that is in Corral's home.
func (tr *trial) stored() string {
	var all strings.Builder
	_ = filepath.WalkDir(tr.home, func(path string, _ os.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		all.Write(data)
		return nil
	})
	return all.String()
}

func holds(t testing.TB, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%.3000s", want, text)
		}
	}
}

func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, bad := range unwanted {
		if strings.Contains(text, bad) {
			t.Errorf("%q is in:\n%.3000s", bad, text)
		}
	}
}

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
