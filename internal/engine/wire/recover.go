package wire

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
)

// workarounds are the ways in which a request departs from the usual one, to suit a server.
type workarounds struct {
	separateResults bool                      // an assistant message stands between tool results and a user message
	withheld        map[*convo.Message]string // the messages whose media are left out, with the server's reason
	outputTokens    int64                     // a lower output limit, or 0
}

// accepted is what the server took in the last request that passed. A refusal is blamed on what has changed since.
type accepted struct {
	model            string
	messages         int
	withMedia        []*convo.Message
	userAfterResults bool
}

// recover changes a refused request so that it may pass. It returns the error to report if there is nothing left to try.
//
// Servers word their errors in too many ways to list. So when an error names no cause that is known,
// the request is tried without each thing that is new in it.
func (t *thread) recover(a *attempt, fault *Fault, err error) error {
	if t.repair(a, fault) {
		return nil
	}
	if fault.isFull() || !fault.mayBeAboutRequest() {
		return err
	}
	if a.refusal == nil {
		a.refusal, a.guesses = err, t.guess(a, fault)
	}
	if len(a.guesses) == 0 {
		if t.mayBeTooLong(a, fault) {
			return fmt.Errorf("%w, or so it seems: %w", engine.ErrContextFull, a.refusal)
		}
		return a.refusal
	}
	a.workarounds, a.guesses = a.guesses[0], a.guesses[1:]
	return nil
}

// mayBeTooLong reports whether the size of the prompt is the last thing left to blame: the server took the same
// settings with a shorter prompt, and nobody has said how large the model's context is.
func (t *thread) mayBeTooLong(a *attempt, fault *Fault) bool {
	const smallestContext = 2048
	return fault.isInvalid() && t.accepted.model == a.Model && t.knownContext(a.Model) == 0 &&
		a.size.tokens > max(t.counted.tokens, smallestContext)
}

// isRefusedAgain reports whether a guess met the same status as the first refusal, which has had its retries already.
func (a *attempt) isRefusedAgain(err error) bool {
	first, guessing := errors.AsType[*Fault](a.refusal)
	now, refused := errors.AsType[*Fault](err)
	return guessing && refused && now.Status == first.Status
}

// repair removes a cause that the error names. Each repair is made a bounded number of times.
func (t *thread) repair(a *attempt, fault *Fault) bool {
	switch {
	case fault.isFull():
		return t.makeRoom(a, fault)
	case fault.takesNoImages() && a.model.Images && a.sent.media > 0:
		t.engine.learn(a.Model, learnt{noImages: true})
		t.engine.config.Warn(fmt.Sprintf("%s takes no images for %s, so they are left out.", t.engine.server, a.Model))
		return true
	case fault.Status == http.StatusPaymentRequired: // a gateway holds back credit for the whole output limit
		return fault.isAboutOutputLimit(a.model.OutputTokens) && a.halveLimit()
	case !fault.isInvalid():
		return false
	case fault.isStaleThinking() && !a.staleThinking:
		a.Messages, a.staleThinking = convo.WithoutThinking(a.Messages), true
		return true
	case t.format.Adapt(fault):
		return true
	case fault.isAboutOutputLimit(a.model.OutputTokens) && a.halveLimit():
		a.modelsLimit = true
		return true
	}
	return false
}

// makeRoom lowers the output limit for a server that counts it against the context, or against the tokens of a minute.
func (t *thread) makeRoom(a *attempt, fault *Fault) bool {
	sent, context := a.model.OutputTokens, fault.contextTokens()
	t.engine.learn(a.Model, learnt{context: context})
	if t.outputLimit(a) < sent {
		return true
	}
	prompt := a.size.tokens
	limitMayMatter := prompt > 0 && prompt < context && prompt+2*sent > context
	return (limitMayMatter || fault.exceedsRate() || fault.isAboutOutputLimit(sent)) && a.halveLimit()
}

func (a *attempt) halveLimit() bool {
	if a.model.OutputTokens <= leastOutputTokens {
		return false
	}
	a.outputTokens = max(leastOutputTokens, a.model.OutputTokens/2)
	return true
}

// guess returns the workarounds to try in turn, starting with those that lose the least.
func (t *thread) guess(a *attempt, fault *Fault) (guesses []workarounds) {
	// The servers of the known families take any order of messages, and answer 500 only for a fault of their own.
	isKnown := a.model.Family != ""
	if isKnown && fault.Status == http.StatusInternalServerError {
		return nil
	}
	next := a.workarounds
	if !isKnown && !t.accepted.userAfterResults && a.sent.userAfterResults {
		next.separateResults = true
		guesses = append(guesses, next)
	}
	suspects := slices.DeleteFunc(slices.Clone(a.sent.withMedia), func(message *convo.Message) bool {
		return !fault.isAboutMedia() && slices.Contains(t.accepted.withMedia, message)
	})
	if len(suspects) > 0 {
		guesses = append(guesses, next.without(suspects[len(suspects)-1:], fault.Message))
	}
	if len(suspects) > 1 {
		guesses = append(guesses, next.without(suspects, fault.Message))
	}
	return guesses
}

// without returns the workarounds with the media of these messages left out too.
func (w workarounds) without(messages []*convo.Message, reason string) workarounds {
	withheld := map[*convo.Message]string{}
	maps.Copy(withheld, w.withheld)
	for _, message := range messages {
		withheld[message] = cmp.Or(reason, "it gave no reason")
	}
	w.withheld = withheld
	return w
}

// keepWorkarounds remembers what got a request through, so that the next request is not refused for the same cause.
func (t *thread) keepWorkarounds(a *attempt) {
	if len(a.withheld) > len(t.workarounds.withheld) {
		t.engine.config.Warn(fmt.Sprintf("An image or PDF is left out, so the model has not seen it: %v.", a.refusal))
	}
	if a.modelsLimit {
		t.engine.learn(a.Model, learnt{output: a.outputTokens})
	}
	t.workarounds, a.refusal = a.workarounds, nil
	t.accepted = accepted{
		model:            a.Model,
		messages:         len(a.Messages),
		withMedia:        a.sent.withMedia,
		userAfterResults: a.model.Family == "" && (t.accepted.userAfterResults || a.sent.userAfterResults),
	}
}
