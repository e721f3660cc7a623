package api

import "strings"

// traits is what may be assumed of a model.
type traits struct {
	window     int64 // tokens
	output     int   // max_tokens
	mostOutput int   // max_tokens after a call was cut off
	images     int   // in one request
	current    bool  // it takes system messages and the newest search tool
	notes      bool  // its remarks between calls come as thinking blocks, if asked for
}

// traitsOf is cautious with a model it does not know: that gets no beta and no recent parameter.
func traitsOf(model string) traits {
	switch model {
	case "claude-opus-5-5", "claude-fable-5-2", "claude-sonnet-5-5", "claude-haiku-5-5":
		return traits{window: 1_000_000, output: 64_000, mostOutput: 128_000, images: 600, current: true, notes: model != "claude-haiku-5-5"}
	}
	if IsClaude(model) {
		return traits{window: 200_000, output: 32_000, mostOutput: 64_000, images: 100}
	}
	return traits{window: 128_000, output: 8_192, mostOutput: 32_000, images: 100}
}

// IsClaude reports whether the name is a Claude model's, with or without a gateway's
// prefix. The server of any other model is unlikely to offer web search.
func IsClaude(model string) bool { return strings.Contains(model, "claude") }
