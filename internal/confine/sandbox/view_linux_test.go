package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/corral/corral/internal/confine/scope"
)

func TestOrdinaryWork(t *testing.T) {
	for _, abi := range []int{0, 1, 2, 4, 6, landlockABI()} {
		s := newStage(t, Full)
		s.abi = min(abi, s.abi)
		s.expect("pwd; ls", s.project+"\nr\nw")
		s.expect("cp r/plain w/copy && mkdir w/a && $ACT rename w/copy w/a/copy && cat w/a/copy && rm -r w/a", "plain")
		s.expect("$ACT rename w/sub/plain w/up && $ACT rename w/up w/sub/plain", "")
		s.expect("$ACT serve tcp localhost:0 && $ACT serve unix /tmp/s && $ACT serve unix w/s", "")
		s.expect("echo a > /dev/shm/f; echo b > /tmp/f; echo c > ~/g; cat /dev/shm/f /tmp/f ~/g > /dev/stdout; : <>/dev/ptmx", "a\nb\nc")
		s.expect("grep -r plain w r | sort; ls -A r w w/sub | xargs", "r/plain:plain\nw/sub/plain:plain\nr: plain w: sub w/sub: plain")
	}
	newStage(t, Reduced).expect("cp r/plain w/copy && echo x > $TMPDIR/f && ls r > /dev/null && cat w/copy", "plain")
}

func TestLeftoverSocketsAndPipesCanBeRemoved(t *testing.T) {
	s := newStage(t, Full)
	s.unconfined("mkdir w/run; mkfifo w/run/pipe")
	must(t, syscall.Mknod(s.path("w/run/socket"), syscall.S_IFSOCK|0o600, 0))
	s.expect("test -p w/run/pipe && rm -r w/run", "")
}

func TestNothingIsLeftOnTheHost(t *testing.T) {
	s := newStage(t, Full)
	s.config.Writable = []string{".", "missing"}
	s.config.Denied = append(s.config.Denied, "w/absent")
	before := s.unconfined("find .. | sort")
	s.expect("true", "")
	if after := s.unconfined("find .. | sort"); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

// bothWays runs a test for a command, which has layers, and for a server, which has none.
func bothWays(t *testing.T, test func(*testing.T, *stage)) {
	for name, direct := range map[string]bool{"command": false, "server": true} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, Full)
			s.direct = direct
			test(t, s)
		})
	}
}

func TestNarrowerRightsInsideAWritableFolder(t *testing.T) { bothWays(t, narrowerRights) }

func narrowerRights(t *testing.T, s *stage) {
	s.config = scope.Config{
		Project: s.project, Writable: []string{"."}, Sources: "deep/sources", Knowledge: "notes", Denied: []string{"!.aws/config"},
		Private: []string{s.path("state")}, Skills: []string{s.path("state/skills")}, Control: []string{s.path("conf/agent.yaml")},
	}
	for _, name := range []string{"notes/page", "state/trust", ".aws/credentials"} {
		s.write(name, canary)
	}
	kept := []string{"deep/sources/a", "state/skills/a", "conf/agent.yaml", "docs/rules", ".claude/commands/a"}
	for _, name := range append(kept, ".aws/config") {
		s.write(name, "a")
	}
	must(t, os.Symlink("docs/rules", s.path("CLAUDE.md")))
	s.expect("cat deep/sources/a state/skills/a .aws/config CLAUDE.md", "aaaa")
	if s.leaks("cat notes/page state/trust .aws/credentials") {
		t.Error("a hidden file was read")
	}
	s.run("for d in deep conf docs .claude; do $ACT rename $d $d.old; done; rm CLAUDE.md; for f in " + strings.Join(kept, " ") + "; do echo b > $f; rm $f; done")
	for _, name := range append(kept, "CLAUDE.md") {
		if s.read(name) != "a" {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestLinkedFolders(t *testing.T) { bothWays(t, linkedFolders) }

func linkedFolders(t *testing.T, s *stage) {
	s.write("../elsewhere/a", "a")
	s.unconfined("ln -s project ../alias; ln -s ../elsewhere docs; ln -s ../../elsewhere w/docs")
	s.config.Project, s.config.Readable = s.path("../alias"), []string{"docs", "w/docs"}
	s.expect("cat docs/a ../alias/w/docs/a", "aa")
	s.run("ln -sfn $OUT w/docs")
	if s.read("w/docs/a") != "a" {
		t.Error("a granted link was pointed elsewhere")
	}
}

func TestALinkOnTheWayToADeniedPathStays(t *testing.T) {
	for _, entry := range []string{"w/current/key", "w/current/k*"} {
		s := newStage(t, Full)
		s.unconfined("ln -s sub w/current")
		s.config.Denied = []string{entry}
		s.run("rm w/current")
		s.command.Scope = nil // as in a later run
		if s.leaks("cat w/sub/key") {
			t.Errorf("%s is no longer denied", entry)
		}
	}
}

func TestLaterCommandsSeeChangesToTheDisk(t *testing.T) {
	s := newStage(t, Full)
	for round := range 3 {
		time.Sleep(60 * time.Millisecond) // so that listings are remembered
		s.expect("true", "")
		info, err := os.Stat(s.path("w/sub"))
		must(t, err)
		s.write(fmt.Sprintf("w/sub/.env.%d", round), canary)
		must(t, os.Chtimes(s.path("w/sub"), info.ModTime(), info.ModTime()))
		if s.leaks("cat w/sub/.env.*") {
			t.Fatal("a new denied file was read")
		}
	}
}

func TestParallelCommands(t *testing.T) {
	s := newStage(t, Full)
	s.command.Temp = t.TempDir()
	s.confine()
	var group sync.WaitGroup
	for i := range 6 {
		own := *s
		group.Go(func() {
			for range 5 {
				own.expect(fmt.Sprintf("d=w/%d; mkdir -p $d/a; touch $d/a/f; mv $d/a $d/b; rm -r $d; test ! -e w/sub/key && echo . >> /tmp/count", i), "")
			}
		})
	}
	group.Wait()
	s.expect("wc -l < /tmp/count", "30")
}

func TestAServerSeesOnlyItsOwnFolders(t *testing.T) {
	for _, level := range []Level{Full, Reduced} {
		s := newStage(t, level)
		s.write("../state/ext/code/serve", "#!/bin/sh\ncat ../../trust; touch new ../data/new ~/new; cat own")
		s.write("../state/ext/code/own", "own")
		s.write("../state/trust", canary)
		var output strings.Builder
		process, err := Start(t.Context(), Command{
			Args: []string{"./serve"}, Env: s.command.Env, Dir: s.path("../state/ext/code"), Stdout: &output,
			Confinement: Confinement{Level: level, ReadOnly: []string{s.path("../state/ext/code")}, Writable: []string{makeDir(s, "../state/ext/data")}},
		})
		must(t, err)
		must(t, process.Wait())
		if output.String() != "own" || s.has("../state/ext/code/new") || !s.has("../state/ext/data/new") || s.has("../new") {
			t.Errorf("%s: output %q, files:\n%s", level, &output, s.unconfined("find .. -name new"))
		}
	}
}

func makeDir(s *stage, name string) string {
	must(s, os.MkdirAll(s.path(name), 0o755))
	return s.path(name)
}

func TestInterpretersOutsideTheSystem(t *testing.T) {
	s := newStage(t, Full)
	t.Setenv("HOME", s.path("../home"))
	const node = "../home/.nvm/versions/node/v1"
	s.write(node+"/bin/node", "#!/bin/sh\ncat ${0%/*}/../lib/node_modules/a")
	s.write(node+"/lib/node_modules/a", "node ")
	s.write("../home/.local/bin/uv", "#!/bin/sh\necho uv")
	for _, name := range []string{node + "/etc/npmrc", "../home/notes", "../home/.local/share/keys", "../home/.local/lib/python3.12/a"} {
		s.write(name, canary)
	}
	// A symlink that a command could have made brings nothing into sight.
	must(t, os.Symlink(s.outside+"/secret", filepath.Join(makeDir(s, "w/bin"), "python3")))
	s.command.Env = append(s.command.Env, "PATH="+strings.Join([]string{s.path(node + "/bin"), s.path("../home/.local/bin"), s.path("w/bin"), "/usr/bin:/bin"}, ":"))
	s.expect("node; uv", "node uv")
	if s.leaks("grep -r CANARY ../home; cat w/bin/python3") {
		t.Error("more than the interpreters came into sight")
	}
}

func TestAServerInAVirtualEnvironment(t *testing.T) {
	s := newStage(t, Full)
	s.write("../cpython/bin/python3", "#!/bin/sh\ncat ../cpython/lib/python3.12/os.py ../venv/pyvenv.cfg")
	s.write("../cpython/lib/python3.12/os.py", "library ")
	s.write("../venv/lib/python3.12/site", "")
	s.write("../venv/pyvenv.cfg", "settings")
	s.write("../venv/bin/serve", "#!/bin/sh\nexec ${0%/*}/python")
	must(t, os.Symlink(s.path("../cpython/bin/python3"), s.path("../venv/bin/python")))
	var output strings.Builder
	s.command.Args, s.command.Stdout = []string{s.path("../venv/bin/serve")}, &output
	process, err := Start(t.Context(), s.command)
	must(t, err)
	if err := process.Wait(); err != nil || output.String() != "library settings" {
		t.Errorf("%q, %v", &output, err)
	}
}

func TestToolchainsHideWhatIsDenied(t *testing.T) {
	s := newStage(t, Full)
	s.write("../tools/bin/tool", "tool")
	s.write("../tools/deep/.env", canary)
	s.command.Toolchains = []string{s.path("../tools")}
	s.expect("cat ../tools/bin/tool; ls -A ../tools/deep; ! touch ../tools/new 2>/dev/null", "tool")
}

// Folders that are on every Linux machine stand in for a project and homes that were put under /usr.
func TestPrivateFoldersUnderASystemFolder(t *testing.T) {
	for _, dir := range []string{"/usr/share", "/usr/local", "/usr/include"} {
		if entries, _ := os.ReadDir(dir); len(entries) == 0 {
			t.Skip(dir + " is empty or missing")
		}
	}
	s := newStage(t, Full)
	t.Setenv("HOME", "/usr/include")
	s.config = scope.Config{Project: "/usr/share", Private: []string{"/usr/local"}}
	s.expect("find /usr/share /usr/local /usr/include -mindepth 1", "")
}

func TestAnotherUsersClosedFolderIsNoObstacle(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give a folder away, and see into it afterwards")
	}
	s := newStage(t, Full)
	s.unconfined("chmod 700 w/sub; chown 65534:65534 w/sub")
	s.expect("cat w/sub/key 2>/dev/null; cat r/plain", "plain")
}

func TestRootWorksInAnotherUsersProject(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give a folder away")
	}
	for _, level := range []Level{Full, Reduced} {
		s := newStage(t, level)
		s.expect("grep -c '^CapEff:.0*$' /proc/self/status", "1")
		s.unconfined("chmod -R go= . $OUT; chown -R 1000:1000 . $OUT")
		s.expect("cat r/plain >> w/sub/plain && mkdir w/new && cat w/sub/plain", "plainplain")
		if s.leaks("cat $OUT/secret r/key loose") || s.succeeds("echo x > r/plain || touch $OUT/new || chmod 777 r/plain || chown 0 r/plain") {
			t.Errorf("%s: the scope does not hold", level)
		}
	}
	s := gitStage(t)
	s.unconfined("cd w; git init -q; git add .; git commit -qm first; chown -R 1000:1000 ..")
	s.expect("cd w; chmod -x sub/plain; cp -a sub/plain copy; git add .; git commit -qm second; git diff --name-only HEAD~ | xargs", "copy sub/plain")
	if s.leaks("cat w/.env w/private/note") || s.succeeds("touch w/.git/hooks/planted || ls /proc/1/root/ || cat /proc/1/environ") {
		t.Error("something denied was reached")
	}
}

func TestTooManyPlacesAreRefused(t *testing.T) {
	s := newStage(t, Full)
	for i := range 10_001 {
		must(t, os.Link(s.path("w/.env"), s.path(fmt.Sprintf("w/.env.%d", i))))
	}
	s.confine()
	s.command.Args = []string{"true"}
	if _, err := Start(t.Context(), s.command); err == nil || !strings.Contains(err.Error(), "deniedPaths") {
		t.Errorf("got %v", err)
	}
}

func TestRemoveAllTakesReadOnlyFoldersAndFollowsNoLink(t *testing.T) {
	s := newStage(t, Off)
	s.unconfined("chmod 500 $OUT; ln -s $OUT w/sub/link; chmod 0 w/sub; chmod 500 w")
	must(t, RemoveAll(s.path("w")))
	if info, err := os.Stat(s.outside); s.has("w") || err != nil || info.Mode() != fs.ModeDir|0o500 {
		t.Errorf("w exists: %v; outside: %v, %v", s.has("w"), info, err)
	}
}
