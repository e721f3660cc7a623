package engines

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/scripted"
)

// deltas frames each line as the delta of a chunk.
func deltas(lines string) (events string) {
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		events += `{"choices":[{"delta":` + strings.TrimSpace(line) + "}]}\n"
	}
	return events + "[DONE]"
}

const (
	readA      = `{"tool_calls":[{"index":0,"id":"a","function":{"name":"Read","arguments":"{\"n\":1}"}}]}`
	sentA      = `"id":"a","type":"function","function":{"name":"Read","arguments":"{\"n\":1}"}`
	reasonedTo = `
{"type":"response.output_item.done","item":{"type":"reasoning","id":"stored","summary":[]}}
{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"sealed"}}
{"type":"response.output_item.done","item":{"type":"message","phase":"commentary","content":[{"text":"Looking."}]}}
{"type":"response.output_item.done","item":{"type":"function_call","id":"fc","call_id":"a","name":"Read","arguments":"{}"}}
{"type":"response.completed","response":{}}`
)

func TestEachProviderGetsBackWhatItSent(t *testing.T) {
	for name, test := range map[string]struct{ deltas, want string }{
		"reasoning_content": {`{"reasoning_content":"I "}` + "\n" + `{"reasoning_content":"see."}` + "\n" + readA, `"reasoning_content":"I see."`},
		"reasoning":         {`{"reasoning":"I see."}` + "\n" + readA, `"reasoning":"I see."`},
		"details in pieces": {`
			{"reasoning":"I ","reasoning_details":[{"type":"reasoning.text","text":"I ","signature":"","index":0}]}
			{"reasoning_details":[{"type":"reasoning.text","text":"see.","index":0}]}
			{"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0}]}
			` + readA + `
			{"reasoning_details":[{"type":"reasoning.encrypted","data":"d","index":0}]}`,
			`}],"reasoning_details":[{"index":0,"signature":"s","text":"I see.","type":"reasoning.text"},{"data":"d","index":0,"type":"reasoning.encrypted"}]`},
		"a signature on the call": {strings.Replace(readA, `"id"`, `"extra_content":{"google":{"thought_signature":"s"}},"id"`, 1), sentA + `,"extra_content":{"google":{"thought_signature":"s"}}`},
		"an id of its own kind":   {strings.Replace(readA, `"a"`, `"functions.Read:0"`, 1), `"tool_call_id":"functions.Read:0"`},
		"two calls at one index":  {strings.Replace(readA, `"a"`, `"b"`, 1) + "\n" + readA, `{\"n\":1}"}},{` + sentA},
		"an object for arguments": {`{"tool_calls":[{"id":"a","function":{"name":"Read","arguments":{"n":1}}}]}`, sentA},
		"the name in every piece": {`
			{"tool_calls":[{"id":"a","function":{"name":"Read","arguments":"{\"n\""}}]}
			{"tool_calls":[{"function":{"name":"Read","arguments":":1}"}}]}`, sentA},
	} {
		t.Run(name, func(t *testing.T) {
			var sent string
			s := start(t, inMemory("openai-chat", recording(&sent, streaming(deltas(test.deltas)))))
			if s.next(); s.shown != "" {
				t.Errorf("showed %q", s.shown)
			}
			s.next()
			wantParts(t, sent, test.want)

			s.Model = "qwen3" // of the same gateway, and another provider
			s.next()
			if strings.Contains(sent, "reasoning") || strings.Contains(sent, "signature") {
				t.Errorf("another model was sent %s", sent)
			}
		})
	}
}

func TestResponsesReferToNothingStored(t *testing.T) {
	var sent string
	s := start(t, inMemory("openai", recording(&sent, streaming(reasonedTo))))
	s.next()
	s.next()
	wantParts(t, sent, `"store":false`, `"strict":false`, `{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"sealed"}`, `"phase":"commentary"`)
	if strings.Contains(sent, `"stored"`) || strings.Contains(sent, `"fc"`) {
		t.Error(sent)
	}
}

func TestEveryWayOfEnding(t *testing.T) {
	const begun = `{"type":"response.output_item.added","item":{"type":"function_call"}}` + "\n"
	for _, test := range []struct {
		kind, events string
		stop         engine.Stop
		fails        string
	}{
		{"openai-chat", `{"choices":[{"delta":{"content":"a"},"finish_reason":"content_filter"}]}`, engine.Refused, ""},
		{"openai-chat", `{"error":{"code":"content_filter","message":"no"}}`, engine.Refused, ""},
		{"openai-chat", `{"choices":[{"delta":{"content":"a"}}]}`, 0, "ended early"},
		{"openai-chat", `{"choices":[{"finish_reason":"error"}]}`, 0, "gave up"},
		{"openai-chat", `{"error":{"code":402,"message":"no credit"}}`, 0, "add credit"},
		{"openai-chat", `{"error":"out of memory"}`, 0, "500: out of memory"},
		{"openai-chat", `{"choices":[{"delta":{"content":"a"},"finish_reason":"content_filter: RECITATION"}]}`, engine.Refused, ""},
		{"openai-chat", `{"choices":[{"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"}]}`, engine.BadCall, ""},
		{"openai-chat", `{"choices":[{"delta":{"content":"a"},"finish_reason":"tool_calls"}]}`, engine.BadCall, ""},
		{"openai-chat", `{"error":{"code":"tool_use_failed","type":"invalid_request_error"}}`, engine.BadCall, ""},
		{"openai-chat", `{"choices":[{"delta":{"content":"a"},"finish_reason":"abort"}]}`, 0, `"abort", which may mean that it is incomplete (tried 2 times)`},
		{"openai-chat", `{"choices":[{"delta":{"content":"a"},"finish_reason":"STOP"}]}`, engine.Done, ""},
		{"openai-chat", `{"error":{"code":400,"message":"Function tools with reasoning_effort are not supported"}}`, 0, "--engine openai"},
		{"api", `{"type":"message_delta","delta":{"stop_reason":"newer"}}` + "\n" + `{"type":"message_stop"}`, 0, `"newer"`},
		{"api", `{"type":"message_delta","delta":{"stop_reason":"schema_enforcement_failed"}}` + "\n" + `{"type":"message_stop"}`, engine.BadCall, ""},
		{"openai", `{"type":"error","code":"cyber_policy"}`, engine.Refused, ""},
		{"openai", `{"type":"error","code":"slow_down"}`, 0, "tried 17 times"},
		{"openai", `{"type":"response.failed","response":{"error":null}}`, 0, "no reason was given"},
		{"openai", `{"type":"response.completed","response":{"status":"cancelled"}}`, 0, `"cancelled"`},
		{"openai", `{"type":"response.completed","response":{"end_turn":false}}`, engine.Paused, ""},
		{"openai", `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`, engine.Refused, ""},
		{"openai", `{"type":"response.failed","response":{"error":{"code":"invalid_prompt","message":"no"}}}`, engine.Refused, ""},
		{"openai", `{"type":"response.failed","response":{"error":{"code":"server_error","message":"oops"}}}`, 0, "500: oops"},
		{"openai", `{"type":"error","code":"insufficient_quota","message":"no"}`, 0, "add credit"},
		{"openai", `{"type":"error","code":"context_length_exceeded"}`, 0, engine.ErrContextFull.Error()},
		{"openai", begun + `{"type":"response.completed"}`, engine.CutOff, ""},
		{"openai", begun + `{"type":"response.completed","response":{"output":[{"type":"function_call","name":"Read"}]}}`, engine.Calling, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			reply, err := start(t, inMemory(test.kind, streaming(test.events))).try()
			if test.fails != "" {
				wantError(t, err, test.fails)
			} else if err != nil || reply.Stop != test.stop {
				t.Errorf("%s: %v, %v", test.events, reply.Stop, err)
			}
		})
	}
}

func TestARefusedParameterIsRespelt(t *testing.T) {
	for _, test := range []struct{ kind, model, refusal, gone string }{
		{"openai-chat", "my-deployment", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", `"max_tokens"`},
		{"openai-chat", "my-deployment", "Unrecognized request argument: stream_options", "stream_options"},
		{"openai-chat", "my-deployment", "max_tokens is too large: 8192", "8192"},
		{"openai", "gpt-4o", "Encrypted content is not supported with this model.", `"include"`},
	} {
		s, model := play(t, test.kind, scripted.Turn{Status: http.StatusBadRequest, Message: test.refusal}, read)
		s.Model = test.model
		s.next()
		s.next()
		if sent := model.Requests(); len(sent) != 3 || !strings.Contains(sent[0].Body, test.gone) || strings.Contains(sent[2].Body, test.gone) {
			t.Errorf("after %q: %s", test.refusal, last(model).Body)
		}
	}
}

func TestSettingsReachTheRequest(t *testing.T) {
	for kind, want := range map[string]string{"api": `"output_config":{"effort":"low"}`, "openai": `"reasoning":{"effort":"low"}`, "openai-chat": `"reasoning_effort":"low"`} {
		model := scripted.New()
		wanted := inMemory(kind, model)
		wanted.Settings = engine.Settings{OutputTokens: 77, Effort: "low"}
		start(t, wanted).next()
		wantParts(t, last(model).Body, want, `_tokens":77,`)
	}
}

func TestWhoseWordOnCostCounts(t *testing.T) {
	const counted = `{"usage":{"prompt_tokens":1000000,"completion_tokens":1,"total_tokens":2000000,"cost":0.5}}` + "\n[DONE]"
	wanted := inMemory("openai-chat", streaming(counted))
	if usage := start(t, wanted).next().Usage; usage.CostUSD != 0.5 || usage.OutputTokens != 1_000_000 {
		t.Errorf("by the gateway: %+v", usage)
	}
	wanted.Settings.Prices = &engine.Prices{Input: 2, Output: 10}
	if usage := start(t, wanted).next().Usage; usage.CostUSD != 12 {
		t.Errorf("by the owner: %+v", usage)
	}
	if usage := start(t, inMemory("openai-chat", streaming(deltas(readA)))).next().Usage; usage.CostUSD == 0 {
		t.Error("a reply with no count cost nothing")
	}
}

func FuzzStream(f *testing.F) {
	f.Add(oddBlocks + lastClosed + calling)
	f.Add(`{"type":"content_block_start","content_block":{"type":"thinking","thinking":"x"}}` + calling)
	f.Add(reasonedTo)
	f.Add(deltas(`{"reasoning_details":[{"type":"reasoning.text","text":"x"}]}` + "\n" + readA))
	f.Fuzz(func(t *testing.T, events string) {
		onEach(t, func(t *testing.T, kind string) {
			synctest.Test(t, func(t *testing.T) {
				var sent string
				s := start(t, inMemory(kind, recording(&sent, streaming(events))))
				if _, err := s.try(); err != nil {
					return
				}
				reply := s.next()
				if (len(reply.Message.Calls()) > 0) != (reply.Stop == engine.Calling) {
					t.Errorf("stop %v with %+v", reply.Stop, reply.Message)
				}
				_, unstored := json.Marshal(reply.Message)
				_, unsent := s.try()
				if err := errors.Join(unstored, unsent); err != nil || !json.Valid([]byte(sent)) {
					t.Errorf("cannot be stored or sent back (%v): %s", err, sent)
				}
			})
		})
	})
}
