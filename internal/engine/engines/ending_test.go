package engines

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

const textStart = `{"type":"content_block_start","content_block":{"type":"text","text":"I will."}}` + "\n"

func TestAnEndingThatOnlyLooksLikeSuccess(t *testing.T) {
	const chat, done = `{"choices":[{"delta":{"content":"I will."},"finish_reason":"stop","native_finish_reason":`, "\n" + `{"type":"response.completed"}`
	for _, c := range []struct {
		engine, events string
		want           engine.Stop
	}{
		{"api", textStart + `{"type":"message_delta","delta":{"stop_reason":"tool_use"}}` + "\n" + `{"type":"message_stop"}`, engine.BadCall},
		{"openai-chat", chat + `"MALFORMED_FUNCTION_CALL"}]}`, engine.BadCall},
		{"openai-chat", chat + `"RECITATION"}]}`, engine.Refused},
		{"openai-chat", chat + `"completed"}]}`, engine.Done},
		{"openai", `{"type":"response.output_item.done","item":{"type":"custom_tool_call","name":"Read"}}` + done, engine.BadCall},
		{"openai", `{"type":"response.output_item.done","item":{"type":"message","status":"incomplete","content":[{"text":"I"}]}}` + done, engine.CutOff},
	} {
		if reply, err := start(t, inMemory(c.engine, streaming(c.events))).try(); err != nil || reply.Stop != c.want {
			t.Errorf("%s gave %v, %v", c.events, reply.Stop, err)
		}
	}
}

func TestAFinishReasonDoesNotShowPartOfTheKey(t *testing.T) {
	events := `{"choices":[{"finish_reason":"content_filter:` + strings.Repeat("x", 50) + testKey + `"}]}`
	if reply, _ := start(t, inMemory("openai-chat", streaming(events))).try(); reply.Stop != engine.Refused || strings.Contains(reply.Detail, testKey[:10]) {
		t.Errorf("%v: %s", reply.Stop, reply.Detail)
	}
}

func TestOtherSpellingsOfReasoning(t *testing.T) {
	onEach(t, func(t *testing.T, name string) {
		for text, want := range map[string]string{
			"Perhaps three.</think>Noon.":              "Noon.",
			"</think>\n\nNoon.":                        "Noon.",
			"Perhaps three\n</think>Noon.":             "Noon.",
			"<reasoning>Three?</reasoning>Noon.":       "Noon.",
			"<|channel>thought\nThree?<channel|>Noon.": "Noon.",
			"It ends at </think> here.":                "It ends at </think> here.",
			`{"text":"Done.</think>"}`:                 `{"text":"Done.</think>"}`,
		} {
			wanted := inMemory(name, scripted.New(scripted.Say(text)))
			wanted.Model = "local"
			if got := start(t, wanted).next().Message.Text(); got != want {
				t.Errorf("%q gave %q", text, got)
			}
		}
	})
}

func TestACostIsNotLostWithAMissingCount(t *testing.T) {
	long := strings.Repeat("four", 50_000) // $1 as output, and $0.20 as input
	const stop = `{"choices":[{"delta":{"content":"Hi."},"finish_reason":"stop"}],"usage":`
	for name, c := range map[string]struct {
		engine, prompt, events string
		least                  float64
	}{
		"only a cost":       {"openai-chat", "Hi.", stop + `{"cost":2}}`, 2},
		"no input count":    {"openai-chat", long, stop + `{"completion_tokens":9}}`, 0.2},
		"an empty last one": {"openai-chat", "Hi.", stop + `{"prompt_tokens":250000,"completion_tokens":9}}` + "\n" + `{"usage":{}}`, 1},
		"broken reasoning":  {"openai-chat", "Hi.", `{"choices":[{"delta":{"reasoning":"` + long + `"}}]}`, 6},
		"broken arguments":  {"openai", "Hi.", `{"type":"response.function_call_arguments.delta","delta":"` + long + `"}`, 6},
		"broken text": {"api", "Hi.", `{"type":"message_start","message":{"usage":{"input_tokens":9,"output_tokens":1}}}` + "\n" +
			textStart + `{"type":"content_block_delta","delta":{"text":"` + long + `"}}`, 6},
	} {
		synctest.Test(t, func(t *testing.T) {
			wanted := inMemory(c.engine, streaming(c.events))
			wanted.Model = opus
			s := start(t, wanted)
			s.say(convo.User, c.prompt)
			if reply, _ := s.try(); reply.Usage.CostUSD < c.least {
				t.Errorf("%s: $%v", name, reply.Usage.CostUSD)
			}
		})
	}
}

func TestALongerPromptIsBlamedForARefusalInAnyWords(t *testing.T) {
	s, _ := onPicky(t, 0, func(r chatRequest) (int, string) {
		if len(r.body) > 20_000 {
			return 400, vague
		}
		return 0, ""
	}, read, read)
	s.next(text(strings.Repeat("ebb and flood ", 2000)))
	if _, err := s.try(); !errors.Is(err, engine.ErrContextFull) || !strings.Contains(err.Error(), "Non") {
		t.Error(err)
	}
}

func TestAnEmptyBalanceIsNotRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, server := onPicky(t, 0, func(chatRequest) (int, string) { return 429, `{"code":"1113","message":"Insufficient balance."}` })
		_, err := s.try()
		if wantError(t, err, "add credit"); server.refusals != 1 {
			t.Errorf("%d requests", server.refusals)
		}
	})
}
