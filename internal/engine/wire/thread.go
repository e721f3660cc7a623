package wire

import (
	"context"
	"errors"
	"fmt"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

const leastOutputTokens = 1024 // below which a refused limit is not halved again

// thread is one conversation.
type thread struct {
	engine  *Engine
	format  Format
	release func()

	prefix      *convo.Prefix
	prefixBytes []byte
	history     history
	// bytesPerToken is as the server last counted. A small vocabulary or another script lowers it.
	bytesPerToken float64
}

func (t *thread) Close() error {
	t.release()
	return nil
}

func (t *thread) Abilities(model string) engine.Abilities {
	abilities := t.engine.model(model).Abilities
	if t.bytesPerToken > 0 {
		abilities.ResultBytes = int(float64(abilities.ResultBytes) * t.bytesPerToken / engine.BytesPerToken)
	}
	return abilities
}

// attempt is a request, with the changes made to get it through.
type attempt struct {
	engine.Request
	model         engine.Model
	cutOff        *engine.Reply // the first reply, if it needed more room
	staleThinking bool
	mediaRefusals int
}

// Next makes the request. Its reply has the usage even when there is an error.
func (t *thread) Next(ctx context.Context, request engine.Request, progress engine.Progress) (engine.Reply, error) {
	var usage convo.Usage
	a := &attempt{Request: request}
	reply, err := t.try(ctx, a, progress, &usage)
	reply.Usage, reply.StaleThinking = usage, a.staleThinking
	return reply, err
}

func (t *thread) try(ctx context.Context, a *attempt, progress engine.Progress, usage *convo.Usage) (engine.Reply, error) {
	for {
		body := t.encode(a)
		answer, err := t.exchange(ctx, body, a.model, progress, usage)
		if fault, ok := errors.AsType[*Fault](err); ok {
			if fault.isRefusal() {
				return engine.Reply{Message: &convo.Message{Role: convo.Assistant}, Stop: engine.Refused, Detail: fault.Message}, nil
			}
			if a.cutOff != nil && fault.isInvalid() { // the higher limit is more than this model has
				return *a.cutOff, nil
			}
			if t.repair(a, fault) {
				continue
			}
		}
		if err != nil {
			return engine.Reply{}, err
		}
		t.engine.askServer(ctx, a.Model)
		if err := t.checkUncut(a.Model, answer.Usage.PromptTokens(), progress); err != nil {
			return engine.Reply{}, err
		}
		reply := answer.reply(&t.history)
		reply.Filled = t.measure(a.Model, body, answer.Usage)
		if !answer.needsRoom() || a.model.OutputTokens >= a.model.MostOutputTokens {
			return reply, nil
		}
		a.cutOff = &reply
		progress.Retry("the reply was cut off at the output limit")
	}
}

// repair changes a refused request so that it may pass. Each repair is made a bounded number of times.
func (t *thread) repair(a *attempt, fault *Fault) bool {
	switch {
	case fault.isFull():
		// The prompt may fit beside a reply that is sized to the real context.
		t.engine.learn(a.Model, learnt{context: fault.contextTokens()})
		return t.engine.model(a.Model).OutputTokens < a.model.OutputTokens
	case fault.takesNoPictures() && a.model.Pictures && t.history.totals().media > 0:
		t.engine.learn(a.Model, learnt{noPictures: true})
		t.engine.config.Warn(fmt.Sprintf("%s takes no pictures for %s, so they are left out.", t.engine.server, a.Model))
	case !fault.isInvalid():
		return false
	case fault.isStaleThinking() && !a.staleThinking:
		a.Messages, a.staleThinking = convo.WithoutThinking(a.Messages), true
	case t.format.Adapt(fault):
	case fault.isAboutOutputLimit() && a.model.OutputTokens/2 >= leastOutputTokens:
		t.engine.learn(a.Model, learnt{output: a.model.OutputTokens / 2})
	case fault.isAboutMedia():
		a.mediaRefusals++
		return t.history.withhold(fault.Message, a.mediaRefusals > 1)
	default:
		return false
	}
	return true
}

func (t *thread) encode(a *attempt) *body {
	a.model = t.engine.model(a.Model)
	if a.cutOff != nil {
		a.model.OutputTokens = a.model.MostOutputTokens
	}
	if a.Prefix != t.prefix {
		t.prefix, t.prefixBytes = a.Prefix, t.format.Prefix(a.Prefix)
	}
	if was := t.history.model; t.history.ids == nil || was.Name != a.model.Name || was.Pictures != a.model.Pictures {
		t.history = history{
			origin:   t.engine.origin(a.Model),
			unmarked: t.engine.protocol.SharedReasoning,
			model:    a.model,
			ids:      map[string]string{},
			withheld: t.history.withheld,
		}
	}
	t.history.update(a.Messages, t.format)
	head := t.format.Head(Options{Model: a.model, TextOnly: a.TextOnly && len(a.Prefix.Tools) > 0})
	return newBody(head, t.prefixBytes, &t.history)
}

func (t *thread) textBytes() int64 { return int64(len(t.prefixBytes)) + t.history.totals().text }

// measure returns the share taken of whichever limit is nearest: tokens, bytes or pictures.
func (t *thread) measure(name string, body *body, usage convo.Usage) float64 {
	model, media := t.engine.model(name), t.history.totals().media
	prompt := usage.PromptTokens()
	if prompt == 0 { // the server does not count input
		prompt = t.textBytes() / engine.BytesPerToken
	} else if media == 0 {
		t.bytesPerToken = min(engine.BytesPerToken, max(1, float64(t.textBytes())/float64(prompt)))
	}
	return min(1, max(
		float64(prompt+usage.OutputTokens)/float64(model.ContextTokens),
		float64(body.size)/maxRequestBytes,
		float64(media)/float64(model.MostPictures),
	))
}
