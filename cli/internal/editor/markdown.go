package editor

import (
	"regexp"
	"strings"
	"sync"
)

// breaker is a zero-width space. It is invisible, and Markdown's syntax does not hold across it.
const breaker = '\u200b'

var (
	// loadingTag matches the start of an HTML element that can load a URL.
	loadingTag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)<(img|image|picture|source|video|audio|iframe|object|embed|svg|link|style)$`)
	})
	// openingFence matches a line that opens a code block, wherever in a document the line stands.
	openingFence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(`{3,})[^`]*$") })
	// unclearLine matches a line that may open a block which replyFilter does not follow: HTML, or another kind of fence.
	unclearLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^ {0,3}(<|```|~~~)") })
)

const longestTag = len("<picture")

// replyFilter keeps the images in a model's reply from loading. An editor would fetch their URLs where the
// guard cannot judge them, so a prompt injection could exfiltrate data in one.
//
// It leaves code blocks as they are, so that code can be copied. Once it is unsure whether
// the editor sees a code block, it takes all that follows for prose.
type replyFilter struct {
	line   []byte // so far
	fence  string // that opened the code block, or ""
	unsure bool
}

// pass takes the next piece of a reply, which may end anywhere.
func (f *replyFilter) pass(piece string) string {
	var out strings.Builder
	for _, r := range piece {
		prose := f.fence == "" || f.unsure
		if prose && r == '[' && len(f.line) > 0 && f.line[len(f.line)-1] == '!' {
			out.WriteRune(breaker)
		}
		out.WriteRune(r)
		if r == '\n' || r == '\r' {
			f.endLine()
			continue
		}
		f.line = append(f.line, string(r)...)
		if prose && loadingTag().Match(f.line[max(len(f.line)-longestTag, 0):]) {
			out.WriteRune(breaker)
		}
	}
	return out.String()
}

func (f *replyFilter) endLine() {
	line := string(f.line)
	f.line = f.line[:0]
	switch opening := openingFence().FindStringSubmatch(line); {
	case f.fence == "" && opening != nil:
		f.fence = opening[1]
	case f.fence == "":
		f.unsure = f.unsure || unclearLine().MatchString(line)
	case strings.HasPrefix(strings.TrimSpace(line), f.fence): // it may close the block
		f.unsure = f.unsure || strings.TrimRight(line, "`") != ""
		f.fence = ""
	}
}

// finish returns the text that ends the reply so far, before something else is shown. The editor may start a new
// document after that or go on with the old one, so the reply must not stop inside a line or a code block.
func (f *replyFilter) finish() (ending string) {
	if len(f.line) > 0 {
		ending = f.pass("\n")
	}
	if f.fence != "" {
		ending += f.pass(f.fence + "\n")
	}
	return ending
}
