package knowledge

import (
	"context"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

type listInput struct {
	Offset int `json:"offset,omitempty" jsonschema:"where to go on, as the last result said"`
}

type readInput struct {
	Page string `json:"page" jsonschema:"the page's id, type/slug"`
	listInput
}

// lister makes a tool that reports on the whole wiki.
func (w *Wiki) lister(name, description string, list func(*view, *report)) *tool.Tool {
	return tool.New(tool.Def[listInput]{
		Name: name, Description: description,
		Claim: func(listInput) (tool.Claims, error) { return w.claimFolder(), nil },
		Run: func(ctx context.Context, call *tool.Call, in listInput) (tool.Result, error) {
			v, err := w.look(ctx, call)
			if err != nil {
				return tool.Result{}, err
			}
			out := &report{call: call}
			list(v, out)
			return out.result(in.Offset)
		},
	})
}

func (w *Wiki) indexTool() *tool.Tool {
	return w.lister("knowledge_index", "List the pages of your wiki, the notes that you keep between sessions, by id and title.", (*view).index)
}

func (v *view) index(out *report) {
	for _, p := range v.pages {
		if p.listed() {
			out.about(p, "%s", p.label())
		}
	}
	if out.text.Len() == 0 {
		out.line("The wiki has no pages.")
	}
	out.mentionProblems(v)
}

func (w *Wiki) checkTool() *tool.Tool {
	return w.lister("knowledge_check", "Check your wiki for damaged pages, broken links, links to retired pages, and orphans.", (*view).check)
}

func (v *view) check(out *report) {
	for _, file := range v.strays {
		out.call.Files.Cite(file.real)
		out.line("Not a page: %s: %s", printable.Line(file.name), file.why)
	}
	linked := map[*page]bool{}
	for _, p := range v.pages {
		if p.damage != nil {
			out.about(p, "Damaged: %s: %v", printable.Line(p.id), p.damage)
		}
		if p.listed() {
			v.checkPage(p, linked, out)
		}
	}
	for _, p := range v.pages {
		if p.listed() && p.supersededBy == "" && !linked[p] {
			out.about(p, "Orphan, to which no page links: %s", printable.Line(p.id))
		}
	}
	if out.text.Len() == 0 {
		out.line("No problems.")
	}
}

func (v *view) checkPage(p *page, linked map[*page]bool, out *report) {
	targets := p.links
	if p.supersededBy != "" {
		targets = append([]string{key(p.supersededBy)}, targets...)
	}
	for _, link := range targets {
		switch to := v.follow(link); {
		case to == nil:
			if !v.denied(link) {
				out.about(p, "Broken link: %s -> %s", printable.Line(p.id), oneLine(link))
			}
		case to.retired:
			out.about(p, "Link to a retired page: %s -> %s", printable.Line(p.id), oneLine(link))
		case to != p:
			linked[to] = true
		}
	}
}

func (w *Wiki) readTool() *tool.Tool {
	return tool.New(tool.Def[readInput]{
		Name:        "knowledge_read",
		Description: "Read a page of your wiki, retired ones too, with the pages that link to it.",
		Claim:       func(in readInput) (tool.Claims, error) { return w.claim(in.Page, scope.ReadKnowledge) },
		Run:         w.read,
	})
}

func (w *Wiki) read(ctx context.Context, call *tool.Call, in readInput) (tool.Result, error) {
	v, err := w.look(ctx, call)
	if err != nil {
		return tool.Result{}, err
	}
	p, text, _, err := v.open(in.Page)
	if err != nil {
		return tool.Result{}, err
	}
	out := &report{call: call}
	out.about(p, "%s\n", strings.TrimRight(call.Mask.String(text), "\n"))
	backlinks := v.backlinks(p)
	if len(backlinks) == 0 {
		out.line("Backlinks: none.")
	} else {
		out.line("Backlinks:")
	}
	for _, from := range backlinks {
		out.about(from, "- %s", printable.Line(from.id))
	}
	return out.result(in.Offset)
}
