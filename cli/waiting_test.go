package cli_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/version"
	"github.com/corral/corral/postgres"
	"github.com/corral/corral/test/testpostgres"
)

func TestARunInCIEndsAsWaitingAndGoesOnOnceApproved(t *testing.T) {
	s := newStudio(t, "askTools: [Write]\n", drafting("a.md", "new"))
	_, progress := s.command(4, "", "run", "--approvals", "later", "go")
	s.contains(progress, "approve", "--resume", "--approvals later")
	listed, _ := s.command(0, "", "runs", "list")
	s.contains(listed, "waiting")
	s.command(4, "", "run", "--continue") // with nobody to ask, it is not denied
	s.drafted("a.md", "")

	questions, _ := s.command(0, "", "approve")
	s.contains(questions, "\n  | +new\n")
	approved, _ := s.command(0, "", "approve", strings.Fields(questions)[0])
	s.contains(approved, "run --resume")
	s.command(0, "", "run", "--continue")
	s.drafted("a.md", "new")
}

func TestTheCommandsWorkOnTheHostsStore(t *testing.T) {
	store, err := postgres.Connect(t.Context(), testpostgres.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	s := newStudio(t, "askTools: [Write]\n", drafting("a.md", "new"))
	options := corral.Options{
		Home: s.home, Project: s.project, Store: store, SigningKey: make([]byte, 32),
		Endpoint: corral.Endpoint{URL: scripted.URL, Client: s.model.Client()},
	}
	command := func(code int, line string) string {
		t.Helper()
		var out tape
		config := cli.Config{Options: options, Stdin: strings.NewReader(""), Stdout: &out, Stderr: &out}
		if got := cli.Run(t.Context(), config, strings.Fields(line)); got != code {
			t.Fatalf("%s: exit %d, want %d:\n%s", line, got, code, &out)
		}
		return out.String()
	}
	s.contains(command(2, "run --tenant acme go"), "would share the writable folder")
	s.contains(command(4, "run --tenant acme --shared-folders --approvals later go"), "--tenant acme", "--shared-folders")
	s.contains(command(0, "runs list"), "no runs in the store")
	s.contains(command(0, "approve"), "No question")
	question := strings.Fields(command(0, "approve --tenant acme"))[0]
	command(1, "approve --tenant other "+question)
	command(0, "approve --tenant acme "+question)

	agent, err := corral.Load(filepath.Join(s.project, "agent.yaml"), options)
	if err != nil {
		t.Fatal(err)
	}
	frozen, err := agent.Start(t.Context(), corral.SessionOptions{Tenant: "acme", SharedFolders: true, Continue: true})
	if err != nil {
		t.Fatal(err)
	}
	defer frozen.Close()
	s.contains(command(1, "run --tenant acme --shared-folders --continue"), "take the run over")
	command(0, "run --tenant acme --project "+s.project+" --continue --take-over")
	s.drafted("a.md", "new")

	s.contains(command(0, "runs show --tenant acme"), "Write")
	s.contains(command(0, "runs verify --tenant acme"), "ok,")
	s.contains(command(0, "runs prune --tenant acme --keep 0"), "Removed 1 run")
	if left, _ := filepath.Glob(filepath.Join(s.home, "*.json")); len(left) > 0 {
		t.Errorf("the home has %q", left)
	}
}

func TestARunCopiedFromCIIsUnverifiedAndSaysWhatMadeIt(t *testing.T) {
	s := newStudio(t, "", drafting("a.md", "new"))
	artifact := t.TempDir()
	s.command(0, "", "run", "--runs-dir", artifact, "go")
	s.home, s.project = t.TempDir(), t.TempDir()
	agentFile, err := os.ReadFile(s.put("agent.yaml", "name: tutor\nengine: api\nsources: {dir: sources}\nextraWritableDirs: [drafts]\n"))
	if err != nil {
		t.Fatal(err)
	}

	listed, _ := s.command(0, "", "runs", "list", "--json", "--runs-dir", artifact)
	var run struct {
		ID, Status, Corral string
		AgentHash          string `json:"agent_hash"`
	}
	if json.Unmarshal([]byte(listed), &run) != nil || run.Status != "unverified" ||
		run.Corral != version.String() || run.AgentHash != fmt.Sprintf("%x", sha256.Sum256(agentFile)) {
		t.Errorf("got %s", listed)
	}
	shown, _ := s.command(0, "", "runs", "show", run.ID, "--runs-dir", artifact)
	s.contains(shown, "Write", "unverified")
	s.lacks(listed+shown, "damage")
	verified, _ := s.command(1, "", "runs", "verify", "--runs-dir", artifact)
	s.contains(verified, "UNVERIFIED")
}
