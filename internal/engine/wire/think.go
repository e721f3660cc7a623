package wire

import (
	"encoding/json"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A server with no reasoning parser passes the model's reasoning on as text, between one of these pairs of tags.
var thinkTags = [...]struct{ open, close string }{
	{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"},
	{"<reasoning>", "</reasoning>"}, {"<seed:think>", "</seed:think>"}, {"◁think▷", "◁/think▷"},
	{"<|channel>thought", "<channel|>"}, {"<|START_THINKING|>", "<|END_THINKING|>"},
}

// thinkFilter removes the reasoning with which a text begins, while the text arrives in pieces.
type thinkFilter struct {
	held    string // what may be the start of a tag
	closing string // the tag that ends the reasoning under way
	thought bool   // some reasoning has been removed
	done    bool   // the answer itself has begun
}

// add returns the part of the text so far that is now known to be the answer.
func (f *thinkFilter) add(piece string) string {
	if f.done {
		return piece
	}
	f.held += piece
	for {
		if f.closing != "" {
			_, rest, closed := strings.Cut(f.held, f.closing)
			if !closed {
				f.held = f.held[max(0, len(f.held)-len(f.closing)):]
				return ""
			}
			f.held, f.closing, f.thought = rest, "", true
		}
		start := strings.TrimLeftFunc(f.held, unicode.IsSpace)
		for _, tag := range thinkTags {
			if rest, opened := strings.CutPrefix(start, tag.open); opened {
				f.held, f.closing = rest, tag.close
			} else if strings.HasPrefix(tag.open, start) {
				return ""
			}
		}
		if f.closing == "" {
			return f.flush()
		}
	}
}

// flush returns what is held back, once no more text will come.
func (f *thinkFilter) flush() string {
	text := f.held
	if f.held, f.done = "", true; f.closing != "" {
		return ""
	}
	if f.thought {
		return strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	return text
}

// withoutThinkTags returns a whole text less the reasoning with which it begins.
func withoutThinkTags(text string) string {
	var filter thinkFilter
	return filter.add(text) + filter.flush()
}

// afterLoneClosingTag handles a chat template that puts the opening tag in the prompt, as those of DeepSeek
// and Qwen do. The reply then has only the closing tag, at the start of a line or straight after a sentence.
// A tag within a sentence, in code or in a JSON answer is one that the answer quotes.
func afterLoneClosingTag(text string) string {
	reasoning, answer, found := strings.Cut(text, "</think>")
	if !found || strings.Contains(reasoning, "<think>") || strings.Count(reasoning, "```")%2 == 1 || json.Valid([]byte(text)) {
		return text
	}
	if last, size := utf8.DecodeLastRuneInString(reasoning); size > 0 && !strings.ContainsRune("\n.!?。！？", last) {
		return text
	}
	return strings.TrimLeftFunc(answer, unicode.IsSpace)
}
