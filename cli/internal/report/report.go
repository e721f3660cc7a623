// Package report writes a run as one HTML page that others can review. The page has no script and
// loads nothing. All that a model or a tool wrote is escaped, with its invisible characters spelt out.
//
// The page is built from nodes because html/template, which calls methods by name, would stop the
// linker from dropping any unused method: 5 MB of the command, and 3 MiB of every run's memory.
package report

import (
	_ "embed"
	"fmt"
	"io"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/text/printable"
)

const policy = `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">` + "\n"

//go:embed report.css
var style string

// Run is what a page is made from.
type Run struct {
	runlog.Summary
	Entries  []runlog.Entry
	Requests []convo.Usage // to the model, in order
	Changes  undo.Review
}

// page is a report that is being written.
type page struct {
	steps    []*step
	excerpts excerpts
}

// Write writes the page. What changed and what was refused come first, and link into the timeline.
func Write(out io.Writer, run Run) error {
	p := &page{steps: stepsOf(run)}
	files, exact := changedFiles(run)
	refusals, refused := refusalsOf(p.steps)
	texts, questions, exposed := len(files), 0, false
	for _, s := range p.steps {
		texts, questions, exposed = texts+1+len(s.Questions)+min(len(s.Changes.Files), maxCallFiles), questions+len(s.Questions), s.Exposed
	}
	p.excerpts = excerptsFor(run.ID, texts)

	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")), g.Raw(policy),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Link(h.Rel("icon"), h.Href("data:,")),
			h.TitleEl(line(run.Agent+": run "+run.ID)),
			h.StyleEl(g.Raw(style)),
		),
		h.Body(
			h.Header(heading(run.Summary), notice(run.Summary), figures(run.Summary, len(files), refused, questions)),
			p.changesSection(files, exact),
			refusalsSection(refusals),
			h.H2(line("Timeline "), faint(line("in UTC"), g.If(exposed, g.Group{
				line("; the amber line starts "), h.A(h.Href("#exposed"), line("where the session received untrusted content")),
			}))),
			h.Ol(g.Map(p.steps, p.step)),
			h.Section(h.Class("charts"), g.Map(chartsOf(run.Requests), chart.node)),
		),
	)).Render(out)
}

func heading(run runlog.Summary) g.Node {
	return g.Group{
		h.H1(line(run.Agent+" "), faint(line("run "+run.ID))),
		h.P(h.Class("faint"),
			line(fmt.Sprintf("%s · %s · %s", run.Started.UTC().Format("2 January 2006, 15:04 UTC"), modelInWords(run.Header), run.Project)),
			g.If(run.Version != "", line(" · Corral "+run.Version)),
			g.If(run.AgentHash != "", g.Group{
				line(" · agent file "), h.Code(h.Title("SHA-256 "+printable.Line(run.AgentHash)), line(fmt.Sprintf("%.12s", run.AgentHash))),
			}),
		),
	}
}

func notice(run runlog.Summary) g.Node {
	switch {
	case run.Damage != nil:
		return h.P(h.Class("notice deny"), h.B(line("Damaged.")), line(" The page ends where the audit log stops verifying: "+run.Damage.Error()))
	case run.Status == runlog.Unverified:
		return h.P(h.Class("notice ask"), h.B(line("Unverified.")),
			line(" The key that signed this run is not here, so nothing shows that the audit log is as it was written."))
	}
	return nil
}

func figures(run runlog.Summary, changed, refused, questions int) g.Node {
	figure := func(name string, value ...g.Node) g.Node { return h.Div(h.Dt(line(name)), h.Dd(value...)) }
	return h.Dl(h.Class("figures"),
		figure("Status", line(run.Status)),
		figure("Files changed", h.A(h.Href("#changes"), g.Textf("%d", changed))),
		figure("Refused", h.A(h.Href("#refused"), g.If(refused > 0, h.Class("deny")), g.Textf("%d", refused))),
		figure("Calls", g.Textf("%d", run.Calls)),
		figure("Questions", g.Textf("%d", questions)),
		figure("Tokens", line(tui.CountInWords(run.Usage.Tokens()))),
		g.If(run.Usage.CostUSD > 0, figure("Cost", line(tui.Dollars(run.Usage.CostUSD)))),
	)
}

func line(words string) g.Node { return g.Text(printable.Line(words)) }

func text(words string) g.Node { return g.Text(printable.Text(words)) }

func faint(children ...g.Node) g.Node { return h.Span(h.Class("faint"), g.Group(children)) }

// modelInWords names a run's model and engine. A run that a host's own loop drove has neither.
func modelInWords(header runlog.Header) string {
	if header.Model == "" {
		return "no model"
	}
	return header.Model + " (" + header.Engine + ")"
}
