package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/cli"
	"github.com/corral/corral/internal/store/runlog"
)

const sampleRun = "20261225-211512-88c1e0f4"

// archive is a home with the sample run, which is of another project, and an agent to add more.
type archive struct {
	*testing.T
	store   runlog.Store
	project string
}

func newArchive(t *testing.T) archive {
	a := archive{t, runlog.Store{Home: t.TempDir(), Agent: "tutor"}, t.TempDir()}
	a.must(os.CopyFS(a.store.Home, os.DirFS("../internal/store/runlog/testdata/v1")))
	return a
}

func (a archive) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a archive) add(entries ...runlog.Entry) *runlog.Run {
	run, err := a.store.Create(runlog.Header{Project: a.project})
	a.must(err)
	for _, entry := range entries {
		a.must(run.Record(entry))
	}
	a.must(run.Close())
	return run
}

// runs runs `corral runs`, checks its exit code and that it printed each of parts, and returns all it printed.
func (a archive) runs(args string, code int, parts ...string) string {
	a.Helper()
	var out strings.Builder
	config := cli.Config{
		Spec: &corral.Spec{Name: "tutor"}, Options: corral.Options{Home: a.store.Home, Project: a.project},
		Stdout: &out, Stderr: &out,
	}
	if got := cli.Run(a.Context(), config, strings.Fields("runs "+args)); got != code {
		a.Errorf("runs %s: exit %d, want %d:\n%s", args, got, code, &out)
	}
	for _, part := range parts {
		if !strings.Contains(out.String(), part) {
			a.Errorf("runs %s: no %q in:\n%s", args, part, &out)
		}
	}
	return out.String()
}

func TestRunsShowTellsTheStory(t *testing.T) {
	got := newArchive(t).runs("show "+sampleRun[:17], 0)
	got = regexp.MustCompile(`\d\d:\d\d:\d\d|2026-12-\d\d`).ReplaceAllString(got, "TIME")
	want := `Run 20261225-211512-88c1e0f4

TIME  tutor started on TIME in /projects/school, with claude-opus-5-5 (api)
TIME  prompt
          | Draft a quiz on fractions.
TIME  tutor says
          | I will read the unit first.
TIME  tutor calls Read {"file_path":"sources/unit.md"}
          allowed
TIME  tutor calls Read {"file_path":".env"}
          DENIED (file-scope): .env is denied.
TIME  exposed to untrusted content: sources/unit.md
TIME  result of Read {"file_path":"sources/unit.md"}
          | # Fractions
          | token=[redacted:CRM_TOKEN]
TIME  ended: limit
          maxTurns was reached.
TIME  resumed on TIME
TIME  the mode is now interactive
TIME  question about Write {"file_path":"drafts/quiz.md","content":"1/2 + 1/4 = ?"}
          step: Interactive mode asks before each call.
TIME  answer by terminal: yes
TIME  tutor calls Write {"file_path":"drafts/quiz.md","content":"1/2 + 1/4 = ?"}
          allowed by terminal (step)
TIME  ended: interrupted

In all: 3 calls, 1 denied; 2 turns; tokens: 1000 in, 120 out, 900 read from the cache, 0 written to it. Status: interrupted.
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestRunsShowShortensUnlessFull(t *testing.T) {
	a := newArchive(t)
	a.add(
		runlog.Entry{Kind: runlog.Decided, Call: "a", Decision: "allow", Input: []byte(`"` + strings.Repeat("x", 500) + `END"`)},
		runlog.Entry{Kind: runlog.Returned, Call: "a", Text: strings.Repeat("line\n", 9) + "END"})
	if got := a.runs("show", 0, "4 more lines"); strings.Contains(got, "END") {
		t.Errorf("not shortened:\n%s", got)
	}
	a.runs("show --full", 0, `xEND"`, "| END")
}

func TestRunsPrintTextAsText(t *testing.T) {
	a := newArchive(t)
	const text = "\x1b[2J\u009b\u202e\r\n12:00:00  forged\t"
	input, err := json.Marshal(text)
	a.must(err)
	var entries []runlog.Entry
	for _, kind := range []runlog.Kind{
		runlog.Prompt, runlog.Said, runlog.Asked, runlog.Answered, runlog.Returned, runlog.Decided,
		runlog.ModeChanged, runlog.Exposed, runlog.Warned, runlog.Lost, runlog.Finished, text,
	} {
		entries = append(entries, runlog.Entry{
			Kind: kind, Agent: text, Tool: text, Input: input, Rule: text, Reason: text, By: text, Text: text, Mode: text, Status: text,
		})
	}
	a.add(entries...)
	for _, command := range []string{"show", "show --full", "show --json", "list", "list --json", "verify"} {
		if got := a.runs(command, 0, "forged"); strings.ContainsAny(got, "\x1b\u009b\u202e\r") || strings.Contains(got, "\n12:00:00  forged") {
			t.Errorf("%s printed %q", command, got)
		}
	}
}

func TestRunsList(t *testing.T) {
	a := newArchive(t)
	then := time.Now().Add(-time.Hour)
	a.must(os.Chtimes(filepath.Join(a.store.Folder(), sampleRun, "transcript.jsonl"), then, then))
	run := a.add(runlog.Entry{Kind: runlog.Prompt, Text: "two\nlines"})
	a.runs("list", 0, "unfinished", "two lines\n"+sampleRun, "interrupted  3      1       2020", "(in /projects/school)")

	decoder := json.NewDecoder(strings.NewReader(a.runs("list --json", 0)))
	for _, id := range []string{run.ID, sampleRun} {
		var got struct{ ID string }
		if err := decoder.Decode(&got); err != nil || got.ID != id {
			t.Errorf("got %+v, %v, want %s", got, err, id)
		}
	}
	a.runs("list --runs-dir "+t.TempDir(), 0, "tutor has no runs")
}

func TestRunsVerifyNamesTheLine(t *testing.T) {
	a := newArchive(t)
	run := a.add(runlog.Entry{Kind: runlog.Prompt, Text: "before"}, runlog.Entry{Kind: runlog.Decided, Decision: "deny"})
	a.runs("verify", 0, run.ID+"  ok, 3 lines", sampleRun+"  ok, 15 lines")

	path := filepath.Join(run.Dir, "transcript.jsonl")
	text, err := os.ReadFile(path)
	a.must(err)
	a.must(os.WriteFile(path, []byte(strings.Replace(string(text), "deny", "allow", 1)), 0o600))
	a.runs("verify", 1, "transcript.jsonl: line 3 was changed", sampleRun+"  ok")
	a.runs("verify --json "+run.ID, 1, `"ok":false`, `"line":3`)
	a.runs("verify --json "+sampleRun, 0, `"ok":true`)
	a.runs("list", 0, "damaged")
	if got := a.runs("show", 1, "| before", "line 3 was changed"); strings.Contains(got, "allowed") {
		t.Errorf("the changed line was shown:\n%s", got)
	}
}

func TestRunsPrune(t *testing.T) {
	a := newArchive(t)
	old, recent := a.add(), a.add()
	then := time.Now().AddDate(0, 0, -10)
	a.must(os.Chtimes(filepath.Join(old.Dir, "transcript.jsonl"), then, then))
	a.runs("prune --older-than 2W", 0, "Removed 0 runs")
	a.runs("prune --older-than 9d --dry-run --json", 0, `{"removed":["`+old.ID+`"],"skipped":[],"dry_run":true}`)
	a.runs("prune --keep 1", 0, "Removed "+old.ID+"\nRemoved 1 run.")
	a.runs("prune --keep 0", 0, "Removed "+recent.ID+"\nRemoved 1 run.")
	a.runs("prune --keep 0 --all-projects", 0, "Removed "+sampleRun)
	if left, err := os.ReadDir(a.store.Folder()); len(left) != 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestRunsBadUsage(t *testing.T) {
	a := newArchive(t)
	for args, want := range map[string]string{
		"prune":                       "--older-than AGE",
		"prune --older-than 30":       "not an age",
		"prune --older-than 6M":       "not an age",
		"prune --older-than -1d":      "not an age",
		"prune --older-than 9999999w": "not an age",
		"prune --keep -1":             "below zero",
		"show":                        "no run of tutor",
		"show ../runs":                `no run "../runs"`,
		"verify 1999":                 `no run "1999"`,
		"verify --runs-dir missing":   "no folder missing",
	} {
		a.runs(args, 2, want)
	}
}
