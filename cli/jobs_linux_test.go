package cli_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/test/testneed"
)

// newJobStudio has the agent start a job that writes a draft and leaves a daemon. Both have the mark in their command lines.
func newJobStudio(t *testing.T) (c *console, mark string) {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	mark = rand.Text()
	command := "echo half > drafts/half.md; setsid sh -c 'touch /tmp/up; sleep 600; : " + mark + "' & wait"
	return newStudio(t, "shell: {mainAgent: true}",
		scripted.Use("Bash", fmt.Sprintf(`{"command":%q,"run_in_background":true}`, command)),
		scripted.Use("Bash", `{"command":"until test -e /tmp/up; do sleep .02; done"}`), scripted.Say("It runs.")).console(), mark
}

// processesWith returns the /proc folders of the live processes whose command lines hold a text.
func processesWith(text string) (found []string) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range lines {
		if line, _ := os.ReadFile(path); strings.Contains(string(line), text) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func TestChatShowsForwardsAndStopsAJob(t *testing.T) {
	c, mark := newJobStudio(t)
	c.resize(120, 40)
	exits := c.spawn(c.tty, "chat", "--agent", "agent.yaml", "go")
	c.sees("Started job-1", "It runs.")
	c.until("the status line", &c.shown, func() bool { return strings.Contains(c.shown.String(), "1 job running") })
	c.types("/jobs\r")
	c.sees("(running for")
	port := testneed.FreePort(t)
	c.types("/forward " + port + "\r")
	c.sees("Port " + port + " of the sandbox is open at http://127.0.0.1:")
	c.types("/jobs stop job-1\r")
	c.sees("(stopped)")
	if left := processesWith(mark); left != nil {
		t.Errorf("the stopped job left %v", left)
	}
	c.types("/exit\r")
	exits(0)
	c.drafted("half.md", "")
}

func TestARunSaysWhichJobsItStopped(t *testing.T) {
	c, _ := newJobStudio(t)
	c.spawn(c.tty, "run", "--agent", "agent.yaml", "go")(0)
	c.sees("stopped these background jobs", "job-1")
	c.drafted("half.md", "")
}

func TestKillingCorralLeavesNoJobAndLandsNothing(t *testing.T) {
	c, mark := newJobStudio(t)
	exits := c.spawn(c.tty, "chat", "--agent", "agent.yaml", "go")
	c.sees("It runs.")
	var launchers []string
	for _, dir := range processesWith("corral-launcher") {
		if status, _ := os.ReadFile(dir + "/status"); strings.Contains(string(status), fmt.Sprintf("PPid:\t%d\n", c.child.Pid)) {
			launchers = append(launchers, dir)
		}
	}
	if len(processesWith(mark)) < 2 || len(launchers) != 2 {
		t.Fatalf("want the job, its daemon, its launcher and the network's; found %v and %v", processesWith(mark), launchers)
	}
	if err := c.child.Kill(); err != nil {
		t.Fatal(err)
	}
	exits(-1)
	c.until("the processes to end", &c.shown, func() bool {
		left := strings.Join(processesWith("corral-launcher"), " ") + " "
		return processesWith(mark) == nil && !strings.Contains(left, launchers[0]+" ") && !strings.Contains(left, launchers[1]+" ")
	})
	c.drafted("half.md", "")
}

func TestAJobAsksForAHostWhileTheChatIsIdle(t *testing.T) {
	if err := sandbox.Probe(sandbox.Full); err != nil {
		testneed.Missing(t, err.Error())
	}
	testneed.Program(t, "curl")
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reply-", requests.Add(1)) }))
	defer server.Close()
	for key, want := range map[string]int32{"n": 0, "y": 1} {
		requests.Store(0)
		command := "until test -e drafts/go; do sleep .02; done; curl -sS --noproxy '' " + server.URL
		s := newStudio(t, "shell: {mainAgent: true}", scripted.Use("Bash", fmt.Sprintf(`{"command":%q,"run_in_background":true}`, command)), scripted.Say("It runs."))
		c := s.console()
		c.resize(120, 40)
		exits := c.spawn(c.tty, "chat", "--agent", "agent.yaml", "go")
		c.sees("It runs.")
		c.put("drafts/go", "")
		c.sees("wants to reach", asksForYes)
		c.types(key + "\r")
		c.sees("exited")
		c.types("go on\r")
		c.sees(map[string]string{"n": "is not an allowed host", "y": "reply-1"}[key], "All done.")
		if got := requests.Load(); got != want {
			t.Errorf("after %q the server had %d requests, want %d", key, got, want)
		}
		c.types("/exit\r")
		exits(0)
	}
}
