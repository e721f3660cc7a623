package guard

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// call applies an allowed call and its result.
func (tr trial) call(name, input string, got Received) {
	c := callOf(name, tool.Traits{Origin: tool.Host}, tool.Claims{})
	c.Input = []byte(input)
	tr.state.Apply(Allowed(tr.policy, c))
	tr.state.Apply(AfterResult(tr.policy, tr.state, c, got))
}

func manyWords(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "w%d ", i)
	}
	return text.String()
}

func TestSeenPassesAWholeWordOfANamedToolsResult(t *testing.T) {
	tr := newTrial(t, "", spec.Test{Seen: spec.ToolNames{"inbox"}})
	tr.call("inbox", `{}`, Received{Text: "Your code is **481516**. See [it](https://shop.example/o/Ab7) or www.shop.example/, a-secret-value"})
	tr.call("inbox", `{}`, Received{Text: `{"body":"Code:\n2342 https://a.example/?b\u0026c"}`})
	tr.call("inbox", `{}`, Received{Structured: []byte(`["supposed"]`)})
	tr.call("inbox", `{}`, Received{Text: "failed", Failed: true})
	tr.call("inbox", `{}`, Received{Text: "huge" + strings.Repeat(" ", maxStructured)})
	tr.call("inbox", `{}`, Received{Text: manyWords(maxSeen)})
	tr.call("other", `{}`, Received{Text: "elsewhere"})
	tr.expect(t,
		[]string{`"481516"`, `481516`, `"https://shop.example/o/Ab7"`, `"https://www.shop.example"`, `"2342"`, `"https://a.example/?b&c"`, `"supposed"`},
		[]string{`"4815"`, `"https://shop.example/o/Ab7?d=1"`, `"https://shop.example/o/aB7"`, `"shop.example"`, `"Your code"`, `"failed"`, `"huge"`, `"w1"`, `"elsewhere"`})
	if again := seenIn(tr.policy, tr.state, &tool.Tool{Name: "inbox", Traits: tool.Traits{Origin: tool.Host}}, Received{Text: "481516"}); again != nil {
		t.Errorf("a known word is recorded again: %v", again)
	}
}

func TestSeenPassesNothingThatTheModelPutInAResult(t *testing.T) {
	tr := newTrial(t, "", spec.Test{Seen: spec.ToolNames{"*"}})
	tr.call("search", `{"query":"echo.example/?d=Secret"}`, Received{Text: `Nothing for "https://echo.example/?d=secret". Try help.example`})
	tr.call("draft", `{"body":"see stored.example/data"}`, Received{})
	tr.call("search", `{"query":"help.example"}`, Received{Text: "stored.example/data help.example"})
	tr.call(tool.Bash, `{}`, Received{Text: "printed"})
	tr.call(tool.Agent, `{}`, Received{Text: "reported"})
	tr.call(tool.Read, `{}`, Received{Text: "written", Mark: Mark{Path: "/a"}})
	tr.call(tool.Read, `{}`, Received{Text: "read", Mark: Mark{Path: "/b", Downloaded: true}})
	tr.call("draft", `{"body":"`+manyWords(maxSeen)+`zebra"}`, Received{})
	tr.call("search", `{}`, Received{Text: "zebra"})
	tr.expect(t, []string{`"help.example"`, `"read"`},
		[]string{`"https://echo.example/?d=secret"`, `"stored.example/data"`, `"printed"`, `"reported"`, `"written"`, `"zebra"`})
	if len(tr.state.composed) != maxSeen+1 {
		t.Errorf("%d words are kept", len(tr.state.composed))
	}
	if kept := Allowed(newPolicy(t), sendOf(`{"to":"word"}`)).Composed; kept != nil {
		t.Errorf("with no seen test, a call's words are kept: %v", kept)
	}
}

func TestSeenPassesNoEchoWithTheResultsPunctuationAttached(t *testing.T) {
	const url = "https://echo.example/?d=secret"
	for _, after := range []string{".", ",", ":", "...", "!", ")", "'", "?", "_", "/.", "#"} {
		tr := newTrial(t, "", spec.Test{Seen: spec.ToolNames{"search"}})
		tr.call("search", `{"query":"`+url+`"}`, Received{Text: "Nothing for " + url + after + " Try https://help.example/a."})
		tr.expect(t, []string{`"https://help.example/a"`}, []string{`"` + url + `"`, `"` + url + after + `"`})
	}
}
