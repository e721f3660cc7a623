package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// browse opens a page in Chromium, and returns its DOM and each other path that it asked the server for.
func browse(t *testing.T, page string) (dom, requested string) {
	chromium := testneed.Program(t, "chromium")
	var others tape
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			fmt.Fprint(w, page)
		} else {
			fmt.Fprintln(&others, r.URL.Path)
		}
	}))
	defer server.Close()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it does not start as root otherwise
	}
	ctx, cancel := context.WithTimeout(t.Context(), 4*patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, chromium, args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(out), others.String()
}

func TestTheReportLoadsNothingAndKeepsTextAsText(t *testing.T) {
	const markup = `</pre></code></title>"'><img src=/planted><script>document.title=6*7</script><link rel=stylesheet href=/planted>` + "\u202e"
	quoted, _ := json.Marshal(markup)
	s := newStudio(t, "untrusted: {paths: [sources]}",
		scripted.Use("Read", `{"file_path":"sources/a.md"}`),
		scripted.Use("Write", `{"file_path":"drafts/b.md","content":`+string(quoted)+`}`),
		scripted.Use("Read", `{"file_path":`+string(quoted)+`}`),
		scripted.Use(markup, `{}`),
		scripted.Say(markup))
	s.put("sources/a.md", markup)
	s.command(0, "", "run", markup)
	page, _ := s.command(0, "", "runs", "show", "--html")

	// The escaping has to hold without the policy, which is a second line of defence.
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none';.*>`)
	if !policy.MatchString(page) {
		t.Error("the page has no policy")
	}
	dom, requested := browse(t, policy.ReplaceAllString(page, ""))
	s.lacks(dom, "<img", "<script", `<link rel="stylesheet"`, "<title>42", "\u202e", "url(", "@import", `="http`, `="//`)
	s.contains(dom, "&lt;img src=/planted&gt;", `\u202e`, "file-scope", `id="exposed"`, "drafts/b.md", "Tokens by turn", "Cost by turn", "Turn 5:")
	if requested != "" {
		t.Errorf("the page asked for %s", requested)
	}
}

func TestTheReportSaysWhoApprovedAndWhetherTheRunVerifies(t *testing.T) {
	s := newStudio(t, "askTools: [Write]", drafting("b.md", "beta"))
	runs := filepath.Join(t.TempDir(), "runs")
	var out tape
	exits := s.start(strings.NewReader(""), &out, &out, "run", "--approvals", "wait", "--runs-dir", runs, "go")
	s.command(0, "", "approve", s.wordAfter(&out, "corral approve"))
	exits(0)
	page, _ := s.command(0, "", "runs", "show", "--html", "--runs-dir", runs)
	s.contains(page, "Asked by the approval rule", "with corral approve</b> answered <b>yes", " · Corral ", `title="SHA-256 `, "+beta")
	s.lacks(page, "Unverified")

	s.home = t.TempDir() // as on a machine that the run was copied to
	page, _ = s.command(0, "", "runs", "show", "--html", "--runs-dir", runs)
	s.contains(page, "Unverified", "answered <b>yes", "Turn 2:")
	s.lacks(page, "Damaged")
}

func TestTheReportLeadsWithTheNetChangesAndTheRefusals(t *testing.T) {
	s := newStudio(t, "",
		drafting("new.md", "one\\ntwo\\n"),
		scripted.Use("Read", `{"file_path":"drafts/old.md"}`),
		scripted.Use("Edit", `{"file_path":"drafts/old.md","old_string":"-- before","new_string":"after"}`),
		scripted.Use("Read", `{"file_path":".env"}`),
		scripted.Use("Read", `{"file_path":".env"}`))
	s.put("drafts/old.md", "-- before\n")
	s.command(0, "", "run", "go")
	page, _ := s.command(0, "", "runs", "show", "--html")
	lead, timeline, _ := strings.Cut(page, "<h2>Timeline")
	s.contains(lead, `#changes">2<`, `>new</b> <code>drafts/new.md`, `>edited</b> <code>drafts/old.md`, "+3 ", "−1", "+after", "file-scope: ", " and 1 more")
	links := regexp.MustCompile(`href="#(step-\d+)"`).FindAllStringSubmatch(lead, -1)
	if len(links) != 3 {
		t.Errorf("the two files and the refusal have %d links", len(links))
	}
	for _, link := range links {
		s.contains(timeline, `id="`+link[1]+`"`)
	}

	s.command(0, "", "undo", "--yes")
	page, _ = s.command(0, "", "runs", "show", "--html")
	lead, timeline, _ = strings.Cut(page, "<h2>Timeline")
	s.contains(lead, `#changes">0<`, "The changes of 2 calls were undone")
	s.lacks(lead, "drafts/new.md")
	s.contains(timeline, "Undone:")
}

func TestTheReportCountsNoLinesOfABinaryFile(t *testing.T) {
	s := newStudio(t, "", drafting("old.bin", "one\\ntwo\\n"))
	s.put("drafts/old.bin", "\x00\x01\x02")
	s.command(0, "", "run", "go")
	page, _ := s.command(0, "", "runs", "show", "--html")
	s.contains(page, "+2 ", "[binary, 3 bytes")
	s.lacks(page, "−1")
}

func TestTheReportOfAHugeChangeStaysSmall(t *testing.T) {
	s := newStudio(t, "", drafting("long.md", "first\\n"+strings.Repeat("a line\\n", 40_000)+"last\\n"))
	s.command(0, "", "run", strings.Repeat("Write it all.\n", 10_000))
	page, _ := s.command(0, "", "runs", "show", "--html")
	s.contains(page, "+40002 ", "+first", "+last", "`corral runs diff 2", "10000 lines")
	if len(page) > 256<<10 {
		t.Errorf("the page has %d bytes", len(page))
	}
}

func TestTheReportSaysWhatAnUndoLeft(t *testing.T) {
	s := newStudio(t, "", drafting("kept.md", "one\\n"), drafting("gone.md", "two\\n"))
	s.command(0, "", "run", "go")
	s.put("drafts/kept.md", "mine\n")
	s.command(1, "", "undo", "--yes")
	diff, _ := s.command(0, "", "runs", "diff")
	page, _ := s.command(0, "", "runs", "show", "--html")
	lead, timeline, _ := strings.Cut(page, "<h2>Timeline")
	for _, shown := range []string{diff, lead} {
		s.contains(shown, "drafts/kept.md")
		s.lacks(shown, "drafts/gone.md")
	}
	s.contains(lead, "left by the undo", "Changed at")
	s.contains(timeline, "Partly undone:", "Undone:")
}
