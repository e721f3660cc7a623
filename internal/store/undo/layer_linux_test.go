package undo

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/test/testneed"
)

var seeds = flag.Int("seeds", 8, "how many random cases the property test runs")

// shell runs a script as the root of a user namespace, so that a script does the same with a layer as without.
func (s *site) shell(dir, script string) {
	s.Helper()
	command := exec.Command("unshare", "-Urm", "sh", "-c", "umask 022\n"+script)
	command.Dir = dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.base, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@x.example"}
	if output, err := command.CombinedOutput(); err != nil {
		s.Fatalf("%v: %s", err, output)
	}
}

func overlay(dir, layer string) string {
	return fmt.Sprintf("mkdir %[2]s/upper %[2]s/work && mount -t overlay -o userxattr,volatile,lowerdir=%[1]s,upperdir=%[2]s/upper,workdir=%[2]s/work o %[1]s && cd %[1]s", dir, layer)
}

func layeredSite(t testing.TB) *site {
	s := newSite(t)
	layer, _ := os.MkdirTemp(s.base, "layer")
	if output, err := exec.Command("unshare", "-Urm", "sh", "-c", overlay(s.dir, layer)).CombinedOutput(); err != nil {
		testneed.Missing(t, fmt.Sprintf("an overlay cannot be mounted in a user namespace: %v %s", err, output))
	}
	return s
}

// command runs a script on a layer over the project. Files named secret count as out of its sight.
func (s *site) command(script string) changes.Command {
	s.Helper()
	layer, err := os.MkdirTemp(s.base, "layer")
	s.must(err)
	began := time.Now()
	s.shell(s.base, overlay(s.dir, layer)+" || exit\n"+script)
	return changes.Command{
		Layers: []changes.Layer{{Dir: s.dir, Upper: filepath.Join(layer, "upper")}}, Began: began,
		Unseen: func(path string) bool { return filepath.Base(path) == "secret" },
	}
}

func (s *site) read(command changes.Command) []changes.Change {
	s.Helper()
	list, err := command.Read(s.Context())
	s.must(err)
	return list
}

func (s *site) do(script string) {
	s.Helper()
	s.must(s.land(s.read(s.command(script))))
}

// randomScript makes file operations on few names, so that they often meet. Many fail, which changes nothing.
func randomScript(random *rand.Rand, steps int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	path := func() string {
		names := make([]string, 1+random.IntN(3))
		for i := range names {
			names[i] = pick("a", "b", "a.b", "'c \xff'")
		}
		return strings.Join(names, "/")
	}
	var script strings.Builder
	for range steps {
		fill := strings.NewReplacer("P", path(), "Q", path(), "N", fmt.Sprint(random.IntN(3)), "M", pick("755", "700", "555", "500"), "F", pick("644", "600", "444", "751"))
		script.WriteString(fill.Replace(pick(
			"mkdir -p P", "mkdir -p P && echo N > P/a", "echo N > P", "echo N >> P", "true > P", "rm -rf P", "rm P", "rmdir P",
			"rm -rf P; mkdir P", "rm -rf P; echo N > P", "[ -e Q -o -h Q ] || mv P Q", "[ -f P ] && mv P Q", "ln -sn nowhere/N P", "ln -sfn ../nowhere/N P",
			"[ -d P ] && chmod M P", "[ -f P ] && chmod F P", "touch -c P", "sed -i s/N/x/ P",
		)) + "\n")
	}
	return "exec 2>/dev/null\n" + script.String() + "true"
}

func TestLandingEqualsRunningDirectly(t *testing.T) {
	layeredSite(t)
	refused := errors.New("refused")
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s, random := newSite(t), rand.New(rand.NewPCG(seed, 15))
			twin, setUp := filepath.Join(s.base, "twin"), randomScript(random, 25)
			s.shell(s.dir, setUp+"\ncp -a . "+twin)
			states := []tree{snapshot(t, s.dir)}
			for range 2 {
				script := randomScript(random, 20)
				t.Log(script)
				s.shell(twin, script)
				s.prompt()
				list := s.read(s.command(script))
				if err := s.run.Land(t.Context(), "", list, func() error { return refused }); !errors.Is(err, refused) {
					t.Fatal(err)
				}
				s.equals(states[len(states)-1], "after a refusal")
				s.must(s.land(list))
				states = append(states, snapshot(t, twin))
				s.equals(states[len(states)-1], "after landing")
			}
			if last, _ := s.run.PromptPaths(); last != nil {
				s.undo(false, false)
				s.equals(states[1], "after an undo")
				s.undo(false, true)
				s.equals(states[2], "after a redo")
			}
			s.undo(true, false)
			s.equals(states[0], "after undoing all")
			if s.warnings != nil {
				t.Error(s.warnings)
			}
		})
	}
}

func TestPrivilegeAndDevicesNeverLand(t *testing.T) {
	s := layeredSite(t)
	s.save("old", "x")
	s.do("echo x > new; chmod 6755 old new; mkfifo pipe")
	s.equals(tree{"old": `-rwxr-xr-x "x"`, "new": `-rwxr-xr-x "x\n"`}, "after landing")
}

func TestTimesAndHolesLand(t *testing.T) {
	s := layeredSite(t)
	s.save("old", "x")
	s.do("truncate -s 8M holes; touch -d @1000000 old holes")
	for name, size := range map[string]int64{"old": 1, "holes": 8 << 20} {
		var stat unix.Stat_t
		if err := unix.Stat(s.at(name), &stat); err != nil || stat.Mtim.Sec != 1000000 || stat.Size != size || stat.Blocks > 1024 {
			t.Errorf("%s: %+v, %v", name, stat, err)
		}
	}
}

func TestAnUnseenFileStaysAndIsNeverCompared(t *testing.T) {
	s := layeredSite(t)
	for _, name := range []string{"gone/deep/secret", "gone/a", "again/secret", "again/a", "file/secret", "secret"} {
		s.save(name, "x")
	}
	s.do("rm -r gone again; mkdir again")
	want := []string{"again", "again/secret", "file", "file/secret", "gone", "gone/deep", "gone/deep/secret", "secret"}
	if got := snapshot(t, s.dir); len(got) != len(want) || slices.ContainsFunc(want, func(name string) bool { return got[name] == "" }) {
		t.Errorf("got %v", got)
	}
	if _, err := s.command("rm -r file; echo x > file").Read(t.Context()); err == nil {
		t.Error("a file took the place of a folder that holds an unseen one")
	}
	if list := s.read(s.command("printf x > secret")); len(list) != 1 || list[0].Idle() {
		t.Errorf("a right guess gave %+v", list)
	}
}

func TestWhatSomeoneElseChangedIsAConflict(t *testing.T) {
	for _, c := range []struct{ command, person string }{
		{"echo agent > d/a", "echo person >> d/a"},
		{"rm d/a", "chmod 600 d/a"},
		{"echo agent > new", "echo person > new"},
		{"rm -r d", "echo person > d/new"},
		{"echo agent > d/new", "mv d e"},
		{"echo agent > d/new", "mv d ../outside; ln -s ../outside d"},
	} {
		// Once while the command runs, and once while its question waits.
		for _, early := range []bool{true, false} {
			s := layeredSite(t)
			s.save("d/a", "old")
			command := s.command("echo agent > also; " + c.command)
			var list []changes.Change
			if !early {
				list = s.read(command)
			}
			time.Sleep(20 * time.Millisecond) // the clock of a file's times is coarse
			s.shell(s.dir, c.person)
			want := snapshot(t, s.dir)
			var err error
			if early {
				list, err = command.Read(t.Context())
			}
			if err == nil {
				err = s.land(list)
			}
			if _, escaped := os.Stat(filepath.Join(s.base, "outside", "new")); err == nil || escaped == nil {
				t.Errorf("%+v, early %v: got %v", c, early, err)
			}
			s.equals(want, c.command)
		}
	}
}

func TestUndoKeepsARepositorySound(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testneed.Missing(t, "git is not installed")
	}
	const first, second = "git init -q; echo 1 > a; git add a; git commit -qm 1", "echo 2 > a; git commit -qam 2"
	for _, c := range []struct {
		person, agent, since, check string
		left                        []string
	}{
		{first, second, "touch a; git status", `test "$(git log --format=%s)$(git status -s)" = 1`, nil},
		{first, second, "git branch kept", `test "$(git show kept:a)$(cat a)" = 21`, nil},
		{first, second, "git commit -q --allow-empty -m 3", `test "$(git log -1 --format=%s)$(git show :a)" = 32`, []string{".git"}},
		{"", first, "git branch kept", `test "$(git show kept:a)" = 1`, []string{".git"}},
	} {
		s := layeredSite(t)
		s.shell(s.dir, c.person)
		s.do(c.agent)
		s.shell(s.dir, c.since)
		if plan := s.undo(false, false); !slices.Equal(plan.Left, c.left) {
			t.Errorf("after %q, the undo left %q", c.since, plan.Left)
		}
		s.shell(s.dir, "git fsck && "+c.check)
	}
}

func TestUndoWithoutKeptContentRemovesNoLastCopy(t *testing.T) {
	for script, want := range map[string]string{"mv a b": "a", "mv a b; echo more >> b": "b", "mv a b; echo new > a": "a", "tar cf b a; rm a": "b"} {
		s := layeredSite(t)
		s.save("a", "precious")
		s.do(script)
		s.must(os.Remove(s.run.file(1, kept)))
		s.undo(false, false)
		if got := snapshot(t, s.dir); len(got) != 1 || !strings.Contains(got[want], "precious") {
			t.Errorf("%s: got %.60v", script, got)
		}
	}
}

func TestUndoAndRedoKeepHardLinks(t *testing.T) {
	s := layeredSite(t)
	s.shell(s.dir, "echo 1 | tee a b c; ln c d")
	s.do("ln a new; ln -f a b; rm c d")
	s.undo(false, false)
	s.shell(s.dir, "test c -ef d -a ! a -ef b -a ! -e new")
	s.undo(false, true)
	s.shell(s.dir, "test a -ef b -a a -ef new -a ! -e c")
}

func TestUndoDoesNotReplaceAFileThatIsInUse(t *testing.T) {
	s := newSite(t)
	s.write("log", "agent\n")
	log, err := os.OpenFile(s.at("log"), os.O_WRONLY|os.O_APPEND, 0)
	s.must(err)
	defer log.Close()
	plan, err := s.run.Plan(t.Context(), false, false)
	s.must(err)
	if _, inUse := errors.AsType[*changes.InUse](plan.Apply(t.Context())); !inUse {
		t.Error("the undo did not fail")
	}
	s.holds("log", "agent\n")
}

func TestTheDiffOfAFileThatWasFirstOnlyTouched(t *testing.T) {
	s := layeredSite(t)
	s.save("a", "one\ntwo\n")
	s.do("touch -d @1000 a")
	s.write("a", "one\nthree\n")
	s.do("chmod 600 a")
	if got, err := s.run.Changes(Selection{All: true}); err != nil || !strings.HasSuffix(got.Text, " one\n-two\n+three\n") {
		t.Errorf("got %q, %v", got.Text, err)
	}
}

// accessList lets the owner and user 1234 write, and the group do nothing.
const accessList = "\x02\x00\x00\x00" + "\x01\x00\x06\x00\xff\xff\xff\xff" + "\x02\x00\x06\x00\xd2\x04\x00\x00" +
	"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x06\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

func TestAReplacedFileKeepsItsAttributes(t *testing.T) {
	s := layeredSite(t)
	attrs := map[string]string{"system.posix_acl_access": accessList, "user.origin": "mail"}
	s.save("a", "old")
	s.save("plain", "old")
	for name, value := range attrs {
		if err := unix.Setxattr(s.at("a"), name, []byte(value), 0); err != nil {
			testneed.Missing(t, "the file system takes no "+name)
		}
	}
	kept := func(when string) {
		t.Helper()
		for name, want := range attrs {
			value := make([]byte, 100)
			if n, err := unix.Getxattr(s.at("a"), name, value); err != nil || string(value[:n]) != want {
				t.Errorf("after %s, %s is %q, %v", when, name, value, err)
			}
		}
	}
	s.write("a", "tool")
	kept("a write")
	s.do("echo command > a")
	kept("a command")
	s.do("rm a")
	s.undo(true, false)
	kept("an undo")

	s.must(unix.Setxattr(s.dir, "system.posix_acl_default", []byte(accessList), 0))
	s.write("plain", "tool")
	if _, err := unix.Getxattr(s.at("plain"), "system.posix_acl_access", nil); err == nil {
		t.Error("a file gained its folder's access list")
	}
}

// BenchmarkLanding reads and lands a command's layer. Its time must follow the change, not the project.
func BenchmarkLanding(b *testing.B) {
	for _, size := range []struct{ project, changed int }{{100, 10}, {10_000, 10}, {10_000, 1000}} {
		b.Run(fmt.Sprintf("project=%d/changed=%d", size.project, size.changed), func(b *testing.B) {
			s, name := newSite(b), func(i int) string { return fmt.Sprintf("d%d/f%d", i/100, i) }
			for i := range size.project {
				s.save(name(i), strings.Repeat("a line\n", 100))
			}
			unix.Sync()
			upper := &site{TB: b, dir: filepath.Join(s.base, "upper")}
			for round := 0; b.Loop(); round++ {
				b.StopTimer()
				for i := range size.changed {
					upper.save(name(i), strings.Repeat("a line\n", 100)+fmt.Sprintln(round))
				}
				b.StartTimer()
				layers := []changes.Layer{{Dir: s.dir, Upper: upper.dir}}
				s.must(s.land(s.read(changes.Command{Layers: layers, Began: time.Now(), Unseen: func(string) bool { return false }})))
			}
		})
	}
}

// Between a crash and the recovery, the user may build on the commit that has half landed.
func TestTakingALandingBackRemovesNoGitObject(t *testing.T) {
	testneed.Program(t, "git")
	s := layeredSite(t)
	s.shell(s.dir, "git init -q; echo 1 > a; git add a; git commit -qm first")
	landing := changes.NewLanding(s.read(s.command("echo 2 > a; git commit -qam agent")))
	s.must(landing.Stage(t.Context()))
	s.must(landing.Swap(t.Context()))
	s.shell(s.dir, "echo mine > b; git add b; git commit -qm mine")
	_, err := landing.TakeBack()
	s.must(errors.Join(err, landing.Sweep(false)))
	s.shell(s.dir, "git fsck && git log -p && git show HEAD:b | grep -q mine")
}
