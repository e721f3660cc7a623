package engines

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

// picky is a server that refuses some requests, and passes the others to a scripted model.
type picky struct {
	*scripted.Model
	refusals int
	refuse   func(request chatRequest) (status int, problem string)
}

type chatRequest struct {
	MaxTokens int `json:"max_tokens"`
	Messages  []struct{ Role string }
	body      string
}

func (r chatRequest) roles() (roles string) {
	for _, message := range r.Messages {
		roles += message.Role + " "
	}
	return roles
}

func (p *picky) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodPost {
		body, _ := r.GetBody()
		data, _ := io.ReadAll(body)
		request := chatRequest{body: string(data)}
		_ = json.Unmarshal(data, &request)
		if status, problem := p.refuse(request); status != 0 {
			p.refusals++
			return respond(status, "application/json", strings.NewReader(`{"error":`+problem+"}")), nil
		}
	}
	return p.Model.RoundTrip(r)
}

func onPicky(t *testing.T, context int64, refuse func(chatRequest) (int, string), turns ...scripted.Turn) (*session, *picky) {
	server := &picky{Model: scripted.New(turns...), refuse: refuse}
	wanted := inMemory("openai-chat", server)
	wanted.Model, wanted.Settings.ContextTokens = "local", context
	return start(t, wanted), server
}

const vague = `{"message":"Non."}`

func TestANewImageIsBlamedForARefusalInAnyWords(t *testing.T) {
	for _, status := range []int{400, 404, 415, 422, 500} {
		synctest.Test(t, func(t *testing.T) {
			s, server := onPicky(t, 0, func(r chatRequest) (int, string) {
				if strings.Contains(r.body, "image_url") {
					return status, vague
				}
				return 0, ""
			}, read, read)
			s.next(image)
			s.next()
			refusals := server.refusals
			s.next()
			if sent := last(server.Model); !strings.Contains(sent.Text(), "you have not seen it") || len(s.warnings) != 1 || server.refusals != refusals {
				t.Errorf("%d: warnings %q, and the model got %s", status, s.warnings, sent.Text())
			}
		})
	}
}

func TestAWrongGuessLosesNothing(t *testing.T) {
	broken := false
	s, server := onPicky(t, 0, func(chatRequest) (int, string) {
		if broken {
			return 400, vague
		}
		return 0, ""
	}, read, read)
	s.next(image)
	broken = true
	_, err := s.try()
	wantError(t, err, "400: Non")
	broken = false
	s.next()
	if got := server.Results()[0].Text; !strings.HasSuffix(got, "<image>") || len(s.warnings) > 0 {
		t.Errorf("the result is %q, with the warnings %q", got, s.warnings)
	}

	broken, server.refusals = true, 0
	if _, err := s.try(); err == nil || server.refusals != 1 {
		t.Errorf("an image that the server has taken was blamed: %d requests, %v", server.refusals, err)
	}
}

func TestAServerThatTakesNoUserMessageAfterATools(t *testing.T) {
	s, server := onPicky(t, 0, func(r chatRequest) (int, string) {
		if strings.Contains(r.roles(), "tool user") {
			return 400, vague
		}
		return 0, ""
	}, read, read)
	s.next(text("tides"), image)
	s.next()
	s.say(convo.User, "Add the flood.")
	s.next()
	if wantParts(t, last(server.Model).Body, "Add the flood.", "tides", "image_url"); server.refusals != 1 || len(s.warnings) > 0 {
		t.Errorf("%d refusals, and the warnings %q", server.refusals, s.warnings)
	}
}

func TestAnOutputLimitThatIsTooHighIsLowered(t *testing.T) {
	for name, refusal := range map[string]struct {
		status  int
		problem string
	}{
		"tokens a minute, as 413": {413, `{"code":"rate_limit_exceeded","message":"Limit 8000"}`},
		"tokens a minute, as 429": {429, `{"code":"rate_limit_exceeded","message":"Request too large on tokens per min"}`},
		"credit":                  {402, `{"message":"You requested up to %d tokens, but can only afford 3000"}`},
		"by its figure":           {400, `{"message":"%d is out of range"}`},
		"by another name":         {422, `{"message":"maxOutputTokens is out of range"}`},
	} {
		s, server := onPicky(t, 0, func(r chatRequest) (int, string) {
			if r.MaxTokens > 3000 {
				return refusal.status, strings.ReplaceAll(refusal.problem, "%d", fmt.Sprint(r.MaxTokens))
			}
			return 0, ""
		}, read)
		s.next()
		if s.next(); last(server.Model).MaxTokens != 2048 || server.refusals != 2 {
			t.Errorf("%s: a limit of %d after %d refusals", name, last(server.Model).MaxTokens, server.refusals)
		}
	}
}

func TestALowerLimitEndsWithItsCause(t *testing.T) {
	for name, change := range map[string]func(*session){
		"another model": func(s *session) { s.Model = "other" },
		"a summary":     func(s *session) { s.Messages = s.Messages[:1] },
	} {
		limited := true
		s, server := onPicky(t, 0, func(r chatRequest) (int, string) {
			if limited && r.MaxTokens > 3000 {
				return 413, `{"code":"rate_limit_exceeded"}`
			}
			return 0, ""
		}, read, read)
		s.next()
		s.next()
		limited = false
		change(s)
		if s.next(); last(server.Model).MaxTokens != 8192 {
			t.Errorf("after %s the limit is %d", name, last(server.Model).MaxTokens)
		}
	}
}

func TestAPromptOverTheTokensOfAMinuteMustBeShortened(t *testing.T) {
	s, server := onPicky(t, 0, func(chatRequest) (int, string) { return 429, `{"message":"Request too large (TPM)"}` })
	if _, err := s.try(); !errors.Is(err, engine.ErrContextFull) || server.refusals != 4 {
		t.Errorf("%v after %d requests", err, server.refusals)
	}
}

func TestTheOutputLimitLeavesRoomForThePrompt(t *testing.T) {
	const context, counted = 32768, 25_000
	s, server := onPicky(t, context, func(chatRequest) (int, string) { return 0, "" },
		scripted.Turn{Calls: read.Calls, Usage: &convo.Usage{InputTokens: counted}})
	s.next()
	if s.next(); last(server.Model).MaxTokens > context-counted || last(server.Model).MaxTokens < 7000 {
		t.Errorf("the limit is %d", last(server.Model).MaxTokens)
	}
}

func TestAPromptThatWouldBeCutIsNotSent(t *testing.T) {
	for name, test := range map[string]struct {
		result string
		fits   bool
	}{
		"prose that fits": {strings.Repeat("the tide turns at noon ", 1300), true},
		"too much code":   {strings.Repeat("\tif err := f(x); err != nil {\n", 1300), false},
		"base64":          {strings.Repeat("q9XbT2mKzr7Wd0Lp", 1000), false},
		"figures":         {strings.Repeat("3.14159,", 2000), false},
	} {
		s, server := onPicky(t, 32768, func(chatRequest) (int, string) { return 0, "" },
			scripted.Turn{Calls: read.Calls, Usage: &convo.Usage{InputTokens: 22_000}}, scripted.Turn{Text: "So.", Usage: &convo.Usage{InputTokens: 29_000}})
		s.say(convo.User, strings.Repeat("word ", 20_000))
		s.next(text(test.result))
		if _, err := s.try(); errors.Is(err, engine.ErrContextFull) == test.fits || (len(server.Requests()) == 2) != test.fits {
			t.Errorf("%s: %v after %d requests", name, err, len(server.Requests()))
		}
	}
}

func TestAnAccountWithNoCreditIsNotRetried(t *testing.T) {
	for _, problem := range []string{`{"type":"insufficient_quota","code":"newer"}`, `{"code":"credit_balance_exhausted"}`, `{"code":"organization_usage_limit_exceeded"}`} {
		s, server := onPicky(t, 0, func(chatRequest) (int, string) { return 429, problem })
		_, err := s.try()
		if wantError(t, err, "add credit"); server.refusals != 1 {
			t.Errorf("%s: %d requests", problem, server.refusals)
		}
	}
}

func TestARateLimitInsideAStreamIsWaitedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, began, requests := scripted.New(), time.Now(), 0
		limited := streaming(`{"type":"response.failed","response":{"error":null}}` + "\n" + `{"type":"error","error":{"code":"rate_limit_exceeded"}}`)
		start(t, inMemory("openai", roundTrip(func(r *http.Request) (*http.Response, error) {
			if requests++; requests > 8 {
				return model.RoundTrip(r)
			}
			response, err := limited(r)
			response.Header.Set("Retry-After", "60")
			return response, err
		}))).next()
		if time.Since(began) != 8*time.Minute {
			t.Errorf("waited %v", time.Since(began))
		}
	})
}

func TestReasoningThatComesAsTextIsNoPartOfTheReply(t *testing.T) {
	for said, want := range map[string]string{
		"\n<think>\nA draft.\n</think>\n\nAt noon.":    "At noon.",
		"<think>a</think> <thought>b</thought>At noon": "At noon",
		"[THINK]a[/THINK][1, 2]":                       "[1, 2]",
		"<think>It never ends":                         "",
		"<th":                                          "<th",
		"<thing>x</thing>":                             "<thing>x</thing>",
		"Strip <think>a</think> first.":                "Strip <think>a</think> first.",
		"```\n</think>\n```":                           "```\n</think>\n```",
	} {
		var lines strings.Builder
		for _, letter := range said {
			fmt.Fprintf(&lines, `{"content":%q}`+"\n", string(letter))
		}
		s := start(t, inMemory("openai-chat", streaming(deltas(lines.String()))))
		s.Model = "local"
		if got := s.next().Message.Text(); got != want || s.shown != want {
			t.Errorf("%q became %q, shown as %q", said, got, s.shown)
		}
	}
	for _, lines := range []string{
		`{"content":"A draft.\n</think>\n\nAt noon."}`,
		`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"A draft."}]},{"type":"text","text":"At noon."}]}`,
	} {
		s := start(t, inMemory("openai-chat", streaming(deltas(lines))))
		if s.Model = "local"; s.next().Message.Text() != "At noon." {
			t.Errorf("%s became %q", lines, s.Messages[1].Text())
		}
	}
}

func TestWhatEachFamilyNeedsInAChatRequest(t *testing.T) {
	for model, want := range map[string]string{
		"anthropic/claude-opus-5.5": `"cache_control":{"type":"ephemeral"}`,
		"gpt-6.1-sol":               `"store":false`,
		"gemini-3.8-flash":          `"thought_signature":"skip_thought_signature_validator"`,
	} {
		s, server := play(t, "openai-chat", read)
		s.Model = "local"
		s.next()
		before := last(server).Body
		s.Model = model
		if s.next(); strings.Contains(before, want) || !strings.Contains(last(server).Body, want) {
			t.Errorf("%s got %s", model, last(server).Body)
		}
	}
}

func TestAToolsSchemaHasPlainTypes(t *testing.T) {
	const schema = `{"properties":{"n":{"type": ["null", "integer"]},"a":{"description":"\"type\":[\"null\",\"x\"]","type":["array","null"]}},"type":"object"}`
	const plain = `{"properties":{"n":{"type":"integer"},"a":{"description":"\"type\":[\"null\",\"x\"]","type":"array"}},"type":"object"}`
	s, model := play(t, "api", read)
	s.Prefix.Tools = []convo.Tool{{Name: "Read", Schema: json.RawMessage(schema)}, {Name: "mcp__crm__set", Schema: json.RawMessage(schema)}}
	s.next()
	if tools := last(model).Tools; string(tools[0].Schema) != plain || string(tools[1].Schema) == plain {
		t.Errorf("Claude got %s", last(model).Body)
	}
	s.Model = "gemini-3.8-flash"
	if s.next(); string(last(model).Tools[1].Schema) != plain {
		t.Errorf("Gemini got %s", last(model).Body)
	}
}

func TestTheUsersOwnKeyAtAGatewayIsBilledTwice(t *testing.T) {
	for usage, want := range map[string]float64{
		`"cost":0.5,"is_byok":false,"cost_details":{"upstream_inference_cost":0.5}`: 0.5,
		`"cost":0.25,"is_byok":true,"cost_details":{"upstream_inference_cost":5}`:   5.25,
		`"cost":0,"cost_details":{"upstream_inference_cost":5}`:                     5,
		`"cost":0.25,"is_byok":true`:                                                2.25, // at the list price
	} {
		s := start(t, inMemory("openai-chat", streaming(`{"usage":{"prompt_tokens":1000000,`+usage+"}}\n[DONE]")))
		if got := s.next().Usage.CostUSD; got != want {
			t.Errorf("%s cost %v", usage, got)
		}
	}
}
