package dispatch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

// workspace is a path with a writable project, in which a call of one built-in tool lands changes.
type workspace struct {
	*path
	t      *testing.T
	ledger ledger
}

func newWorkspace(t *testing.T, toolName string, reply ask.Reply) *workspace {
	p, home, project := newPath(t, reply), t.TempDir(), t.TempDir()
	folders, err := scope.New(scope.Config{Project: project, Writable: []string{project}, Denied: []string{"*.key"}})
	if err != nil {
		t.Fatal(err)
	}
	p.Policy.Scope = folders
	run := undo.Open(home, filepath.Join(home, "agent"), folders.Project(), func(text string) { t.Error(text) }).Run("run")
	run.Mask = p.Policy.Secrets.String
	p.Record = Record{Undo: run, Seen: run.Seen(), Written: undo.Written(home, func(string) bool { return true })}
	c := &call{id: "1", running: true}
	c.Name, c.Tool = toolName, &tool.Tool{Name: toolName, Traits: tool.Lookup(toolName).Traits}
	return &workspace{path: p, t: t, ledger: ledger{p.Dispatcher, p.ctx, c}}
}

func (w *workspace) at(name string) string { return filepath.Join(w.Policy.Scope.Project(), name) }

// put proposes that a file hold "new content".
func (w *workspace) put(name string) []changes.Change {
	list, err := changes.Put(w.ctx, w.at(name), []byte("new content\n"))
	if err != nil {
		w.t.Fatal(err)
	}
	return list
}

func (w *workspace) land(list []changes.Change) {
	w.t.Helper()
	if err := w.ledger.Land(list, nil); err != nil {
		w.t.Fatal(err)
	}
}

func TestWhichOfACommandsChangesLand(t *testing.T) {
	for _, c := range []struct {
		name  string
		reply ask.Reply
		rule  string
		lands bool
	}{
		{"a.txt", ask.No, "", true},
		{"a.key", ask.Yes, "file-scope", false},
		{".envrc", ask.No, string(guard.RuleAskPaths), false},
		{".envrc", ask.Yes, string(guard.RuleAskPaths), true},
		{".git/hooks/pre-commit", ask.No, "file-scope", false},
	} {
		w := newWorkspace(t, tool.Bash, c.reply)
		entries := w.auditLog()
		err := w.ledger.Land(w.put(c.name), nil)
		_, missing := os.Stat(w.at(c.name))
		judged := ofKind(entries, runlog.Judged)
		if (err == nil) != c.lands || (missing == nil) != c.lands || len(judged) != 1 || judged[0].Rule != c.rule {
			t.Errorf("%+v: got %v, %v and the verdicts %+v", c, err, missing, judged)
		}
	}
}

func TestACommandsChangeHasItsTextForTheDiff(t *testing.T) {
	w := newWorkspace(t, tool.Bash, ask.No)
	list := w.put("a.txt")
	list[0].After.Text, list[0].After.Shown = "", "" // as it is read from a layer
	w.land(list)
	if diff := w.ledger.diff(changes.Visible(list)); !strings.Contains(diff, "+new content") {
		t.Errorf("the diff is %q", diff)
	}
}

func TestAChangeThatGitIgnoresIsNoEditToAskAbout(t *testing.T) {
	w := newWorkspace(t, tool.Bash, ask.No)
	w.Policy.Ask = guard.Names{"Write"}
	list := w.put("a.o")
	list[0].Ignored = len(list[0].Path)
	w.land(list)
	if w.ledger.Land(w.put("a.c"), nil) == nil {
		t.Error("an edit landed although the user said no")
	}
}

func TestCommitsThatCannotBeReadReachTheGuard(t *testing.T) {
	w := newWorkspace(t, tool.Bash, ask.No)
	var judged judgedList
	w.ledger.lookUpCommits(&judged, []layout.Commits{{GitDir: w.at(".git"), Err: errDown}})
	judged.Call = &w.ledger.call.Call
	if got := w.judge(&judged.Landing); got.Decision != guard.Ask || got.Rule != guard.RuleAskPaths {
		t.Errorf("got %+v", got)
	}
}

func TestAVersionThatAnotherSessionWroteIsKnown(t *testing.T) {
	w := newWorkspace(t, "Write", ask.No)
	if err := w.Record.Written.Add(undo.Version{Path: w.at("a"), Hash: "earlier"}); err != nil {
		t.Fatal(err)
	}
	if got, err := w.ledger.Known(w.at("a")); got != "earlier" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOnlyFilesThatAnExposedSessionWroteAreMarked(t *testing.T) {
	w := newWorkspace(t, "Write", ask.No)
	expect := func(name string, marked bool) {
		t.Helper()
		if mark, err := w.Record.findMark(nil, []string{w.at(name)}); err != nil || (mark.Path != "") != marked {
			t.Errorf("%s has the mark %+v, %v", name, mark, err)
		}
	}
	w.land(w.put("before"))
	w.ledger.Wrote(w.at("before"), "hash")
	expect("before", false)

	if err := w.Meter.Expose("mail"); err != nil {
		t.Fatal(err)
	}
	w.ledger.call.unmarked = nil // a later call
	removal := changes.Change{Path: w.at("removed"), Before: changes.State{Kind: changes.File, Hash: "old"}}
	if err := w.Record.noteWriter(w.ledger.call, w.Meter, []*changes.Change{&removal}); err != nil {
		t.Fatal(err)
	}
	w.land(w.put("after"))
	expect("removed", false)
	expect("after", true)

	// A session that is not exposed makes the file anew.
	w.Meter = NewMeter(w.Policy, w.Journal)
	if err := os.Remove(w.at("after")); err != nil {
		t.Fatal(err)
	}
	w.land(w.put("after"))
	expect("after", false)
}

func TestTheFirstMarkThatIsFoundCounts(t *testing.T) {
	w := newWorkspace(t, "Read", ask.No)
	want := guard.Mark{Path: w.at("a"), Downloaded: true}
	finder := func([]string) (guard.Mark, error) { return want, nil }
	if got, err := w.Record.findMark([]MarkFinder{finder}, []string{w.at("a")}); got != want {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestTheModelIsToldWhatACommandOrASubagentChanged(t *testing.T) {
	w := newWorkspace(t, tool.Bash, ask.No)
	c := w.ledger.call
	c.changed = tool.Changed{Paths: []string{"a.txt"}, Diff: "+a new line\n"}
	if text := w.finish(c, tool.Result{}, nil).Content[0].Text; !strings.Contains(text, "a.txt") || !strings.Contains(text, "+a new line") {
		t.Errorf("the command's result is %q", text)
	}
	w.reportVisits(Caller{}, c) // a caller need not want to know
	ctx, delegated := collectDelegated(w.ctx)
	reportDelegated(ctx, c.changed)
	if note := delegated.note(w.Policy.Secrets); !strings.Contains(note, "a.txt") {
		t.Errorf("the subagent's note is %q", note)
	}
}

func TestEveryEventHasATime(t *testing.T) {
	p := newPath(t, ask.No)
	var shown Event
	p.Journal.Listen(func(event Event) { shown = event })
	p.Journal.Show(Event{Entry: runlog.Entry{Kind: runlog.Output, Text: "a line"}})
	if shown.Time.IsZero() {
		t.Errorf("got %+v", shown)
	}
}
