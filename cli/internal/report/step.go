package report

import (
	"fmt"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
)

func (p *page) step(s *step) g.Node {
	return h.Li(h.ID(s.anchor()), g.If(s.Exposed, h.Class("exposed")), h.Time(line(s.clock())), p.content(s))
}

func (s *step) anchor() string { return fmt.Sprint("step-", s.Number) }

func (s *step) clock() string { return s.Time.UTC().Format(time.TimeOnly) }

// link leads to the step in the timeline.
func (s *step) link() g.Node { return h.A(h.Class("faint"), h.Href("#"+s.anchor()), line(s.clock())) }

func (p *page) content(s *step) g.Node {
	switch {
	case s.Words != "":
		return g.Group{s.outcome(), h.Div(p.call(s), s.grounds(), p.callChanges(s))}
	case s.Kind == runlog.Prompt:
		return g.Group{label("", "prompt"), p.excerpts.speech("prompt", nil, s.Text)}
	case s.Kind == runlog.Said:
		return g.Group{label("faint", "says"), p.excerpts.speech("said", s.agent(), s.Text)}
	case s.Kind == runlog.Exposed:
		return g.Group{label("ask", "exposed"), h.P(h.ID("exposed"), line("The session received untrusted content: "+s.Reason))}
	}
	return g.Group{label("faint", string(s.Kind)), h.P(h.Class("faint"), line(strings.Join([]string{s.Status, s.Mode, s.Reason, s.Text}, " ")))}
}

func label(class, word string) g.Node { return h.B(h.Class("label "+class), line(word)) }

func (s *step) agent() g.Node {
	return g.If(s.Subagent != "", g.Group{h.Span(h.Class("agent"), line(s.Subagent)), line(" ")})
}

func (s *step) outcome() g.Node {
	switch {
	case s.Verdict == nil:
		return label("ask", "open")
	case s.denial() != nil:
		return label("deny", "denied")
	case s.Result.IsError:
		return label("ask", "failed")
	}
	return label("allow", "allowed")
}

func (p *page) call(s *step) g.Node {
	heading := g.Group{s.agent(), h.Code(g.Text(s.Words))}
	if s.Kind == runlog.Judged {
		return h.P(heading)
	}
	return h.Details(h.Summary(heading), p.excerpts.box(s.Input), p.excerpts.box(s.Result.Text))
}

// grounds says who or what decided.
func (s *step) grounds() g.Node {
	rule := func(entry runlog.Entry) g.Node {
		return g.Group{h.B(g.If(entry.Decision != "allow", h.Class("deny")), line(entry.Rule+":")), line(" " + entry.Explanation())}
	}
	nodes := g.Map(s.Questions, (*question).node)
	if len(nodes) == 0 && s.Verdict != nil && s.Verdict.Rule != "" {
		nodes = append(nodes, h.P(rule(*s.Verdict)))
	}
	return append(nodes, g.If(s.Result.Rule != "", h.P(line("It ran, and its changes did not land. "), rule(s.Result))))
}

func (q *question) node() g.Node {
	asked := "Asked:"
	if q.Asked.Rule != "" {
		asked = "Asked by the " + q.Asked.Rule + " rule:"
	}
	return h.P(h.Class("question"), h.B(h.Class("ask"), line(asked)), line(" "+q.Asked.Explanation()), h.Br(), answer(q.Answer))
}

func answer(entry *runlog.Entry) g.Node {
	switch {
	case entry == nil:
		return line("Nobody has answered.")
	case entry.Reason != "":
		return line("Nobody answered: " + entry.Reason)
	}
	reply := entry.Reply
	if reply == "session" {
		reply = "yes, for the session"
	}
	return g.Group{h.B(line(entry.By)), line(" answered "), h.B(line(reply)), g.If(entry.Text != "", line(": "+entry.Text))}
}

// callChanges gives each file that a call changed a row of its own, so that no diff hides behind another.
func (p *page) callChanges(s *step) g.Node {
	const unfoldedFiles = 5
	if len(s.Changes.Files) == 0 {
		return g.If(len(s.Result.Changed) > 0, h.P(h.Class("faint"), line("Changed "+strings.Join(s.Result.Changed, ", ")+".")))
	}
	rows := g.Map(s.Changes.Files, func(file undo.File) g.Node { return p.file(file, nil) })
	switch {
	case s.Changes.Undone:
		return h.Details(h.Summary(h.B(line("Undone:")), faint(line(" its changes to "+counted(len(rows), "file")))), rows)
	case len(rows) > unfoldedFiles:
		return h.Details(h.Summary(faint(line("Changed "+counted(len(rows), "file")))), rows)
	}
	return rows
}
