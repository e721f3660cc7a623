package sources

import (
	"os"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/scope"
)

func TestADownloadIsKnownWhateverBecomesOfIt(t *testing.T) {
	f := setUp(t)
	watcher := *f
	watcher.Sources = New(f.dir, nil)
	expect := func(name string, want bool) {
		t.Helper()
		if watcher.isDownloaded(name) != want {
			t.Errorf("Downloaded(%s) is not %v", name, want)
		}
	}
	if watcher.AnyDownloaded(f.scope) {
		t.Error("nothing has been downloaded yet")
	}
	f.gives("Saved")(f.download("/nine byte", "b.txt"))
	expect("b.txt", true)
	expect("a.txt", false) // of the same size

	f.write("b.txt", "edited by the user")
	f.write("renamed.txt", "nine byte")
	f.write("../drafts/copy.txt", "nine byte")
	for _, name := range []string{"b.txt", "renamed.txt", "../drafts/copy.txt"} {
		expect(name, true)
	}

	// The next change records the new name, and forgets the one that is gone.
	if err := os.Remove(f.at("b.txt")); err != nil {
		t.Fatal(err)
	}
	f.gives("Saved")(f.download("/other", "c.txt"))
	f.write("renamed.txt", "edited too")
	f.write("b.txt", "the user's own")
	expect("renamed.txt", true)
	expect("b.txt", false)
}

func TestTheManifestIsForTheSourcesToolsAlone(t *testing.T) {
	f := setUp(t, "**/*.json")
	f.gives("Saved")(f.download("/page", "tides.html"))
	if !f.isDownloaded("tides.html") || f.isDownloaded("a.txt") {
		t.Error("deniedPaths kept the manifest from its tools")
	}
	f = setUp(t)
	f.gives("Saved")(f.download("/page", "tides.html"))
	f.outOfReach(manifestName)
}

// outOfReach checks that a file is there, and that the file tools can neither open nor find it.
func (f *fixture) outOfReach(name string) {
	f.Helper()
	if file, err := f.scope.Open(must(f.scope.Resolve(f.at(name), scope.Read))); err == nil || f.read(name) == "" {
		file.Close()
		f.Errorf("%s is missing, or can be read", name)
	}
	err := f.scope.Walk(f.Context(), must(f.scope.Resolve("", scope.Search)), func(entry scope.Entry) error {
		if entry.Real == f.at(name) {
			f.Errorf("a search finds %s", name)
		}
		return nil
	})
	if err != nil {
		f.Error(err)
	}
}

func TestADamagedManifestIsReportedAndKept(t *testing.T) {
	for content, want := range map[string]string{
		``: "damaged", `{"version":1,"fil`: "damaged", `null`: "damaged", `{"version":1}`: "damaged",
		`{"version":1,"files":{},"downlods":[]}`: "damaged", `{"version":1,"files":{}} {}`: "damaged",
		`{"version":2,"files":[]}`: "newer Corral",
	} {
		f := setUp(t)
		f.write(manifestName, content)
		f.fails(want)(f.download("/page", "b.html"))
		f.fails(want)(f.call("retire_source", `{"source":"a.txt","reason":"x"}`))
		list, err := f.call("list_sources", `{}`)
		f.fails(want)(list, err)
		if f.read(manifestName) != content || f.read("b.html") != "" || !strings.Contains(list.Text, "a.txt") {
			t.Errorf("%s: the folder changed, or was not listed", content)
		}
		if !f.isDownloaded("a.txt") || !f.AnyDownloaded(f.scope) || f.isDownloaded("../drafts/x") {
			t.Errorf("%s: the sources, and only they, must count as downloaded", content)
		}
	}
}

func TestAManifestThatIsALinkIsNotWrittenThrough(t *testing.T) {
	f := setUp(t)
	const content = `{"version":1,"files":{}}`
	f.write("data.json", content)
	f.link("data.json", manifestName)
	f.fails("link")(f.download("/page", "b.html"))
	if f.read("data.json") != content {
		t.Error("an original was overwritten")
	}
}

func TestVersion1Opens(t *testing.T) {
	saved := strings.ReplaceAll(string(must(os.ReadFile("testdata/manifest-v1.json"))), "\r\n", "\n")
	for _, content := range []string{saved, "\ufeff" + strings.ReplaceAll(saved, "\n", "\r\n")} {
		f := setUp(t)
		f.write(manifestName, content)
		f.write("web/tides.txt", "edited")
		f.write("moved.txt", "high water")
		if !f.isDownloaded("web/tides.txt") || !f.isDownloaded("moved.txt") || f.isDownloaded("a.txt") {
			t.Error("origins were lost")
		}
		f.gives("Saved")(f.download("/more", "b.txt"))
		f.gives("downloaded from tides.example, replaces sources/a.txt")(f.call("list_sources", `{}`))
	}
}

func BenchmarkDownloaded(b *testing.B) {
	f := setUp(b)
	f.gives("Saved")(f.download("/page", "tides.html"))
	for path := f.at("a.txt"); b.Loop(); {
		if f.Downloaded(f.scope, path) {
			b.Fatal("a.txt is the user's")
		}
	}
}
