package undo

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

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
	if plan := s.undo(false, false); !slices.Equal(plan.Paths, []string{"a", "new/3"}) || !strings.Contains(plan.Text, "-3") || !plan.Earlier {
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

func TestUndoLeavesWhatTheUserChanged(t *testing.T) {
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
	s.save("a", "the user's")
	for selected, want := range map[Selection]string{{All: true}: "-one\n+three\n", {}: "-two\n+three\n", {Call: "call"}: "-one\n"} {
		got, err := s.run.Changes(selected)
		if err != nil || !strings.Contains(got.Text, " key [redacted:KEY]\n"+want) {
			t.Errorf("%+v: %q, %v", selected, got.Text, err)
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

	// The latest prompt has the first claim to the room, and within it the first landing.
	s.write("a", "an earlier prompt")
	s.prompt()
	for range 3 {
		s.write("a", rand.Text())
	}
	for number, size := range map[int]int64{2: maxStoreBytes / 3, 3: maxStoreBytes / 2, 4: maxStoreBytes / 3, 5: maxStoreBytes / 3} {
		s.must(os.Truncate(s.run.file(number, kept), size))
		s.must(os.Chtimes(s.run.file(number, kept), time.Time{}, time.Now().Add(time.Duration(number-9)*time.Minute)))
	}
	s.run.prune()
	if left, _ := filepath.Glob(filepath.Join(s.run.dir, "*.kept")); !slices.Equal(left, []string{s.run.file(3, kept), s.run.file(4, kept)}) {
		t.Errorf("past the size, %q stay", left)
	}
	s.undo(false, false)
	s.holds("a", "an earlier prompt")
	age(s.run.dir)
	if _, err := os.Stat(s.run.dir); err == nil {
		t.Error("an old run stays")
	}
}

func TestAPromptsOwnLargeFilesAreNotKept(t *testing.T) {
	s := newSite(t)
	large := func(fill string) string { return strings.Repeat(fill, minScratchBytes) }
	s.save("a", large("0"))
	s.write("a", large("1"))
	s.write("a", large("2"))
	if info, err := os.Stat(s.run.file(2, kept)); err != nil || info.Size() > 2*minScratchBytes { // the two texts of the diff
		t.Errorf("got %v, %v", info, err)
	}
	s.prompt()
	s.write("a", "small")
	for _, want := range []string{"2", "0"} {
		s.undo(false, false)
		s.holds("a", large(want))
	}
}

func TestDamagedContentLeavesOnlyItsOwnFile(t *testing.T) {
	s := newSite(t)
	s.save("a", "old a")
	s.save("b", "old b")
	s.write("a", "new")
	s.write("b", "new")
	s.must(os.WriteFile(s.run.file(1, kept), []byte("olD anew"), 0o600))
	if plan := s.undo(false, false); !slices.Equal(plan.Left, []string{"a"}) || strings.Contains(plan.Text, "olD") {
		t.Errorf("got %+v", plan)
	}
	s.holds("a", "new")
	s.holds("b", "old b")
}

func TestADamagedRecordIsRefusedByName(t *testing.T) {
	s := newSite(t)
	s.write("a", "new")
	for text, want := range map[string]string{`{"version":3}`: "upgrade Corral", `{"vers`: "is damaged"} {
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

func TestWritersOfVersionsDoNotWaitForEachOther(t *testing.T) {
	s := newSite(t)
	var writers sync.WaitGroup
	add := func(name string) {
		s.save(name, "")
		padding := Version{Path: s.at("gone"), Hash: strings.Repeat("0", compactBytes/10)} // so that the log is often rewritten
		if err := Written(s.base, nil).Add(Version{Path: s.at(name), Exposed: true}, padding); err != nil {
			t.Error(err)
		}
	}
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprint(i))
		writers.Go(func() { add(fmt.Sprint(i)) })
	}
	writers.Wait()
	stuck := flock.New(filepath.Join(s.base, "written.jsonl.flock"))
	s.must(stuck.RLock())
	defer stuck.Close()
	add("last")
	log := Written(s.base, nil)
	for _, name := range append(names, "last") {
		if found, err := log.Find(func(v Version) bool { return v.Exposed }, s.at(name)); found.Path == "" {
			t.Errorf("the mark of %s is lost: %v", name, err)
		}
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
