package models

import (
	"fmt"
	"strings"
	"time"

	"github.com/corral/corral/internal/engine"
)

//go:generate go run ../../../tools/catalogue v0.52.86 catalogue.go

// listing is a model's list prices, in dollars for a million tokens, and its limits if they are given.
type listing struct {
	input, output, cacheRead, cacheWrite float64
	context, maxOutput                   int64
}

// lookUp returns a zero listing for a model that is not listed, since a guess could let a run pass its budget.
func lookUp(key string) listing {
	if listed := inCatalogue(key); listed.input > 0 {
		return listed
	}
	return outsideCatalogue(key)
}

// outsideCatalogue has the prices of December 2026 for models that the catalogue lacks. Delete each once it is there.
func outsideCatalogue(key string) listing {
	prices := func(input, output, cacheRead float64) listing {
		return listing{input: input, output: output, cacheRead: cacheRead, cacheWrite: 1.25 * input}
	}
	switch key {
	case "claude-fable-5-2":
		return prices(8, 40, 0.20)
	case "claude-haiku-5-5":
		return prices(0.10, 0.50, 0.01)
	case "claude-opus-5-6": // as 5.5: Anthropic's own figure was not found
		return prices(4, 20, 0.20)
	case "claude-sonnet-5-6": // the same
		return prices(2, 10, 0.10)
	case "claude-sonnet-4-0":
		return prices(3, 15, 0.30)
	case "gpt-6-2-sol": // from third parties' tables
		return prices(2, 10, 0.10)
	case "gpt-6-2-astra": // the same
		return prices(8, 40, 0.40)
	case "o4-mini":
		return listing{input: 1.10, output: 4.40, cacheRead: 0.275, cacheWrite: 1.10}
	}
	return listing{}
}

// pricesOf adds the higher rates for long prompts, which the catalogue does not have.
func pricesOf(key string, listed listing) *engine.Prices {
	if listed.input == 0 {
		return nil
	}
	prices := &engine.Prices{Input: listed.input, Output: listed.output, CacheRead: listed.cacheRead, CacheWrite: listed.cacheWrite}
	switch {
	case key == "claude-haiku-5-5":
		prices.LongPrompt, prices.LongInput, prices.LongOutput = 100_000, 5, 5
	case strings.HasPrefix(key, "gemini-") && strings.Contains(key, "-pro"): // as github.com/simonw/llm-prices/issues/29 quotes Google
		prices.LongPrompt, prices.LongInput, prices.LongOutput = 200_000, 2, 1.5
	case strings.HasPrefix(key, "grok-"): // as github.com/pydantic/genai-prices/pull/586 quotes xAI
		prices.LongPrompt, prices.LongInput, prices.LongOutput = 200_000, 2, 2
	}
	return prices
}

// Key returns the name under which a model is listed, however a cloud or a gateway spells it:
// us.anthropic.claude-opus-5-5-v1:0 and anthropic/claude-opus-5.5 are both claude-opus-5-5.
func Key(name string) string {
	key := baseName(name)
	if line, version, isClaude := claudeLine(key); isClaude {
		if strings.Contains(key, "-fast") { // it costs several times as much
			line += "-fast"
		}
		return fmt.Sprintf("claude-%s-%d-%d", line, version/100, version%100)
	}
	if at := len(key) - len(time.DateOnly); at > 0 {
		if _, err := time.Parse(time.DateOnly, key[at:]); err == nil {
			key = key[:at-1]
		}
	}
	return strings.ReplaceAll(key, ".", "-")
}
