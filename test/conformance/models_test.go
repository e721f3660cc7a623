package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/scripted"
)

func (r *trial) lastRequest() *scripted.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

func (r *trial) wantNotSent(text string) {
	r.Helper()
	if strings.Contains(r.lastRequest().Text(), text) {
		r.Errorf("%q is still in the conversation", text)
	}
}

func TestAWholeCallThatEndsTheTurnIsMade(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		call := writeNote
		call.Stop = "end_turn"
		r.play(call)
		r.send("Go.")
		if r.read("drafts/note.txt") != "noon" {
			r.Error("the call was dropped")
		}
	})
}

func TestARefusedPromptIsWithdrawn(t *testing.T) {
	for name, resumed := range map[string]bool{"in the session": false, "after a resume": true} {
		t.Run(name, func(t *testing.T) {
			onEveryEngine(t, func(r *trial) {
				r.play(scripted.Say("Hello."), readTides, scripted.Turn{Stop: "refusal"})
				r.send("Good morning.")
				if _, err := r.try(r.Context(), "Something forbidden."); err == nil || !strings.Contains(err.Error(), "withdrawn") {
					r.Fatal(err)
				}
				if resumed {
					r.resume()
				}
				r.send("Something else.")
				r.wantSent("Good morning.", "Hello.", "these tools had been called for it", "Something else.")
				r.wantNotSent("Something forbidden.")
			})
		})
	}
}

const hourSchema = `{"type":"object","properties":{"hour":{"type":"integer"}},"required":["hour"]}`

func TestATypedAnswer(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.options.OutputSchema = json.RawMessage(hourSchema)
		r.play(readTides, scripted.Say("At noon."), scripted.Say(`{"hour":"noon"}`), scripted.Say("```json\n{\"hour\": 12}\n```"))
		if last := r.send("When?"); string(last.Output) != `{"hour":12}` {
			r.Errorf("%+v", last)
		}
		r.wantSent(hourSchema, "At noon.", "not JSON", `"noon"`, "integer")
	})
}

func TestAnAnswerIsSentBackOnlyThreeTimes(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.options.OutputSchema = json.RawMessage(hourSchema)
		r.play()
		last, err := r.try(r.Context(), "When?")
		if !errors.Is(err, corral.ErrOutput) || last.Status != corral.Failed || last.Output != nil || len(r.model.Requests()) != 4 {
			r.Errorf("%v, %+v, after %d requests", err, last, len(r.model.Requests()))
		}
	})
}

func TestMaxCostCoversResumes(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.spec.ModelSettings.Prices = &corral.Prices{Input: 100, Output: 1000}
		r.spec.Limits.MaxCost = 2.50
		dollar := readTides
		dollar.Usage = &convo.Usage{InputTokens: 5000, OutputTokens: 500}
		r.play(slices.Repeat([]scripted.Turn{dollar}, 6)...)
		last, err := r.try(r.Context(), "Go.")
		if !errors.Is(err, corral.ErrLimit) || math.Abs(last.Usage.CostUSD-3) > 1e-9 {
			r.Fatalf("%v, %+v", err, last.Usage)
		}
		r.resume()
		if _, err := r.try(r.Context(), "Go on."); !errors.Is(err, corral.ErrLimit) || len(r.model.Requests()) != 3 {
			r.Fatalf("%v after %d requests", err, len(r.model.Requests()))
		}
		r.options.Limits.MaxCost = 3.50
		r.resume()
		if _, err := r.try(r.Context(), ""); !errors.Is(err, corral.ErrLimit) || len(r.model.Requests()) != 4 {
			r.Errorf("with a higher limit: %v after %d requests", err, len(r.model.Requests()))
		}
	})
}

func TestAHostSeesEachRequestAndMayRefuseTheNext(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		errQuota, tokens := errors.New("the team's quota is used up"), int64(0)
		r.meters = []corral.Meter{{
			Before: func(context.Context, corral.ModelRequest) error {
				if tokens >= 200 {
					return errQuota
				}
				return nil
			},
			After: func(_ context.Context, _ corral.ModelRequest, result corral.ModelResult) {
				tokens += result.Usage.InputTokens
			},
		}}
		turn := readTides
		turn.Usage = &convo.Usage{InputTokens: 100, OutputTokens: 1}
		r.play(turn, turn, turn)
		last, err := r.try(r.Context(), "Go.")
		if !errors.Is(err, errQuota) || !errors.Is(err, corral.ErrLimit) || last.Status != corral.Limited || len(r.model.Requests()) != 2 {
			r.Errorf("%v, %+v, after %d requests", err, last, len(r.model.Requests()))
		}
	})
}

func TestSwitchingTheModel(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.play(readTides, scripted.Say("At noon."))
		r.send("When?")
		r.must(r.session.SetModel("haiku"))
		r.send("Sure?")
		r.wantSent("When?", "High water", "At noon.", "Sure?")
		if got := r.lastRequest().Model; got != "claude-haiku-5-5" || r.session.Model() != got {
			r.Errorf("%s was asked, and the session names %s", got, r.session.Model())
		}
	})
}

func TestCompactingOnRequest(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.spec.ModelSettings.ContextTokens = 100_000
		answer := scripted.Say("At noon.")
		answer.Usage = &convo.Usage{InputTokens: 24_990, OutputTokens: 10}
		r.play(readTides, answer)
		if r.session.Compact(r.Context(), "") == nil {
			r.Error("an empty conversation was summarised")
		}
		r.send("When is the tide in?")
		if left := r.session.ContextLeft(); math.Abs(left-0.75) > 1e-9 {
			r.Errorf("%v of the context is left", left)
		}
		for range 2 {
			r.must(r.session.Compact(r.Context(), "the hours"))
			r.wantSent("attend to this: the hours")
		}
		r.resume()
		r.send("Thanks.")
		r.wantSent("A summary of the work", "Thanks.")
		r.wantNotSent("When is the tide in?")
	})
}

func TestAResultIsSizedToTheContext(t *testing.T) {
	onEveryEngine(t, func(r *trial) {
		r.spec.ModelSettings.ContextTokens = 16_384
		r.write("drafts/tides.txt", strings.Repeat("High water at noon, and low water six hours later.\n", 1400))
		r.play(readTides)
		r.send("Go.")
		if size := len(r.model.Results()[0].Text); size < 8_000 || size > 18_000 {
			r.Errorf("the result has %d bytes", size)
		}
	})
}
