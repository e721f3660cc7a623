package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
)

func TestMemoryListAndDelete(t *testing.T) {
	home := t.TempDir()
	agent := filepath.Join(home, "agents", "tutor")
	if err := os.CopyFS(agent, os.DirFS("../internal/tool/memory/testdata/v1")); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"bad.md": "words", "loud.md": "---\ncorral: 1\nquote: x\n---\n\x1b[2J"} {
		if err := os.WriteFile(filepath.Join(agent, "memory", name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct {
		args string
		code int
		want string
	}{
		{"list", 1, "bad.md is damaged"},
		{"delete bad", 0, "Deleted bad."},
		{"list", 0, `You said: "I always want metric units"`},
		{"list", 0, `| \x1b[2J`},
		{"list --json", 0, `{"name":"metric-units","type":"user",`},
		{"delete metric-unit loud", 1, `did you mean "metric-units"?`},
		{"delete", 2, "--help"},
		{"delete Metric-Units", 0, "Deleted"},
		{"list", 0, "tutor remembers nothing."},
	} {
		var out strings.Builder
		config := cli.Config{Spec: &corral.Spec{Name: "tutor"}, Options: corral.Options{Home: home}, Stdout: &out, Stderr: &out}
		if code := cli.Run(t.Context(), config, strings.Fields("memory "+step.args)); code != step.code || !strings.Contains(out.String(), step.want) {
			t.Errorf("memory %s: exit %d, want %d and %q:\n%s", step.args, code, step.code, step.want, &out)
		}
	}
}
