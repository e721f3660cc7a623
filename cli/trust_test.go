package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTrustShowsAcceptsAndRevokes(t *testing.T) {
	s := newShelf(t)
	s.run("trust", 0, "asks for nothing")
	s.write("agent.yaml", "name: tutor\nmemory: true\nsandbox: reduced\n")
	s.write(".mcp.json", `{"s": {"command": "touch", "args": ["ran", "\u001b[2K"], "env": {"TOKEN": "CANARY"}}}`)
	s.run("trust", 3, "NEW       run touch ran", "remembers of you")
	s.run("run hello", 2, "corral trust")
	s.typed = "y\n"
	s.run("trust --agent agent.yaml", 0, "Accepted.")
	s.run("trust", 0, "accepted  read and change")

	s.write("agent.yaml", "name: tutor\nsandbox: off\n")
	s.run("trust", 3, "NEW       run commands and extensions with the sandbox off", "no longer asks")
	s.write(".mcp.json", `{"s": {"command": "rm"}}`)
	s.run("trust", 3, "CHANGED   run rm", "was  run touch ran")
	s.run("trust --revoke", 0, "not trusted")
	s.run("trust", 3, "NEW       run rm")
	if _, err := os.Stat("ran"); err == nil {
		t.Error("the folder's server was run")
	}
}

func TestTrustKeepsADamagedFile(t *testing.T) {
	s := newShelf(t)
	file := filepath.Join(s.home, "agents", "tutor", ".trust.json")
	s.write(file, "{")
	s.write(".mcp.json", `{"s": {"command": "x"}}`)
	for _, args := range []string{"trust --yes", "trust --revoke", "extension add crm --yes"} {
		s.run(args, 1, ".trust.json is damaged")
	}
	s.write("agent.yaml", "name: tutor\nmemory: true\n")
	s.run("run hello", 2, ".trust.json is damaged", "corral trust")
	if kept, _ := os.ReadFile(file); string(kept) != "{" {
		t.Errorf("the file became %s", kept)
	}
}
