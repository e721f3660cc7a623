package models

import (
	"math"
	"testing"

	"github.com/corral/corral/internal/engine/convo"
)

func TestNamed(t *testing.T) {
	for name, want := range map[string]struct {
		context int64
		input   float64 // the price, or 0 if it is not known
		recent  bool
	}{
		"claude-opus-5-6":                     {1_000_000, 4, true},
		"claude-sonnet-5-6[1m]":               {1_000_000, 2, true},
		"claude-mythos-5-2":                   {1_000_000, 0, true},
		"claude-opus-7":                       {1_000_000, 0, true},
		"claude-sonnet-5":                     {1_000_000, 2, false},
		"global.anthropic.claude-opus-4-6-v1": {1_000_000, 5, false},
		"claude-haiku-4-5@20251001":           {200_000, 1, false},
		"anthropic/claude-haiku-4.5":          {200_000, 1, false},
		"claude-sonnet-4-20250514":            {200_000, 3, false},
		"claude-3-7-sonnet-20250219":          {200_000, 0, false},
		"openai/GPT-5-mini-2025-08-07":        {272_000, 0.25, false},
		"gpt-5.2-pro":                         {272_000, 0, false},
		"gpt-6.1-sol":                         {272_000, 2, false},
		"openai/gpt-6.2-sol":                  {272_000, 2, false},
		"gpt-6.1-sol-pro":                     {272_000, 0, false},
		"anthropic/claude-opus-5.5-fast":      {1_000_000, 0, true},
		"claude-mythos-5-1":                   {1_000_000, 10, false},
		"x-ai/grok-4.5":                       {500_000, 2, false},
		"gpt-4.1":                             {1_000_000, 2, false},
		"o4-mini":                             {200_000, 1.10, false},
		"google/gemini-2.5-flash":             {1_048_576, 0.3, false},
		"gpt-oss:20b":                         {128_000, 0, false},
		"gpt-35-turbo":                        {128_000, 0, false},
		"qwen3.5-27b-claude-4.6-distilled":    {128_000, 0, false},
	} {
		model, input := Named(name), 0.0
		if model.Prices != nil {
			input = model.Prices.Input
		}
		if model.ContextTokens != want.context || input != want.input || model.Recent != want.recent {
			t.Errorf("%s: %+v at %v", name, model, input)
		}
	}
}

func TestCachePricesAreInOrder(t *testing.T) {
	for name, want := range map[string][2]float64{
		"claude-fable-5-1": {0.25, 12.5}, "gpt-6-luna": {0.01, 0.125}, "gpt-5.5": {0.5, 5}, "gpt-5.5-pro": {30, 30}, "gemini-3.5-flash-lite": {0.03, 0.3},
	} {
		if got := Named(name).Prices; got.CacheRead != want[0] || got.CacheWrite != want[1] {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAShortNameIsSpeltLikeTheAgentsModel(t *testing.T) {
	for own, want := range map[string]string{
		"anthropic/claude-opus-5.5":         "anthropic/claude-haiku-5.5",
		"anthropic/claude-opus-5":           "anthropic/claude-haiku-5.5",
		"anthropic/claude-opus-5-5":         "anthropic/claude-haiku-5-5",
		"us.anthropic.claude-opus-5-5-v1:0": "us.anthropic.claude-haiku-5-5",
		"claude-opus-5":                     "claude-haiku-5-5",
	} {
		if got := Resolve("haiku", own); got != want {
			t.Errorf("beside %s: %s", own, got)
		}
	}
}

func TestALongPromptCostsMoreOnHaiku(t *testing.T) {
	prices := Named("claude-haiku-5-5").Prices
	for tokens, want := range map[int64]float64{100_000: 0.01, 200_000: 0.10} {
		if got := prices.Cost(convo.Usage{InputTokens: tokens}); math.Abs(got-want) > 1e-9 {
			t.Errorf("%d tokens cost %v", tokens, got)
		}
	}
}

func TestALongPromptRaisesInputAndOutputPricesApart(t *testing.T) {
	for name, want := range map[string]float64{"gemini-3-pro-preview": 4 + 18, "grok-4.5": 4 + 12} {
		if got := Named(name).Prices.Cost(convo.Usage{InputTokens: 1e6, OutputTokens: 1e6}); math.Abs(got-want) > 1e-9 {
			t.Errorf("%s costs %v", name, got)
		}
	}
}
