package models

import (
	"strings"

	"github.com/corral/corral/internal/engine"
)

// The makers' list prices in December 2026. A model that is not here has no price, since a guess
// could let a run pass its budget.

func claudePrices(line string, version int) *engine.Prices {
	prices := func(input, output, cacheRead float64) *engine.Prices {
		return &engine.Prices{Input: input, Output: output, CacheRead: cacheRead, CacheWrite: 1.25 * input}
	}
	is := func(name string, first, last int) bool { return line == name && version >= first && version <= last }
	switch {
	case is("fable", 502, 502):
		return prices(8, 40, 0.20)
	case is("fable", 500, 501):
		return prices(10, 50, 1)
	case is("opus", 505, 506):
		return prices(4, 20, 0.20)
	case is("opus", 405, 500):
		return prices(5, 25, 0.50)
	case is("sonnet", 505, 506):
		return prices(2, 10, 0.10)
	case is("sonnet", 500, 500):
		return prices(2, 10, 0.20)
	case is("sonnet", 400, 406):
		return prices(3, 15, 0.30)
	case is("haiku", 505, 505):
		haiku := prices(0.10, 0.50, 0.01)
		haiku.LongPrompt, haiku.LongFactor = 100_000, 5
		return haiku
	case is("haiku", 405, 405):
		return prices(1, 5, 0.10)
	}
	return nil
}

func gptPrices(name string) *engine.Prices {
	prices := func(input, output, cacheRead float64) *engine.Prices {
		return &engine.Prices{Input: input, Output: output, CacheRead: cacheRead, CacheWrite: input}
	}
	switch undated, _, _ := strings.Cut(name, "-20"); undated {
	case "gpt-5.5":
		return prices(5, 30, 0.50)
	case "gpt-5.4":
		return prices(2.50, 15, 0.25)
	case "gpt-5.4-mini":
		return prices(0.75, 4.50, 0.075)
	case "gpt-5.4-nano":
		return prices(0.20, 1.25, 0.02)
	case "gpt-5.2":
		return prices(1.75, 14, 0.175)
	case "gpt-5", "gpt-5.1":
		return prices(1.25, 10, 0.125)
	case "gpt-5-mini":
		return prices(0.25, 2, 0.025)
	case "gpt-5-nano":
		return prices(0.05, 0.40, 0.005)
	case "gpt-4.1", "o3":
		return prices(2, 8, 0.50)
	case "gpt-4.1-mini":
		return prices(0.40, 1.60, 0.10)
	case "gpt-4o":
		return prices(2.50, 10, 1.25)
	case "gpt-4o-mini":
		return prices(0.15, 0.60, 0.075)
	case "o4-mini":
		return prices(1.10, 4.40, 0.275)
	}
	return nil
}
