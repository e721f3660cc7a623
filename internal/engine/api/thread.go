package api

import (
	"context"
	"errors"
	"slices"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// thread keeps the encoding of one conversation, so that a turn encodes only what is new.
type thread struct {
	engine  *Engine
	release func()

	prefix      *convo.Prefix
	prefixBytes []byte
	messages    []encoded

	withheld map[*convo.Message]string // messages whose media the server refused, and why
	noBetas  bool                      // the server refused them
}

func (t *thread) Close() error {
	t.release()
	return nil
}

// attempt is a request, with the changes made to get it through.
type attempt struct {
	engine.Request
	traits
	staleThinking bool
	mediaRefusals int
}

// Next makes the request. Its reply has the usage even when there is an error.
func (t *thread) Next(ctx context.Context, request engine.Request, progress engine.Progress) (engine.Reply, error) {
	a := &attempt{Request: request, traits: traitsOf(request.Model)}
	var usage convo.Usage
	var cutOff *engine.Reply
	for {
		body := t.encode(a)
		answer, err := t.engine.exchange(ctx, body, progress, &usage)
		if refused, ok := errors.AsType[*apiError](err); ok && refused.isInvalid() {
			if cutOff != nil { // the higher limit is more than this model has
				return *cutOff, nil
			}
			if t.repair(a, refused) {
				continue
			}
		}
		if err != nil {
			return engine.Reply{Usage: usage}, err
		}
		reply := answer.reply(request.TextOnly)
		reply.Usage, reply.StaleThinking, reply.Filled = usage, a.staleThinking, filled(body, answer, a.traits)
		if !answer.cutInCall() || a.output == a.mostOutput {
			return reply, nil
		}
		cutOff, a.output = &reply, a.mostOutput
		progress.Retry("a tool call was cut off at the output limit")
	}
}

// repair changes a refused request so that it may pass. Each repair is made a bounded number of times.
func (t *thread) repair(a *attempt, refused *apiError) bool {
	switch {
	case refused.isStaleThinking() && !a.staleThinking:
		a.Messages, a.staleThinking = convo.WithoutThinking(a.Messages), true
	case refused.isAboutBetas() && a.notes && !t.noBetas:
		t.noBetas = true
	case refused.isAboutMedia():
		a.mediaRefusals++
		return t.withhold(refused.message, a.mediaRefusals > 1)
	default:
		return false
	}
	return true
}

// withhold leaves out the newest media, or all. Otherwise one damaged image would fail
// every request from then on.
func (t *thread) withhold(reason string, all bool) (found bool) {
	if t.withheld == nil {
		t.withheld = map[*convo.Message]string{}
	}
	for i, old := range slices.Backward(t.messages) {
		if old.media > 0 && (all || !found) {
			t.withheld[old.message], found = reason, true
			t.messages[i] = encodeMessage(old.message, reason)
		}
	}
	return found
}

func (t *thread) encode(a *attempt) *body {
	if a.Prefix != t.prefix {
		t.prefix, t.prefixBytes = a.Prefix, encodePrefix(a.Prefix)
	}
	count := 0
	for _, message := range a.Messages {
		if count == len(t.messages) || t.messages[count].message != message {
			fresh := encodeMessage(message, t.withheld[message])
			if len(fresh.results)+len(fresh.rest) == 0 {
				continue // the API refuses an empty message
			}
			t.messages = append(slices.Delete(t.messages, count, len(t.messages)), fresh)
		}
		count++
	}
	t.messages = slices.Delete(t.messages, count, len(t.messages))

	b := newBody(a.Model, a.output)
	if b.notes = a.notes && !t.noBetas; b.notes {
		b.add([]byte(`"thinking":{"type":"adaptive","display":"updates"},`))
	}
	if a.TextOnly && len(a.Prefix.Tools) > 0 {
		b.add([]byte(`"tool_choice":{"type":"none"},`))
	}
	b.add(t.prefixBytes)
	b.finish(turnsOf(t.messages, a.current))
	return b
}

// filled is the share taken of whichever limit is nearest: tokens, bytes or images.
func filled(body *body, answer *answer, model traits) float64 {
	const bytesPerToken = 4
	tokens := answer.usage.total().Tokens()
	if tokens == answer.usage.Output && body.media == 0 { // the server does not count input
		tokens += body.size / bytesPerToken
	}
	return min(1, max(
		float64(tokens)/float64(model.window),
		float64(body.size)/maxRequestBytes,
		float64(body.media)/float64(model.images),
	))
}
