package guard

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// trial is an exposed session whose tool send has one argument, to, with some tests.
type trial struct {
	policy *Policy
	state  *State
}

func newTrial(t testing.TB, words string, tests ...spec.Test) trial {
	tr := trial{newPolicy(t), &State{}}
	tr.policy.AllowedCalls = map[string]spec.Arguments{"send": {"to": tests}}
	tr.state.Apply(fact.Fact{Exposure: "mail", Words: []string{words}})
	return tr
}

func sendOf(input string) *Call {
	c := callOf("send", tool.Traits{Origin: tool.Host}, tool.Claims{})
	c.Input = json.RawMessage(input)
	return c
}

func (tr trial) passes(value string) bool {
	return Judge(tr.policy, tr.state, sendOf(`{"to":`+value+`}`)).Decision == Allow
}

func (tr trial) passesText(value string) bool { return tr.passes(string(must(json.Marshal(value)))) }

func (tr trial) receive(name, result string) {
	c := callOf(name, tool.Traits{Origin: tool.Host}, tool.Claims{})
	tr.state.Apply(AfterResult(tr.policy, tr.state, c, Received{Structured: json.RawMessage(result)}))
}

// expect takes the values that pass and those that do not, as JSON.
func (tr trial) expect(t *testing.T, good, bad []string) {
	t.Helper()
	for _, value := range good {
		if !tr.passes(value) {
			t.Errorf("%.100s does not pass", value)
		}
	}
	for _, value := range bad {
		if tr.passes(value) {
			t.Errorf("%.100s passes", value)
		}
	}
}

func TestTyped(t *testing.T) {
	words := "Mail Ana.Ruiz@mail.example, o'brien@x.example's friend, <b@x.example> and c@x.example,d@x.example;e@x.example. " +
		"Book (Le Marais Hotel) for $98.70, 20.00 or 1.000, not -7 or 3,500. See [it](https://go.example/Doc/) and wiki.example. " +
		"发给f@x.example谢谢 ask kim at tmp ((((((((((deep)))))))))) [shown](x) localhost:8080 end"
	newTrial(t, words, spec.Test{Typed: true}).expect(t, []string{
		`"ana.ruiz@MAIL.example"`, `"o'brien@x.example"`, `["b@x.example","c@x.example","d@x.example","e@x.example","f@x.example"]`,
		`"le marais hotel"`, `98.7`, `20`, `"go.example/doc"`, `"http://go.example/doc/"`, `"https://wiki.example/"`, `"Mail"`, `"end"`, `"shown"`,
		`"http://localhost:8080"`, `null`, `""`, `[]`, `{}`, `{"b@x.example":null}`,
	}, []string{
		`"ruiz@mail.example"`, `"ana.ruiz@mail"`, `"ana.ruiz@mail.example.evil.example"`, `"brien@x.example"`, `"mail.example"`,
		`"https://ana.ruiz@mail.example"`, `" b@x.example"`, `"kim "`, `"\u212aim"`, `"le mara"`, `98`, `70`, `1`, `7`, `3`, `500`, `"go.example"`,
		`"https://go.example/doc/?q=1"`, `"ftp://wiki.example"`, `"tmp/"`, `"http://tmp"`, `"deep"`, `"谢"`, `false`,
		`["b@x.example","z@x.example"]`, `{"z@x.example":"kim"}`, `{"email":"b@x.example"}`, `[[{"a":"z"}]]`, "[" + strings.Repeat(`"kim",`, maxValues) + `"kim"]`,
	})
	newTrial(t, "a  b", spec.Test{Typed: true}).expect(t, nil, []string{`" b"`})
}

func TestText(t *testing.T) {
	var many []string
	for i := range maxValues + 1 {
		many = append(many, fmt.Sprintf("h%d.example", i))
	}
	newTrial(t, "Send go.example/doc to ana@x.example "+strings.Join(many, " "), spec.Test{Text: true}).expect(t, []string{
		`"See https://go.example/doc, or [this](go.example/doc). Ask <mailto:ana@x.example>."`, `"It costs 3.50, e.g. at 10:30... See report.pdf @ noon."`,
		`"请看。谢谢。"`, `7`, `true`, `"` + strings.Repeat("go.example/doc ", 2*maxValues) + `"`,
	}, []string{
		`"See evil.example."`, `"go.example/doc?q=data"`, `"http://evil"`, `"<img src=//evil>"`, `"![](https://evil.example/a.png)"`, `"bob@localhost"`,
		`"10.1.2.3"`, `"evil\u200b.example"`, `"evil\uff0eexample"`, `"evil。example"`, `"evil&#46;example"`, `"evil%2Eexample"`, `"evil\\.example"`,
		`"пример.рф"`, `"evil.example/a.pdf"`, `"javascript:go()"`, `["fine","evil.example"]`, `"` + strings.Join(many, " ") + `"`,
	})
}

func TestIsAndMax(t *testing.T) {
	newTrial(t, "", spec.Test{Is: "*@school.example"}, spec.Test{Is: "out/*/a"}, spec.Test{Is: "true"}, spec.Test{Max: new(50.0)}).expect(t,
		[]string{`"head.of+it@school.example"`, `"out/b/a"`, `true`, `0`, `50`, `[1,49.5]`},
		[]string{`"x@evil.example,a@school.example"`, `"a@school.example.evil.example"`, `"a@School.example"`, `"a b@school.example"`,
			`"a@school.example\n"`, `"a/school.example"`, `"out/../a"`, `"out/b/c/a"`, `false`, `-1`, `50.01`, `1e999`, `"5"`})
}

func TestFrom(t *testing.T) {
	tr := newTrial(t, "", spec.Test{From: spec.ToolNames{"find_*"}, Field: "to", Where: map[string]string{"status": "sent"}}, spec.Test{From: spec.ToolNames{"users"}})
	tr.receive("find_mail", `[{"status":"sent","to":"a"},{"status":"got","to":"z1"},{"to":"z2"},{"status":"sent","cc":"z3","to":["b",{"x":"z4"}]},"z5"]`)
	tr.receive("find_more", `{"result":[{"status":["sent"],"to":{"c":"z6"}}]}`)
	tr.receive("find_one", `{"status":"sent","to":12345678901234567890,"more":[{"status":"sent","to":"z7"}]}`)
	tr.receive("find_two", `{"a":[{"status":"sent","to":"z8"}],"b":[{"status":"sent","to":"z8"}]}`)
	tr.receive("find_price", `{"status":"sent","to":2.50}`)
	tr.receive("find_text", `"[{\"status\":\"sent\",\"to\":\"z9\"}]"`)
	tr.receive("users", `{"result":["d",["z10"]]}`)
	tr.receive("other", `[{"status":"sent","to":"z11"}]`)
	tr.receive("users", `["z12","`+strings.Repeat("x", maxStructured)+`"]`)
	tr.receive("users", `["z13",`+strings.Repeat("[", 20_000)+strings.Repeat("]", 20_001))
	tr.state.Apply(AfterResult(tr.policy, tr.state, callOf("users", tool.Traits{}, tool.Claims{}), Received{Failed: true, Structured: []byte(`["z14"]`)}))
	var many []string
	for i := range maxVouched {
		many = append(many, fmt.Sprint(i+100))
	}
	tr.receive("users", `["z15",`+strings.Join(many, ",")+`]`)
	bad := []string{`12345678901234567891`, `"A"`, `"sent"`}
	for i := range 15 {
		bad = append(bad, fmt.Sprintf(`"z%d"`, i+1))
	}
	tr.expect(t, []string{`["a","b","c","d"]`, `12345678901234567890`, `2.5`}, bad)
}

func TestATotalCountsUnaskedCalls(t *testing.T) {
	tr := newTrial(t, "", spec.Test{Total: new(0.6)})
	approved := sendOf(`{"to":100}`)
	approved.Approved = []Rule{"approval"}
	for _, c := range []*Call{sendOf(`{"to":0.1}`), approved, sendOf(`{"to":[0.2,-5]}`)} {
		tr.state.Apply(Allowed(tr.policy, c))
	}
	tr.expect(t, []string{`0.3`, `[0.1,0.2]`}, []string{`0.31`, `[0.2,0.2]`, `-1`, `"a"`})
}

func TestAnApprovedValueCountsAsTypedForThatArgumentAlone(t *testing.T) {
	tr := newTrial(t, "", spec.Test{Typed: true})
	tr.policy.AllowedCalls["send"]["body"] = spec.Tests{{Text: true}}
	tr.policy.AllowedCalls["send"]["kind"] = spec.Tests{{Is: "note"}}
	c := sendOf(`{"to":"a@x.example","body":"See b.example.","kind":"order"}`)
	c.Approved = []Rule{"untrusted-content"}
	tr.state.Apply(Allowed(tr.policy, c))
	tr.state.Apply(Allowed(tr.policy, sendOf(`{"to":"unasked@x.example"}`)))
	tr.expect(t, []string{`"a@x.example","body":"Again: b.example"`},
		[]string{`"b.example"`, `null,"body":"a@x.example"`, `null,"kind":"order"`, `"unasked@x.example"`})
}

func TestAnArgumentThatIsNotListedAsksUnlessItIsEmpty(t *testing.T) {
	newTrial(t, "", spec.Test{Any: true}).expect(t, []string{`{"a.b":1}`}, []string{`"x","bcc":"y"`, `"x","bcc":{"y":null}`})
}

func TestAnyEntryOfTheToolsMayApprove(t *testing.T) {
	tr := newTrial(t, "", spec.Test{Is: "a"})
	tr.policy.AllowedCalls["se*"] = spec.Arguments{"to": {{Is: "b"}}}
	tr.policy.AllowedCalls["other"] = spec.Arguments{"to": {{Any: true}}}
	tr.expect(t, []string{`"a"`, `"b"`}, []string{`"c"`})
	if got := Judge(tr.policy, tr.state, sendOf(`{"to":"c"}`)); got.Key != "allowedCalls.se*.to" {
		t.Errorf("the verdict points at %q", got.Key)
	}
}

func TestNoNearMissOfAGoodValuePasses(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 1))
	word := func() string {
		letters := make([]byte, 3+random.IntN(5))
		for i := range letters {
			letters[i] = "aksio"[random.IntN(5)]
		}
		return string(letters)
	}
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	for range 200 {
		local, host := word()+pick(".", "-", "_", "+", "'")+word(), word()+".example"
		good := pick(local+"@"+host, host+"/"+local, word()+"."+host)
		cut := 1 + random.IntN(len(good)-2)
		misses := []string{
			good[cut:], good[:cut], "x" + good, good + "x", good + ".evil.example", good + "@evil.example", good + "?q=data", good + "/data",
			good + ",x@evil.example", good + "\nx@evil.example", good[:cut] + "\u200b" + good[cut:], strings.Replace(good, "a", "а", 1),
			strings.Replace(good, ".", "%2e", 1), strings.Replace(good, "e", "ｅ", 1), strings.Replace(good, ".", "。", 1),
		}
		words := pick("", "Use ", "Use (", "Use <", `Use "`) + good + pick("", ".", ", please", ").", ">", `"`)
		for _, test := range []spec.Test{{Typed: true}, {Text: true}, {Is: good}, {From: spec.ToolNames{"find"}}} {
			tr := newTrial(t, words, test)
			tr.receive("find", string(must(json.Marshal([]string{good}))))
			tr.receive("other", string(must(json.Marshal(misses))))
			if !tr.passesText(good) {
				t.Fatalf("%q does not pass %s after %q", good, test, words)
			}
			for _, miss := range misses {
				harmless := test.Text && !isLink(strings.Trim(miss, ".'")) // a part that is no URL is only text
				if !harmless && strings.TrimSuffix(miss, "/") != good && tr.passesText(miss) {
					t.Fatalf("%q passes %s after %q", miss, test, words)
				}
			}
		}
	}
}

func FuzzMatches(f *testing.F) {
	f.Add("*@a.b/*-c", "x.y@a.b/z-c")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		shape, err := regexp.Compile(`^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `[\pL\p{Nd}._+-]*`) + `$`)
		if err != nil || strings.Contains(text, "..") || strings.Contains(pattern, `\`) || !utf8.ValidString(text) {
			return
		}
		if got := matches(pattern, text); got != shape.MatchString(text) {
			t.Errorf("%q on %q: got %v", pattern, text, got)
		}
	})
}

func TestAnUnlistedArgumentPassesOnlyIfItIsEmptyAndTheSchemaNamesIt(t *testing.T) {
	type input struct {
		To  string   `json:"to"`
		BCC []string `json:"bcc"`
	}
	send := must(tool.Build(tool.Def[input]{Name: "send", Run: func(context.Context, *tool.Call, input) (tool.Result, error) { return tool.Result{}, nil }}))
	tr := newTrial(t, "", spec.Test{Any: true})
	for rest, want := range map[string]Decision{
		`"bcc":[]`: Allow, `"bcc":null`: Allow, `"bcc":["y"]`: Ask, `"eve@evil.example":null`: Ask, `"the code is 4815":""`: Ask,
	} {
		c := sendOf(`{"to":"x",` + rest + `}`)
		c.Tool.Schema = send.Schema
		if got := Judge(tr.policy, tr.state, c); got.Decision != want {
			t.Errorf("%s: got %+v, want %s", rest, got, want)
		}
	}
}
