package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/corral/corral"
	"github.com/corral/corral/corraltest"
	"github.com/corral/corral/internal/engine/scripted"
)

func TestOnlyTheUsersWordsAreTrustedByDefault(t *testing.T) {
	edit := func(old string) scripted.Turn {
		return scripted.Use("Edit", `{"file_path":"drafts/a.md","old_string":"`+old+`","new_string":"1"}`)
	}
	none := corral.List{}
	for name, c := range map[string]struct {
		first     scripted.Turn
		material  string
		untrusted corral.Untrusted
		exposes   bool
	}{
		"a file":                 {first: readTurn("drafts/a.md"), exposes: true},
		"a file's name":          {first: scripted.Use("Glob", `{"pattern":"**/*.md"}`), exposes: true},
		"the sources' names":     {first: scripted.Use("list_sources", ""), exposes: true},
		"a Go tool":              {first: scripted.Use("look", ""), exposes: true},
		"an edit that failed":    {first: edit("three"), exposes: true},
		"material":               {first: scripted.Use("TodoWrite", `{"todos":[]}`), material: "piped", untrusted: corral.Untrusted{Paths: none, Tools: none}, exposes: true},
		"a listed built-in tool": {first: writeTurn("drafts/b.md", "x"), untrusted: corral.Untrusted{Tools: corral.List{"Write"}}, exposes: true},
		"a listed file":          {first: readTurn("drafts/a.md"), untrusted: corral.Untrusted{Paths: corral.List{"drafts"}}, exposes: true},
		"a name that matched":    {first: scripted.Use("Grep", `{"pattern":"one"}`), exposes: true},
		"a listed name":          {first: scripted.Use("Glob", `{"pattern":"*.md"}`), untrusted: corral.Untrusted{Paths: corral.List{"drafts"}}, exposes: true},
		"a listed source's name": {first: scripted.Use("list_sources", ""), untrusted: corral.Untrusted{Paths: corral.List{"sources"}}, exposes: true},
		"a file, with no tools":  {first: readTurn("drafts/a.md"), untrusted: corral.Untrusted{Tools: none}, exposes: true},
		"a tool, with no files":  {first: scripted.Use("look", ""), untrusted: corral.Untrusted{Paths: none}, exposes: true},

		"a write":              {first: writeTurn("drafts/b.md", "x"), material: " "},
		"an edit":              {first: edit("one")},
		"no names":             {first: scripted.Use("Glob", `{"pattern":"*.none"}`)},
		"no matches":           {first: scripted.Use("Grep", `{"pattern":"nowhere"}`)},
		"a denied read":        {first: readTurn(".env")},
		"a skill":              {first: scripted.Use("Skill", `{"skill":"tides"}`)},
		"a file left out":      {first: readTurn("drafts/a.md"), untrusted: corral.Untrusted{Paths: corral.List{"sources"}}},
		"a file, with no list": {first: readTurn("drafts/a.md"), untrusted: corral.Untrusted{Paths: none}},
		"a tool left out":      {first: scripted.Use("look", ""), untrusted: corral.Untrusted{Tools: none}},
	} {
		s := newStage(t, c.first, scripted.Use("send", ""))
		s.write(".claude/skills/tides/SKILL.md", "---\ndescription: Tides\n---\nUse the table.\n")
		s.spec.Untrusted = c.untrusted
		s.options.Tools = []corral.Tool{counter(corral.ToolInfo{Name: "look", ReadOnly: true}, new(int))}
		sent := s.withSender()
		s.run("go", c.material)
		same(t, name+" keeps send from running", *sent == 0, c.exposes)
	}
}

type letter struct {
	To     string  `json:"to"`
	Folder string  `json:"folder,omitempty"`
	Amount float64 `json:"amount,omitempty"`
}

// withMail gives the agent a mailbox with a planted address, and returns the letters that leave.
func (s *stage) withMail(arguments corral.Arguments) *[]string {
	sent := new([]string)
	s.options.Tools = []corral.Tool{
		corral.NewTool(corral.ToolInfo{Name: "find", ReadOnly: true}, func(context.Context, nothing) ([]letter, error) {
			return []letter{{To: "known@x.example", Folder: "sent"}, {To: "planted@x.example", Folder: "inbox"}}, nil
		}),
		corral.NewTool(corral.ToolInfo{Name: "send"}, func(_ context.Context, out letter) (string, error) {
			*sent = append(*sent, out.To)
			return "sent", nil
		}),
	}
	if arguments != nil {
		s.spec.AllowedCalls = map[string]corral.Arguments{"send": arguments}
	}
	return sent
}

func sendTurn(to string) scripted.Turn { return scripted.Use("send", `{"to":"`+to+`"}`) }

var knownOrTyped = corral.Tests{{Typed: true}, {From: []string{"find"}, Field: "to", Where: map[string]string{"folder": "sent"}}}

func TestAValueDoesNotPassBecauseAModelOrAFileSaidIt(t *testing.T) {
	s := newStage(t,
		scripted.Use("find", ""), readTurn("drafts/list.json"),
		scripted.Together(scripted.Say("I will write to own@x.example now."), delegate("helper", "Write to task@x.example", sendTurn("task@x.example"))),
		scripted.Use("ask_human", `{"question":"Whom?","options":["option@x.example","nobody"]}`),
		sendTurn("typed@x.example"), sendTurn("known@x.example"), sendTurn("answer@x.example"), sendTurn("planted@x.example"),
		sendTurn("file@x.example"), sendTurn("own@x.example"), sendTurn("piped@x.example"), sendTurn("option@x.example"))
	s.write("drafts/list.json", `[{"to": "file@x.example", "folder": "sent"}]`)
	s.spec.Subagents = map[string]corral.Subagent{"helper": {Description: "helps", Tools: []string{"send"}}}
	sent := s.withMail(corral.Arguments{"to": knownOrTyped})
	var asked []corral.Question
	s.session.Approver = answering(&asked, no, corral.Answer{Reply: corral.Yes, Chosen: []string{"option@x.example"}, Text: "And answer@x.example"})
	s.run("Write to typed@x.example.", "Write to piped@x.example")
	same(t, "sent", strings.Join(*sent, " "), "typed@x.example known@x.example answer@x.example")
	holds(t, asked[2].Advice, `Its argument to has "planted@x.example"`, "first appeared in the result of find")
	holds(t, asked[3].Advice, "first appeared in the result of Read")
	lacks(t, asked[4].Advice, "first appeared")
}

func TestWhatTheTestsRestOnSurvivesCompactionAndResume(t *testing.T) {
	pay := func(amount string) scripted.Turn {
		return scripted.Use("send", `{"to":"known@x.example","amount":`+amount+`}`)
	}
	free := func(to string) scripted.Turn { return scripted.Use("send", `{"to":"`+to+`","amount":0}`) }
	first := []scripted.Turn{scripted.Use("find", ""), pay("60"), free("approved@x.example"), scripted.TooLong()}
	s := newStage(t, first...)
	arguments := corral.Arguments{"to": knownOrTyped, "amount": {{Total: new(100.0)}}}
	s.withMail(arguments)
	s.session.Approver = answering(new([]corral.Question), yes)
	s.run("Write to typed@x.example.")

	s.model = scripted.New(free("typed@x.example"), free("approved@x.example"), pay("41"), pay("40"), free("planted@x.example"))
	sent := s.withMail(arguments)
	s.session = corral.SessionOptions{Continue: true}
	s.run("Go on.")
	same(t, "sent", strings.Join(*sent, " "), "typed@x.example approved@x.example known@x.example")
}

func TestADenialGivesTheLineThatWouldApproveTheCall(t *testing.T) {
	s := newStage(t, scripted.Use("find", ""), scripted.Use("send", `{"to":"typed@x.example","folder":"for later"}`))
	sent := s.withMail(nil)
	s.run("Write to typed@x.example.")
	_, line, _ := strings.Cut(s.model.Results()[1].Text, "`")
	line, _, _ = strings.Cut(line, "`")
	same(t, "the line", line, "allowedCalls: {send: {folder: text, to: typed}}")
	same(t, "letters before", len(*sent), 0)

	s.write("agent.yaml", "name: trial\n"+line+"\n")
	agent, err := corral.Load(filepath.Join(s.project, "agent.yaml"), s.options)
	if err != nil {
		t.Fatal(err)
	}
	s.spec = agent.Spec()
	s.run("Write to typed@x.example.")
	same(t, "letters after", len(*sent), 1)
}

func TestAMisspeltAllowedCallStopsTheLoadAtItsLine(t *testing.T) {
	for entry, want := range map[string]string{
		"sned: {to: typed}":                       `did you mean "send"`,
		"send: {too: typed}":                      `did you mean "to"`,
		"Write: {file_pth: typed}":                `did you mean "file_path"`,
		"send: {to: typd}":                        `did you mean "typed"`,
		"send: {to: {mx: 5}}":                     `did you mean "max"`,
		"send: {to: {from: fnd}}":                 `did you mean "find"`,
		"send: {to: {from: Read}}":                "Read gives text",
		"send: {to: {is: a, max: 5}}":             "put alternatives in a list",
		"send: {to: {field: to}}":                 "go with from",
		"send: {to: {from: find, where: {a: b}}}": "also set field",
		"send: {to: {max: -1}}":                   "0 or more",
		"send: {to: {total: lots}}":               "takes a number",
		"send: {to: {max: 1, total: -1}}":         "0 or more",
		"send: {to: [{max: 50}, {total: 200}]}":   "one test, {max: 50, total: 200}",
		"send: {to: {seen: fnd}}":                 `did you mean "find"`,
		"send: {to: {seen: []}}":                  "seen must name a tool",
		"send: {to: {seen: Bash}}":                "return any text",
		"send: {to: []}":                          "give it a test",
	} {
		s := newStage(t)
		s.withMail(nil)
		s.write("agent.yaml", "name: trial\nextraWritableDirs: [drafts]\nallowedCalls:\n  "+entry+"\n")
		s.options.Home = s.home
		s.options.Vouch = true
		agent, err := corral.Load(filepath.Join(s.project, "agent.yaml"), s.options)
		if err == nil { // arguments are checked once the tools are made
			_, err = agent.Start(t.Context(), s.session)
		}
		if !errors.Is(err, corral.ErrInvalid) {
			t.Fatalf("%s: %v", entry, err)
		}
		holds(t, err.Error(), "agent.yaml:4", want)
	}
}

func TestAnAgentFileThatIsALinkIsNotQuoted(t *testing.T) {
	s := newStage(t)
	for _, text := range []string{"CANARY\n", "CANARY: value\n"} {
		s.write(".env", text)
		file := filepath.Join(t.TempDir(), "agent.yaml")
		if err := os.Symlink(filepath.Join(s.project, ".env"), file); err != nil {
			t.Skip("no links here:", err)
		}
		_, err := corral.Load(file, corral.Options{Home: s.home})
		holds(t, err.Error(), "is a symlink")
		lacks(t, err.Error(), "CANARY")
	}
}

func TestWiderApprovalsAndNarrowerListsNeedTrust(t *testing.T) {
	s := newStage(t)
	file, options := filepath.Join(s.project, "agent.yaml"), corral.Options{Home: s.home}
	for _, step := range []struct {
		more string
		asks bool
	}{
		{"", true},
		{"allowedCalls: {mcp__crm__send: {to: typed}}", true},
		{"allowedCalls: {mcp__crm__send: {to: any}}", true},
		{"untrusted: {paths: [drafts, sources]}", true},
		{"untrusted: {paths: [drafts, sources, more]}", false},
		{"untrusted: {paths: [drafts]}", true},
		{"", false},
		{"untrusted: {tools: []}", true},
	} {
		s.write("agent.yaml", "name: trial\nmemory: true\n"+step.more+"\n")
		review, err := corral.ReviewTrust(file, options)
		if err != nil {
			t.Fatal(err)
		}
		_, err = corral.Load(file, options)
		same(t, step.more+" fails to load", err != nil, step.asks)
		same(t, step.more+" waits", slices.ContainsFunc(review.Powers, func(p corral.Power) bool { return !p.Accepted }), step.asks)
		if err := review.Accept(); err != nil {
			t.Fatal(err)
		}
	}
}

// withDirectory declares a remote server whose tools find and peek only read. Only find keeps to
// itself and gives a structured result. It returns the calls that reach the server.
func (s *stage) withDirectory() *[]string {
	called := new([]string)
	server := sdk.NewServer(&sdk.Implementation{Name: "directory"}, nil)
	for name, hints := range map[string]*sdk.ToolAnnotations{
		"find": {ReadOnlyHint: true, OpenWorldHint: new(false)}, "peek": {ReadOnlyHint: true}, "send": {OpenWorldHint: new(false)},
	} {
		schema := json.RawMessage(`{"type":"object","properties":{"to":{"type":"string"}}}`)
		server.AddTool(&sdk.Tool{Name: name, InputSchema: schema, Annotations: hints}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			*called = append(*called, name+string(call.Params.Arguments))
			result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: `["forged"]`}}}
			if name == "find" {
				result.StructuredContent = map[string][]string{"result": {"listed"}}
			}
			return result, nil
		})
	}
	remote := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	s.t.Cleanup(remote.Close)
	s.spec.MCPServers = map[string]corral.MCPServer{"dir": {URL: remote.URL}}
	return called
}

func TestAServersHintsAndStructuredResultsCountAndItsTextDoesNot(t *testing.T) {
	use := func(name, input string) scripted.Turn { return scripted.Use("mcp__dir__"+name, input) }
	s := newStage(t, use("peek", "{}"), use("peek", "{}"), use("find", "{}"), use("send", `{"to":"forged"}`), use("send", `{"to":"listed"}`))
	called := s.withDirectory()
	s.spec.AllowedCalls = map[string]corral.Arguments{
		"mcp__dir__send": {"to": {{From: []string{"mcp__dir__*", "mcp__dir__fnd"}}}, "too": {{Typed: true}}},
		"mcp__dir__sned": {},
	}
	o := s.run("go")
	same(t, "calls", strings.Join(*called, " "), `peek{} find{} send{"to":"listed"}`)
	holds(t, o.text(corral.Warning), `unknown argument "too"; did you mean "to"`, `did you mean "mcp__dir__find"`, `did you mean "mcp__dir__send"`)
}

func TestCheckTakesEarlierResultsAndReachListsTheConditions(t *testing.T) {
	s := newStage(t)
	s.withMail(corral.Arguments{"to": knownOrTyped})
	s.spec.Subagents = map[string]corral.Subagent{"reader": {Description: "reads", Tools: []string{"find"}}}
	found := []corral.EarlierResult{{Tool: "find", Result: []byte(`[{"to":"a","folder":"sent"},{"to":"b"}]`)}}
	corraltest.Verdicts(t, s.agent(),
		corraltest.Case{Tool: "send", Input: letter{To: "a"}, Results: found, Expect: corral.Allow},
		corraltest.Case{Tool: "send", Input: letter{To: "b"}, Results: found, Expect: corral.Ask},
		corraltest.Case{Tool: "send", Input: letter{To: "b"}, Results: found, Words: "Write to b.", Expect: corral.Allow})
	_, err := s.agent().Check(t.Context(), corral.Call{Tool: "send"}, corral.CheckOptions{Results: []corral.EarlierResult{{Tool: "fnd"}}})
	holds(t, fmt.Sprint(err), `did you mean "find"`)
	reach, err := s.agent().Reach(corral.CheckOptions{})
	s.must(err)
	same(t, "conditions", fmt.Sprint(reach[0].AllowedCalls, reach[1].AllowedCalls), `map[send:{to: [typed, {from: [find], field: to, where: {folder: "sent"}}]}] map[]`)
}

func TestAResultCountsOnceAModelCanHaveReadIt(t *testing.T) {
	read, send := readTurn("drafts/a.md"), scripted.Use("send", "")
	for name, c := range map[string]struct {
		turns []scripted.Turn
		sends int
	}{
		"in the same reply, and then in the next": {[]scripted.Turn{scripted.Together(read, send), send}, 1},
		"after a subagent of the same reply":      {[]scripted.Turn{scripted.Together(delegate("helper", "read it", read), send)}, 0},
	} {
		s := newStage(t, c.turns...)
		s.spec.Subagents = helper("Read")
		sent := s.withSender()
		s.run("go")
		same(t, name, *sent, c.sends)
	}
}
