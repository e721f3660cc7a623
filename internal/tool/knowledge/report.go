package knowledge

import (
	"fmt"
	"strings"

	"github.com/corral/corral/internal/tool"
)

// report is a result that keeps account of the pages that it draws on.
type report struct {
	call *tool.Call
	text strings.Builder
}

// about adds a line that shows something of a page. Even an id can be an instruction.
func (r *report) about(p *page, format string, args ...any) {
	r.call.Files.Cite(p.path.Real)
	r.line(format, args...)
}

func (r *report) line(format string, args ...any) { fmt.Fprintf(&r.text, format+"\n", args...) }

func (r *report) mentionProblems(v *view) {
	problems := len(v.strays)
	for _, p := range v.pages {
		if p.damage != nil {
			problems++
		}
	}
	if problems > 0 {
		r.line("Damaged or misplaced files, which knowledge_check names: %d.", problems)
	}
}

// result returns the piece of the text that starts at an offset.
func (r *report) result(offset int) (tool.Result, error) {
	text := r.text.String()
	if offset < 0 || offset > len(text) {
		return tool.Result{}, fmt.Errorf("the offset must be between 0 and %d", len(text))
	}
	piece := head(text[offset:], r.call.Room())
	if end := offset + len(piece); end < len(text) {
		piece += fmt.Sprintf("\n[There is more: call again with offset %d.]", end)
	}
	return tool.Result{Text: strings.ToValidUTF8(piece, ""), NothingFound: len(r.call.Files.Cited()) == 0}, nil
}
