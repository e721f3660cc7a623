package report

import (
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
)

const reasonWidth = 240

// refusal is an action that was refused, once or several times for the same reason.
type refusal struct {
	what, rule, reason string
	steps              []*step
}

// denial returns the entry that refused a step, or nil. A command can run and still have its changes refused.
func (s *step) denial() *runlog.Entry {
	for _, entry := range []*runlog.Entry{s.Verdict, &s.Result} {
		if entry != nil && entry.Decision == "deny" {
			return entry
		}
	}
	return nil
}

// refusalsOf returns the refused calls, changes, hosts and requests, and how many there were with their repeats.
func refusalsOf(steps []*step) (refusals []*refusal, count int) {
	known := map[[3]string]*refusal{}
	for _, s := range steps {
		denial := s.denial()
		if denial == nil {
			continue
		}
		key := [3]string{s.Words, denial.Rule, denial.Explanation()}
		if known[key] == nil {
			known[key] = &refusal{what: s.Words, rule: denial.Rule, reason: denial.Explanation()}
			refusals = append(refusals, known[key])
		}
		known[key].steps = append(known[key].steps, s)
		count++
	}
	return refusals, count
}

func refusalsSection(refusals []*refusal) g.Node {
	return h.Section(h.ID("refused"),
		h.H2(line("What was refused")),
		g.If(len(refusals) == 0, h.P(h.Class("faint"), line("Nothing was refused."))),
		folded(g.Map(refusals, func(r *refusal) g.Node {
			return h.Div(h.Class("refusal"),
				h.Code(g.Text(r.what)), line(" "), r.steps[0].link(), g.If(len(r.steps) > 1, faint(g.Textf(" and %d more", len(r.steps)-1))),
				h.P(h.B(h.Class("deny"), line(r.rule+": ")), faint(g.Text(printable.Short(r.reason, reasonWidth)))),
			)
		}), "refusal"),
	)
}
