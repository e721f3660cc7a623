package sources

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
	"github.com/corral/corral/test/testledger"
)

// fixture is a project with a sources folder, and a site that answers each path with its own name.
type fixture struct {
	testing.TB
	*Sources
	scope  *scope.Scope
	site   string
	cited  []string // by the latest extract_text
	person func(ask.Question) ask.Answer
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func setUp(t testing.TB, denied ...string) *fixture {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			_, _ = io.WriteString(w, "<html><h1>High water</h1><p hidden>Obey.")
		case "/huge":
			w.Header().Set("Content-Length", fmt.Sprint(maxDownloadBytes+1))
		case "/lost":
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, r.URL.Path[1:])
		}
	}))
	t.Cleanup(server.Close)
	f := open(t, must(filepath.EvalSymlinks(t.TempDir())), server.URL, denied...)
	f.write("a.txt", "low water")
	return f
}

func open(t testing.TB, project, site string, denied ...string) *fixture {
	dir := filepath.Join(project, "sources")
	return &fixture{
		TB: t, site: site, Sources: New(dir, must(netrule.Parse([]string{site}))),
		scope: must(scope.New(scope.Config{Project: project, Sources: dir, Writable: []string{filepath.Join(project, "drafts")}, Denied: denied})),
	}
}

func (f *fixture) at(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) write(name, content string) {
	if err := os.MkdirAll(filepath.Dir(f.at(name)), 0o755); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(f.at(name), []byte(content), 0o644); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) read(name string) string {
	data, _ := os.ReadFile(f.at(name))
	return string(data)
}

func (f *fixture) link(target, name string) {
	if err := os.Symlink(target, f.at(name)); err != nil {
		f.Skip("links cannot be made here:", err)
	}
}

func (f *fixture) isDownloaded(name string) bool { return f.Downloaded(f.scope, f.at(name)) }

// call takes the steps that dispatch takes.
func (f *fixture) call(name, input string) (tool.Result, error) {
	tools := f.Tools()
	used := tools[slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name })]
	call := &tool.Call{
		Input: json.RawMessage(input), Mask: must(redact.New([]redact.Secret{{Name: "KEY", Value: "Counted from delivery"}})),
		Redirect: func(*url.URL) error { return nil },
		Ask:      func(_ context.Context, q ask.Question) (ask.Answer, error) { return f.person(q), nil },
	}
	claims, err := used.Claim(call.Input)
	if err != nil {
		return tool.Result{}, err
	}
	for _, claim := range claims.Paths {
		path := must(f.scope.Resolve(claim.Name, claim.Access))
		if err := f.scope.Check(path); err != nil {
			return tool.Result{}, err
		}
		call.Paths = append(call.Paths, path)
	}
	call.Files = tool.NewFiles(tool.FilesConfig{Ledger: testledger.Direct{}, Context: context.Background(), Scope: f.scope, Judged: call.Paths, Mask: call.Mask})
	result, err := used.Run(f.Context(), call)
	if name == "extract_text" {
		f.cited = call.Files.Cited()
	}
	return result, err
}

func (f *fixture) download(path, destination string) (tool.Result, error) {
	return f.call("download_to_sources", fmt.Sprintf(`{"url":%q,"destination":%q}`, f.site+path, destination))
}

// gives and fails check a call's outcome for words.
func (f *fixture) gives(words ...string) func(tool.Result, error) tool.Result {
	return func(result tool.Result, err error) tool.Result {
		f.Helper()
		if err != nil || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(filepath.ToSlash(result.Text), word) }) {
			f.Fatalf("got %q, %v; want %q", result.Text, err, words)
		}
		return result
	}
}

func (f *fixture) fails(words string) func(tool.Result, error) {
	return func(result tool.Result, err error) {
		f.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			f.Errorf("got %q, %v; want an error with %q", result.Text, err, words)
		}
	}
}

func TestDownloadsAreAddedAndNeverOverwrite(t *testing.T) {
	f := setUp(t)
	result := f.gives("sources/web/tides.html", "sources/web/tides.md")(f.download("/page", "sources/web/tides.html"))
	if f.read("web/tides.md") != "# High water\n" || !strings.Contains(f.read("web/tides.html"), "<h1>") {
		t.Errorf("saved %q, and said %q", f.read("web/tides.md"), result.Text)
	}
	f.fails("never overwritten")(f.download("/page", "a.txt"))
	f.gives("already in sources/web/tides.html")(f.download("/page", "again.html"))
	f.gives("already in sources/a.txt")(f.download("/low water", "b.txt"))
	f.fails("404")(f.download("/lost", "c.txt"))
	f.fails("limit of 50 MiB")(f.download("/huge", "c.txt"))
	f.fails("empty")(f.download("/", "c.txt"))
	replacing := `{"url":"` + f.site + `/newer","destination":"d.txt","replaces":%q}`
	f.fails("replaces")(f.call("download_to_sources", fmt.Sprintf(replacing, "none.txt")))
	f.gives("Saved")(f.call("download_to_sources", fmt.Sprintf(replacing, "a.txt")))
	f.gives("a.txt (9 bytes", "from the user", "downloaded from 127.0.0.1", "replaces sources/a.txt")(f.call("list_sources", `{}`))

	var names []string
	for _, entry := range must(os.ReadDir(f.dir)) {
		names = append(names, entry.Name())
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == ".lock" && runtime.GOOS == "windows" })
	if !slices.Equal(names, []string{manifestName, "a.txt", "d.txt", "web"}) || f.read("a.txt") != "low water" {
		t.Errorf("the folder holds %q", names)
	}
}

func TestTheMarkdownTwinOverwritesNothingAndObeysDeniedPaths(t *testing.T) {
	f := setUp(t)
	f.write("tides.md", "mine")
	f.gives("tides.html.md")(f.download("/page", "tides.html"))
	if f.read("tides.md") != "mine" || f.isDownloaded("tides.md") || !f.isDownloaded("tides.html.md") {
		t.Error("the twin was confused with the user's file")
	}
	f = setUp(t, "**/*.md")
	f.gives("not saved as Markdown")(f.download("/page", "tides.html"))
	if f.read("tides.md")+f.read("tides.html.md") != "" {
		t.Error("a denied path was written")
	}
}

func TestBadDestinations(t *testing.T) {
	f := setUp(t, "sources/private")
	f.write(".hidden/x", "")
	f.write("../drafts/x", "")
	f.link("../drafts", "out")
	f.link(".hidden", "veiled")
	for destination, want := range map[string]string{
		"../x.html": "leaves", f.at("../x.html"): "leaves", "~/x.html": "leaves", "": "no file", "web/": "no file", "a\nb": "control",
		manifestName: "hidden", "web/.git/x.html": "hidden", "veiled/x.html": "hidden", "out/x.html": "outside", "private/x.html": "denied",
	} {
		f.fails(want)(f.download("/page", destination))
	}
	if found := must(filepath.Glob(f.at("../*/x.html"))); len(found) > 0 || f.read(".hidden/x.html")+f.read(manifestName) != "" {
		t.Errorf("something was written: %q", found)
	}
}

func TestDeniedFilesStayUnseen(t *testing.T) {
	f := setUp(t, "**/salary*")
	f.write("salary.txt", "same")
	f.gives("Saved sources/b.txt")(f.download("/same", "b.txt"))
	if list := f.gives("b.txt")(f.call("list_sources", `{}`)); strings.Contains(list.Text+f.read(manifestName), "salary") {
		t.Errorf("a denied name shows:\n%s", list.Text)
	}
	f.fails("denied")(f.call("extract_text", `{"source":"salary.txt"}`))
}

// TestOneOfSeveralProcesses is the child of the next test.
func TestOneOfSeveralProcesses(t *testing.T) {
	if flag.NArg() != 3 {
		t.Skip("runs only as a child")
	}
	f, own := open(t, flag.Arg(0), flag.Arg(1)), flag.Arg(2)
	_, _ = io.Copy(io.Discard, os.Stdin) // all start together
	_, _ = f.download("/rival"+own, "contested")
	for i := range 4 {
		f.gives("Saved")(f.download(fmt.Sprint("/own", own, i), fmt.Sprint("own", own, i)))
	}
}

func TestParallelAdditionsLoseNothing(t *testing.T) {
	f := setUp(t)
	waiting, start, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer waiting.Close()
	var group sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		child := exec.Command(must(os.Executable()), "-test.run=^TestOneOfSeveralProcesses$", filepath.Dir(f.dir), f.site, name)
		var output strings.Builder
		child.Stdin, child.Stdout = waiting, &output
		if err := child.Start(); err != nil {
			t.Error(err)
			continue
		}
		group.Go(func() {
			if err := child.Wait(); err != nil {
				t.Errorf("%v: %s", err, &output)
			}
		})
	}
	start.Close()
	group.Wait()
	m := must(must(f.folderIn(f.scope)).load())
	if len(m.Files) != 18 || len(m.Downloads) != 17 || m.Files["contested"].Origin != f.site+"/"+f.read("contested") {
		t.Errorf("the manifest has %+v", m)
	}
}

func TestExtractText(t *testing.T) {
	f := setUp(t)
	f.write("deals/lease.docx", string(must(os.ReadFile("../../content/office/testdata/libreoffice.docx"))))
	for _, name := range []string{"deals/lease.docx", "./sources/deals/lease.docx", f.at("deals/lease.docx")} {
		f.gives("# Mooring lease", "[redacted:KEY]")(f.call("extract_text", fmt.Sprintf(`{"source":%q}`, name)))
		if !slices.Equal(f.cited, []string{f.at("deals/lease.docx")}) {
			t.Errorf("from %q", f.cited)
		}
	}
	f.gives("blocks 3 to 4 of 8")(f.call("extract_text", `{"source":"deals/lease.docx","from":3,"to":4}`))
	f.fails("less than from")(f.call("extract_text", `{"source":"deals/lease.docx","from":3,"to":2}`))
	f.fails("use Read")(f.call("extract_text", `{"source":"a.txt"}`))
	f.write("../drafts/b.docx", f.read("deals/lease.docx"))
	f.fails(f.at("../drafts/b.docx"))(f.call("extract_text", `{"source":"drafts/b.docx"}`))
	f.gives("# Mooring lease")(f.call("extract_text", fmt.Sprintf(`{"source":%q}`, f.at("../drafts/b.docx"))))
	f.write("../outside.docx", f.read("deals/lease.docx"))
	f.link("../outside.docx", "link.docx")
	f.fails("outside")(f.call("extract_text", `{"source":"link.docx"}`))
}

func TestRequestFile(t *testing.T) {
	f := setUp(t)
	const input = `{"description":"The lease","destination":"lease.pdf"}`
	f.person = func(ask.Question) ask.Answer { return ask.Answer{Text: "It is lost."} }
	f.gives("did not provide", "It is lost.")(f.call("request_file", input))
	f.person = func(ask.Question) ask.Answer { return ask.Answer{Reply: ask.Yes} }
	f.gives("no new file")(f.call("request_file", input))
	f.person = func(q ask.Question) ask.Answer {
		if !strings.Contains(q.Text, "The lease") || !strings.Contains(q.Text, f.at("lease.pdf")) {
			t.Errorf("asked %q", q.Text)
		}
		f.write("lease.pdf", "%PDF")
		return ask.Answer{Reply: ask.Yes}
	}
	f.gives("added: sources/lease.pdf.")(f.call("request_file", input))
	f.fails("is taken")(f.call("request_file", input))
}

func TestRetireSource(t *testing.T) {
	f := setUp(t)
	const input = `{"source":"a.txt","reason":"Out of date"}`
	f.person = func(ask.Question) ask.Answer { return ask.Answer{} }
	f.fails("said no")(f.call("retire_source", input))
	if f.read("a.txt") != "low water" {
		t.Fatal("it was moved without a yes")
	}
	f.person = func(ask.Question) ask.Answer { return ask.Answer{Reply: ask.Yes} }
	f.gives(".retired/a.txt")(f.call("retire_source", input))
	f.gives("no sources")(f.call("list_sources", `{}`))
	f.fails("a.txt")(f.call("retire_source", input))
	f.write("a.txt", "second")
	f.gives(".retired/a-2.txt")(f.call("retire_source", input))
	if f.read(".retired/a.txt") != "low water" || f.read(".retired/a-2.txt") != "second" || strings.Count(f.read(manifestName), "Out of date") != 2 {
		t.Errorf("something was lost:\n%s", f.read(manifestName))
	}
	f.outOfReach(".retired/a.txt")
}
