package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/netrule"
)

// stubborn ignores signals and leaves a detached child. Each process holds the output open while it lives.
const stubborn = `trap '' TERM INT HUP; setsid sh -c '(echo up; exec sleep 600) & sleep 600' & `

func forEachLevel(t *testing.T, test func(*testing.T, *stage)) {
	for _, level := range []Level{Full, Reduced, Off} {
		t.Run(string(level), func(t *testing.T) { test(t, newStage(t, level)) })
	}
}

func awaitUp(t *testing.T, output io.Reader) {
	t.Helper()
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "up\n" {
		t.Fatalf("got %q, %v", line, err)
	}
}

// awaitEnd returns only when no process holds the pipe any more.
func awaitEnd(t *testing.T, output *os.File) {
	t.Helper()
	must(t, output.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("part of the tree lives on: %v", err)
	}
}

func pipe(t *testing.T) (r, w *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { r.Close(); w.Close() })
	return r, w
}

func TestTheTreeEnds(t *testing.T) {
	forEachLevel(t, func(t *testing.T, s *stage) {
		for _, ending := range []string{"stop", "cancel", "exit"} {
			ctx, cancel := context.WithCancel(t.Context())
			output, theirOutput := pipe(t)
			theirInput, input := pipe(t)
			command := s.command
			command.Args, command.Stdin, command.Stdout = []string{"sh", "-c", stubborn + "read line; exit 7"}, theirInput, theirOutput
			process, err := Start(ctx, command)
			must(t, err)
			theirOutput.Close()
			awaitUp(t, output)
			map[string]func(){"stop": process.Stop, "cancel": cancel, "exit": func() { input.Close() }}[ending]()
			err = process.Wait()
			if exit, ok := errors.AsType[*exec.ExitError](err); ending == "exit" && (!ok || exit.ExitCode() != 7) || ending != "exit" && !errors.Is(err, context.Canceled) {
				t.Errorf("%s: %v", ending, err)
			}
			awaitEnd(t, output)
			cancel()
		}
	})
}

func TestTheTreeEndsWhenTheHostIsKilled(t *testing.T) {
	forEachLevel(t, func(t *testing.T, s *stage) {
		output, theirs := pipe(t)
		host := exec.Command(testBinary(t), "act", "host", string(s.command.Level), s.path("w"), stubborn+"sleep 600")
		host.Stdout, host.Env = theirs, append([]string{"TMPDIR=" + s.outside}, s.command.Env...)
		must(t, host.Start())
		theirs.Close()
		awaitUp(t, output)
		must(t, host.Process.Kill())
		_ = host.Wait()
		awaitEnd(t, output)
	})
}

func TestAProgramCannotKillItsLauncher(t *testing.T) {
	for _, level := range []Level{Full, Reduced} {
		if level == Full || landlockABI() >= abiScopes {
			newStage(t, level).expect("kill -9 $PPID 2>/dev/null; sleep 0.05; echo alive", "alive")
		}
	}
}

func copyTestBinary(t *testing.T, dir string, mode os.FileMode) string {
	data, err := os.ReadFile(testBinary(t))
	must(t, err)
	path := filepath.Join(dir, "copy.test")
	must(t, os.WriteFile(path, data, mode))
	return path
}

func TestAHostThatIsUnreadableAndDeleted(t *testing.T) {
	forEachLevel(t, func(t *testing.T, s *stage) {
		binary := copyTestBinary(t, s.outside, 0o111)
		host := exec.Command(binary, "act", "host", string(s.command.Level), s.path("w"), "echo ran")
		var output strings.Builder
		theirs, input := pipe(t)
		host.Stdin, host.Stdout = theirs, &output
		must(t, host.Start())
		must(t, errors.Join(os.Remove(binary), input.Close()))
		if err := host.Wait(); err != nil || output.String() != "ran\n" {
			t.Errorf("%v: %s", err, &output)
		}
	})
}

func TestAStartLeavesTheHostAsItWas(t *testing.T) {
	s := proxyStage(t, "example.invalid")
	state := func() string {
		open, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0)
		must(t, err)
		return fmt.Sprintf("%d descriptors, dumpable %d", len(open), dumpable)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or a finaliser could hide a leak
	s.expect("true", "")
	before := state()
	for range 5 {
		s.expect("true", "")
	}
	if after := state(); after != before || !strings.HasSuffix(after, "dumpable 1") {
		t.Errorf("before: %s; after: %s", before, after)
	}
}

func TestOnlyTheGivenVariablesArrive(t *testing.T) {
	t.Setenv("HOST_TOKEN", canary)
	forEachLevel(t, func(_ *testing.T, s *stage) {
		s.command.Env = append(append(SystemEnv(), "GIVEN=first"), "GIVEN=last")
		s.expect("env | grep -e CANARY -e CORRAL_L -e GOMAXPROCS -e GIVEN", "GIVEN=last")
	})
}

func TestStartSaysWhatIsWrong(t *testing.T) {
	hosts, err := netrule.Parse([]string{"example.com"})
	must(t, err)
	need(t, Full)
	need(t, Reduced)
	for want, command := range map[string]Command{
		"no program":         {},
		"not found":          {Args: []string{"no-such-program"}},
		"NUL":                {Args: []string{"true", "a\x00b"}},
		"/no/such/grant":     {Args: []string{"true"}, Confinement: Confinement{ReadOnly: []string{"/no/such/grant"}}},
		"/no/such/folder":    {Args: []string{"true"}, Dir: "/no/such/folder", Confinement: Confinement{Level: Reduced}},
		"cannot allow hosts": {Args: []string{"true"}, Confinement: Confinement{Level: Reduced, Hosts: hosts}},
		"not a level":        {Args: []string{"true"}, Confinement: Confinement{Level: "half"}},
	} {
		command.Env = SystemEnv()
		if _, err := Start(t.Context(), command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Root and an ordinary user take different paths through the kernel's checks.
func TestAllAsAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("already an ordinary user")
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "corral-")
	must(t, err)
	t.Cleanup(func() { must(t, RemoveAll(dir)) })
	must(t, os.Chown(dir, nobody, nobody))
	command := exec.Command(copyTestBinary(t, dir, 0o755))
	command.Dir, command.Env = dir, []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "CORRAL_TEST_ALL=" + os.Getenv("CORRAL_TEST_ALL")}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
