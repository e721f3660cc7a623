package cli_test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUndoAsksAndLeavesWhatHasChangedSince(t *testing.T) {
	s := newStudio(t, "", drafting("a.md", `agent\u001b[2J`), drafting("b.md", "agent"))
	_, said := s.command(1, "", "undo", "--yes")
	s.contains(said, "nothing to undo")
	s.put("drafts/a.md", "old\n")
	_, said = s.command(0, "", "run", "go")
	s.contains(said, "changed: drafts/a.md, drafts/b.md")
	_, said = s.command(1, "", "undo", "--redo")
	s.contains(said, "nothing to redo")
	diff, _ := s.command(0, "", "runs", "diff")
	s.contains(diff, "--- drafts/a.md", "-old\n+agent")
	s.lacks(diff, "\x1b")
	diff, _ = s.command(0, "", "runs", "diff", "--json")
	s.contains(diff, `"paths":["drafts/a.md","drafts/b.md"]`)
	page, _ := s.command(0, "", "runs", "show", "--html")
	s.contains(page, "-old")

	s.put("drafts/b.md", "the user's")
	diff, _ = s.command(3, "n\n", "undo")
	s.contains(diff, "+old")
	s.drafted("a.md", "agent\x1b[2J")
	_, said = s.command(1, "y\n", "undo")
	s.contains(said, "drafts/b.md stays as it is")
	s.drafted("a.md", "old\n")
	s.drafted("b.md", "the user's")
	s.command(0, "", "undo", "--redo", "--yes")
	s.drafted("a.md", "agent\x1b[2J")
	s.command(2, "", "undo", "no-such-run")
}

func TestPruningARunRemovesWhatItKept(t *testing.T) {
	s := newStudio(t, "", drafting("a.md", "agent"))
	s.command(0, "", "run", "go")
	ids, _ := s.runStore().IDs()
	isKept := func() bool {
		_, err := os.Stat(filepath.Join(s.home, "agents", "tutor", "undo", ids[0]))
		return err == nil
	}
	if s.command(0, "", "runs", "prune", "--keep", "0", "--dry-run"); !isKept() {
		t.Error("a dry run removed the record")
	}
	if s.command(0, "", "runs", "prune", "--keep", "0"); isKept() {
		t.Error("the record stays")
	}
}
