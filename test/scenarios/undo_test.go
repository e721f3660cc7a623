package scenarios

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/store/undo"
)

func editTurn(path, from, to string) scripted.Turn {
	return scripted.Use("Edit", `{"file_path":"`+path+`","old_string":"`+from+`","new_string":"`+to+`"}`)
}

func (s *stage) undo(record *corral.Changes, options corral.UndoOptions) *corral.UndoPlan {
	s.t.Helper()
	plan, err := record.PlanUndo(s.t.Context(), options)
	if err == nil {
		err = plan.Apply(s.t.Context())
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return plan
}

func (s *stage) diff(record *corral.Changes, options corral.DiffOptions) corral.Diff {
	s.t.Helper()
	diff, err := record.Diff(options)
	same(s.t, "error", err, nil)
	return diff
}

func joined(paths []string) string { return strings.Join(paths, " ") }

func TestUndoTakesBackOnePromptAndTheModelIsTold(t *testing.T) {
	s := newStage(t, editTurn("drafts/a.md", "one", "first"), scripted.Say("Done."),
		editTurn("drafts/a.md", "two", "second"), writeTurn("drafts/new/b.md", "b"), scripted.Say("Done too."))
	session := s.start()
	record := session.Changes()
	send(t.Context(), session, "begin")
	got := send(t.Context(), session, "go on")
	same(t, "the prompt's files", joined(got.last().Changed), "drafts/a.md drafts/new/b.md")
	edit := got.of(corral.ToolResult)[0]
	same(t, "the call's files", joined(edit.Changed), "drafts/a.md")
	same(t, "the call's diff", s.diff(record, corral.DiffOptions{Call: edit.Call}).Text, edit.Diff)
	holds(t, s.diff(record, corral.DiffOptions{}).Text, "+first", "+second", "+b")
	lacks(t, s.diff(record, corral.DiffOptions{Latest: true}).Text, "+first")

	holds(t, s.undo(record, corral.UndoOptions{}).Diff.Text, "-second", "+two")
	same(t, "after the undo", s.read("drafts/a.md")+s.read("drafts/new/b.md"), "first\ntwo\n")
	same(t, "the run's files", joined(s.diff(record, corral.DiffOptions{}).Paths), "drafts/a.md")
	same(t, "the next prompt's files", joined(send(t.Context(), session, "and now?").last().Changed), "")
	holds(t, lastRequest(s).Text(), "no longer as you left them: drafts/a.md, drafts/new/b.md.")

	s.undo(record, corral.UndoOptions{Redo: true})
	same(t, "after the redo", s.read("drafts/a.md"), "first\nsecond\n")
	send(t.Context(), session, "")
	send(t.Context(), session, "once more")
	same(t, "notes", strings.Count(lastRequest(s).Text(), "no longer as you left them"), 2)

	s.undo(record, corral.UndoOptions{All: true})
	same(t, "after undoing all", s.read("drafts/a.md"), "one\ntwo\n")
	_, err := record.PlanUndo(t.Context(), corral.UndoOptions{})
	same(t, "nothing is left", errors.Is(err, corral.ErrNothingToUndo), true)
}

func TestTheRecordOutlivesItsSessionAndGoesWithItsRun(t *testing.T) {
	s := newStage(t, writeTurn("drafts/a.md", "new"))
	s.write("drafts/a.md", "REPLACED-TEXT")
	s.session.Tenant, s.session.Project = "ana", s.project
	id := s.run("go").last().Run
	others, _ := s.agent().Runs(corral.SessionOptions{Tenant: "bo"})
	_, err := others.Changes(t.Context(), id)
	same(t, "another tenant finds no run", errors.Is(err, corral.ErrNoRun), true)

	runs, _ := s.agent().Runs(s.session)
	record, err := runs.Changes(t.Context(), id)
	same(t, "error", err, nil)
	s.undo(record, corral.UndoOptions{})
	same(t, "the file", s.read("drafts/a.md"), "REPLACED-TEXT")
	same(t, "error", runs.Delete(t.Context(), id), nil)
	lacks(t, s.stored(), "REPLACED-TEXT")
}

const newPage = `{"type":"concept","slug":"tides","title":"Tides","content":"Twice a day."}`

func TestUndoCoversTheWikiAndTheSources(t *testing.T) {
	s := newStage(t, scripted.Use("knowledge_create", newPage), scripted.Use("retire_source", `{"source":"sources/tides.txt","reason":"old"}`))
	s.spec.Knowledge.Dir, s.session.Approver = "wiki", answering(new([]corral.Question), yes)
	session := s.start()
	holds(t, joined(send(t.Context(), session, "go").last().Changed), "wiki/concept/tides.md", "sources/tides.txt")
	same(t, "the retired source", s.read("sources/tides.txt"), "")
	s.undo(session.Changes(), corral.UndoOptions{})
	same(t, "the source", s.read("sources/tides.txt"), "high water\n")
	pages, _ := os.ReadDir(filepath.Join(s.project, "wiki"))
	same(t, "files in the wiki", len(pages), 0)
}

func TestWriteDoesNotOverwriteWhatTheModelHasNotRead(t *testing.T) {
	s := newStage(t)
	saved := writeTurn("drafts/a.md", "blind")
	saved.Before = func() { s.write("drafts/a.md", "one\ntwo\nthe person's\n") }
	s.model = scripted.New(readTurn("drafts/a.md"), saved, editTurn("drafts/a.md", "one", "first"), writeTurn("drafts/a.md", "still blind"))
	holds(t, s.run("go").text(corral.ToolResult), "read it again")
	same(t, "the file", s.read("drafts/a.md"), "first\ntwo\nthe person's\n")

	s.model = scripted.New(writeTurn("drafts/b.md", "draft"), writeTurn("drafts/b.md", "second draft"))
	s.run("go")
	same(t, "its own draft", s.read("drafts/b.md"), "second draft")
	s.write("drafts/b.md", "corrected")
	s.run("go")
	same(t, "in a later run", s.read("drafts/b.md"), "corrected")
	s.model = scripted.New(readTurn("drafts/b.md"), writeTurn("drafts/b.md", "merged"))
	s.run("go")
	same(t, "once it is read", s.read("drafts/b.md"), "merged")
}

func TestARewriteDoesNotOverwriteAPageThatTheUserCorrected(t *testing.T) {
	const page = "wiki/concept/tides.md"
	rewrite := scripted.Use("knowledge_rewrite", `{"page":"concept/tides","content":"Rewritten."}`)
	s := newStage(t, scripted.Use("knowledge_create", newPage))
	s.spec.Knowledge.Dir = "wiki"
	s.run("go")
	s.write(page, s.read(page)+"A correction.\n")
	s.model = scripted.New(rewrite)
	s.run("go")
	holds(t, s.read(page), "A correction.")
	s.model = scripted.New(scripted.Use("knowledge_read", `{"page":"concept/tides"}`), rewrite)
	s.run("go")
	holds(t, s.read(page), "Rewritten.")
}

func TestAYesCoversOnlyTheDiffThatWasShown(t *testing.T) {
	const saved = "one\ntwo\nthe person's\n"
	for name, c := range map[string]struct {
		turn scripted.Turn
		want string
	}{
		"a Write would erase the save": {writeTurn("drafts/a.md", "agent"), saved},
		"a Write that showed no diff":  {writeTurn("drafts/a.md", `one\ntwo\n`), saved},
		"an Edit does the same":        {editTurn("drafts/a.md", "one", "first"), "first\ntwo\nthe person's\n"},
	} {
		s := newStage(t, c.turn)
		s.spec.AskTools = []string{"Write", "Edit"}
		s.session.Approver = func(context.Context, corral.Question) (corral.Answer, error) {
			s.write("drafts/a.md", saved)
			return yes, nil
		}
		got := s.run("go")
		same(t, name, s.read("drafts/a.md"), c.want)
		same(t, name+": denied", got.last().Denied == 1, c.want == saved)
	}
}

func TestAChangeTooLargeToKeepAsksFirst(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("it hashes a sparse file of 1 GiB")
	}
	s := newStage(t, writeTurn("drafts/a.md", "small"))
	path := filepath.Join(s.project, "drafts", "a.md")
	same(t, "error", os.Truncate(path, 1<<30+1), nil)
	var asked []corral.Question
	s.session.Approver = answering(&asked, no)
	holds(t, s.run("go").text(corral.ToolResult), "cannot be wholly undone")
	info, _ := os.Stat(path)
	same(t, "questions", len(asked), 1)
	same(t, "size", info.Size(), 1<<30+1)
}

func TestAFileThatAnExposedSessionWroteExposesLaterOnes(t *testing.T) {
	s := newStage(t, writeTurn("drafts/clean.md", "x"), readTurn("sources/tides.txt"), writeTurn("drafts/copy.md", "x"), scripted.Use("knowledge_create", newPage))
	s.spec.Knowledge.Dir, s.spec.Untrusted.Paths = "wiki", corral.List{"sources"}
	s.run("go")
	s.spec.Name, s.spec.Untrusted.Paths = "another", corral.List{}
	exposure := func(turns ...scripted.Turn) string {
		s.model = scripted.New(turns...)
		session := s.start()
		send(t.Context(), session, "go")
		return session.Exposure()
	}
	same(t, "written before the exposure", exposure(readTurn("drafts/clean.md")), "")
	holds(t, exposure(readTurn("drafts/copy.md")), "drafts/copy.md")
	holds(t, exposure(scripted.Use("Grep", `{"pattern":"^x"}`)), "drafts/copy.md")
	holds(t, exposure(scripted.Use("knowledge_read", `{"page":"concept/tides"}`)), "tides")
	s.write("CLAUDE.md", "@drafts/clean.md @drafts/copy.md")
	holds(t, exposure(), "drafts/copy.md")

	s.write("CLAUDE.md", "")
	same(t, "error", os.Remove(filepath.Join(s.project, "drafts", "copy.md")), nil)
	same(t, "once it is made anew", exposure(writeTurn("drafts/copy.md", "x"), readTurn("drafts/copy.md")), "")
}

// dying ends its goroutine, as a crash would, at the first step of a landing that finds the condition true.
type dying struct {
	context.Context
	now func() bool
}

func (d dying) Err() error {
	if d.now() {
		runtime.Goexit()
	}
	return nil
}

func TestTheNextStartOfAnyAgentTakesBackWhatACrashCutShort(t *testing.T) {
	s := newStage(t)
	project, _ := filepath.EvalSymlinks(s.project)
	var list []changes.Change
	for _, name := range []string{"a.md", "b.md"} {
		put, err := changes.Put(t.Context(), filepath.Join(project, "drafts", name), []byte("half"))
		same(t, "error", err, nil)
		list = append(list, put...)
	}
	run := undo.Open(s.home, filepath.Join(s.home, "agents", "another"), project, nil).Run("crashed")
	run.Mask = func(name string) string { return name }
	dead := make(chan struct{})
	go func() {
		defer close(dead)
		_ = run.Land(dying{t.Context(), func() bool { return s.read("drafts/a.md") == "half" }}, "", list, func() error { return nil })
	}()
	<-dead
	same(t, "after the crash", s.read("drafts/a.md")+s.read("drafts/b.md"), "half")

	holds(t, joined(s.start().Warnings()), "taken back: drafts/a.md, drafts/b.md")
	files, _ := os.ReadDir(filepath.Join(project, "drafts"))
	same(t, "files", len(files), 1)
	same(t, "the file", s.read("drafts/a.md"), "one\ntwo\n")
}
