package report

import (
	"strings"
	"time"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/internal/store/runlog"
)

func (s *step) node() g.Node {
	return h.Li(g.If(s.Exposed, h.Class("exposed")), h.Time(line(s.Time.UTC().Format(time.TimeOnly))), s.content())
}

func (s *step) content() g.Node {
	switch {
	case s.Words != "":
		return g.Group{s.outcome(), h.Div(s.details(), s.grounds(), s.changes())}
	case s.Kind == runlog.Prompt:
		return g.Group{label("", "prompt"), h.Pre(h.Class("prompt"), text(s.Text))}
	case s.Kind == runlog.Said:
		return g.Group{label("faint", "says"), h.Pre(h.Class("said"), s.agent(), text(s.Text))}
	case s.Kind == runlog.Judged:
		return g.Group{label(s.Decision, s.Decision), h.P(s.agent(), line(s.Action+" "+s.Target+" ("+s.Tool+") "+s.Reason))}
	case s.Kind == runlog.Exposed:
		return g.Group{label("ask", "exposed"), h.P(h.ID("exposed"), line("The session received untrusted content: "+s.Reason))}
	}
	return g.Group{label("faint", string(s.Kind)), h.P(h.Class("faint"), line(strings.Join([]string{s.Status, s.Mode, s.Reason, s.Text}, " ")))}
}

func label(class, word string) g.Node { return h.B(h.Class("label "+class), line(word)) }

func (s *step) agent() g.Node { return g.Group{h.Span(h.Class("agent"), line(s.Agent)), line(" ")} }

func (s *step) outcome() g.Node {
	switch {
	case s.Verdict == nil:
		return label("ask", "open")
	case s.Verdict.Decision != "allow" || s.Result.Decision == "deny":
		return label("deny", "denied")
	case s.Result.IsError:
		return label("ask", "failed")
	}
	return label("allow", "allowed")
}

func (s *step) details() g.Node {
	return h.Details(
		h.Summary(s.agent(), h.Code(g.Text(s.Words))),
		h.Pre(h.Class("box"), text(s.Input)),
		g.If(s.Result.Text != "", h.Pre(h.Class("box"), text(s.Result.Text))),
	)
}

// grounds says who or what decided.
func (s *step) grounds() g.Node {
	rule := func(entry runlog.Entry) g.Node {
		return g.Group{h.B(g.If(entry.Decision != "allow", h.Class("deny")), line(entry.Rule+":")), line(" " + entry.Reason)}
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
	return h.P(h.Class("question"), h.B(h.Class("ask"), line(asked)), line(" "+q.Asked.Reason), h.Br(), answer(q.Answer))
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

func (s *step) changes() g.Node {
	if s.Diff == "" {
		words := "Changed " + strings.Join(s.Result.Changed, ", ") + ". The diff is kept only with the undo record, which is not here."
		return g.If(len(s.Result.Changed) > 0, h.P(h.Class("faint"), line(words)))
	}
	classes := map[byte]string{'+': "added", '-': "removed", '@': "faint"}
	var rows g.Group
	for row := range strings.Lines(s.Diff) {
		rows = append(rows, h.Span(h.Class(classes[row[0]]), text(row)))
	}
	return h.Pre(h.Class("box diff"), rows)
}
