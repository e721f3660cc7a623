package loop

import (
	"fmt"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/printable"
)

const (
	maxBadCalls = 3 // in a row, that are sent back

	badCallLead    = "Your last tool call did not run: "
	badCallRequest = "\nMake the call again through the tool-calling interface, with arguments that fit the tool's schema."
	textCallCause  = "it came as text, and not as a tool call"
	textCallFix    = "; check that the model can call tools, and that its server has a parser for them (see docs/reference/models.md)"
	textCallAside  = " If the text was only an example, give your answer again: a sentence that says so, and then the example in a code block."
)

// sendBack tells the model that its call was lost. After maxBadCalls in a row it ends the run instead.
func (l *Loop) sendBack(cause string, earlier int) error {
	cause = l.mask().String(cause)
	cause, request, fix := printable.Short(cause, maxComplaint), badCallRequest, ""
	if cause == textCallCause {
		request, fix = request+textCallAside, textCallFix
	}
	if earlier == maxBadCalls {
		return fmt.Errorf("the model's tool call could not be run, %d times in a row: %s%s", earlier+1, cause, fix)
	}
	l.Dispatcher.Journal.Warn("The model's tool call could not be run, and is sent back: " + cause)
	return l.add(convo.Say(convo.User, badCallLead+cause+request))
}
