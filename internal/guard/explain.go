package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/spec"
)

// explained adds advice to a question: why allowedCalls did not approve the call or, if the tool has no entry
// there, an entry that would approve it.
func (v Verdict) explained(c *Call, failed Verdict) Verdict {
	v.Advice = cmp.Or(failed.Reason, "To approve such calls in advance, the owner adds to the agent file: "+suggestedEntry(c))
	if failed.Key != "" {
		return v.at(failed.Key, "")
	}
	return v
}

// suggestedEntry uses only the names and the shapes of the call's arguments, because a prompt injection may have
// chosen their values.
func suggestedEntry(c *Call) string {
	const maxNamed = 12
	arguments := spec.Arguments{}
	input, _ := decode(c.Input).(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(input)) {
		text, _ := input[name].(string)
		_, isSwitch := input[name].(bool)
		isProse := strings.ContainsAny(text, " \n") && c.Claims.Command == ""
		if isIdentifier(name) && len(arguments) < maxNamed {
			arguments[name] = spec.Tests{{Any: isSwitch, Text: isProse, Typed: !isSwitch && !isProse}}
		}
	}
	return fmt.Sprintf("`allowedCalls: {%s: %s}`.", c.Name, arguments)
}

// isIdentifier reports whether an argument's name is safe to show as a key of the agent file.
func isIdentifier(name string) bool {
	return len(name) <= 64 && !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

const maxQuoted = 200

// quoted omits a long value instead of truncating it, because a truncated secret could not be masked.
func quoted(value string) string {
	if len(value) > maxQuoted {
		return fmt.Sprintf("a value of %d bytes", len(value))
	}
	return strconv.Quote(value)
}

// origin returns a sentence that names the tool result in which a value first appeared in the caller's
// conversation.
func origin(c *Call, value string) string {
	const minLength = 4 // shorter values occur by chance
	tools := map[string]string{}
	for _, message := range c.Conversation {
		for _, block := range message.Blocks {
			if block.Kind == convo.Call {
				tools[block.ID] = block.Name
			}
			holds := func(part convo.Block) bool { return holdsWhole(part.Text, value) }
			if len(value) >= minLength && !block.IsError && slices.ContainsFunc(block.Content, holds) {
				return fmt.Sprintf(" That value first appeared in the result of %s.", tools[block.ID])
			}
		}
	}
	return ""
}
