package tui

import (
	"fmt"
	"strings"

	"github.com/corral/corral"
)

// CountInWords rounds a number of tokens.
func CountInWords(count int64) string {
	switch {
	case count < 1000:
		return fmt.Sprint(count)
	case count < 1e6:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(count)/1e3), ".0") + "k"
	}
	return fmt.Sprintf("%.2fM", float64(count)/1e6)
}

// Dollars writes a cost, and never a small one as nothing.
func Dollars(cost float64) string {
	if cost > 0 && cost < 0.01 {
		return fmt.Sprintf("$%.4f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}

func tokensInWords(usage corral.Usage) string {
	return CountInWords(usage.InputTokens+usage.OutputTokens+usage.CacheReadTokens+usage.CacheWriteTokens) + " tokens"
}

// spentInWords counts in tokens where the prices are not known.
func spentInWords(usage corral.Usage) string {
	if usage.CostUSD == 0 {
		return tokensInWords(usage)
	}
	return Dollars(usage.CostUSD)
}

func turnsInWords(usage corral.Usage) string {
	if usage.Turns == 1 {
		return "1 turn"
	}
	return fmt.Sprint(usage.Turns, " turns")
}
