package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestNothingReachesTheDiskUntilItLands(t *testing.T) {
	s := newStage(t, Full)
	s.config.Writable = []string{"."}
	const look = "find . -printf '%p %m %s\\n' | sort"
	before := s.unconfined(look)
	s.run("echo x > w/new; chmod 600 w/sub/plain; rm loose; echo x > CLAUDE.md")
	if after := s.unconfined(look); after != before || !slices.Equal(s.refused, []string{"CLAUDE.md"}) {
		t.Errorf("refused %q; before:\n%s\nafter:\n%s", s.refused, before, after)
	}
}

func TestADeniedFileIsAbsentAndStaysInPlace(t *testing.T) {
	s := newStage(t, Full)
	s.unconfined("chmod 2750 w/sub; touch -d 2001-01-01 w/sub; chmod 751 w")
	s.expect("find w r | sort | xargs; stat -c %a w; date -r w/sub +%Y; stat -c %a w/sub", "r r/plain w w/sub w/sub/plain\n751\n2001\n2750")
	s.expect("cp -r w/sub w/copy; touch w/.env; rm w/.env", "")
	if s.succeeds("$ACT rename w/sub w/moved") {
		t.Error("a folder was renamed without its denied file")
	}
	s.expect("rm -r w/sub", "")
	if got := s.unconfined("find w -type f | sort | xargs"); got != "w/.env w/copy/plain w/private/note w/sub/key" {
		t.Errorf("the disk has %s", got)
	}
	if s.succeeds("echo x > w/.env") || s.succeeds("mkdir w/private; touch w/private/new") || s.read("w/.env") != canary {
		t.Error("a denied path was written")
	}
}

func TestAServerCannotTakeADeniedFileForAnEmptyOne(t *testing.T) {
	s := newStage(t, Full)
	s.direct = true
	s.write("w/mirror/key", "precious")
	if s.succeeds("cat w/.env || cat r/key || cp -r w/sub/. w/mirror") || s.read("w/mirror/key") != "precious" {
		t.Errorf("the copy holds %q", s.read("w/mirror/key"))
	}
}

func TestFoldersCanBeRenamed(t *testing.T) {
	const tree = `cd w; rm -rf t; mkdir -p t/a/deep/empty t/a/locked t/b t/void; cd t; echo 1 > a/deep/f; echo 2 > a/locked/g; echo 3 > b/h
		ln -s deep/f a/link; chmod 555 a/locked; chmod 750 a`
	const look = `cd w/t; find . -printf '%p %m %l\n' | sort; grep -r . | sort; chmod -R u+w .`
	for _, script := range []string{
		"$ACT rename a c", "$ACT rename a/ b/c/", "$ACT rename $PWD/a/deep $PWD/b/deep", "$ACT rename a void", "$ACT exchange a b",
		"cd a; $ACT rename ../a ../c", "$ACT rename a c; $ACT rename c a", "$ACT rename a c; $ACT rename b a", "mkdir n; $ACT rename n a/n; $ACT rename a c",
		"! $ACT rename a b > /dev/null", "! $ACT rename missing c > /dev/null", "! $ACT rename a a/deep/a > /dev/null",
	} {
		s := newStage(t, Full)
		s.unconfined(tree + ";" + script)
		want := s.unconfined(look)
		s.unconfined(tree)
		s.expect("set -e; cd w/t;"+script, "")
		if got := s.unconfined(look); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", script, got, want)
		}
	}
	newStage(t, Full).expect("$ACT rename w/sub /tmp/sub | grep -c cross-device", "1")
}

func TestACacheIsReadAndNeverChanged(t *testing.T) {
	s := newStage(t, Full)
	s.write("../cache/old", "old")
	s.command.Caches = []Cache{{Dir: s.path("../cache"), Upper: s.path("../upper")}}
	s.expect("cd ../cache; cat old; rm old; echo new > new", "old")
	s.expect("ls ../cache", "new")
	s.command.Caches[0].Upper = ""
	s.expect("ls ../cache; touch ../cache/dropped", "old")
	if got := s.unconfined("ls ../cache"); got != "old" {
		t.Errorf("the cache has %q", got)
	}
}

func TestAProjectsVirtualEnvironmentBringsOnlyItsPython(t *testing.T) {
	s := newStage(t, Full)
	s.write("../cpython/bin/python3.12", "#!/bin/sh\ncat ../cpython/lib/python3.12/os.py")
	s.write("../cpython/lib/python3.12/os.py", "library")
	s.write("../cpython/notes", canary)
	s.write("../other/bin/python3", canary)
	s.write("../other/lib/python3.12/site-packages/private.py", canary)
	for venv, python := range map[string]string{"good": "../cpython/bin/python3.12", "forged": "../outside/secret", "venv": "../other/bin/python3"} {
		s.write("w/"+venv+"/pyvenv.cfg", "")
		must(t, os.Symlink(s.path(python), makeDir(s, "w/"+venv+"/bin")+"/python"))
	}
	s.expect("w/good/bin/python", "library")
	if s.leaks("grep -r CANARY ..; cat w/*/bin/python") {
		t.Error("more than Python came into sight")
	}
}

// inOwnMounts runs the test again as root of a namespace where it may mount, and reports whether this is that run.
func inOwnMounts(t *testing.T) bool {
	const marker = "CORRAL_TEST_OWN_MOUNTS"
	if os.Getenv(marker) != "" {
		return true
	}
	need(t, Full)
	again := exec.Command(testBinary(t), "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), marker+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func (s *stage) mount(name, kind, options string) string {
	dir := makeDir(s, name)
	must(s, unix.Mount(kind, dir, kind, 0, options))
	s.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	return dir
}

func (s *stage) refusal() string {
	s.confine()
	command := s.command
	command.Args = []string{"touch", "w/ran"}
	defer s.addScratch(&command)()
	process, err := Start(s.Context(), command)
	if err == nil {
		s.Errorf("the command ran: %v", process.Wait())
	}
	return fmt.Sprint(err)
}

func TestWhereNoLayerCanBeHadNothingRuns(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	s := newStage(t, Full)
	s.mount("w/a volume", "tmpfs", "size=1m")
	if got := s.refusal(); !strings.Contains(got, "a volume inside it is a mount") || !strings.Contains(got, "extraWritableDirs") {
		t.Errorf("got %s", got)
	}
	s.config.Writable, s.command.Scope = []string{"w/a volume", "w/sub"}, nil
	s.expect("touch 'w/a volume/new' w/sub/new", "")

	s = newStage(t, Full)
	s.scratch = s.mount("../home", "overlay", fmt.Sprintf("userxattr,lowerdir=%s,upperdir=%s,workdir=%s", makeDir(s, "../l"), makeDir(s, "../u"), makeDir(s, "../k")))
	s.config.Denied, s.config.Writable = nil, []string{"w/sub"}
	if got := s.refusal(); !strings.Contains(got, "CORRAL_HOME") || HoldsLayers(s.scratch, s.command.Scope) {
		t.Errorf("got %s", got)
	}
	s = newStage(t, Full)
	s.scratch = makeDir(s, "w/inside")
	if got := s.refusal(); !strings.Contains(got, "outside the granted folders") || HoldsLayers(s.scratch, s.command.Scope) {
		t.Errorf("got %s", got)
	}
}

func TestAReadOnlyFolderWithAMountStillHides(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	s := newStage(t, Full)
	s.mount("r/volume", "tmpfs", "size=1m")
	s.write("r/volume/a", "a")
	s.write("r/volume/.env", canary)
	s.expect("cat r/volume/a && ! cat r/key 2>/dev/null && ! cat r/volume/.env 2>/dev/null", "a")
}

func (s *stage) isStopped(script, why string) {
	s.Helper()
	s.run("touch w/new;" + script)
	if !errors.Is(s.err, ErrDiscarded) || !strings.Contains(s.err.Error(), why) || s.has("w/new") {
		s.Errorf("%s: %v; landed: %v", script, s.err, s.has("w/new"))
	}
}

func TestBounds(t *testing.T) {
	s := newStage(t, Full)
	s.command.Temp = t.TempDir()
	s.command.Bounds = Bounds{Tasks: 20, Memory: 40 << 20, Disk: 4 << 20}
	s.expect("for i in 1 2 3 4 5; do sleep .3 & done; head -c 1M /dev/zero > w/small; wait", "")
	s.isStopped("for i in $(seq 30); do sleep 60 & done; wait", "20 processes")
	s.isStopped("$ACT hold", "40 MiB of memory")
}

func TestTheKernelRefusesProcessesPastTheBound(t *testing.T) {
	if !kernelAtLeast(6, 14) {
		t.Skip("a pid namespace has no bound of its own before Linux 6.14")
	}
	s := newStage(t, Full)
	s.command.Bounds.Tasks = 20
	s.expect("cat /proc/sys/kernel/pid_max; awk '/processes/ {print $3, $4}' /proc/self/limits", "384\n84 84")
}

// The file system is the test's own, so that nothing else changes its free space.
func TestBoundsOnTheDisk(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	s := newStage(t, Full)
	s.scratch = s.mount("../home", "tmpfs", "size=16m")
	if s.confine(); !HoldsLayers(s.scratch, s.command.Scope) {
		t.Skip("this kernel's tmpfs has no extended attributes")
	}
	s.command.Temp = makeDir(s, "../home/tmp")
	s.isStopped("head -c 12M /dev/zero > w/large; sleep 60", "fill the disk")
	s.command.Bounds.Disk = 2 << 20
	s.expect("head -c 1M /dev/zero > w/small", "")
	s.isStopped("head -c 3M /dev/zero > w/large", "more than 2 MiB")
	s.isStopped("head -c 3M /dev/zero > /tmp/large; sleep 60", "more than 2 MiB")
}
