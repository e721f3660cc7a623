package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
)

func written(t *testing.T, changes undo.Review, entries ...runlog.Entry) (lead, timeline string) {
	var page strings.Builder
	if err := Write(&page, Run{Entries: entries, Changes: changes}); err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(page.String(), "<body>")
	lead, timeline, _ = strings.Cut(body, "<h2>Timeline")
	return lead, timeline
}

func expect(t *testing.T, html string, counts map[string]int) {
	t.Helper()
	for part, want := range counts {
		if got := strings.Count(html, part); got != want {
			t.Errorf("%q occurs %d times, want %d, in:\n%.4000s", part, got, want, html)
		}
	}
}

func allowed(id string) runlog.Entry {
	return runlog.Entry{Kind: runlog.Decided, Call: id, Tool: "Bash", Decision: "allow"}
}

func returned(id string, changed ...string) runlog.Entry {
	return runlog.Entry{Kind: runlog.Returned, Call: id, Tool: "Bash", Changed: changed}
}

func TestAQuestionThatWaitsAcrossResumesCountsOnce(t *testing.T) {
	asked := runlog.Entry{Kind: runlog.Asked, Call: "1", Tool: "Bash", Question: "q"}
	lead, timeline := written(t, undo.Review{},
		asked, runlog.Entry{Kind: runlog.Deferred}, runlog.Entry{Kind: runlog.Resumed}, runlog.Entry{Kind: runlog.Prompt},
		asked, runlog.Entry{Kind: runlog.Answered, Question: "q", Reply: "yes"}, allowed("1"), returned("1"))
	expect(t, lead, map[string]int{"Questions</dt><dd>1<": 1})
	expect(t, timeline, map[string]int{"Asked:": 1, "Nobody has answered": 0, "<li ": 2})
}

func TestAJobsQuestionIsNoOpenCall(t *testing.T) {
	_, timeline := written(t, undo.Review{}, allowed("1"), returned("1"),
		runlog.Entry{Kind: runlog.Asked, Call: "1", Tool: "Bash", Question: "q"},
		runlog.Entry{Kind: runlog.Answered, Question: "q", Reply: "no"},
		runlog.Entry{Kind: runlog.Judged, Call: "1", Tool: "Bash", Action: "host", Target: "a.example:443", Decision: "deny"})
	expect(t, timeline, map[string]int{">open<": 0, ">denied<": 1, "answered <b>no": 1, "<li ": 2})
}

func TestACallWithNoResultSaysSoAndKeepsItsChanges(t *testing.T) {
	files := []undo.File{{Name: "a.txt"}}
	_, timeline := written(t, undo.Review{Files: files, Calls: map[string]undo.CallReview{"2": {Files: files}}},
		allowed("1"), returned("1"), allowed("2"))
	expect(t, timeline, map[string]int{"no result": 1, "a.txt": 1})
}

func TestCallsThatShareAnIDKeepTheirOwnChanges(t *testing.T) {
	files := []undo.File{{Name: "a.txt"}, {Name: "b.txt"}}
	_, timeline := written(t, undo.Review{Files: files, Calls: map[string]undo.CallReview{"1": {Files: files}}},
		allowed("1"), returned("1", "a.txt"), allowed("1"), returned("1"), allowed("1"), returned("1", "b.txt"))
	expect(t, timeline, map[string]int{"a.txt": 1, "b.txt": 1})
}

func TestWhatWasSentLeadsAndItsDetailsAreFolded(t *testing.T) {
	lead, timeline := written(t, undo.Review{}, allowed("1"),
		runlog.Entry{Kind: runlog.Asked, Call: "1", Question: "q", Reason: "It wants to send this:\n" + strings.Repeat("body\n", 12_000)},
		runlog.Entry{Kind: runlog.Judged, Call: "1", Action: "request", Target: "POST https://a.example/?" + strings.Repeat("x", 200) + "end", Decision: "allow"},
		runlog.Entry{Kind: runlog.Judged, Call: "1", Action: "push", Target: "agent/fix", Decision: "allow"},
		runlog.Entry{Kind: runlog.Judged, Call: "1", Action: "push", Target: "main", Decision: "deny"},
		returned("1"))
	changed, _, _ := strings.Cut(lead, "What was refused")
	expect(t, changed, map[string]int{"POST https://a.example/": 1, "push agent/fix": 1, "push main": 0})
	expect(t, timeline, map[string]int{"xend": 1, `\nbody`: 0, "Left out here": 1})
}

func TestManyFilesAndRefusalsAreBounded(t *testing.T) {
	var files []undo.File
	entries := []runlog.Entry{allowed("1"), returned("1")}
	for i := range 150 {
		files = append(files, undo.File{Name: fmt.Sprint("gen/", i)})
		entries = append(entries, runlog.Entry{Kind: runlog.Judged, Action: "host", Target: fmt.Sprint(i, ".example"), Decision: "deny"})
	}
	lead, timeline := written(t, undo.Review{
		Files: []undo.File{{Name: "gen", Diff: "+x\n"}}, Calls: map[string]undo.CallReview{"1": {Files: files}},
	}, entries...)
	expect(t, lead, map[string]int{"130 more refusals": 1, `href="#step-1"`: 1})
	expect(t, timeline, map[string]int{"gen/": maxCallFiles, "Changed 150 files": 1, "and 50 more files": 1})
}

func TestTheNamesOfADiffAreNotColouredAsChanges(t *testing.T) {
	files := []undo.File{{Name: "a", Diff: "--- a\n+++ a\n@@ -1 +1 @@\n--- old\n+++ new\n"}}
	lead, _ := written(t, undo.Review{Files: files, Calls: map[string]undo.CallReview{"1": {}}})
	expect(t, lead, map[string]int{`"faint">--- a` + "\n+++ a\n@@": 1, `"removed">--- old`: 1, `"added">+++ new`: 1})
}
