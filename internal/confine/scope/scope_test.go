package scope

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/test/testneed"
)

// site is a project in a temporary folder, which is also the user's home. The project's
// name holds glob characters, which must never count as such.
type site struct {
	testing.TB
	*Scope
	dir string
}

// newSite makes each of "name", "name = content", "name/" and "name -> target".
func newSite(t testing.TB, config Config, things ...string) *site {
	base, err := realpath.Resolve(t.TempDir())
	noError(t, err)
	s := &site{TB: t, dir: filepath.Join(base, "p[1]{x}")}
	noError(t, os.Mkdir(s.dir, 0o755))
	s.make(things...)
	config.Project, config.UserHome = filepath.Join(s.dir, config.Project), base
	s.Scope, err = New(config)
	noError(t, err)
	return s
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *site) at(name string) string { return filepath.Join(s.dir, name) }

func (s *site) make(things ...string) {
	for _, thing := range things {
		name, target, isLink := strings.Cut(thing, " -> ")
		name, content, _ := strings.Cut(name, " = ")
		noError(s, os.MkdirAll(filepath.Dir(s.at(name)), 0o755))
		switch {
		case isLink:
			if err := os.Symlink(filepath.FromSlash(target), s.at(name)); err != nil {
				testneed.Missing(s, "links cannot be made: "+err.Error())
			}
		case strings.HasSuffix(name, "/"):
			noError(s, os.MkdirAll(s.at(name), 0o755))
		default:
			noError(s, os.WriteFile(s.at(name), []byte(content), 0o644))
		}
	}
}

func (s *site) resolved(name string, access Access) Path {
	s.Helper()
	p, err := s.Resolve(name, access)
	noError(s, err)
	return p
}

func (s *site) denial(name string, access Access) *Denial {
	s.Helper()
	denial, _ := errors.AsType[*Denial](s.Check(s.resolved(name, access)))
	return denial
}

func (s *site) allows(access Access, names ...string) {
	s.Helper()
	for _, name := range names {
		if denial := s.denial(name, access); denial != nil {
			s.Errorf("%s is denied: %v", name, denial)
		}
	}
}

func (s *site) denies(access Access, names ...string) {
	s.Helper()
	for _, name := range names {
		if s.denial(name, access) == nil {
			s.Errorf("%s is allowed for access %d", name, access)
		}
	}
}

func TestNarrowerRightWins(t *testing.T) {
	s := newSite(t, Config{
		Writable: []string{"w/", "w/r/w", "w/src/w", "w/wiki/w", "r/w", "both"}, Readable: []string{"w/r", "r", "both", "w/wiki/r"},
		Sources: "w/src", Knowledge: "w/wiki", Skills: []string{"w/skill"},
	})
	s.allows(Write, "w/a", "w/r/w/a", "r/w/a", "both/a", "w/src2/a")
	s.denies(Write, "w/r/a", "w/R/a", "r/a", "w/src/a", "w/SRC/a", "w/src/w/a", "w/wiki/w/a", "w/skill/a", "w2/a", "a", "w/src", "")
	s.allows(Read, "w/src/a", "w/r/a", "w/skill/a")
	s.denies(Read, "w/wiki/a", "w/Wiki/a", "w/wiki/r/a", "a", "", "..")
	s.allows(Search, "", ".", "w/..", s.dir)
	s.allows(WriteKnowledge, "w/wiki/a")
	s.denies(ReadKnowledge, "w/a", "w/wiki/../a", "w/wiki/.env", "")
	s.allows(KeepSources, "w/src/a")
	s.denies(KeepSources, "w/a", "w/src/.git/config")
	if got := s.denial("w/wiki/a", Read).Reason; !strings.Contains(got, "knowledge_*") {
		t.Errorf("got %q", got)
	}
	if got := s.denial("a", Write).Reason; !strings.HasSuffix(got, "You may write in: w, w/r/w, r/w, both.") {
		t.Errorf("got %q", got)
	}
	for name, want := range map[string]Right{
		"w": ReadWrite, "w/.git": ReadWrite, "w/.git/hooks": ReadOnly, "w/r": ReadOnly, "w/src/w": ReadOnly, "w/wiki": NoRight, "w/.env": NoRight, ".": NoRight,
	} {
		if got := s.Right(s.at(name)); got != want {
			t.Errorf("the right over %s is %d, want %d", name, got, want)
		}
	}
}

func TestAPathOutsideTheProjectIsToldWhereTheProjectIs(t *testing.T) {
	s := newSite(t, Config{Project: "app", Writable: []string{"w", "../shared"}, Knowledge: "wiki"}, "app/w/", "shared/", "other/real", "other/link -> ../app/w/.env")
	hint := " The project folder is " + s.at("app") + ", and a path may be relative to it."
	for _, access := range []Access{Read, Search, Write} {
		reasons := map[string]bool{}
		for _, name := range []string{"other/real", "other/link", "other/missing", "home/user/project/notes.txt"} {
			reason := s.denial(s.at(name), access).Reason
			if reasons[strings.TrimPrefix(reason, s.at(name))] = true; !strings.HasSuffix(reason, hint) {
				t.Errorf("got %q", reason)
			}
		}
		if len(reasons) != 1 {
			t.Errorf("the reasons tell the files apart: %v", reasons)
		}
	}
	for what, denial := range map[string]*Denial{
		"in the project":      s.denial("notes.txt", Read),
		"in a granted folder": s.denial(s.at("shared/.env"), Read),
		"of a wiki's page":    s.denial(s.at("other/real"), ReadKnowledge),
		"with nothing to use": newSite(t, Config{}).denial(s.at("other/real"), Read),
	} {
		if strings.Contains(denial.Reason, "relative") {
			t.Errorf("a path %s: %s", what, denial.Reason)
		}
	}
}

func TestARefusalCallsTheProjectFolderByThatName(t *testing.T) {
	s := newSite(t, Config{Project: "app", Writable: []string{".", "../shared"}}, "app/", "shared/")
	if reason := s.denial(".env", Read).Reason; !strings.Contains(reason, "You may read in: the project folder, ") {
		t.Errorf("got %q", reason)
	}
}

func TestDeniedPaths(t *testing.T) {
	for _, test := range []struct{ entry, denied, allowed string }{
		{"d/private", "d/private d/private/a D/PRIVATE/a d/x/../private", "d/private2 x/d/private"},
		{"./d//private/", "d/private/a", "d/a"},
		{`d\private\`, "d/private/a", "d/a"},
		{"secret.txt", "secret.txt", "d/secret.txt"},
		{"*.key", "a.key d/e/A.KEY d/a.key/b ../out/a.key", "a.keys"},
		{"./*.key", "a.key", "d/a.key"},
		{"**/tmp/**", "tmp d/tmp/a ../out/tmp/a", "d/tmp2 ../out/a"},
		{"d/*/notes", "d/a/notes/b", "d/notes d/a/b/notes"},
		{"d/**/*.{pem,p12}", "d/a.pem d/e/a.p12", "a.pem"},
		{"d/[old]", "d/[old]/a d/o", "d/old"},
		{"d/[old]/*.txt", "d/[old]/a.txt", "d/[old]/a.md"},
		{"~/out/x*", "../out/x1 ~/out/x2/a", "../out/y"},
		{"../out/x", "~/out/x", "~/out/y"},
		{"d/caf\u00e9", "d/cafe\u0301 d/CAF\u00c9", "d/cafe"},
		{"x", ".env d/.ENV.local d/.ssh/id ../out/.aws/c .gnupg .netrc .\u017fsh/id .e\u200cnv", ".env.example .env.sample .ENV.Template .envrc a.env"},
		{"!.env", ".env.local .env/.ssh", ".env d/.env"},
		{"!d/.env", ".env d/e/.env", "d/.env"},
		{"!.env.*", ".env", "d/.env.local"},
		{"!d", "d/.env", "d/a"},
		{"!~/out/.ssh/known_hosts", "../out/.ssh/id", "../out/.ssh/known_hosts"},
	} {
		t.Run(test.entry, func(t *testing.T) {
			s := newSite(t, Config{Writable: []string{".", "../out"}, Denied: []string{test.entry}})
			for _, access := range []Access{Read, Search, Write} {
				s.denies(access, strings.Fields(test.denied)...)
				s.allows(access, strings.Fields(test.allowed)...)
			}
		})
	}
}

func TestLiftTouchesOnlyDefaults(t *testing.T) {
	s := newSite(t, Config{
		Readable: []string{"."}, Private: []string{"run/.env"},
		Denied: []string{"d", "!d", "!d/.env", "!run/.env", "!e/.env"},
	}, "e/.env -> ../.ssh/id")
	s.denies(Read, "d/a", "d/.env", "run/.env", "e/.env", ".ssh/id")
	if denial := s.denial("d/a", Read); denial.Key != "deniedPaths" || denial.Entry != "d" {
		t.Errorf("got %+v", denial)
	}
	if got := s.Warnings(); len(got) != 1 || !strings.Contains(got[0], `"!d"`) {
		t.Errorf("warnings: %q", got)
	}
}

func TestLinks(t *testing.T) {
	s := newSite(t, Config{Sources: "src", Writable: []string{"d", "far"}, Denied: []string{"d/hid", "d/via/x", "*/no", "*.key"}},
		"src/a", "d/deep/er/", "../far/", "far -> ../far", "d/hid -> target", "d/via -> deep", "d/a.key -> plain", "d/.env -> vars",
		"d/out -> ../../out", "d/dangling -> ../../out/new", "d/new -> deep/new", "d/src -> ../src/a", "d/er -> deep/er",
		"d/loop -> loop", "d/env -> deep/.env", "door -> d")
	s.allows(Write, "d/new", "d/er/../a", "door/a", "far/a", "../far/a", "d/plain")
	s.allows(Read, "d/src")
	s.denies(Write, "d/src", "d/dangling", "d/out/a")
	s.denies(Read, "d/out/../a", "d/er/../../../src/../d/../a", "d/hid/a", "d/target/a", "d/deep/x", "d/er/../x", "d/a.key", "d/.env", "d/env",
		"door/hid", "far/no", "../far/no", "d/missing/../out/a")
	if got := s.resolved("d/er/../a", Read).Real; got != s.at("d/deep/a") {
		t.Errorf(`".." after a link led to %s`, got)
	}
	if _, err := s.Open(s.resolved("d/loop", Read)); !errors.Is(err, realpath.ErrLink) {
		t.Errorf("a loop gave %v", err)
	}
	if got := s.Display(s.at("../far/a")); got != "far/a" {
		t.Errorf("shown as %s", got)
	}
}

func TestProjectReachedThroughALink(t *testing.T) {
	s := newSite(t, Config{Project: "alias", Writable: []string{"."}, Denied: []string{"d/*.txt"}}, "real/d/a.txt -> b", "alias -> real")
	s.allows(Write, s.at("alias/a"), s.at("real/a"))
	s.denies(Write, s.at("alias/d/a.txt"), s.at("real/d/c.txt"), s.at("alias/agent.yaml"))
}

func TestDenialTellsNothingOfTheOutside(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"d"}, Knowledge: "wiki", Private: []string{"../home"}, Denied: []string{"d/private"}},
		"o/file", "o/folder/", "o/loop -> loop", "o/home -> ../../home", "o/wiki -> ../wiki", "o/denied -> ../d/private", "o/key -> .ssh")
	for _, access := range []Access{Read, Search, Write} {
		want := *s.denial("o/missing/a", access)
		for _, name := range []string{"file", "folder", "loop", "home", "wiki", "denied", "key"} {
			got := *s.denial("o/"+name+"/a", access)
			if got.Reason = strings.Replace(got.Reason, name, "missing", 1); got != want {
				t.Errorf("%s: got %+v, want %+v", name, got, want)
			}
		}
	}
}

func TestPrivateFolders(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}, Private: []string{"home", "home/skill/keys", "creds"}, Skills: []string{"home/skill", "creds"}})
	s.denies(Read, "home", "HOME/runs/a", "home/skill/keys", "home/skill/.env", "home/skill/../a", "creds/a")
	s.allows(Read, "home/skill/a")
	s.denies(Write, "home/skill/a")
	if !s.Hidden(s.at("home/a")) || !s.Hidden(s.at("../.ssh/id")) || s.Hidden(s.at("../a")) {
		t.Error("Hidden is wrong")
	}
}

func TestControlFiles(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"~"}, Control: []string{"conf/bot.yaml", "later/prompt.md"}},
		"CLAUDE.md -> docs/guide.md", ".claude/settings.json -> ../settings.json", "conf -> etc")
	s.denies(Write, "agent.yaml", "Agent.YAML", ".mcp.json", ".corral", ".corral/a", ".claude/skills/a", "claude.md", "AGENTS.md",
		"docs/guide.md", "settings.json", "conf/bot.yaml", "etc/bot.yaml", "later", "~/.gitconfig", "sub/agent.yaml", "a/b/Agent.YAML")
	s.allows(Write, "node_modules/p/agent.yaml", "sub/CLAUDE.md", "docs/a.md", "later/a")
	s.allows(Read, "agent.yaml", "CLAUDE.md")
}

func TestGitHooksAndSettings(t *testing.T) {
	s := newSite(t, Config{Writable: []string{"."}},
		".git/config = [core]\n\thooksPath = tools/hooks\n[include]\n\tpath = ../common.cfg\n", "common.cfg = [core]\nHOOKSPATH = more\n",
		".git/hooks/pre-push -> ../../scripts/push.sh", "linked/.git -> ../store", "store/",
		"tree/.git = gitdir: ../main/trees/a\r\n", "main/trees/a/commondir = ../..\n", "main/config = [core]\nhooksPath = own\n",
		"bare/HEAD", "bare/objects/", "bare/refs/", "half/config", "half/HEAD", "half/objects/")
	s.denies(Write, ".git", "a/.GIT", ".git/config", ".git/hooks", "a/b/.git/Hooks/x", ".git/config.worktree", ".git/commondir",
		".git/modules/a/b/config", ".git/modules/a/hooks/x", ".git/worktrees/a/commondir", "tools/hooks/x", "common.cfg", "more/x",
		"scripts/push.sh", "linked/.git/config", "tree/own/x", "bare/config", "bare/hooks/x", "half/refs/x", "half/commondir",
		".git/sequencer/opts", ".git/refs/heads/main", ".git/logs/HEAD", ".git/packed-refs", ".git/remotes/origin", ".git/invented", "bare/invented")
	s.allows(Write, ".gitignore", ".github/hooks/x", "src/hooks/x", "config", ".git/info/exclude", ".git/COMMIT_EDITMSG",
		"scripts/a.sh", "bare/description", "half/config", "docs/HEAD")
}

func TestBadNamesAndPatterns(t *testing.T) {
	s := newSite(t, Config{})
	for _, name := range []string{"a\x00", strings.Repeat("a", 256), strings.Repeat("a/", 3000)} {
		if _, err := s.Resolve(name, Read); err == nil {
			t.Errorf("%.20q was resolved", name)
		}
	}
	for _, entry := range []string{"", " ", "!", "a/[b", "{a", "a\x00"} {
		if _, err := New(Config{Project: s.dir, Denied: []string{entry}}); err == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
	if _, err := s.Patterns([]string{"!a"}); err == nil {
		t.Error(`"!a" was accepted outside deniedPaths`)
	}
}

func TestPatternsFollowGrantedLinks(t *testing.T) {
	s := newSite(t, Config{Sources: "src"}, "../far/", "src -> ../far")
	patterns, err := s.Patterns([]string{"*/inbox", "plan.md"})
	noError(t, err)
	if !patterns.Match(s.at("../far/inbox/a")) || !patterns.Match(s.at("plan.md")) || patterns.Match(s.at("../far/a")) {
		t.Error("Match is wrong")
	}
}

func FuzzCheck(f *testing.F) {
	base := newSite(f, Config{}, "d/out -> ../../out", "d/in -> sub", "d/loop -> loop")
	f.Add("d/*.{a,b}", "d/in/../out/./x")
	f.Add("!**", `~/../d\.env`)
	f.Fuzz(func(t *testing.T, entry, name string) {
		s, err := New(Config{Project: base.dir, Writable: []string{"d"}, Denied: []string{entry, "d/private"}})
		if err != nil {
			return
		}
		p, err := s.Resolve(name, Write)
		if err != nil || s.Check(p) != nil {
			return
		}
		inside, _ := filepath.Rel(base.at("d"), p.Real)
		first, _, _ := strings.Cut(strings.ToLower(inside), separator)
		if slices.Contains([]string{"..", "private"}, first) || strings.HasPrefix(inside, "out"+separator) && !strings.Contains(name, "loop") {
			t.Errorf("%q was allowed, and is %s", name, p.Real)
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	for _, count := range []int{10, 10_000} {
		b.Run(fmt.Sprint(count, " denied paths"), func(b *testing.B) {
			var denied []string
			for i := range count {
				denied = append(denied, fmt.Sprintf([]string{"d/file%d", "d/sub%d/*.txt", "**/*.ext%d", "**/name%d"}[i%4], i))
			}
			s := newSite(b, Config{Writable: []string{"d"}, Denied: denied})
			p := s.resolved("d/sub1/notes/a.md", Read)
			for b.Loop() {
				noError(b, s.Check(p))
			}
		})
	}
}
