package clients

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral"
	"github.com/corral/corral/test/testneed"
)

func TestThePythonSDKsClientIsAskedAndAnswers(t *testing.T) {
	r := newTrial(t, "askTools: [Edit]")
	r.env = append(r.env, "PYTHONPATH="+r.needs("CORRAL_TEST_PYTHON_MCP"))
	script, err := filepath.Abs("testdata/client.py")
	r.must(err)
	printed := r.output(0, r.program(testneed.Program(t, "python3"), "-B", script, r.self()))
	r.contains(printed, "asked: coder wants to call Edit app/a.txt", "error: True file: one", "error: False file: two")
	r.output(0, r.corral("runs verify"))
}

// connect starts `corral mcp serve` for a client that cannot ask.
func (r *trial) connect() *mcp.ClientSession {
	client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(r.Context(), &mcp.CommandTransport{Command: r.corral("mcp serve")}, nil)
	r.must(err)
	r.Cleanup(func() { client.Close() })
	return client
}

func TestAQuestionInTheMiddleOfACommandWaitsForTheApproveCommand(t *testing.T) {
	r := newTrial(t, "")
	client, done := r.connect(), make(chan error, 1)
	go func() {
		_, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "Bash", Arguments: map[string]string{"command": "echo true > app/.envrc"}})
		done <- err
	}()
	var listed string
	r.until("the question", func() string { return listed }, func() bool {
		listed = r.output(0, r.corral("approve"))
		return strings.Contains(listed, ".envrc")
	})
	r.lacks(r.read("app/.envrc"), "true")
	r.output(0, r.corral("approve "+strings.Fields(listed)[0]))
	r.must(<-done)
	r.contains(r.read("app/.envrc"), "true")
}

func TestTheQuestionAboutAJobsChangesReachesTheClient(t *testing.T) {
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		r := newTrial(t, "")
		options := &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			r.contains(request.Params.Message, ".envrc")
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": "Yes"}}, nil
		}}
		client, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(),
			&mcp.CommandTransport{Command: r.corral("mcp serve")}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
		r.must(err)
		t.Cleanup(func() { client.Close() })
		use := func(tool, input string) {
			ctx, cancel := context.WithTimeout(t.Context(), patience/6)
			defer cancel()
			_, err := client.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(input)})
			r.must(err)
		}
		use("Bash", `{"command":"sleep 1; echo true > app/.envrc","run_in_background":true}`)
		r.until("the job's change", func() string { return revision }, func() bool {
			use("Read", `{"file_path":"app/a.txt"}`)
			return r.read("app/.envrc") == "true\n"
		})
	}
}

// BenchmarkServedCall makes the same Read through `corral mcp serve` and through Session.Call, in turns.
// What it adds includes two trips through a pipe. The client only writes and reads a line, so that no SDK's time counts.
func BenchmarkServedCall(b *testing.B) {
	r := newTrial(b, "")
	input, server := json.RawMessage(`{"file_path":"app/a.txt"}`), r.corral("mcp serve")
	requests, err := server.StdinPipe()
	r.must(err)
	stdout, err := server.StdoutPipe()
	r.must(err)
	r.must(server.Start())
	defer func() { _, _ = requests.Close(), server.Wait() }()
	responses, id := bufio.NewScanner(stdout), 0
	fmt.Fprintln(requests, greeting)
	responses.Scan()
	agent, err := corral.Load(filepath.Join(r.project, "agent.yaml"), corral.Options{Home: b.TempDir(), Vouch: true})
	r.must(err)
	session, err := agent.Start(b.Context(), corral.SessionOptions{NoModel: true})
	r.must(err)
	defer session.Close()
	compare(b, timed(func() {
		result, err := session.Call(b.Context(), corral.Call{Tool: "Read", Input: input})
		if err != nil || result.IsError {
			b.Fatal(err, result.Text)
		}
	}), timed(func() {
		id++
		fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"Read","arguments":%s}}`+"\n", id, input)
		if !responses.Scan() || !strings.Contains(responses.Text(), "one") {
			b.Fatal(responses.Text())
		}
	}))
}

// codexAlone has Codex use the scripted model, and start nothing that a wrapped Codex does not.
const codexAlone = `model_provider = "scripted"
model_providers.scripted = {name = "scripted", base_url = "%s/v1", env_key = "OPENAI_API_KEY", wire_api = "responses"}
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
agents.enabled = false
[features]
shell_tool = false
unified_exec = false
shell_snapshot = false
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
enable_request_compression = false
`

// BenchmarkWrapStart times each client, alone and wrapped, from its start until its first request reaches the model.
// Alone, it has its own tools off and no MCP server, so the difference has all of wrap's start and the connection to Corral.
func BenchmarkWrapStart(b *testing.B) {
	for _, c := range realClients {
		b.Run(c.name, func(b *testing.B) {
			r := newTrial(b, "")
			program, args := r.needs(c.variable), append(slices.Clone(c.headless), "Say hello.")
			r.env = append(r.env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
			r.must(os.Mkdir(filepath.Join(r.home, ".codex"), 0o700))
			r.must(os.WriteFile(filepath.Join(r.home, ".codex", "config.toml"), fmt.Appendf(nil, codexAlone, r.provider), 0o600))
			aloneArgs := map[string][]string{"claude": {"--tools=", "--strict-mcp-config"}, "codex": {"--skip-git-repo-check"}}[c.name]
			untilRequest := func(command *exec.Cmd) time.Duration {
				r.firstRequest.Store(nil)
				start := time.Now()
				r.output(0, command)
				return r.firstRequest.Load().Sub(start)
			}
			compare(b, func() time.Duration { return untilRequest(r.program(program, slices.Concat(args, aloneArgs)...)) },
				func() time.Duration {
					return untilRequest(r.corral("wrap "+c.name, append([]string{"--"}, args...)...))
				})
		})
	}
}

// compare runs two ways of doing one thing in turns, after a warm-up, and reports their medians.
func compare(b *testing.B, alone, through func() time.Duration) {
	alone()
	through()
	var aloneTimes, throughTimes []time.Duration
	for b.Loop() {
		aloneTimes, throughTimes = append(aloneTimes, alone()), append(throughTimes, through())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMillis(aloneTimes), "ms-alone")
	b.ReportMetric(medianMillis(throughTimes)-medianMillis(aloneTimes), "ms-added")
}

func timed(work func()) func() time.Duration {
	return func() time.Duration {
		start := time.Now()
		work()
		return time.Since(start)
	}
}

func medianMillis(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}
