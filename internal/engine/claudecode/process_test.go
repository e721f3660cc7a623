//go:build unix

package claudecode

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// greeting is the part of a fake CLI that passes the handshake and takes the prompt.
const greeting = `read -r _
echo '{"type":"control_response","response":{"response":{"claude_code_version":"9.9.9","hook_on_failure_supported":true}}}'
read -r _
echo '{"type":"system","subtype":"init","tools":["Task","Read","mcp__crm__lookup"]}'
echo '{"type":"result"}'
read -r _
`

func TestAMissingCLI(t *testing.T) {
	_, err := newEngine(configFor(filepath.Join(t.TempDir(), "claude"), ""))
	if err == nil || !strings.Contains(err.Error(), "CORRAL_CLAUDE") || !strings.Contains(err.Error(), "npm install") {
		t.Error(err)
	}
}

func TestAnAddressWithNoScheme(t *testing.T) {
	_, err := newEngine(configFor("sh", "localhost:11434"))
	if err == nil || !strings.Contains(err.Error(), "ANTHROPIC_BASE_URL") {
		t.Error(err)
	}
}

func TestACLIThatMisbehaves(t *testing.T) {
	for script, want := range map[string]string{
		`echo "error: unknown option '--tools='" >&2; exit 1`:                                                       "unknown option '--tools='; the version tested is " + Tested,
		`echo '{"type":"control_response","response":{"response":{"claude_code_version":"2.0.1"}}}'; exec sleep 60`: "(version 2.0.1): it is too old",
		`echo Welcome; exec sleep 60`: `not its protocol's JSON: "Welcome"`,
		greeting + `echo '{"type":"system","subtype":"init","tools":["Task"]}'; exec sleep 60`: "not offer the tools Read;",
		greeting + `echo '{"type":'; exec sleep 60`:                                            "not its protocol's JSON",
		greeting + `echo 'out of memory' >&2; exit 3`:                                          "3 attempts: the Claude Code CLI ended (exit status 3): out of memory",
		greeting + `echo '{"type":"system","subtype":"init","tools":["Bash"]}'; exec sleep 60`: "not Corral's: Bash",
	} {
		r := newFakeRig(t, script)
		temp := t.TempDir()
		t.Setenv("TMPDIR", temp)
		if _, err := r.try(user("Begin.")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left, _ := os.ReadDir(temp); len(left) > 0 || syscall.Kill(r.pids()[0], 0) == nil {
			t.Errorf("the CLI or its files are left: %v", left)
		}
	}
}

func TestARelativeTemporaryFolder(t *testing.T) {
	r := newFakeRig(t, `test -d "$HOME" && echo found >&2`)
	t.Chdir(r.dir)
	t.Setenv("TMPDIR", ".")
	if _, err := r.try(user("Begin.")); err == nil || !strings.Contains(err.Error(), "found") {
		t.Error(err)
	}
}

func TestALineOf16MB(t *testing.T) {
	r := newFakeRig(t, greeting+`cat "$RIG/reply"; exec sleep 60`)
	text := strings.Repeat("tide", 4<<20)
	r.write("reply", `{"type":"novelty","message":"of another type","error":{}}
{"type":"stream_event","event":{"type":"message_start"}}
{"type":"stream_event","event":{"type":"content_block_start","content_block":{"type":"text","text":"`+text+`"}}}
{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"end_turn"}}}
`)
	if got := r.next(user("Begin.")).Message.Text(); got != text {
		t.Errorf("got %d bytes", len(got))
	}
}

func TestCancellingAWriteThatIsNotRead(t *testing.T) {
	r := newFakeRig(t, "exec sleep 600")
	r.Prefix.System, r.Messages = strings.Repeat("x", 1<<20), []*convo.Message{user("Begin.")}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := r.thread.Next(ctx, r.Request, r)
		done <- err
	}()
	eventually(t, "the CLI started", func() bool { return len(r.pids()) > 0 })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestTheCLIOutlivesTheGoroutineThatStartedIt(t *testing.T) {
	r := newRig(t, "", read)
	replies := make(chan engine.Reply)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		reply, _ := r.try(user("Begin."))
		replies <- reply
	}()
	r.next(results(<-replies, false, "x"))
	r.wantCounts(1, 2)
}

func TestTheCLIDiesWithCorral(t *testing.T) {
	if binary := os.Getenv("CORRAL_TEST_HOST_OF"); binary != "" {
		r := &rig{T: t, thread: &thread{config: config{configFor(binary, ""), binary}}}
		r.Prefix = prefix()
		r.next(user("Begin."))
	}
	r := newFakeRig(t, "exec sleep 600")
	host := exec.Command(os.Args[0], "-test.run=^TestTheCLIDiesWithCorral$")
	host.Env = append(os.Environ(), "CORRAL_TEST_HOST_OF="+r.path("claude"), "TMPDIR="+r.dir)
	r.must(host.Start())
	eventually(t, "the CLI started", func() bool { return len(r.pids()) > 0 })
	t.Setenv("TMPDIR", r.dir)
	homesAfterARun := func() int {
		_, _ = newFakeRig(t, "exit 1").try(user("Begin."))
		homes, _ := filepath.Glob(r.path(homePrefix + "*"))
		return len(homes)
	}
	if homesAfterARun() != 1 {
		t.Error("another run removed a home that is in use")
	}
	r.must(host.Process.Kill())
	_ = host.Wait()
	if homesAfterARun() != 0 {
		t.Error("the next run left the dead one's home")
	}
	eventually(t, "the CLI died", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.pids()[0]))
		return syscall.Kill(r.pids()[0], 0) != nil || strings.Contains(string(status), ") Z ")
	})
}
