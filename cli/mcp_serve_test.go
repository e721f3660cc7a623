package cli_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const olderRevision, newerRevision = "2025-06-18", "2026-07-28"

// served is `corral mcp serve`, with the SDK's client connected to it.
type served struct {
	*studio
	client *mcp.ClientSession
	stderr tape
	ends   func()
}

func (s *studio) serve(revision string, options *mcp.ClientOptions) *served {
	s.Helper()
	v := &served{studio: s}
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	exits := s.start(stdin, stdout, &v.stderr, "mcp", "serve")
	v.ends = func() { toServer.Close(); exits(0); stdout.Close() }
	s.Cleanup(func() { toServer.Close(); stdout.Close() })
	var err error
	v.client, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(s.Context(),
		&mcp.IOTransport{Reader: fromServer, Writer: toServer}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		s.Fatal(err, &v.stderr)
	}
	return v
}

func (v *served) use(tool, input string) string {
	v.Helper()
	return v.shown(v.client.CallTool(v.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(input)}))
}

func (v *served) shown(result *mcp.CallToolResult, err error) string {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
	shown, _ := json.Marshal(result)
	return string(shown)
}

func (s *studio) waitingQuestions() string {
	listed, _ := s.command(0, "", "approve", "--json")
	return listed
}

func answering(answer func(*mcp.ElicitParams) *mcp.ElicitResult) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return answer(request.Params), nil
	}}
}

func picking(choice any) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"answer": choice}}
}

const betaDraft = `{"file_path":"drafts/b.md","content":"beta"}`

func approvalID(text string) string {
	return regexp.MustCompile(`corral approve (\w+)|$`).FindStringSubmatch(text)[1]
}

func TestServedToolsAreGuardedMaskedRecordedAndUndone(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "a-key-that-is-in-a-source")
	s := newStudio(t, "disallowedTools: [Glob]\nprompt: Teach gently.\n")
	s.put("sources/b.md", "a-key-that-is-in-a-source\n")
	v := s.serve(newerRevision, nil)
	s.contains(v.client.InitializeResult().Instructions, "Teach gently.")
	tools, err := v.client.ListTools(t.Context(), nil)
	listed, _ := json.Marshal(tools)
	if err != nil {
		t.Fatal(err)
	}
	s.contains(string(listed), `"name":"Read"`, `"name":"Write"`)
	s.lacks(string(listed), `"name":"Glob"`, `"name":"Bash"`, `"name":"Agent"`)
	s.contains(v.use("Glob", `{"pattern":"*"}`), `"isError":true`)
	s.contains(v.use("Write", `{"file_path":"x.md","content":"x"}`), "file-scope", `"isError":true`)
	s.contains(v.use("Read", `{"file_path":"sources/a.md"}`), "alpha")
	s.lacks(v.use("Read", `{"file_path":"sources/b.md"}`), "a-key-that")
	v.use("Write", betaDraft)
	s.drafted("b.md", "beta")
	v.ends()
	s.command(0, "", "runs", "verify")
	s.command(0, "", "undo", "--yes")
	s.drafted("b.md", "")
}

func TestOnlyAPickedYesApprovesAServedCall(t *testing.T) {
	for _, revision := range []string{olderRevision, newerRevision} {
		s := newStudio(t, "askTools: [Write]")
		answers := make(chan *mcp.ElicitResult, 1)
		v := s.serve(revision, answering(func(form *mcp.ElicitParams) *mcp.ElicitResult {
			schema, _ := json.Marshal(form.RequestedSchema)
			s.contains(form.Message, "drafts/b.md", "beta")
			s.contains(string(schema), `"enum":["No","Yes"`, `"required":["answer"]`)
			return <-answers
		}))
		for _, no := range []*mcp.ElicitResult{{Action: "accept"}, picking("No"), {Action: "decline", Content: picking("Yes").Content}, {Action: "cancel"}} {
			answers <- no
			s.contains(v.use("Write", betaDraft), `"isError":true`)
			s.drafted("b.md", "")
		}
		answers <- picking("Yes")
		v.use("Write", betaDraft)
		s.drafted("b.md", "beta")
		v.ends()
	}
}

func TestAServedQuestionTakesAChoice(t *testing.T) {
	v := newStudio(t, "").serve(newerRevision, answering(func(*mcp.ElicitParams) *mcp.ElicitResult { return picking("2. blue") }))
	got := v.use("ask_human", `{"question":"Which?","options":["red","blue"]}`)
	v.contains(got, "blue")
	v.lacks(got, "red\"", "isError")
}

func TestAClientThatCannotAskGetsTheApproveLine(t *testing.T) {
	headless := answering(func(*mcp.ElicitParams) *mcp.ElicitResult { return &mcp.ElicitResult{Action: "cancel"} })
	for _, revision := range []string{olderRevision, newerRevision} {
		for _, options := range []*mcp.ClientOptions{nil, headless} {
			s := newStudio(t, "askTools: [Write]")
			v := s.serve(revision, options)
			id := approvalID(v.use("Write", betaDraft))
			s.contains(v.use("Write", betaDraft), "corral approve "+id)
			s.command(0, "", "approve", id)
			s.contains(v.use("Write", `{"file_path":"drafts/b.md","content":"other"}`), "corral approve")
			s.drafted("b.md", "") // neither the yes alone, nor another call, has used it
			v.use("Write", `{"content":"beta", "file_path":"drafts/b.md"}`)
			s.drafted("b.md", "beta")
			v.ends()
			s.lacks(s.waitingQuestions(), "Write")
		}
	}
}

func TestForgottenQuestionsDoNotBlockAServedSession(t *testing.T) {
	s := newStudio(t, "askTools: [Write]")
	v := s.serve(olderRevision, nil)
	for i := range 40 {
		v.use("Write", fmt.Sprintf(`{"file_path":"drafts/%d.md","content":"x"}`, i))
	}
	if waiting := s.waitingQuestions(); strings.Count(waiting, "\n") != 32 || strings.Contains(waiting, "drafts/0.md") {
		t.Errorf("want the 32 newest questions:\n%s", waiting)
	}
}

func TestACancelledCallNeverRunsAfterALateYes(t *testing.T) {
	s := newStudio(t, "askTools: [Write]")
	ctx, giveUp := context.WithCancel(t.Context())
	late := make(chan struct{})
	v := s.serve(olderRevision, answering(func(*mcp.ElicitParams) *mcp.ElicitResult {
		giveUp()
		<-late
		return picking("Yes")
	}))
	if _, err := v.client.CallTool(ctx, &mcp.CallToolParams{Name: "Write", Arguments: json.RawMessage(betaDraft)}); err == nil {
		t.Fatal("the call was not cancelled")
	}
	s.until("the question's withdrawal", &v.stderr, func() bool { return s.waitingQuestions() == "" })
	close(late)
	v.use("Read", `{"file_path":"sources/a.md"}`)
	v.ends()
	s.drafted("b.md", "")
}

func TestAnInputRequestIsAnsweredOnlyByItsOwnCallOnce(t *testing.T) {
	s := newStudio(t, "askTools: [Write]")
	options := answering(nil)
	options.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	v := s.serve(newerRevision, options)
	asked, err := v.client.CallTool(t.Context(), &mcp.CallToolParams{Name: "Write", Arguments: json.RawMessage(betaDraft)})
	s.contains(v.shown(asked, err), "inputRequests")
	s.lacks(s.waitingQuestions(), "Write") // the client may have given up, so a yes from elsewhere must not run the call
	answer := func(input, state string) string {
		return v.shown(v.client.CallTool(t.Context(), &mcp.CallToolParams{
			Name: "Write", Arguments: json.RawMessage(input), RequestState: state, InputResponses: mcp.InputResponseMap{"question": picking("Yes")},
		}))
	}
	s.contains(answer(`{"file_path":"drafts/b.md","content":"other"}`, asked.RequestState), "no question that waits")
	s.contains(answer(betaDraft, "made-up"), "no question that waits")
	s.contains(answer(betaDraft, ""), "inputRequests")
	s.drafted("b.md", "")
	answer(betaDraft, asked.RequestState)
	s.drafted("b.md", "beta")
	s.contains(answer(betaDraft, asked.RequestState), "no question that waits")
}

const mcpGreeting = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}` + "\n"

func mcpCall(id int, tool, input string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`+"\n", id, tool, input)
}

func TestABadMCPClientLeavesARunThatVerifies(t *testing.T) {
	for name, input := range map[string]string{
		"malformed": "{nonsense\n",
		"cut short": mcpCall(1, "Write", betaDraft)[:90],
		"oversized": mcpCall(1, "Write", `{"file_path":"drafts/b.md","content":"`+strings.Repeat("x", 17<<20)+`"}`),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStudio(t, "")
			stdout, stderr := s.command(1, mcpGreeting+input, "mcp", "serve")
			s.contains(stderr, "the connection to the MCP client failed")
			for line := range strings.Lines(stdout) {
				s.contains(line, `{"jsonrpc":"2.0"`)
			}
			s.command(0, "", "runs", "verify")
			s.drafted("b.md", "")
		})
	}
}

func TestAFloodOfMCPCallsIsAnsweredWhole(t *testing.T) {
	const calls = 600
	s := newStudio(t, "")
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	exits := s.start(stdin, stdout, io.Discard, "mcp", "serve")
	go func() {
		_, _ = io.WriteString(toServer, mcpGreeting)
		for id := range calls {
			_, _ = io.WriteString(toServer, mcpCall(id+1, "Read", `{"file_path":"sources/a.md"}`))
		}
	}()
	lines := bufio.NewScanner(fromServer)
	lines.Scan()
	for range calls {
		lines.Scan()
		s.contains(lines.Text(), "alpha")
	}
	toServer.Close()
	exits(0)
	s.command(0, "", "runs", "verify")
}

func TestUndoTakesBackAServedCallThatReplacedTheUsersEdit(t *testing.T) {
	s := newStudio(t, "")
	v := s.serve(olderRevision, nil)
	v.use("Write", betaDraft)
	s.put("drafts/b.md", "the user's edit")
	v.use("Read", `{"file_path":"drafts/b.md"}`)
	v.use("Write", `{"file_path":"drafts/b.md","content":"gamma"}`)
	v.use("Write", `{"file_path":"drafts/b.md","content":"delta"}`)
	s.drafted("b.md", "delta")
	s.command(0, "", "undo", "--yes")
	s.drafted("b.md", "the user's edit")
	v.ends()
}

func TestEachOfCodexsTurnsIsAStepOfUndo(t *testing.T) {
	s := newStudio(t, "")
	v := s.serve(olderRevision, nil)
	for i, turn := range []string{"first", "second", "second"} {
		v.shown(v.client.CallTool(t.Context(), &mcp.CallToolParams{
			Meta: mcp.Meta{"x-codex-turn-metadata": map[string]any{"turn_id": turn}},
			Name: "Write", Arguments: map[string]string{"file_path": fmt.Sprintf("drafts/%d.md", i), "content": turn},
		}))
	}
	v.ends()
	s.command(0, "", "undo", "--yes")
	s.drafted("0.md", "first")
	s.drafted("1.md", "")
	s.drafted("2.md", "")
}
