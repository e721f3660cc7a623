package scripted

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
)

// chat is a minimal client that keeps one conversation.
type chat struct {
	t      *testing.T
	client *http.Client
	url    string
	body   object
}

func newChat(t *testing.T, m *Model, prompt string, tools ...string) *chat {
	offered := []object{}
	for _, name := range tools {
		offered = append(offered, object{"name": name, "input_schema": object{"type": "object"}})
	}
	c := &chat{t, m.Client(), URL, object{"model": "m", "max_tokens": 9, "system": "Help.", "tools": offered, "messages": []object{}}}
	c.add("user", prompt)
	return c
}

func (c *chat) messages() []object { return c.body["messages"].([]object) }

func (c *chat) add(role string, content any) {
	c.body["messages"] = append(c.messages(), object{"role": role, "content": content})
}

func (c *chat) post() (int, string) {
	response, err := c.client.Post(c.url+"/v1/messages?beta=true", "application/json", strings.NewReader(encode(c.body)))
	if err != nil {
		c.t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// step plays one turn, answers its calls, and returns its text and tools, or else the status.
func (c *chat) step() string {
	status, body := c.post()
	var reply struct{ Content []object }
	if status != http.StatusOK || json.Unmarshal([]byte(body), &reply) != nil {
		return fmt.Sprint(status)
	}
	var said []string
	var results []object
	for _, block := range reply.Content[1:] {
		if block["type"] == "text" {
			said = append(said, block["text"].(string))
			continue
		}
		said = append(said, block["name"].(string))
		results = append(results, object{"type": "tool_result", "tool_use_id": block["id"], "content": fmt.Sprint("ran ", block["name"])})
	}
	c.add("assistant", reply.Content)
	c.add("user", append(results, object{"type": "text", "text": "Go on."}))
	return strings.Join(said, "+")
}

func (c *chat) expect(turns ...string) {
	c.t.Helper()
	for i, want := range turns {
		if got := c.step(); got != want {
			c.t.Errorf("turn %d is %q, want %q", i, got, want)
		}
	}
}

func TestEveryConversationPlaysTheWholeScript(t *testing.T) {
	m := New(Use("A", ""), Say("hi"), Say("hi"), Together(Say("both"), Use("B", ""), Use("C", "")))
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() { newChat(t, m, "start").expect("A", "hi", "hi", "both+B+C", Final, Final) })
	}
	group.Wait()
	if got := m.Results(); len(got) != 3 || got[2].Tool != "C" || got[2].Text != "ran C" {
		t.Errorf("results: %+v", got)
	}
}

func TestSubagentsHaveTheirOwnScripts(t *testing.T) {
	m := New(Together(
		Use("Agent", `{"prompt":"build"}`, Use("Make", "")),
		Use("Agent", `{"prompt":"build docs"}`, Say("written")),
		Use("Agent", `{"prompt":"idle"}`),
	), Say("end"))
	main := newChat(t, m, "Please build docs.", "Agent")
	main.expect("Agent+Agent+Agent")
	newChat(t, m, "build docs").expect("written")
	newChat(t, m, "build").expect("Make", Final)
	newChat(t, m, "idle").expect(Final)
	main.expect("end")
}

func TestFaultsHappenOnce(t *testing.T) {
	m := New(Fail(529), Use("A", ""), Fail(429), TooLong(), Say("end"))
	newChat(t, m, "start").expect("529", "A", "429", "400", "end")
	newChat(t, m, "start").expect("A", "end")
}

func TestASummaryKeepsThePlace(t *testing.T) {
	m := New(Use("A", ""), Use("B", ""))
	c := newChat(t, m, "start")
	c.expect("A")
	c.body["tool_choice"] = object{"type": "none"}
	newChat(t, m, "So far: "+c.step()).expect("B", Final)
}

func TestANewModelStartsAfreshInAnOldConversation(t *testing.T) {
	script := []Turn{Say("hi"), Use("A", "")}
	c := newChat(t, New(script...), "start")
	c.expect("hi", "A")
	c.client = New(script...).Client()
	c.expect("hi", "A", Final)
}

func TestListen(t *testing.T) {
	m := New(Use("A", ""))
	url, stop, err := m.Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	c := newChat(t, m, "start", "A")
	c.client, c.url = http.DefaultClient, url
	c.expect("A", Final)
	if !strings.Contains(m.Text(), "ran A") || !slices.Equal(m.Requests()[0].ToolNames(), []string{"A"}) {
		t.Errorf("received: %s", m.Text())
	}
}

func TestRefusesWhatTheAPIWould(t *testing.T) {
	content := func(c *chat, i int) []object { return c.messages()[i]["content"].([]object) }
	set := func(c *chat, i int, blocks any) { c.messages()[i]["content"] = blocks }
	tool := func(c *chat) object { return c.body["tools"].([]object)[0] }
	marked := object{"type": "text", "text": "x", "cache_control": object{"type": "ephemeral"}}
	const stale = "bound to a different conversation"
	for name, test := range map[string]struct {
		change func(*chat)
		want   string // "" if it passes
	}{
		"unanswered call":   {func(c *chat) { set(c, 6, "hello") }, "no tool_result"},
		"result not first":  {func(c *chat) { slices.Reverse(content(c, 6)) }, "must come first"},
		"stray result":      {func(c *chat) { c.add("user", content(c, 6)) }, "answers no call"},
		"blank text":        {func(c *chat) { c.add("user", " \n") }, "blank"},
		"empty message":     {func(c *chat) { c.add("user", []object{}) }, "empty"},
		"tool name":         {func(c *chat) { tool(c)["name"] = "a.b" }, "invalid"},
		"oneOf":             {func(c *chat) { tool(c)["input_schema"] = object{"type": "object", "oneOf": []object{}} }, "top level"},
		"input":             {func(c *chat) { content(c, 5)[1]["input"] = "x" }, "not an object"},
		"sampling":          {func(c *chat) { c.body["top_k"] = 0 }, "top_k"},
		"prefill":           {func(c *chat) { c.add("assistant", "Sure") }, "prefill"},
		"system last":       {func(c *chat) { c.add("system", "Plan.") }, ""},
		"system then user":  {func(c *chat) { c.add("system", "Plan."); c.add("user", "hi") }, "system message"},
		"system first":      {func(c *chat) { c.messages()[0]["role"] = "system" }, "system message"},
		"four breakpoints":  {func(c *chat) { c.add("user", slices.Repeat([]object{marked}, 4)) }, ""},
		"five breakpoints":  {func(c *chat) { c.add("user", slices.Repeat([]object{marked}, 5)) }, "breakpoints"},
		"too long":          {func(c *chat) { c.add("user", strings.Repeat("x", 5000)) }, tooLong},
		"edited thinking":   {func(c *chat) { content(c, 1)[0]["thinking"] = "x" }, "cannot be modified"},
		"changed system":    {func(c *chat) { c.body["system"] = "Other." }, stale},
		"changed tools":     {func(c *chat) { tool(c)["description"] = "x" }, stale},
		"changed message":   {func(c *chat) { set(c, 0, "other") }, stale},
		"middle thinking":   {func(c *chat) { set(c, 3, content(c, 3)[1:]) }, stale},
		"oldest thinking":   {func(c *chat) { set(c, 1, content(c, 1)[1:]) }, ""},
		"moved cache marks": {func(c *chat) { content(c, 2)[0]["cache_control"] = marked["cache_control"] }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := New(Use("A", ""), Use("A", ""), Use("A", ""))
			m.Window = 1000
			c := newChat(t, m, "start", "A")
			c.expect("A", "A", "A")
			test.change(c)
			status, body := c.post()
			if refused := test.want != ""; refused != (status == http.StatusBadRequest) || refused != (len(m.Refusals()) == 1) || !strings.Contains(body, test.want) {
				t.Errorf("got %d %s, want %q", status, body, test.want)
			}
		})
	}
}
