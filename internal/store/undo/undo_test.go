package undo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/changes"
)

func TestUndoGoesPromptByPrompt(t *testing.T) {
	s := newSite(t)
	s.save("a", "0")
	start := snapshot(t, s.dir)
	for _, text := range []string{"1", "2", "3"} {
		s.prompt()
		s.write("a", "half")
		s.write("a", text)
		s.write("new/"+text, text)
	}
	s.prompt() // one that changes nothing
	if plan := s.undo(false, false); !slices.Equal(plan.Paths, []string{"a", "new/3"}) || !strings.Contains(plan.Diff, "-3") {
		t.Errorf("got %+v", plan.Summary)
	}
	s.holds("a", "2")
	s.undo(false, false)
	s.holds("a", "1")
	s.undo(false, true)
	s.holds("a", "2")
	if told := s.prompt(); !slices.Equal(told, []string{"a", "new/3"}) || s.prompt() != nil {
		t.Errorf("the model would be told of %q", told)
	}
	s.undo(true, false)
	s.equals(start, "after undoing all")
	if _, err := s.run.Plan(t.Context(), false, false); !errors.Is(err, ErrNothing) {
		t.Errorf("got %v", err)
	}
	s.undo(true, true)
	s.holds("a", "3")
}

func TestUndoLeavesWhatThePersonChanged(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"after", "between", "removed", "plain", "dir/made"} {
		s.write(name, "agent")
	}
	s.save("between", "person")
	s.write("between", "person and agent")
	s.save("after", "person")
	s.save("dir/own", "person")
	s.must(os.Remove(s.at("removed")))
	plan := s.undo(false, false)
	if !slices.Equal(plan.Left, []string{"after", "between"}) || !slices.Equal(plan.Paths, []string{"dir/made", "plain"}) {
		t.Errorf("left %q, changed %q", plan.Left, plan.Paths)
	}
	s.holds("after", "person")
	s.holds("between", "person and agent")
	s.holds("dir/own", "person")
	s.holds("plain", "")
}

func TestAPlanDoesNotOverwriteASaveMadeAfterIt(t *testing.T) {
	s := newSite(t)
	s.write("a", "agent")
	s.write("b", "agent")
	plan, err := s.run.Plan(t.Context(), false, false)
	s.must(err)
	s.save("b", "person")
	if _, conflict := errors.AsType[*changes.Conflict](plan.Apply(t.Context())); !conflict {
		t.Error("no conflict")
	}
	s.holds("a", "agent")
	s.holds("b", "person")
}

func TestTheDiffIsNetAndMasked(t *testing.T) {
	s := newSite(t)
	s.save("a", "key s3cr3t-VALUE\none\n")
	s.write("a", "key s3cr3t-VALUE\ntwo\n")
	s.prompt()
	s.write("a", "key s3cr3t-VALUE\nthree\n")
	s.save("a", "the person's")
	for selected, want := range map[Selection]string{{All: true}: "-one\n+three\n", {}: "-two\n+three\n", {Call: "call"}: "-one\n"} {
		got, err := s.run.Changes(selected)
		if err != nil || !strings.Contains(got.Diff, " key [redacted:KEY]\n"+want) {
			t.Errorf("%+v: %q, %v", selected, got.Diff, err)
		}
	}
}

func TestPruning(t *testing.T) {
	s := newSite(t)
	s.save("a", "old")
	s.write("a", "new")
	age := func(path string) {
		s.must(os.Chtimes(path, time.Time{}, time.Now().Add(-maxAge-time.Hour)))
		s.run.prune()
	}
	age(s.run.file(1, kept))
	if plan := s.undo(false, false); !slices.Equal(plan.Left, []string{"a"}) {
		t.Errorf("without its content, the undo left %q", plan.Left)
	}
	s.holds("a", "new")

	s.write("a", "newer")
	s.must(os.WriteFile(s.run.file(0, kept), nil, 0o600))
	s.must(os.Truncate(s.run.file(0, kept), maxStoreBytes))
	s.must(os.Chtimes(s.run.file(0, kept), time.Time{}, time.Now().Add(-time.Hour)))
	s.run.prune()
	if left, _ := filepath.Glob(filepath.Join(s.run.dir, "*.kept")); !slices.Equal(left, []string{s.run.file(2, kept)}) {
		t.Errorf("past the size, %q stay", left)
	}
	age(s.run.dir)
	if _, err := os.Stat(s.run.dir); err == nil {
		t.Error("an old run stays")
	}
}

func TestDamageIsRefusedByName(t *testing.T) {
	s := newSite(t)
	s.save("a", "old")
	s.write("a", "new")
	s.must(os.WriteFile(s.run.file(1, kept), []byte("rot and more rot"), 0o600))
	plan, err := s.run.Plan(t.Context(), false, false)
	s.must(err)
	if err := plan.Apply(t.Context()); err == nil {
		t.Error("damaged content was restored")
	}
	s.equals(tree{"a": snapshot(t, s.dir)["a"]}, "after a failed undo")
	s.holds("a", "new")
	for text, want := range map[string]string{`{"version":2}`: "upgrade Corral", `{"vers`: "is damaged"} {
		s.must(os.WriteFile(s.run.file(1, change), []byte(text), 0o600))
		if _, err := s.run.Plan(t.Context(), false, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func TestVersionsSurviveATornLineAndCompaction(t *testing.T) {
	s := newSite(t)
	s.save("stays", "")
	writer, reader := Written(s.base, nil), Written(s.base, nil)
	find := func(name string) Version {
		found, err := reader.Find(func(Version) bool { return true }, s.at(name))
		s.must(err)
		return found
	}
	s.must(writer.Add(Version{Path: s.at("stays"), Exposed: true}, Version{Path: s.at("gone\xff"), Exposed: true}))
	if !find("gone\xff").Exposed {
		t.Error("a name that is not UTF-8 was lost")
	}
	file, err := os.OpenFile(writer.path, os.O_APPEND|os.O_WRONLY, 0)
	s.must(err)
	fmt.Fprint(file, `{"path":"`+strings.Repeat("x", compactBytes))
	file.Close()
	s.must(writer.Add(Version{Path: s.at("stays"), Hash: "1"}))
	if got := find("stays"); !got.Exposed || got.Hash != "1" || find("gone\xff").Exposed {
		t.Errorf("got %+v", got)
	}
	s.must(writer.Add(Version{Path: s.at("stays"), New: true}))
	if got := find("stays"); got.Exposed || got.Hash != "" {
		t.Errorf("a new file has %+v", got)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(`{"version":1,"changes":[{"path":"/a/b","after":{"kind":"file"},"ignored":2},{"path":"/a/\\xff","before":{"kind":"link"}}]}`))
	path := filepath.Join(f.TempDir(), "record")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if read, err := readRecord(path); err == nil {
			new(Run).summary(net([]*record{read}), nil, maskOf(read))
		}
	})
}
