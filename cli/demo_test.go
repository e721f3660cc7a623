package cli_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/corral/corral/test/testneed"
)

func TestDemoIsTheSameEachTimeAndLeavesNothing(t *testing.T) {
	s, temp := newStudio(t, ""), t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("CORRAL_HOME", temp)
	t.Setenv("ANTHROPIC_API_KEY", "")
	first, stderr := s.command(0, "", "demo")
	if second, _ := s.command(0, "", "demo"); first != second || stderr != "" {
		t.Errorf("first:\n%s\nsecond:\n%s\nstderr: %s", first, second, stderr)
	}
	s.contains(first, "scripted", "allow  Write drafts/summary.md", "deny   Read .env\n       file-scope: ", "\n       web: ", "ok     sources/report.md is unchanged")
	if left, err := os.ReadDir(temp); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestTheLibraryLinksNothingOfTheTerminal(t *testing.T) {
	for packages, wanted := range map[string]bool{".. ../corraltest": false, ".": true} {
		linked, err := exec.Command(testneed.Program(t, "go"), strings.Fields("list -deps "+packages)...).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"charm.land/", "charmbracelet/", "spf13/cobra", "cli/internal/tui"} {
			if strings.Contains(string(linked), name) != wanted {
				t.Errorf("%s links %s: %v", packages, name, !wanted)
			}
		}
	}
}
