package scope

import (
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

func TestABadAskPathsEntryIsAnError(t *testing.T) {
	for _, entry := range []string{"a/[b", "$HOME/a", "%APPDATA%/a"} {
		if _, err := New(Config{Project: t.TempDir(), Ask: []string{entry}}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

func TestAWriteThroughASymlinkAsksByTheSymlinksName(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}, Ask: []string{"*/deploy"}})
	p := Path{Named: s.at("a/deploy"), Real: s.at("plain"), Access: Write}
	if entry, asks := s.AskPaths().MatchWrite(p); !asks || entry != "*/deploy" {
		t.Errorf("got %q, %v", entry, asks)
	}
}

func TestASymlinkAboveAskPathsAsks(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}, Ask: []string{"infra/deploy"}})
	if got := s.classify("infra -> d", "sub/.github -> d", "other -> d"); got != "infra sub/.github" {
		t.Errorf("got %q", got)
	}
}

func TestAControlFileIsNotWrittenThroughASymlink(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}}, "plain", "sub/agent.yaml -> ../plain")
	s.denies(Write, "sub/agent.yaml")
	s.allows(Read, "sub/agent.yaml")
}

func TestBothReadingsOfDotDotAfterASymlinkAreJudged(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}, Readable: []string{"r"}},
		"r/", "deep/er/", "link -> deep/er", ".git/config = [core]\nhooksPath = hooks\n")
	s.allows(Write, "link/../a", "deep/r/a", "deep/hooks/a")
	s.denies(Write, "link/../r/a", "link/../hooks/a")
}

func TestOnlyTheSourcesToolsReachTheirOwnFiles(t *testing.T) {
	s := newSite(t, Config{Sources: "src", Denied: []string{"*.json"}})
	s.denies(Read, "src/"+SourcesManifest, "src/"+RetiredSources+"/a")
	s.allows(KeepSources, "src/"+SourcesManifest, "src/"+RetiredSources+"/a")
	s.denies(KeepSources, "src/a.json", "src/"+RetiredSources+"/a.json")
}

func TestADenialNamesTheKeyAndTheFoldersForItsAccess(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"out-w"}, Readable: []string{"out-r"}, Sources: "out-s", Knowledge: "out-k"})
	for access, want := range map[Access]struct {
		key, folder string
		count       int
	}{
		Read:           {"extraReadableDirs", "out-r", 3},
		Write:          {"extraWritableDirs", "out-w", 1},
		ReadKnowledge:  {"knowledge", "out-k", 1},
		WriteKnowledge: {"knowledge", "out-k", 1},
		KeepSources:    {"sources", "out-s", 1},
	} {
		got := s.denial("a", access)
		if got.Key != want.key || !strings.Contains(got.Reason, want.folder) || strings.Count(got.Reason, "out-") != want.count {
			t.Errorf("access %d: got %+v", access, got)
		}
	}
	s = newSite(t, Config{Readable: []string{"."}})
	if got := s.denial("a", Write).Reason; !strings.Contains(got, "no folder") {
		t.Errorf("with nothing writable: %s", got)
	}
	if got := s.denial("../a", Read).Reason; !strings.Contains(got, "project folder") {
		t.Errorf("with the project readable: %s", got)
	}
}

func TestGitsRightsDecideWhatACommandMayChange(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}})
	added := Additions{Git: map[string]Right{s.at("../shown"): ReadWrite, s.at("withheld"): NoRight}}
	for name, want := range map[string]Class{"../shown/a": Ordinary, "../other/a": Forbidden, "withheld/a": Forbidden, "a": Ordinary} {
		if got := s.Classify([]realpath.Change{{Path: s.at(name), Is: realpath.File}}, added); got[0] != want {
			t.Errorf("%s has class %d, want %d", name, got[0], want)
		}
	}
}

func TestACommandCreatesNothingDeniedAndBlocksNoProtectedFolder(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}, Denied: []string{"*.key"}, Control: []string{"later/prompt.md"}})
	if got := s.classify("new.key", "later", "other"); got != "!new.key later" {
		t.Errorf("got %q", got)
	}
}

func TestMoreCopiesOfEnvAreDenied(t *testing.T) {
	newSite(t, Config{Readable: []string{"."}}).denies(Read, ".env~1", ".env(1)")
}

func TestADeniedPathWithALeadingSlash(t *testing.T) {
	outside := newSite(t, Config{}, "../kept/")
	existing := filepath.ToSlash(outside.at("../kept"))
	s := newSite(t, Config{Readable: []string{"."}, Denied: []string{"/no-such-folder", existing + "/*.txt", "relative/a"}})
	s.denies(Read, "no-such-folder/a")
	if separator == "/" { // a folder that exists is meant as it stands
		s.allows(Read, "."+existing+"/a.txt")
	}
	s = newSite(t, Config{Readable: []string{"."}, Denied: []string{"~/x"}})
	s.allows(Read, ".~/x")
}

func TestADeniedNameMayHoldABackslash(t *testing.T) {
	newSite(t, Config{Readable: []string{"."}, Denied: []string{`a\b`}}).denies(Read, `a\b`, "a/b")
}

func TestWhatAnAllowedPathCovers(t *testing.T) {
	s := newSite(t, Config{Writable: []string{".", "../far"}, Sources: "src", Knowledge: "wiki"})
	for _, c := range []struct {
		judged, opened Path
		want           bool
	}{
		{s.resolved("wiki/a", WriteKnowledge), s.resolved("wiki/index", ReadKnowledge), true},
		{s.resolved("", Search), s.resolved("wiki/a", ReadKnowledge), false},
		{s.resolved("src/a", KeepSources), s.resolved("src/b", KeepSources), true},
		{s.resolved("d", Write), s.resolved("d/a", Write), false},
		{s.resolved("", Search), s.resolved("../far/a", Read), true},
		{s.resolved("d", Search), s.resolved("d/a", Read), true},
		{s.resolved("d", Search), s.resolved("e/a", Read), false},
	} {
		if got := s.Covers(c.judged, c.opened); got != c.want {
			t.Errorf("%s covers %s: got %v", c.judged.Named, c.opened.Named, got)
		}
	}
}

func TestAFileThatTheUserNamesMayBeOutsideButNotDenied(t *testing.T) {
	s := newSite(t, Config{}, "../notes = hello", "../.ssh/id = canary", "../key -> .ssh/id")
	for name, want := range map[string]string{"../notes": "hello", "../.ssh/id": "", "../key": ""} {
		var got []byte
		if file, _, err := s.OpenNamed(name); err == nil {
			got, _ = io.ReadAll(file)
			file.Close()
		}
		if string(got) != want {
			t.Errorf("%s gave %q", name, got)
		}
	}
}

func TestTheFileToolsReadWhatCommandsRead(t *testing.T) {
	s := newSite(t, Config{Readable: []string{".", "../tmp/granted"}, Private: []string{"../home"}, Denied: []string{"*.key"}},
		"../home/tmp/made", "../home/tmp/granted/a", "../home/tmp/a.key", "../home/tmp/.env", "../home/cache/a", "../home/own",
		"../home/layer/both", "../home/layer/new", "../shared/both", "../tools/go", "../tools/.netrc", "../tools/private/a")
	s.private.Add(s.at("../tools/private"))
	s.CommandPlaces().ShowFolders([]CommandFolder{
		{Dir: s.at("../home/cache")},
		{Dir: s.at("../home/gone"), As: s.at("../gone")},
		{Dir: s.at("../home/tmp"), As: s.at("../tmp")},
		{Dir: s.at("../home/layer"), As: s.at("../shared"), Overlaid: true},
	})
	s.CommandPlaces().ShowToolchains(func(actual string) bool { return pathname.Within(actual, s.at("../tools")) })

	for name, stored := range map[string]string{
		"../tmp/made": "../home/tmp/made", "../shared/new": "../home/layer/new", "../home/cache/a": "../home/cache/a",
		"../tmp/granted/a": "../tmp/granted/a", "../shared/both": "../shared/both", "../gone/a": "../gone/a",
	} {
		p := s.resolved(s.at(name), Read)
		if p.Real != s.at(stored) || s.Display(p.Real) != s.at(name) {
			t.Errorf("%s leads to %s, which is shown as %s", name, p.Real, s.Display(p.Real))
		}
	}
	if got := s.Display(s.dir); got != "." {
		t.Errorf("the project is shown as %s", got)
	}
	s.make("../pmt/made") // as long a name as tmp, and not below it
	s.denies(Read, s.at("../pmt/made"))
	s.allows(Read, s.at("../tmp/made"), s.at("../home/cache/a"), s.at("../tools/go"))
	s.denies(Write, s.at("../tmp/made"), s.at("../home/tmp/made"), s.at("../tools/go"))
	s.denies(Read, s.at("../tmp/a.key"), s.at("../tmp/.env"), s.at("../home/own"), s.at("../tools/.netrc"), s.at("../tools/private/a"))
}
