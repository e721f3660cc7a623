package loop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
)

// ErrOutput ends a run whose answers keep failing its schema.
var ErrOutput = errors.New("the answer does not fit the output schema")

const (
	maxInvalidAnswers = 3   // answers that are sent back for one prompt
	maxComplaint      = 600 // characters of the reason

	invalidAnswerLead    = "Your answer does not fit the JSON Schema in your instructions: "
	invalidAnswerRequest = "\nSend it again, as JSON alone, with no other text."
	withdrawnLead        = "A request was withdrawn here, because you declined it. Before that, these tools had been called for it, and may have had their effect: "
)

// checkAnswer returns an answer that fits the schema as JSON. One that does not is sent back, and "" returned.
func (l *Loop) checkAnswer(answer string, earlier int) (string, error) {
	output, err := l.Output.Check(answer)
	if err == nil {
		return string(output), nil
	}
	complaint := printable.Short(err.Error(), maxComplaint)
	if earlier == maxInvalidAnswers {
		return "", fmt.Errorf("%w, after %d tries: %s", ErrOutput, earlier+1, complaint)
	}
	l.Dispatcher.Journal.Warn("The answer does not fit the schema, and is sent back: " + complaint)
	return "", l.add(convo.Say(convo.User, l.mask().String(invalidAnswerLead+complaint+invalidAnswerRequest)))
}

// refusal is the model's reason for declining.
type refusal string

func (r refusal) Error() string {
	return "the model declined the request: " + cmp.Or(strings.TrimSuffix(string(r), "."), "it gave no reason")
}

// withdraw takes the latest prompt, and all that followed it, out of the conversation. Nothing
// tells which part the model declined, and while that stays, it declines every later message too.
func (l *Loop) withdraw(cause refusal) error {
	start := len(l.messages) - 1
	for start > 0 && !isPrompt(l.messages[start]) {
		start--
	}
	var called []string
	var notes []*convo.Message // Corral's own, which still hold
	for _, message := range l.messages[start:] {
		if message.Role == convo.System {
			notes = append(notes, message)
		}
		for _, call := range message.Calls() {
			called = append(called, call.Name)
		}
	}
	if len(called) > 0 {
		slices.Sort(called)
		notes = append(notes, convo.Say(convo.System, withdrawnLead+strings.Join(slices.Compact(called), ", ")+"."))
	}
	if preamble := l.preamble(); start == 0 && len(notes) > 0 && preamble != nil {
		notes = slices.Insert(notes, 0, &convo.Message{Role: convo.User, Blocks: preamble})
	}
	if err := l.store(runlog.Line{Withdraw: len(l.messages) - start}); err != nil {
		return err
	}
	l.messages, l.task = slices.Clone(l.messages[:start]), nil
	for _, note := range notes {
		if err := l.add(note); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w; that message has been withdrawn from the conversation, so you can go on with another", cause)
}

// isPrompt tells the user's message from results and from Corral's own requests.
func isPrompt(message *convo.Message) bool {
	if message.Role != convo.User || len(message.Blocks) == 0 || message.Blocks[0].Kind == convo.Result {
		return false
	}
	text := message.Blocks[0].Text
	return !slices.Contains([]string{cutOffNote, emptyNote, goOnNote}, text) && !strings.HasPrefix(text, invalidAnswerLead) && !strings.HasPrefix(text, badCallLead)
}
