package knowledge

import (
	"fmt"
	"strings"

	"github.com/corral/corral/internal/tool"
)

// report is a result that keeps account of the pages that it draws on.
type report struct {
	call      *tool.Call
	untrusted bool // whether to show anything of untrusted pages: even an id can be an instruction
	withheld  int
	text      strings.Builder
	outside   string
}

// admit reports whether a page may be shown, and takes it that it then is.
func (r *report) admit(p *page) bool {
	if p.untrusted && !r.untrusted {
		r.withheld++
		return false
	}
	if p.untrusted && r.outside == "" {
		r.outside = fmt.Sprintf("the wiki page %q, written after untrusted content", p.id)
	}
	r.call.Files.Cite(p.path.Real)
	return true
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
	if r.withheld > 0 {
		r.line("Left out for coming from pages written after untrusted content: %d. "+
			"To see them, pass untrusted: true; the session's rights then narrow.", r.withheld)
	}
	text := r.text.String()
	if offset < 0 || offset > len(text) {
		return tool.Result{}, fmt.Errorf("the offset must be between 0 and %d", len(text))
	}
	piece := head(text[offset:], r.call.Room())
	if end := offset + len(piece); end < len(text) {
		piece += fmt.Sprintf("\n[There is more: call again with offset %d.]", end)
	}
	return tool.Result{Text: strings.ToValidUTF8(piece, ""), Outside: r.outside}, nil
}
