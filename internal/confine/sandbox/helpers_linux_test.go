package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/test/testneed"
)

const canary = "CANARY"

// TestMain lets a script run the test binary as "$ACT", for what no shell can do.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "act" {
		if err := act(os.Args[2], os.Args[3:]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		syscall.Exit(0) // os.Exit waits a second under the race detector
	}
	os.Exit(m.Run())
}

func act(what string, args []string) error {
	switch what {
	case "send":
		return send(args[0], args[1])
	case "serve":
		listener, err := net.Listen(args[0], args[1])
		if err != nil {
			return err
		}
		defer listener.Close()
		return send(args[0], listener.Addr().String())
	case "pair":
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		return unix.Sendto(pair[0], []byte(canary), 0, &unix.SockaddrUnix{Name: args[0]})
	case "type":
		return unix.IoctlSetPointerInt(0, unix.TIOCSTI, 'x')
	case "nest":
		child := exec.Command("true")
		child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return child.Run()
	case "rename":
		return unix.Rename(args[0], args[1])
	case "exchange":
		return unix.Renameat2(unix.AT_FDCWD, args[0], unix.AT_FDCWD, args[1], unix.RENAME_EXCHANGE)
	case "hold":
		held := bytes.Repeat([]byte{1}, 48<<20)
		time.Sleep(time.Minute)
		runtime.KeepAlive(held)
	case "host":
		return host(Level(args[0]), args[1], args[2])
	}
	return errors.ErrUnsupported
}

func send(network, address string) error {
	conn, err := net.Dial(network, address)
	if err != nil {
		return err
	}
	_, err = io.WriteString(conn, canary)
	return errors.Join(err, conn.Close())
}

// host stands for Corral: it runs a script that may write in one folder, once its own input has ended.
func host(level Level, dir, script string) error {
	_, _ = io.Copy(io.Discard, os.Stdin)
	process, err := Start(context.Background(), Command{
		Args: []string{"sh", "-c", script}, Env: SystemEnv(), Dir: dir, Stdout: os.Stdout, Stderr: os.Stdout,
		Confinement: Confinement{Level: level, Writable: []string{dir}},
	})
	if err != nil {
		return err
	}
	return process.Wait()
}

var probes = map[Level]func() error{
	Full:    sync.OnceValue(func() error { return Probe(Full) }),
	Reduced: sync.OnceValue(func() error { return Probe(Reduced) }),
	Off:     func() error { return nil },
}

func need(t testing.TB, level Level) {
	t.Helper()
	if err := probes[level](); err != nil {
		testneed.Missing(t, err.Error())
	}
}

// stage is a project with a writable folder w and a read-only one r, and a folder outside it.
type stage struct {
	testing.TB
	project, outside string
	config           scope.Config
	command          Command
	abi              int
	report           Report
	err              error    // of the last command
	direct           bool     // it has no layers, like a server
	refused          []string // the last command's changes that were not ordinary, so that none landed
	scratch          string   // where the layers are made
}

func newStage(t testing.TB, level Level) *stage {
	t.Helper()
	need(t, level)
	top := realPath(t.TempDir())
	t.Cleanup(func() { _ = RemoveAll(top) })
	s := &stage{TB: t, project: top + "/project", outside: top + "/outside", scratch: top, abi: landlockABI()}
	s.config = scope.Config{Project: s.project, Writable: []string{"w"}, Readable: []string{"r"}, Denied: []string{"w/sub/key", "r/key", "w/private"}}
	s.command = Command{Dir: s.project, Confinement: Confinement{Level: level, ReadOnly: []string{testBinary(t)}}}
	s.command.Env = []string{"PATH=/usr/bin:/bin", "ACT=" + testBinary(t) + " act", "OUT=" + s.outside, "HOME=" + top}
	for _, name := range []string{"../outside/secret", "w/.env", "w/sub/key", "w/private/note", "r/key", "loose"} {
		s.write(name, canary)
	}
	s.write("w/sub/plain", "plain")
	s.write("r/plain", "plain")
	return s
}

func testBinary(t testing.TB) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *stage) path(name string) string { return filepath.Join(s.project, name) }

func (s *stage) write(name, text string) {
	s.Helper()
	must(s, os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	must(s, os.WriteFile(s.path(name), []byte(text), 0o755))
}

func (s *stage) read(name string) string {
	text, _ := os.ReadFile(s.path(name))
	return string(text)
}

func (s *stage) has(name string) bool {
	_, err := os.Lstat(s.path(name))
	return err == nil
}

// confine makes the scope once, so that later commands use what it remembers.
func (s *stage) confine() {
	s.Helper()
	if s.command.Scope == nil {
		var err error
		s.command.Scope, err = scope.New(s.config)
		must(s, err)
		s.command.Survey = NewSurvey(s.command.Scope, s.command.Level, s.command.Toolchains)
	}
}

// run returns a script's output, and whether it succeeded.
func (s *stage) run(script string) (string, bool) {
	s.Helper()
	return s.runThen(script, func() {})
}

// runThen is run with a step between the script's end and the landing of its changes.
func (s *stage) runThen(script string, beforeLanding func()) (string, bool) {
	s.Helper()
	s.confine()
	var output bytes.Buffer
	command := s.command
	command.Args, command.Stdout, command.Stderr = []string{"sh", "-c", script}, &output, &output
	defer s.addScratch(&command)()
	wait, err := launchFor(s.Context(), s.abi, "/bin/sh", command)
	must(s, err)
	s.report, s.err = wait()
	beforeLanding()
	s.land()
	return output.String(), s.err == nil && s.refused == nil
}

func (s *stage) addScratch(command *Command) (remove func()) {
	if s.direct {
		return func() {}
	}
	dir, err := os.MkdirTemp(s.scratch, "scratch")
	must(s, err)
	command.Scratch = dir
	return func() { must(s, RemoveAll(dir)) }
}

// land stands for a guard with nobody to ask.
func (s *stage) land() {
	s.Helper()
	s.refused = nil
	if len(s.report.Layers) == 0 {
		return
	}
	seen := s.report.Layers[0].Layout
	list, err := changes.Command{Layers: s.report.Layers, Began: s.report.Began, Unseen: seen.Unseen}.Read(s.Context())
	if err != nil {
		s.refused = []string{err.Error()}
	}
	if len(list) == 0 {
		return
	}
	for i, class := range s.command.Scope.Classify(changes.ForScope(list), seen.Additions()) {
		if class != scope.Ordinary {
			s.refused = append(s.refused, s.command.Scope.Display(list[i].Path))
		}
	}
	if s.refused == nil {
		landing := changes.NewLanding(list)
		must(s, errors.Join(landing.Stage(s.Context()), landing.Swap(s.Context()), landing.Sweep(true)))
	}
}

func (s *stage) succeeds(script string) bool {
	s.Helper()
	_, ok := s.run(script)
	return ok
}

func (s *stage) leaks(script string) bool {
	s.Helper()
	output, _ := s.run(script)
	return strings.Contains(output, canary)
}

func (s *stage) expect(script, want string) {
	s.Helper()
	if got, ok := s.run(script); !ok || strings.TrimSpace(got) != want {
		s.Errorf("%s\nsucceeded: %v, refused %q, output %q, want %q", script, ok, s.refused, got, want)
	}
}

// unconfined runs a script as the user would.
func (s *stage) unconfined(script string) string {
	s.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = s.project, s.command.Env
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}
