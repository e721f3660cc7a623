package loop

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/tool"
)

// This file recognises a tool call that the model wrote as text, because its server failed to parse the call.
// Such a call is never run: text can quote a file or a web page, and the model may not have meant it.

type textCallPatterns struct {
	code, onlyCode   *regexp.Regexp
	markup, bareCall *regexp.Regexp
	named            []*regexp.Regexp // the first group of each is the tool's name
}

var textCall = sync.OnceValue(func() textCallPatterns {
	const (
		name      = `(?:functions\.|default_api\.)?([\w-]+)`
		nameKey   = `["'](?:name|tool|tool_name|function|action)["']\s*:\s*["']` + name + `["']`
		inputKey  = `["'](?:arguments|parameters|params|input|tool_input|action_input|args)["']\s*:`
		lineStart = `(?m)^[ \t]*`
	)
	return textCallPatterns{
		code:     regexp.MustCompile("(?s)```.*?```|`[^`\n]*`"),
		onlyCode: regexp.MustCompile("(?s)^\\s*```\\w*(.*?)```\\s*$"),
		// The markup of the chat templates of Qwen, Hermes, GLM, Mistral, Llama, Gemma, Kimi, DeepSeek, gpt-oss and Claude.
		markup: regexp.MustCompile(`(?i)<[|｜]?(\w+[:｜])?(tool[_▁]?(call|use)|function[=_ ]|invoke |python_tag|start_function_call)|\[TOOL_CALLS\]|to=functions\.`),
		// With markup this plain, the name does not matter: the model may have made up a tool.
		bareCall: regexp.MustCompile(lineStart + `(<tool_call>\s*[{<]|<function=|\[TOOL_CALLS\])`),
		named: []*regexp.Regexp{
			regexp.MustCompile(nameKey + `\s*,\s*` + inputKey),                                             // {"name": "Read", "arguments": …
			regexp.MustCompile(`(?s)` + inputKey + `.*?\}"?\s*,\s*` + nameKey),                             // {"arguments": …, "name": "Read"}
			regexp.MustCompile(lineStart + `(?:\[|print\()?` + name + `\(\s*(?:\w+\s*=\s*["'\d[]|\{\s*")`), // [Read(file_path="…
			regexp.MustCompile(lineStart + `(?:call:)?` + name + `(?:\[ARGS\])? ?\{\s*"?\w+"?:`),           // Read{"file_path": …
			regexp.MustCompile(lineStart + `<` + name + `(?:>\s*[<{]| \w+=")`),                             // <Read><file_path>…
			regexp.MustCompile(lineStart + `Action: ` + name + `\s+Action Input:`),
		},
	}
})

// holdsTextCall reports whether an answer is really a tool call. Code within other text does not count, since it may be an example.
func holdsTextCall(answer string, tools []*tool.Tool) bool {
	if len(tools) == 0 || !strings.ContainsAny(answer, "<[{=:") {
		return false
	}
	patterns := textCall()
	prose := patterns.code.ReplaceAllString(answer, "")
	if block := patterns.onlyCode.FindStringSubmatch(answer); block != nil && !strings.Contains(block[1], "```") {
		return calledTool(block[1], tools) != ""
	}
	return patterns.bareCall.MatchString(prose) || calledTool(prose, tools) != ""
}

// calledTool returns the name of a tool that the text spells out a call of, or "".
func calledTool(text string, tools []*tool.Tool) string {
	patterns, names := textCall(), tool.NamesOf(tools)
	if at := patterns.markup.FindStringIndex(text); at != nil {
		if i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(text[at[0]:], name) }); i >= 0 {
			return names[i]
		}
	}
	for _, pattern := range patterns.named {
		for _, match := range pattern.FindAllStringSubmatch(text, -1) {
			if slices.Contains(names, match[1]) {
				return match[1]
			}
		}
	}
	return ""
}

// warnOfCallInCode deals with a call in a code block of the final answer. Nothing tells an example
// from a call that the model meant to make, so the answer stands and the user is warned.
func (l *Loop) warnOfCallInCode(answer string) {
	if !strings.Contains(answer, "```") {
		return
	}
	if name := calledTool(answer, l.Tools()); name != "" {
		l.Dispatcher.Journal.Warn("The answer shows a call of " + name + " as text, which did not run. Unless that is only an example, the task is unfinished.")
	}
}
