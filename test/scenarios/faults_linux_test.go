package scenarios

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
)

// alone reports whether the test has a process to itself. If not, it runs the test in as many as are asked for, at once.
func alone(t *testing.T, processes int, env ...string) bool {
	if os.Getenv("CORRAL_TEST_ALONE") == t.Name() {
		return true
	}
	var group sync.WaitGroup
	for range processes {
		group.Go(func() {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(append(os.Environ(), env...), "CORRAL_TEST_ALONE="+t.Name())
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
	group.Wait()
	return false
}

func TestOnAFullDiskNoCallRunsUnrecordedAndTheRunResumes(t *testing.T) {
	if !alone(t, 1) {
		return
	}
	var roomy syscall.Rlimit
	same(t, "error", syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy), nil)
	payments, s := 0, newStage(t, scripted.Use("pay", `{}`))
	s.options.Tools = []corral.Tool{counter(corral.ToolInfo{Name: "pay"}, &payments)}
	s.options.Hooks = []corral.Hook{func(context.Context, corral.Call) (corral.HookResult, error) {
		return corral.HookResult{}, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: roomy.Max})
	}}
	got := s.run("the walrus")
	same(t, "error", syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy), nil)
	same(t, "verdict", got.verdicts(), "record")
	same(t, "status", got.last().Status, corral.Failed)

	same(t, "payments on the full disk", payments, 0)
	s.session.Continue, s.options.Hooks = true, nil
	same(t, "status once resumed", s.run("").last().Status, corral.Finished)
	holds(t, lastRequest(s).Text(), "walrus")
	same(t, "payments", payments, 1)
}

func TestWithAHomeThatCannotBeWrittenNothingStarts(t *testing.T) {
	s := newStage(t)
	s.home = "/proc/self/corral" // read-only even to root
	if _, err := s.agent().Start(t.Context(), s.session); err == nil || !strings.Contains(err.Error(), "/corral") {
		t.Errorf("got %v", err)
	}
	same(t, "requests", len(s.model.Requests()), 0)
}

func TestACallInAStreamThatIsCutOrStallsDoesNotRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	pay := scripted.Use("pay", `{}`)
	cut, stalled := pay, pay
	cut.Cut, stalled.Stall, stalled.Before = true, true, func() { time.AfterFunc(50*time.Millisecond, cancel) }
	payments, s := 0, newStage(t, cut, pay, stalled)
	s.options.Tools = []corral.Tool{counter(corral.ToolInfo{Name: "pay"}, &payments)}
	same(t, "interrupted", errors.Is(send(ctx, s.start(), "go").err, context.Canceled), true)
	same(t, "payments", payments, 1)
}

func TestSeveralProcessesOnOneHomeLoseNothing(t *testing.T) {
	const processes, runsEach = 4, 5
	home := t.TempDir()
	if alone(t, processes, "CORRAL_TEST_HOME="+home) {
		s := newStage(t, writeTurn("drafts/b.md", "x"))
		s.home = os.Getenv("CORRAL_TEST_HOME")
		for range runsEach {
			s.session.Resume = ""
			s.session.Resume = s.run("go").last().Run
			same(t, "status once resumed", s.run("again").last().Status, corral.Finished)
		}
		return
	}
	transcripts, _ := filepath.Glob(filepath.Join(home, "agents/trial/runs/*/transcript.jsonl"))
	same(t, "runs", len(transcripts), processes*runsEach)
}

func TestClosedSessionsLeaveNoGoroutineDescriptorOrChild(t *testing.T) {
	if !alone(t, 1) {
		return
	}
	s := newStage(t, readTurn("drafts/a.md"), delegate("helper", "help", scripted.Use("Grep", `{"pattern":"water"}`)))
	url, stop, err := s.model.Listen()
	same(t, "error", err, nil)
	defer stop()
	s.spec.Subagents = helper("Grep")
	s.spec.MCPServers = map[string]corral.MCPServer{"brief": {Command: "true"}}
	agent, err := corral.New(s.spec, corral.Options{Project: s.project, Home: s.home, Endpoint: corral.Endpoint{URL: url}})
	same(t, "error", err, nil)
	held := func() int {
		descriptors, _ := os.ReadDir("/proc/self/fd")
		return len(descriptors) + runtime.NumGoroutine()
	}
	before := held()

	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			session, err := agent.Start(t.Context(), corral.SessionOptions{})
			if err == nil {
				err = errors.Join(send(t.Context(), session, "go").err, session.Close())
			}
			same(t, "error", err, nil)
		})
	}
	group.Wait()
	for patience := time.Now().Add(30 * time.Second); held() > before && time.Now().Before(patience); {
		time.Sleep(10 * time.Millisecond) // the server's ends of the connections close by themselves
	}
	same(t, "left over", max(held()-before, 0), 0)
	_, err = syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
	same(t, "no child", errors.Is(err, syscall.ECHILD), true)
}

func TestARetryThatCannotBeRecordedStaysOpenAndIsNotDenied(t *testing.T) {
	if !alone(t, 1) {
		return
	}
	var roomy syscall.Rlimit
	same(t, "error", syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy), nil)
	b := newBank(t, true)
	b.crashDuring(payOut("60"))
	b.options.Hooks = []corral.Hook{func(context.Context, corral.Call) (corral.HookResult, error) {
		return corral.HookResult{}, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Max: roomy.Max})
	}}
	got := b.goOn()
	same(t, "error", syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy), nil)
	same(t, "verdicts and warnings", got.verdicts()+got.text(corral.Warning), "")
	same(t, "attempts on the full disk", b.attempts(), "a")
	b.options.Hooks = nil
	b.goOn()
	same(t, "attempts", b.attempts(), "aa")
}
