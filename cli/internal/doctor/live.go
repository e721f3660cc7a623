package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/engine/models"
	"github.com/corral/corral/internal/wiring"
)

// The levels that only a live check has.
const (
	Passed  Level = "ok"
	Skipped Level = "skipped"
)

const (
	// checkTime allows for a local server that has to load its model first.
	checkTime = 3 * time.Minute
	// What the live checks use in all, roughly. Most of the input is the prompt that is to be cached.
	liveRequests, liveInputTokens, liveOutputTokens = 7, 12_000, 2_000
)

// Live is a series of small requests to the configured model. They hold nothing of the project or the agent, and no tool runs.
type Live struct {
	setup    *wiring.Setup
	engine   engine.Engine
	retrying func(cause string)
	warnings []string // the engine's, during the current check

	// Usage counts the requests so far.
	Usage convo.Usage
}

// NewLive makes the engine, and sends nothing. The setup's output schema must be AnswerSchema.
// The function retrying hears why a request is being made again.
func NewLive(prepared *wiring.Setup, retrying func(cause string)) (live *Live, err error) {
	live = &Live{setup: prepared, retrying: retrying}
	live.engine, err = prepared.Engine.New(func(text string) { live.warnings = append(live.warnings, text) })
	return live, err
}

// Estimate says what the checks will send, and roughly what that costs.
func (l *Live) Estimate() string {
	choice := l.setup.Engine
	text := fmt.Sprintf("Sending about %d requests to %s on the %s engine, with about %d tokens in all.",
		liveRequests, choice.Model, choice.Name(), liveInputTokens+liveOutputTokens)
	prices := choice.Known(choice.Model).Prices
	if prices == nil {
		return text + " The model's prices are not known."
	}
	cost := prices.Cost(convo.Usage{InputTokens: liveInputTokens, OutputTokens: liveOutputTokens})
	return text + fmt.Sprintf(" That costs roughly $%.2f.", max(cost, 0.01))
}

// Run makes each check in turn, and returns a finding for each, those that passed too.
func (l *Live) Run(ctx context.Context) ([]Finding, error) {
	checks := []struct {
		name string
		run  func(context.Context, engine.Thread) (Finding, error)
	}{
		{"text", l.text}, {"tool-call", l.toolCall}, {"image", l.image}, {"cache", l.cache}, {"typed-answer", l.typedAnswer},
		{"context", l.contextSize}, {"prices", l.prices},
	}
	var findings []Finding
	for _, check := range checks {
		finding := Finding{Level: Skipped, Text: "The first request failed."}
		if len(findings) == 0 || findings[0].Level != Problem {
			finding = l.runCheck(ctx, check.run)
		}
		finding.Check, finding.Place = "live-"+check.name, l.setup.Engine.Model
		finding.Text, finding.Fix = l.setup.Mask.String(finding.Text), l.setup.Mask.String(finding.Fix)
		findings = append(findings, finding)
	}
	return findings, ctx.Err()
}

func (l *Live) runCheck(ctx context.Context, check func(context.Context, engine.Thread) (Finding, error)) Finding {
	ctx, cancel := context.WithTimeout(ctx, checkTime)
	defer cancel()
	thread := l.engine.Open()
	defer thread.Close()
	l.warnings = nil
	finding, err := check(ctx, thread)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Finding{Level: Problem, Text: fmt.Sprintf("There was no whole reply in %v.", checkTime), Fix: "Look at the server's load and its log, and try again."}
	case err != nil:
		return Finding{Level: Problem, Text: fmt.Sprintf("The request failed: %v.", err),
			Fix: cmp.Or(finding.Fix, "Compare the engine, address, key and model with the provider's recipe in docs/reference/models.md.")}
	}
	return finding
}

// ask makes one request. Any reply but a finished one, or a call, is an error.
func (l *Live) ask(ctx context.Context, thread engine.Thread, prefix *convo.Prefix, messages ...*convo.Message) (engine.Reply, error) {
	reply, err := thread.Next(ctx, engine.Request{Model: l.setup.Engine.Model, Prefix: prefix, Messages: messages}, progress{l})
	reply.Usage.Turns = 1
	l.Usage.Add(reply.Usage)
	if err == nil && !slices.Contains([]engine.Stop{engine.Done, engine.Calling}, reply.Stop) {
		err = fmt.Errorf("the model did not finish its reply: %s", cmp.Or(reply.Detail, "it ran out of room"))
	}
	return reply, err
}

type progress struct{ *Live }

func (progress) Text(string)          {}
func (p progress) Retry(cause string) { p.retrying(p.setup.Mask.String(cause)) }

// contextSize comes after the requests, by when the server has told what it can.
func (l *Live) contextSize(_ context.Context, thread engine.Thread) (Finding, error) {
	const advised = 32_768
	model := l.setup.Engine.Known(l.setup.Engine.Model)
	tokens := thread.Abilities(model.Name).ContextTokens
	switch {
	case tokens < advised:
		return Finding{Level: Note, Text: fmt.Sprintf("The context has %d tokens, so a task will be summarised often.", tokens),
			Fix: "Give the model 64,000 tokens: OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp, --max-model-len for vLLM."}, nil
	case tokens == models.DefaultContext && model.Family == "" && model.Settings.ContextTokens == 0:
		return Finding{Level: Note, Text: fmt.Sprintf("The context is taken to have %d tokens, which is Corral's default.", tokens),
			Fix: "If it is smaller, set modelSettings.contextTokens."}, nil
	}
	return passed("The context has %d tokens.", tokens), nil
}

func (l *Live) prices(context.Context, engine.Thread) (Finding, error) {
	switch model := l.setup.Engine.Known(l.setup.Engine.Model); {
	case model.Prices == nil:
		return Finding{Level: Note, Text: "The model's prices are not known, so limits.maxCost cannot be used.", Fix: "If the model is not free, set modelSettings.prices."}, nil
	case l.Usage.Tokens() == 0:
		return Finding{Level: Note, Text: "The server counts no tokens, so costs are estimated from the size of the text.", Fix: "Set a spend limit at the provider too."}, nil
	case model.Settings.Prices != nil:
		return passed("The prices are those of modelSettings."), nil
	}
	return passed("The list prices are from the catalogue of %s, or later.", models.CatalogueDate), nil
}

func passed(format string, args ...any) Finding {
	return Finding{Level: Passed, Text: fmt.Sprintf(format, args...)}
}
