package sandbox

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

// liveShell is a long-running shell whose project has a writable folder rw and a read-only folder ro.
type liveShell struct {
	*testing.T
	project string
	process *Process
	input   *os.File
	output  *bufio.Reader
}

func startLiveShell(t *testing.T, setup string) *liveShell {
	if err := Probe(Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	s := &liveShell{T: t, project: realPath(t.TempDir())}
	s.outside("mkdir rw ro; " + setup)
	granted, err := scope.New(scope.Config{Project: s.project, Writable: []string{"rw"}, Readable: []string{"ro"}, Denied: []string{"**/private"}})
	s.check(err)
	stdin, input, err := os.Pipe()
	s.check(err)
	output, stdout, err := os.Pipe()
	s.check(err)
	scratch := t.TempDir()
	s.process, err = Start(t.Context(), Command{
		Args: []string{"sh"}, Env: SystemEnv(), Dir: s.project, Stdin: stdin, Stdout: stdout, Stderr: stdout,
		Confinement: Confinement{Scope: granted, Scratch: scratch, LongRunning: true},
	})
	s.check(err)
	stdin.Close()
	stdout.Close()
	t.Cleanup(func() {
		s.process.Stop()
		input.Close()
		output.Close()
		s.check(RemoveAll(scratch))
	})
	s.input, s.output = input, bufio.NewReader(output)
	return s
}

func (s *liveShell) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *liveShell) outside(script string) string {
	s.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = s.project
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

func (s *liveShell) inside(script string) string {
	s.Helper()
	s.process.Sync()
	fmt.Fprintf(s.input, "%s\nprintf '\\0'\n", script)
	output, err := s.output.ReadString(0)
	s.check(err)
	return strings.TrimSuffix(output, "\x00")
}

// layer ends the shell, and lists what its layer holds.
func (s *liveShell) layer() string {
	s.Helper()
	s.process.Sync()
	s.input.Close()
	s.check(s.process.Wait())
	return strings.Join(strings.Fields(s.outside("cd "+s.process.Report().Layers[0].Upper+"; find . -mindepth 1 -printf '%P:%y\n' | sort")), " ")
}

const (
	// survey prints every file, and looks up the names that the tests use, so that the kernel caches them even if they are missing.
	survey = `for top in rw ro; do (cd $top; find . -mindepth 1 -printf '%P %y %m %l\n' | sort
		for name in a b d/a d/b d/e/a n/a n/e/a l; do cat $name 2>/dev/null || echo "no $name"; done; ls -d d n 2>/dev/null || true); done`
	files = `for top in rw ro; do (cd $top; echo a >a; mkdir -p d/e; echo da >d/a; echo dea >d/e/a); done`
)

func TestALongRunningProgramSeesWhatHappensOutside(t *testing.T) {
	for name, steps := range map[string][]string{
		"written in place":    {"echo 22 >a", "echo 333 >>a", "echo 4 >d/e/a"},
		"replaced by rename":  {"echo 2 >x; mv x a", "echo 3 >x; mv x a", "echo 4 >>a"},
		"created and removed": {"echo b >b", "rm a b", "echo again >a"},
		"a new folder":        {"mkdir -p n/e; echo na >n/a", "echo nea >n/e/a", "rm -r n", "mkdir n; echo back >n/a"},
		"a folder moved in":   {"mkdir -p ../x/e; echo 1 >../x/e/a; mv ../x n", "echo 2 >n/e/a"},
		"a folder moved out":  {"mv d ../x; rm -r ../x", "mkdir d; echo db >d/b", "echo da2 >d/a"},
		"a folder removed":    {"rm -r d", "mkdir -p d/e; echo new >d/e/a"},
		"a folder remade":     {"rm -r d; mkdir d; echo db >d/b", "echo 2 >d/b"},
		"a folder renamed":    {"mv d n", "echo 2 >n/e/a", "mv n d", "echo 3 >d/e/a"},
		"other kinds":         {"ln -s a l", "ln -sf d/a l", "chmod 555 a; chmod 750 d", "rm a; mkdir a", "rmdir a; echo file >a"},
		"a large file":        {"head -c 5000000 /dev/zero | tr '\\0' x >d/large", "echo 1 >>d/large"},
	} {
		for _, cached := range []bool{true, false} {
			t.Run(fmt.Sprint(name, cached), func(t *testing.T) {
				s := startLiveShell(t, files)
				if cached {
					s.inside(survey)
				}
				for _, step := range steps {
					s.outside("for top in rw ro; do (cd $top; " + step + "); done")
					if got, want := s.inside(survey), s.outside(survey); got != want {
						t.Fatalf("after %s\ninside:\n%s\noutside:\n%s\nstale: %v", step, got, want, s.process.Stale())
					}
				}
				if layer := s.layer(); layer != "" {
					t.Errorf("the layer still holds %s", layer)
				}
			})
		}
	}
}

func TestADeniedFileThatAppearsStaysHiddenFromALongRunningProgram(t *testing.T) {
	s := startLiveShell(t, files+"; echo CANARY >rw/d/.env; echo CANARY >ro/d/.env")
	s.inside("mkdir rw/own; cat rw/.env.local")
	s.outside(`for top in rw ro; do (cd $top; mkdir -p n/.ssh private own; echo CANARY | tee .env .env.local n/.env n/.ssh/key private/x own/.env x; mv x d/.env); done`)
	got := s.inside("grep -r CANARY rw ro; cat r?/.env r?/.env.local r?/?/.env r?/own/.env r?/private/x; ls -RA")
	if strings.Contains(got, "CANARY") || strings.Contains(got, "\n.env") || strings.Contains(got, "\nprivate") {
		t.Errorf("the program saw:\n%s", got)
	}
	if got := s.inside("touch ro/new"); !strings.Contains(got, "Read-only") {
		t.Errorf("a read-only folder took a write: %q", got)
	}
	if layer := s.layer(); layer != "" {
		t.Errorf("the layer holds %s", layer)
	}
}

func TestALongRunningProgramKeepsItsOwnChanges(t *testing.T) {
	s := startLiveShell(t, files)
	s.inside("echo mine >rw/a")
	s.outside("cd rw; echo theirs >a; echo 2 >d/a; echo 2 >d/e/a; mkdir n; touch n/a n/b")
	if got := s.inside("cat rw/a; echo mine >>rw/d/a; rm rw/n/a; touch rw/n/c"); got != "mine\n" {
		t.Errorf("got %q", got)
	}
	if got, want := s.layer(), "a:f d/a:f d:d n/a:c n/c:f n:d"; got != want {
		t.Errorf("the layer holds %s, want %s", got, want)
	}
}

func TestAMirrorFollowsNoSymlinkOutOfTheLayer(t *testing.T) {
	s := startLiveShell(t, files+"; mkdir canary")
	s.inside("rm -r rw/d; ln -s " + filepath.Join(s.project, "canary") + " rw/d")
	s.outside("echo 2 >rw/d/a; mkdir rw/d/n")
	s.process.Sync()
	if got := s.outside("ls canary"); got != "" {
		t.Errorf("the mirror wrote %q outside the layer", got)
	}
}

func TestAMirrorCatchesUpAfterItsQueueOverflows(t *testing.T) {
	s := startLiveShell(t, files)
	s.inside(survey)
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	if err != nil || len(strings.TrimSpace(string(limit))) > 5 {
		t.Skip("the queue is too long to fill quickly")
	}
	m := s.process.view.(*mirror)
	m.mutex.Lock()
	s.outside(fmt.Sprintf(`cd rw; for i in $(seq %s); do : >>d/a; : >>d/e/a; done; echo 2 >x; mv x a; mkdir n; echo na >n/a; echo CANARY >.env`, strings.TrimSpace(string(limit))))
	m.mutex.Unlock()
	if got := s.inside("cat rw/a rw/n/a rw/.env 2>/dev/null"); got != "2\nna\n" {
		t.Errorf("got %q", got)
	}
}

func TestAPathThatBecomesDeniedIsHiddenFromALongRunningProgram(t *testing.T) {
	testneed.Program(t, "git")
	const git = "git -C rw -c user.name=a -c user.email=a@example.com "
	for name, c := range map[string]struct{ outside, inside string }{
		"staged":                    {git + "add .env", git + "show :.env"},
		"committed":                 {git + "add .env; " + git + "commit -qm second", git + "show HEAD:.env"},
		"stashed":                   {git + "stash -qa", git + "show stash^3:.env"},
		"a symlink's target":        {"ln -s values rw/.env.local", "cat rw/values"},
		"a symlink in a new folder": {"mkdir x; ln -s ../values x/.env; mv x rw", "cat rw/values"},
	} {
		t.Run(name, func(t *testing.T) {
			s := startLiveShell(t, "echo CANARY >rw/values; echo a >rw/a;"+git+"init -q;"+git+"add a;"+git+"commit -qm first; echo CANARY >rw/.env")
			if got := s.inside(git + "log --format=%s; cat rw/values"); got != "first\nCANARY\n" {
				t.Fatalf("at first the program saw %q", got)
			}
			s.outside(c.outside)
			if got := s.inside(c.inside + "; cat rw/a"); strings.Contains(got, "CANARY") || !strings.HasSuffix(got, "\na\n") {
				t.Errorf("the program saw %q", got)
			}
			if layer := s.layer(); layer != "" {
				t.Errorf("the layer holds %s", layer)
			}
		})
	}
}

func TestAFileThatIsReplacedStaysWholeForWhoeverHasItOpen(t *testing.T) {
	s := startLiveShell(t, "echo old >rw/script; cp /bin/sleep rw/sleep")
	s.inside("exec 3<rw/script; rw/sleep 600 & until test /proc/$!/exe -ef rw/sleep; do :; done")
	for _, version := range []string{"second", "third"} { // the second time, the program has a copy
		s.outside(fmt.Sprintf(`echo %[1]s >x; mv x rw/script; printf '#!/bin/sh\necho %[1]s' >x; chmod +x x; mv x rw/sleep`, version))
		old := map[string]string{"second": "old", "third": "second"}[version]
		if got, want := s.inside("cat <&3; cat rw/script; rw/sleep 0; exec 3<rw/script"), old+"\n"+version+"\n"+version+"\n"; got != want {
			t.Errorf("got %q, want %q; stale: %v", got, want, s.process.Stale())
		}
	}
}

func TestAFoldersModeDoesNotSpoilALongRunningProgramsLayer(t *testing.T) {
	s := startLiveShell(t, files+"; chmod 555 rw/d")
	t.Cleanup(func() { s.outside("chmod 755 rw/d") })
	s.outside("echo 2 >rw/d/a; mkdir rw/n; chmod 2750 rw/n")
	if got := s.inside("cat rw/d/a; stat -c %a rw/n; touch rw/mine"); got != "2\n2750\n" {
		t.Errorf("got %q", got)
	}
	if got := s.layer(); got != "mine:f" {
		t.Errorf("the layer holds %s", got)
	}
}

func TestALargeFileThatKeepsGrowingIsNotCopied(t *testing.T) {
	s := startLiveShell(t, "head -c 5000000 /dev/zero >rw/log")
	m, dir := s.process.view.(*mirror), filepath.Join(s.project, "rw")
	m.mutex.Lock()
	defer m.mutex.Unlock()
	earlier := realInfo(filepath.Join(dir, "log"))
	s.outside("echo more >>rw/log")
	s.check(m.overlays[dir].replay("log", earlier, false))
	if _, err := m.overlays[dir].upper.Lstat("log"); err == nil {
		t.Error("the layer has a copy")
	}
}

func TestASearchThatFailsOnceDoesNotTakeGitFromALongRunningProgram(t *testing.T) {
	testneed.Program(t, "git")
	s := startLiveShell(t, "git init -q rw")
	m, gitDir := s.process.view.(*mirror), filepath.Join(s.project, "rw", ".git")
	m.mutex.Lock()
	survey, calls := m.survey, 0
	m.survey = func() (*layout.Layout, error) {
		if calls++; calls == 1 {
			return &layout.Layout{Unaccepted: []string{gitDir}}, nil
		}
		return survey()
	}
	s.check(m.hideNewlyDenied())
	m.mutex.Unlock()
	if got := s.inside("ls rw/.git/HEAD"); got != "rw/.git/HEAD\n" || calls < 2 {
		t.Errorf("after %d surveys the program saw %q", calls, got)
	}
}

func TestAFileThatBecomesAFolderBetweenTwoEvents(t *testing.T) {
	s := startLiveShell(t, files)
	s.outside("echo 2 >rw/a")
	s.inside(survey)
	// The mirror has read the event of the removal, and not yet that of the new folder.
	m := s.process.view.(*mirror)
	m.mutex.Lock()
	s.outside("rm rw/a; mkdir rw/a")
	err := m.replay(filepath.Join(s.project, "rw/a"), false)
	m.mutex.Unlock()
	s.check(err)
	if got, want := s.inside(survey), s.outside(survey); got != want {
		t.Errorf("inside:\n%s\noutside:\n%s", got, want)
	}
	if layer := s.layer(); layer != "" {
		t.Errorf("the layer still holds %s", layer)
	}
}
