package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/internal/confine/changes"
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
		return g.Group{s.outcome(), h.Div(p.call(s), p.grounds(s), p.callChanges(s))}
	case s.Kind == runlog.Prompt:
		return g.Group{label("", "prompt"), p.excerpts.speech("prompt", nil, s.Text)}
	case s.Kind == runlog.Said:
		return g.Group{label("faint", "says"), p.excerpts.speech("said", s.agent(), s.Text)}
	case s.Kind == runlog.Exposed:
		return g.Group{label("ask", "exposed"), h.P(h.ID("exposed"), line("The session received untrusted content: "+s.Reason))}
	case s.Kind == runlog.Resumed:
		return aside("resumed", s.Time.UTC().Format("2 January 2006")+" · "+modelInWords(s.Header))
	case s.Kind == runlog.Finished:
		return aside("ended", strings.TrimSuffix(s.Status+": "+s.Reason, ": "))
	}
	return aside(string(s.Kind), strings.Join([]string{s.Mode, s.Reason, s.Text}, " "))
}

func aside(kind, words string) g.Node {
	return g.Group{label("faint", kind), h.P(h.Class("faint"), line(words))}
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
	switch {
	case s.isCall():
		return h.Details(h.Summary(heading), p.excerpts.box(s.Input), p.excerpts.box(s.Result.Text))
	case strings.HasSuffix(s.Words, s.Target):
		return h.P(heading)
	}
	return h.Details(h.Summary(heading), p.excerpts.box(s.Target)) // the end of a long URL is where data would leave
}

// grounds says who or what decided.
func (p *page) grounds(s *step) g.Node {
	rule := func(entry runlog.Entry) g.Node {
		return g.Group{h.B(g.If(entry.Decision != "allow", h.Class("deny")), line(entry.Rule+":")), line(" " + entry.Explanation())}
	}
	nodes := g.Map(s.Questions, p.question)
	if len(nodes) == 0 && s.Verdict != nil && s.Verdict.Rule != "" {
		nodes = append(nodes, h.P(rule(*s.Verdict)))
	}
	if s.isCall() && s.Verdict != nil && s.denial() == nil && s.Result.Kind == "" {
		nodes = append(nodes, h.P(h.Class("ask"), line("The audit log has no result for this call.")))
	}
	return append(nodes, g.If(s.Result.Rule != "", h.P(line("It ran, and its changes did not land. "), rule(s.Result))))
}

func (p *page) question(q *question) g.Node {
	asked := "Asked:"
	if q.Asked.Rule != "" {
		asked = "Asked by the " + q.Asked.Rule + " rule:"
	}
	// Further lines hold the details, such as the whole body of a request.
	reason, details, _ := strings.Cut(q.Asked.Reason, "\n")
	return g.Group{
		h.P(h.B(h.Class("ask"), line(asked)), line(" "+reason+" "+q.Asked.Advice)),
		g.If(details != "", h.Details(h.Summary(faint(line("The rest of the question"))), p.excerpts.box(details))),
		h.P(answer(q.Answer)),
	}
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
		return g.If(len(s.Result.Changed) > 0, h.P(h.Class("faint"), line("Changed "+changes.List(s.Result.Changed)+".")))
	}
	count := len(s.Changes.Files)
	rows := g.Map(s.Changes.Files[:min(count, maxCallFiles)], func(file undo.File) g.Node { return p.file(file, "", nil) })
	if count > maxCallFiles {
		rows = append(rows, h.P(h.Class("file faint"), line("and "+counted(count-maxCallFiles, "more file"))))
	}
	files := counted(count, "file")
	switch {
	case s.Left > 0:
		return h.Details(h.Summary(h.B(line("Partly undone:")), faint(line(" it changed "+files+", and the undo left "+strconv.Itoa(s.Left)))), rows)
	case s.Changes.Undone:
		return h.Details(h.Summary(h.B(line("Undone:")), faint(line(" its changes to "+files))), rows)
	case count > unfoldedFiles:
		return h.Details(h.Summary(faint(line("Changed "+files))), rows)
	}
	return rows
}
