package loop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

const (
	maxBadCalls = 3 // in a row, that are sent back

	badCallLead    = "Your last tool call did not run: "
	badCallRequest = "\nMake the call again through the tool-calling interface, with arguments that fit the tool's schema."
	textCallCause  = "it came as text, and not as a tool call"
	textCallAside  = " If the text was only an example, give your answer again with the example in a code block."
	textCallFix    = "; check that the model can call tools, and that its server has a parser for them (see docs/reference/models.md)"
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

type textCallPatterns struct{ code, markup, whole *regexp.Regexp }

var textCall = sync.OnceValue(func() textCallPatterns {
	return textCallPatterns{
		code: regexp.MustCompile("(?s)```.*?```|`[^`\n]*`"),
		// The markup of the chat templates of Qwen, Hermes, GLM, Mistral, Llama, Gemma, Kimi, DeepSeek, gpt-oss and Claude.
		markup: regexp.MustCompile(`(?i)<[|｜]?(\w+:)?(tool[_▁]?(call|use)|function[=_ ]|invoke |python_tag|start_function_call)|\[TOOL_CALLS\]|to=functions\.`),
		// Llama 3 and small models answer with the call's JSON alone.
		whole: regexp.MustCompile("(?s)^(?:```\\w*\\s*)?\\[?\\s*\\{[^{}]*(?:\\{[^{}]*)?\"(?:name|tool)\"\\s*:\\s*\"([^\"]+)\".*\"(?:arguments|parameters|input|args)\"\\s*:"),
	}
})

// holdsTextCall reports whether an answer is really a call of one of the tools, which the server failed to parse.
// Such a call is never run: text can quote a file or a web page, and the model may not have meant it.
func holdsTextCall(answer string, tools []*tool.Tool) bool {
	if !strings.ContainsAny(answer, "<[{=") {
		return false
	}
	patterns, names := textCall(), tool.NamesOf(tools)
	if match := patterns.whole.FindStringSubmatch(strings.TrimSpace(answer)); match != nil && slices.Contains(names, match[1]) {
		return true
	}
	prose := patterns.code.ReplaceAllString(answer, "")
	at := patterns.markup.FindStringIndex(prose)
	return at != nil && slices.ContainsFunc(names, func(name string) bool { return strings.Contains(prose[at[0]:], name) })
}
