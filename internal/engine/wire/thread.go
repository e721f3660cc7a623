package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// thread is one conversation.
type thread struct {
	engine  *Engine
	format  Format
	release func()

	prefix      fittedPrefix
	latest      *conversation
	workarounds workarounds // those with which the last request passed
	accepted    accepted
	counted     count
}

// fittedPrefix is a prefix whose tool schemas suit a family of models.
type fittedPrefix struct {
	convo.Prefix
	source *convo.Prefix
	family engine.Family
	bytes  int64
}

// attempt is a request to the model, with the changes made so far to get it through.
type attempt struct {
	engine.Request
	workarounds
	progress engine.Progress
	usage    convo.Usage // of every try

	// These describe the latest try.
	model engine.Model // its OutputTokens is the limit that was sent
	sent  *conversation
	size  promptSize
	wire  Request
	body  []byte
	shown bool // it failed after some of its text had been shown

	cutOff        *engine.Reply // the first reply, if it needed a higher output limit
	staleThinking bool
	modelsLimit   bool          // the output limit was refused for itself, and not for the size of the prompt
	refusal       error         // the refusal that the guesses are for
	guesses       []workarounds // those still to try
}

func (t *thread) Close() error {
	t.release()
	return nil
}

func (t *thread) Abilities(model string) engine.Abilities {
	abilities := t.engine.model(model).Abilities
	if t.counted.bytesPerToken > 0 {
		abilities.ResultBytes = int(float64(abilities.ResultBytes) * t.counted.bytesPerToken / engine.BytesPerToken)
	}
	return abilities
}

// Next makes the request. Its reply has the usage even when there is an error.
func (t *thread) Next(ctx context.Context, request engine.Request, progress engine.Progress) (engine.Reply, error) {
	if request.Model != t.accepted.model { // another model has other limits
		t.workarounds, t.accepted = workarounds{}, accepted{}
	}
	a := &attempt{Request: request, workarounds: t.workarounds, progress: progress}
	if len(request.Messages) < t.accepted.messages { // a summary has made room for a longer reply again
		a.outputTokens = 0
	}
	reply, err := t.try(ctx, a)
	reply.Usage, reply.StaleThinking = a.usage, a.staleThinking
	if err != nil || len(reply.Message.Calls()) == 0 {
		t.latest = nil // the session may now be idle for long, and need not keep an encoded copy of its conversation
	}
	return reply, err
}

func (t *thread) try(ctx context.Context, a *attempt) (engine.Reply, error) {
	for {
		if err := t.encode(a); err != nil {
			return engine.Reply{}, err
		}
		answer, err := t.exchange(ctx, a)
		if fault, ok := errors.AsType[*Fault](err); ok {
			if reply, final := a.replyFor(fault); final {
				return reply, nil
			}
			if err = t.recover(a, fault, err); err == nil {
				if a.shown {
					a.progress.Retry(fault.Message)
				}
				continue
			}
		}
		if err != nil {
			return engine.Reply{}, err
		}
		t.engine.askServer(ctx, a.Model)
		if err := t.checkUncut(a, answer.Usage.PromptTokens()); err != nil {
			return engine.Reply{}, err
		}
		t.keepWorkarounds(a)
		answer.Detail = t.engine.Quote(answer.Detail)
		reply := answer.reply(a.sent)
		reply.Filled = t.measure(a, answer.Usage)
		if a.cutOff != nil || !answer.needsRoom() || a.model.OutputTokens >= t.highestLimit(a) {
			return reply, nil
		}
		a.cutOff = &reply
		a.progress.Retry("the reply was cut off at the output limit")
	}
}

// replyFor returns the reply that stands for a server's error, if the error is no failure of the request.
func (a *attempt) replyFor(fault *Fault) (reply engine.Reply, final bool) {
	reply = engine.Reply{Message: &convo.Message{Role: convo.Assistant}, Detail: fault.Message}
	switch {
	case fault.isRefusal():
		reply.Stop = engine.Refused
	case fault.isBadCall():
		reply.Stop = engine.BadCall
	case a.cutOff != nil && (fault.mayBeAboutRequest() || fault.isFull() || fault.isSpendLimit()):
		return *a.cutOff, true // only the higher limit has changed, so that is what was refused
	default:
		return reply, false
	}
	return reply, true
}

// encode makes the body of the next try.
func (t *thread) encode(a *attempt) (err error) {
	a.model = t.engine.model(a.Model)
	if a.Prefix != t.prefix.source || a.model.Family != t.prefix.family {
		t.prefix = fitPrefix(a.Prefix, a.model.Family)
	}
	if t.latest == nil || !t.latest.isStartOf(a) {
		t.latest = &conversation{
			model: a.model, origin: t.engine.origin(a.Model), ownsUnmarked: t.engine.protocol.SharedReasoning,
			withheld: a.withheld, callIDs: map[string]string{},
		}
	}
	a.sent = t.latest
	a.sent.add(a.Messages[len(a.sent.stored):])
	a.size = t.predict(a)
	if err := t.checkFits(a); err != nil {
		return err
	}
	a.model.OutputTokens = t.outputLimit(a)
	a.wire = t.format.Encode(Options{Model: a.model, TextOnly: a.TextOnly && len(a.Prefix.Tools) > 0}, &t.prefix.Prefix)
	if a.body, err = a.sent.body(t.format, a.wire, a.separateResults); err != nil {
		return fmt.Errorf("encoding the request: %w", err)
	}
	if len(a.body) > maxRequestBytes {
		return fmt.Errorf("%w: a request may have %d MB", engine.ErrContextFull, maxRequestBytes/1_000_000)
	}
	return nil
}

func fitPrefix(source *convo.Prefix, family engine.Family) fittedPrefix {
	fitted := fittedPrefix{Prefix: convo.Prefix{System: source.System}, source: source, family: family, bytes: int64(len(source.System))}
	for _, tool := range source.Tools {
		tool.Schema = toolSchema(tool, family)
		fitted.Tools = append(fitted.Tools, tool)
		fitted.bytes += int64(len(tool.Name) + len(tool.Description) + len(tool.Schema))
	}
	return fitted
}
