// Package models knows models by their names. Prices and limits come from a generated catalogue.
// Rules for each family cover the models that are newer than the catalogue.
package models

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/engine"
)

// DefaultContext is the size of the context, in tokens, of a model about which nothing is known.
const DefaultContext = 128_000

// Named returns what is known of a model. The name may be a cloud's or a gateway's, such as
// us.anthropic.claude-opus-5-5-v1:0 or openai/gpt-6.1-sol. A model of no known family gets cautious limits.
func Named(name string) engine.Model {
	m := engine.Model{
		Abilities:        engine.Abilities{ContextTokens: DefaultContext, OutputTokens: 8_192, Images: true},
		Name:             name,
		MostOutputTokens: 32_000,
		MostImages:       100,
	}
	base, key := baseName(name), Key(name)
	listed := lookUp(key)
	if listed.context > 0 {
		m.ContextTokens = listed.context
	}
	if line, version, isClaude := claudeLine(base); isClaude {
		describeClaude(&m, line, version)
	} else if strings.HasPrefix(base, "gemini-") {
		m.Family, m.ContextTokens = engine.Gemini, cmp.Or(listed.context, 1_000_000)
		m.OutputTokens, m.MostOutputTokens = 32_000, 64_000
	} else {
		describeGPT(&m, base)
	}
	m.Prices, m.MostOutputTokens = pricesOf(key, listed), max(m.MostOutputTokens, listed.maxOutput)
	return m.Within(m.ContextTokens)
}

// baseName drops a gateway's prefix.
func baseName(name string) string { return strings.ToLower(name[strings.LastIndex(name, "/")+1:]) }

// claudeLine reads the line, such as opus, and the version from the base name of a Claude model.
func claudeLine(base string) (line string, version int, isClaude bool) {
	_, rest, isClaude := strings.Cut(base, "claude")
	if !isClaude || strings.Contains(base, "distill") { // a local model may be named after the Claude that it learnt from
		return "", 0, false
	}
	line, rest, _ = strings.Cut(strings.TrimPrefix(rest, "-"), "-")
	if line == "3" { // these have the version first
		return line, 300, true
	}
	return line, versionOf(rest), true
}

func describeClaude(m *engine.Model, line string, version int) {
	m.Family, m.PDFs, m.Search = engine.Claude, true, true
	m.ContextTokens, m.OutputTokens, m.MostOutputTokens = 200_000, 32_000, 64_000
	if version >= 406 {
		m.ContextTokens, m.OutputTokens, m.MostOutputTokens, m.MostImages = 1_000_000, 64_000, 128_000, 600
	}
	isFable := line == "fable" || line == "mythos"
	m.Recent = version >= 505 || (isFable && version >= 502)
	m.Remarks = m.Recent && line != "haiku"
}

func describeGPT(m *engine.Model, name string) {
	rest, isGPT := strings.CutPrefix(name, "gpt-")
	line, _, _ := strings.Cut(name, "-")
	switch version := versionOf(rest); {
	case strings.HasPrefix(rest, "4o") && isGPT, strings.Contains(rest, "-chat") && isGPT:
		m.OutputTokens, m.MostOutputTokens = 16_384, 16_384
	case isGPT && version == 401:
		m.ContextTokens, m.OutputTokens, m.MostOutputTokens = 1_000_000, 32_768, 32_768
	case isGPT && version >= 500 && version < 1000:
		// Some take more, but charge a higher rate for the whole of such a request.
		m.ContextTokens, m.OutputTokens, m.MostOutputTokens = 272_000, 64_000, 128_000
	case line == "o1", line == "o3", line == "o4":
		m.ContextTokens, m.OutputTokens, m.MostOutputTokens = 200_000, 50_000, 100_000
	default:
		return
	}
	m.Family, m.PDFs = engine.GPT, true
}

// versionOf reads the start of "5-6", "5.6" or "5-20260101" as 506, 506 and 500. It is 0 if there is none.
func versionOf(text string) int {
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("-.@:[", r) })
	version := 0
	for i, scale := range []int{100, 1} {
		if i == len(parts) {
			break
		}
		number, err := strconv.Atoi(parts[i])
		if err != nil || number > 99 { // a word, or a date
			break
		}
		version += number * scale
	}
	return version
}

// Resolve returns the model that a name stands for, beside the agent's own model. Claude Code's
// short names are spelt as that one's cloud spells it. Beside a model that is not Claude, whose
// server would not have them, they stand for that model.
func Resolve(name, own string) string {
	var full string
	switch strings.ToLower(name) {
	case "", "inherit":
		return own
	case "opus":
		full = "claude-opus-5-5"
	case "sonnet":
		full = "claude-sonnet-5-5"
	case "haiku":
		full = "claude-haiku-5-5"
	case "fable":
		full = "claude-fable-5-2"
	default:
		return name
	}
	cloud, rest, isClaude := strings.Cut(own, "claude-")
	if !isClaude {
		return own
	}
	// OpenRouter and Vercel write a dot in the version. Other gateways do not, which a name with a minor version shows.
	_, version, _ := claudeLine(baseName(own))
	if strings.Contains(rest, ".") || (cloud == "anthropic/" && version%100 == 0) {
		dash := strings.LastIndex(full, "-")
		full = full[:dash] + "." + full[dash+1:]
	}
	return cloud + full
}
