package runlog

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine/convo"
)

// recorded returns a closed run with five lines in each of its chains.
func recorded(t testing.TB, s Store) *Run {
	t.Helper()
	run := start(t, s)
	for _, text := range []string{"two", "three", "four", "five"} {
		must(t, run.Record(Entry{Kind: Prompt, Text: text}))
		must(t, run.Append(Line{Message: convo.Say(convo.User, text)}))
	}
	must(t, run.Close())
	return run
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func write(t testing.TB, text string, path ...string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(path...), []byte(text), 0o600))
}

// snapshot returns the text of every file under dir.
func snapshot(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path] = read(t, path)
		}
		return err
	}))
	return files
}

// lines edits a text by putting its lines in the given order, from 1.
func lines(order ...int) func(string) string {
	return func(text string) (out string) {
		all := slices.Collect(strings.Lines(text))
		for _, number := range order {
			out += all[number-1]
		}
		return out
	}
}

func swap(old, with string) func(string) string {
	return func(text string) string { return strings.Replace(text, old, with, 1) }
}

func TestDamageIsNamedAndNeverOverwritten(t *testing.T) {
	for _, c := range []struct {
		file string
		edit func(string) string // nil removes the file
		want string
	}{
		{transcriptFile, swap("three", "THREE"), ": line 3 was changed"},
		{transcriptFile, swap(`"after":4`, `"after":1`), ": line 5 was changed"},
		{transcriptFile, swap("five", "FIVE"), ": line 5 was changed"},
		{transcriptFile, swap(`"model"`, `"Model"`), ": line 1 was changed"},
		{transcriptFile, swap(`{"n":4`, "junk"), ": line 4 was changed"},
		{transcriptFile, swap(`{"n":4`, "\n"+`{"n":4`), ": line 4 was inserted"},
		{transcriptFile, lines(1, 3, 2, 4, 5), ": line 2 was moved"},
		{transcriptFile, lines(1, 2, 2, 3, 4, 5), ": line 3 was inserted"},
		{transcriptFile, lines(1, 2, 4, 5), ": line 3 was cut"},
		{transcriptFile, lines(2, 3, 4, 5), ": line 1 was cut"},
		{transcriptFile, lines(1, 2, 3, 4), ": line 5 was cut"},
		{transcriptFile, func(text string) string { return lines(1, 2, 3)(text) + `{"n` }, ": line 4 was cut"},
		{transcriptFile, lines(), ": line 1 was cut"},
		{transcriptFile, nil, " is missing"},
		{transcriptFile, swap(`"version":1`, `"version":2`), " has version 2, newer"},
		{conversationFile, swap("three", "THREE"), ": line 3 was changed"},
		{conversationFile, lines(1, 2, 4, 5), ": line 3 was cut"},
		{conversationFile, func(text string) string { return text + "{\"ro\n" }, ": line 6 was changed"},
		{conversationFile, swap(`"version":1`, `"version":2`), " has version 2, newer"},
		{conversationFile, lines(1, 2, 3), ": line 4 was cut"},
		{conversationFile, nil, " is missing"},
		{headFile, swap(`"lines":5`, `"lines":4`), " was changed"},
		{headFile, swap(`"version":1`, `"version":2`), " has version 2, newer"},
		{headFile, lines(), " is damaged"},
		{headFile, nil, " is missing"},
	} {
		t.Run(c.file+c.want, func(t *testing.T) {
			s := newStore(t)
			run := recorded(t, s)
			if c.edit == nil {
				must(t, os.Remove(filepath.Join(run.Dir, c.file)))
			} else {
				write(t, c.edit(read(t, run.Dir, c.file)), run.Dir, c.file)
			}
			before := snapshot(t, s.Home)
			got := s.Verify(run.ID)
			if got.Status != Damaged {
				t.Fatalf("verified: %+v", got)
			}
			wantError(t, got.Damage, c.file+c.want)
			id, err := s.Latest(project)
			must(t, err)
			_, _, err = s.Resume(id, Header{Project: project})
			wantError(t, err, run.ID, c.file+c.want)
			if !maps.Equal(snapshot(t, s.Home), before) {
				t.Error("the run was written to")
			}
		})
	}
}

func TestNoFileIsValidInAnotherRun(t *testing.T) {
	for _, file := range []string{transcriptFile, conversationFile, headFile} {
		s := newStore(t)
		one, other := recorded(t, s), recorded(t, s)
		write(t, read(t, other.Dir, file), one.Dir, file)
		if got := s.Verify(one.ID).Damage; got == nil || filepath.Base(got.File) != file {
			t.Errorf("%s: damage = %v", file, got)
		}
	}
}

// A kill can stop a write at any byte, and before the head follows.
func TestEveryTornWriteResumesAndVerifies(t *testing.T) {
	s := newStore(t)
	run := start(t, s)
	before := snapshot(t, run.Dir)
	must(t, run.Record(Entry{Kind: Prompt, Text: "last"}))
	must(t, run.Append(Line{Message: convo.Say(convo.User, "last")}))
	must(t, run.Close())
	for path, whole := range snapshot(t, run.Dir) {
		for size := len(before[path]) + 1; size <= len(whole); size++ {
			for path, text := range before {
				write(t, text, path)
			}
			write(t, whole[:size], path)
			if got := s.Verify(run.ID); got.Status != Unfinished {
				t.Fatalf("%s at %d bytes: %+v", path, size, got)
			}
			kept := strings.HasSuffix(path, conversationFile) && size >= len(whole)-1
			if past := resume(t, s, run.ID); (len(past.Messages) == 1) != kept {
				t.Fatalf("%s at %d bytes: %d messages", path, size, len(past.Messages))
			}
			if got := s.Verify(run.ID); got.Damage != nil || !strings.HasSuffix(read(t, run.Dir, transcriptFile), "\n") {
				t.Fatalf("%s at %d bytes, resumed: %+v", path, size, got)
			}
		}
	}
}

func TestARecordedLineThatIsTornLeavesANote(t *testing.T) {
	s := newStore(t)
	run := recorded(t, s)
	text := read(t, run.Dir, transcriptFile)
	write(t, text[:len(text)-10], run.Dir, transcriptFile)
	if got := s.Verify(run.ID).Damage; got == nil || got.Line != 5 {
		t.Errorf("damage = %v", got)
	}
	resume(t, s, run.ID)
	if got := s.Verify(run.ID); got.Damage != nil || len(got.Notes) != 1 || !strings.Contains(got.Notes[0], "line 5") {
		t.Errorf("got %+v", got)
	}
}

func TestARunSavedByAnEditorIsTheSameRun(t *testing.T) {
	s := newStore(t)
	run := recorded(t, s)
	for _, file := range []string{transcriptFile, conversationFile, headFile} {
		write(t, byteOrderMark+strings.ReplaceAll(read(t, run.Dir, file), "\n", "\r\n"), run.Dir, file)
	}
	if past := resume(t, s, run.ID); len(past.Messages) != 4 {
		t.Errorf("got %d messages", len(past.Messages))
	}
	if got := s.Verify(run.ID); got.Damage != nil || got.Lines != 6 {
		t.Errorf("got %+v", got)
	}
}

func TestADamagedKeyIsNeverReplaced(t *testing.T) {
	for _, text := range []string{"", `{"version":1,"key":"AAAA"}`, `{"version":2,"key":{}}`} {
		s := newStore(t)
		write(t, text, s.Home, keyFile)
		_, err := s.Create(Header{})
		wantError(t, err, keyFile)
		if read(t, s.Home, keyFile) != text {
			t.Errorf("%q was replaced", text)
		}
	}
}

func TestAMissingKeyIsNamed(t *testing.T) {
	s := newStore(t)
	run := recorded(t, s)
	must(t, os.Remove(filepath.Join(s.Home, keyFile)))
	_, _, err := s.Resume(run.ID, Header{Project: project})
	wantError(t, err, keyFile+" is missing")
}

func TestARunFromElsewhereIsReadButUnverified(t *testing.T) {
	ci := Store{Home: t.TempDir(), Agent: "tutor", Dir: t.TempDir()}
	run := recorded(t, ci)
	withOwnKey := newStore(t)
	recorded(t, withOwnKey)
	for _, s := range []Store{newStore(t), withOwnKey} {
		s.Dir = ci.Dir
		var said string
		got := s.Read(run.ID, func(entry Entry) { said += entry.Text })
		if got.Status != Unverified || got.Damage != nil || said != "twothreefourfive" || s.Verify(run.ID).Status != Unverified {
			t.Errorf("got %+v, which says %q", got, said)
		}
		_, _, err := s.Resume(run.ID, Header{Project: project})
		wantError(t, err, "recorded the run")
	}
}

// FuzzStoredRun splices bytes into a file. The run must then be refused, or say what it said.
func FuzzStoredRun(f *testing.F) {
	f.Add(uint8(0), uint16(40), uint16(3), "\n")
	f.Add(uint8(1), uint16(0), uint16(0), `{"version":9}`)
	f.Add(uint8(2), uint16(21), uint16(1), "-1")
	s := newStore(f)
	run := recorded(f, s)
	original := snapshot(f, run.Dir)
	f.Fuzz(func(t *testing.T, file uint8, at, cut uint16, insert string) {
		for path, text := range original {
			if filepath.Base(path) == []string{transcriptFile, conversationFile, headFile}[file%3] {
				from := int(at) % (len(text) + 1)
				text = text[:from] + insert + text[min(len(text), from+int(cut)):]
			}
			write(t, text, path)
		}
		if status := s.Verify(run.ID).Status; status == Damaged || status == Unverified {
			return
		}
		var said string
		s.Read(run.ID, func(entry Entry) { said += entry.Text })
		if past := resume(t, s, run.ID); said != "twothreefourfive" || len(past.Messages) > 4 {
			t.Errorf("verified, but says %q in %d messages", said, len(past.Messages))
		}
	})
}
