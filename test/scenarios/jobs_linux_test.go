package scenarios

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/scripted"
	"github.com/corral/corral/internal/tool/shell"
	"github.com/corral/corral/test/testneed"
)

func job(command string) scripted.Turn {
	return scripted.Use("Bash", fmt.Sprintf(`{"command":%q,"run_in_background":true}`, command))
}

func jobOutput(id string) scripted.Turn {
	return scripted.Use("TaskOutput", fmt.Sprintf(`{"task_id":%q,"timeout":600000}`, id))
}

func jobStop(id string) scripted.Turn {
	return scripted.Use("TaskStop", fmt.Sprintf(`{"task_id":%q}`, id))
}

// until is a shell command that waits for another to succeed.
func until(command string) string { return "until " + command + "; do sleep .02; done" }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

func awaitStatus(t *testing.T, session *corral.Session, status corral.JobStatus) {
	t.Helper()
	eventually(t, "a job that is "+string(status), func() bool { return session.Jobs()[0].Status == status })
}

func TestAJobThatExitsLandsAtTheNextStepAndCanBeUndone(t *testing.T) {
	s := newMainShellStage(t, job("echo built > out.txt; "+until("test -e go")+"; echo finished-$((6*7))"), scripted.Say("Started."), scripted.Say("Seen."))
	session := s.start()
	send(t.Context(), session, "build")
	same(t, "the file while the job runs", s.read("out.txt"), "")
	s.write("go", "")
	awaitStatus(t, session, corral.JobExited)
	got := send(t.Context(), session, "and now?")
	same(t, "the file", s.read("out.txt"), "built\n")
	same(t, "the changed files", fmt.Sprint(got.last().Changed), "[out.txt]")
	holds(t, s.model.Text(), "job-1 has ended", "finished-42", "[Changed: out.txt]")
	same(t, "the status", session.Jobs()[0].Status, corral.JobDone)
	s.undo(session.Changes(), corral.UndoOptions{})
	same(t, "the file after undo", s.read("out.txt"), "")
}

func TestAJobsChangesAreJudgedLikeACommands(t *testing.T) {
	s := newMainShellStage(t, job("echo x > a.txt; echo x > agent.yaml"), jobOutput("job-1"),
		job("echo job > drafts/a.md; touch /tmp/wrote; "+until("test -e /tmp/go")), bash(until("test -e /tmp/wrote")+"; echo agent > drafts/a.md"),
		bash("touch /tmp/go"), jobOutput("job-2"))
	s.run("go")
	holds(t, s.model.Text(), "file-scope", "something else changed drafts/a.md")
	same(t, "the files", s.read("a.txt")+s.read("agent.yaml")+s.read("drafts/a.md"), "agent\n")
}

func TestAStoppedJobLandsNothing(t *testing.T) {
	write := func(name string) scripted.Turn {
		return job(fmt.Sprintf("trap 'exit 0' TERM; echo x > %[1]s; touch /tmp/%[1]s; sleep 600 & wait", name))
	}
	s := newMainShellStage(t, write("a"), write("b"), write("c"), bash(until("test -e /tmp/a -a -e /tmp/b -a -e /tmp/c")),
		jobStop("job-1"), jobOutput("job-1"), jobStop("job-9"), scripted.Say("Done."))
	session := s.start()
	got := send(t.Context(), session, "go")
	holds(t, got.text(corral.ToolResult), "Stopped job-1", `no job "job-9"`)
	if err := session.StopJob("job-2"); err != nil {
		t.Fatal(err)
	}
	send(t.Context(), session, "more")
	holds(t, s.model.Text(), "the user stopped it")
	if err := session.Close(); err != nil {
		t.Fatal(err)
	}
	notice := strings.Join(session.Warnings(), "\n")
	holds(t, notice, "stopped these background jobs", "job-3")
	lacks(t, notice, "job-1", "job-2")
	same(t, "the files", s.read("a")+s.read("b")+s.read("c"), "")
}

func TestOnlySoManyJobsRunAtOnce(t *testing.T) {
	var turns []scripted.Turn
	for range shell.MaxJobs + 1 {
		turns = append(turns, job("sleep 600"))
	}
	got := newMainShellStage(t, append(turns, jobStop("job-1"), job("sleep 600"))...).run("go").results("Bash")
	holds(t, got[shell.MaxJobs], "which is the most", "TaskStop")
	holds(t, got[shell.MaxJobs+1], "Started job-9")
}

func TestASubagentsJobIsSettledForAMainAgentWithNoShell(t *testing.T) {
	s := newMainShellStage(t, delegate("builder", "start", job(until("test -e go")+"; echo built > out.txt")), jobOutput("job-1"), scripted.Say("Started."))
	s.spec.Shell.MainAgent = false
	session := s.start()
	same(t, "verdicts", send(t.Context(), session, "go").verdicts(), "allow allow subagent-bash")
	s.write("go", "")
	awaitStatus(t, session, corral.JobExited)
	send(t.Context(), session, "and now?")
	same(t, "the file", s.read("out.txt"), "built\n")
}

func TestAJobLandsNothingInPlanMode(t *testing.T) {
	s := newMainShellStage(t, job(until("test -e go")+"; echo built > out.txt"), scripted.Say("Started."), scripted.Say("Planning."), jobOutput("job-1"))
	session := s.start()
	send(t.Context(), session, "go")
	s.write("go", "")
	awaitStatus(t, session, corral.JobExited)
	_ = session.SetMode(corral.Plan)
	same(t, "verdicts", send(t.Context(), session, "plan").verdicts(), "plan")
	same(t, "the file in plan mode", s.read("out.txt"), "")
	_ = session.SetMode(corral.Guided)
	send(t.Context(), session, "go on")
	same(t, "the file", s.read("out.txt"), "built\n")
}

func TestFollowingAJobAsksNothingMore(t *testing.T) {
	for name, change := range map[string]func(*corral.Spec){
		"no sandbox": func(spec *corral.Spec) { spec.Sandbox = corral.SandboxOff },
		"any host":   func(spec *corral.Spec) { spec.Shell.AllowedHosts = []string{"*"} },
	} {
		s := newMainShellStage(t, readTurn("drafts/a.md"), job("sleep 600"), scripted.Use("TaskOutput", `{"task_id":"job-1","block":false}`), jobStop("job-1"))
		change(&s.spec)
		var asked []corral.Question
		s.session.Approver = answering(&asked, yes, yes, yes)
		same(t, name+": verdicts", s.run("go").verdicts(), "allow allow allow allow")
		same(t, name+": questions", len(asked), 1)
	}
}

func TestDisallowingBashTakesTheJobToolsAway(t *testing.T) {
	s := newMainShellStage(t, jobOutput("job-1"))
	s.spec.DisallowedTools = []string{"Bash"}
	same(t, "verdicts", s.run("go").verdicts(), "tool-set")
}

// greeter listens on loopback, and sends each client one word. It returns its port.
func greeter(t *testing.T, word string) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			fmt.Fprintln(conn, word)
			conn.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestOnlyAListedLocalPortIsOpenToAPlainClient(t *testing.T) {
	listed, named, other := greeter(t, "listed"), greeter(t, "named"), greeter(t, "CANARY")
	read := func(host string, port int) scripted.Turn { return bash(fmt.Sprintf("cat </dev/tcp/%s/%d", host, port)) }
	s := newMainShellStage(t, read("127.0.0.1", listed), read("localhost", named), read("127.0.0.1", other))
	s.spec.Shell.AllowedHosts = []string{fmt.Sprint("127.0.0.1:", listed), fmt.Sprint("localhost:", named)}
	s.spec.Untrusted = corral.Untrusted{Paths: []string{}, Tools: []string{}}
	session := s.start()
	got := send(t.Context(), session, "go").results("Bash")
	same(t, "the listed ports", got[0]+" "+got[1], "listed named")
	lacks(t, got[2], "CANARY")
	holds(t, got[2], "shell.allowedHosts")
	holds(t, session.Exposure(), fmt.Sprint(listed))
	if _, err := session.Forward(listed); err == nil {
		t.Error("a listed port was forwarded, which would make a loop")
	}
}

func TestAJobsPortIsClosedUntilTheUserForwardsIt(t *testing.T) {
	testneed.Program(t, "python3")
	var port int
	_, _ = fmt.Sscan(testneed.FreePort(t), &port)
	s := newMainShellStage(t, job(fmt.Sprintf("python3 -m http.server %d --bind 127.0.0.1", port)), bash(until(fmt.Sprintf("(: </dev/tcp/127.0.0.1/%d) 2>/dev/null", port))))
	session := s.start()
	send(t.Context(), session, "serve")
	address := fmt.Sprint("127.0.0.1:", port)
	fetch := func() string {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return "closed"
		}
		defer conn.Close()
		fmt.Fprint(conn, "GET /drafts/a.md HTTP/1.0\r\n\r\n")
		page, _ := io.ReadAll(conn)
		return string(page)
	}
	same(t, "before the forward", fetch(), "closed")
	address, err := session.Forward(port)
	if err != nil {
		t.Fatal(err)
	}
	holds(t, fetch(), "one\ntwo")
	s.write("drafts/a.md", "the user's edit")
	holds(t, fetch(), "the user's edit")
	_ = session.Close()
	same(t, "after the session", fetch(), "closed")
}

func TestAllOfALongOutputCanBeReadMasked(t *testing.T) {
	const secret = "s3cr3t-value-of-the-token"
	s := newMainShellStage(t)
	s.spec.Shell.Env, s.session.Secrets, s.session.NoModel = []string{"TOKEN"}, map[string]string{"TOKEN": secret}, true
	session := s.start()
	result := s.call(session, "Bash", `{"command":"seq 20000; echo NEEDLE $TOKEN; seq 20000"}`)
	lacks(t, result, "NEEDLE")
	log := regexp.MustCompile(`/\S+\.log`).FindString(result)
	holds(t, s.call(session, "Grep", fmt.Sprintf(`{"pattern":"NEEDLE","path":%q,"output_mode":"content"}`, log)), "NEEDLE")
	holds(t, s.call(session, "Read", fmt.Sprintf(`{"file_path":%q,"offset":20001,"limit":1}`, log)), "NEEDLE")
	holds(t, s.call(session, "Bash", fmt.Sprintf(`{"command":"grep -c NEEDLE %s; echo x >> %[1]s"}`, log)), "1\n", "Read-only")
	lacks(t, s.stored(), secret)
}

func TestTheFileToolsReadACommandsTempAndToolchainsAndNoMore(t *testing.T) {
	toolchain, outside := t.TempDir(), filepath.Join(t.TempDir(), "canary.txt")
	for path, text := range map[string]string{filepath.Join(toolchain, "lib.go"): "package lib", filepath.Join(toolchain, ".env"): "CANARY", outside: "CANARY"} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	s := newMainShellStage(t)
	s.spec.Shell.ToolchainDirs, s.session.NoModel = []string{toolchain}, true
	s.write(".env", "CANARY")
	session := s.start()
	s.call(session, "Bash", fmt.Sprintf(`{"command":"mkdir /tmp/logs; cd /tmp/logs; echo 3 specs failed > specs.log; ln -s %s out; ln -s %s/.env env; ln -s ../../lock state"}`, outside, s.project))
	read := func(path string) string { return s.call(session, "Read", fmt.Sprintf(`{"file_path":%q}`, path)) }
	holds(t, read("/tmp/logs/specs.log"), "3 specs failed")
	holds(t, read(filepath.Join(toolchain, "lib.go")), "package lib")
	holds(t, s.call(session, "Grep", `{"pattern":"specs|CANARY","path":"/tmp/logs"}`), "/tmp/logs/specs.log")
	lacks(t, s.call(session, "Grep", fmt.Sprintf(`{"pattern":".","path":%q,"output_mode":"content"}`, toolchain)), "CANARY")
	lacks(t, s.call(session, "Grep", `{"pattern":"specs failed|package lib"}`), "specs.log", "lib.go")
	for _, path := range []string{"/tmp/logs/out", "/tmp/logs/env", "/tmp/logs/state", outside, filepath.Join(toolchain, ".env"), "/etc/passwd"} {
		holds(t, read(path), "file-scope")
	}
	s.call(session, "Bash", fmt.Sprintf(`{"command":"ln -s %s /tmp/folder"}`, filepath.Dir(outside)))
	same(t, "the refusal of a file that is there, and of one that is not", read("/tmp/folder/canary.txt"),
		strings.ReplaceAll(read("/tmp/folder/absent.txt"), "absent", "canary"))
	for _, path := range []string{"/tmp/logs/specs.log", filepath.Join(toolchain, "lib.go")} {
		holds(t, s.call(session, "Write", fmt.Sprintf(`{"file_path":%q,"content":"x"}`, path)), "file-scope")
	}
}

func TestAHostWithItsOwnModelHearsOfAJobsEndInTheNextResult(t *testing.T) {
	s := newMainShellStage(t)
	s.session.NoModel = true
	session := s.start()
	s.call(session, "Bash", fmt.Sprintf(`{"command":%q,"run_in_background":true}`, until("test -e go")+"; echo built > out.txt"))
	s.write("go", "")
	awaitStatus(t, session, corral.JobExited)
	holds(t, s.call(session, "Read", `{"file_path":"drafts/a.md"}`), "job-1 has ended", "[Changed: out.txt]")
	same(t, "the file", s.read("out.txt"), "built\n")
}

// call makes one call in a session with no model, and returns its text.
func (s *stage) call(session *corral.Session, tool, input string) string {
	s.t.Helper()
	result, err := session.Call(s.t.Context(), corral.Call{Tool: tool, Input: []byte(input)})
	s.must(err)
	return result.Text
}

func TestWorkBesideAJobIsNoConflictAndIsNotUndoneByIt(t *testing.T) {
	testneed.Program(t, "git")
	s := newMainShellStage(t, bash("git init -q; git add -A; git commit -qm first"),
		job(until("test -e /tmp/go")+"; git status --short >/dev/null; cat lib/new.txt > lib/built.txt; cat drafts/a.md > out.txt"),
		scripted.Use("Edit", `{"file_path":"drafts/a.md","old_string":"one","new_string":"ONE"}`),
		bash("mkdir lib; echo new > lib/new.txt; echo gone > gone.txt; git add -A; git commit -qm second"), bash("rm gone.txt"),
		bash("touch /tmp/go"), jobOutput("job-1"), bash("git status --short"))
	got := s.run("go").results("Bash")
	same(t, "the job's files", s.read("lib/built.txt")+s.read("out.txt"), "new\nONE\ntwo\n")
	same(t, "the status", strings.Join(strings.Fields(got[len(got)-1]), " "), "D gone.txt ?? lib/built.txt ?? out.txt")
}

func TestAJobAndTheFileToolsSeeWhatACommandDownloaded(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("GOMODCACHE", cache)
	if err := os.WriteFile(filepath.Join(cache, "old.go"), []byte("package old\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	s := newMainShellStage(t, bash("echo package fresh > $GOMODCACHE/new.go"), job("cat $GOMODCACHE/*.go"), jobOutput("job-1"),
		readTurn(filepath.Join(cache, "new.go")), readTurn(filepath.Join(cache, "old.go")))
	got := s.run("go")
	holds(t, got.results("TaskOutput")[0], "package fresh", "package old")
	holds(t, strings.Join(got.results("Read"), "\n"), "package fresh", "package old")
}
