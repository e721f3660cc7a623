package report

import (
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/internal/store/undo"
)

const (
	maxLinks     = 10 // from one file to the calls that changed the file
	unfoldedRows = 20 // further files are folded, so that the refusals stay in sight
)

// changedFiles returns the run's net changes, which are those that `corral runs diff` shows. If the
// run's undo data is not on this machine, only the names in the audit log are known, and exact is false.
func changedFiles(run Run) (files []undo.File, exact bool) {
	if len(run.Changes.Calls) > 0 {
		return run.Changes.Files, true
	}
	var names []string
	for _, entry := range run.Entries {
		names = append(names, entry.Changed...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		files = append(files, undo.File{Name: name})
	}
	return files, len(files) == 0
}

func (p *page) changesSection(files []undo.File, exact bool) g.Node {
	changers, undone := map[string][]*step{}, 0
	for _, s := range p.steps {
		if s.Changes.Undone {
			undone++
			continue
		}
		for _, file := range s.Changes.Files {
			changers[file.Name] = append(changers[file.Name], s)
		}
	}
	var total undo.File
	rows := g.Map(files, func(file undo.File) g.Node {
		total.Added, total.Removed = total.Added+file.Added, total.Removed+file.Removed
		steps := changers[file.Name]
		links := g.Map(steps[max(len(steps)-maxLinks, 0):], func(s *step) g.Node { return g.Group{line(" "), s.link()} })
		return p.file(file, g.If(len(links) > 0, h.P(h.Class("faint"), line("Changed at"), links)))
	})
	if len(rows) > unfoldedRows {
		rest := rows[unfoldedRows:]
		rows = g.Group{rows[:unfoldedRows], h.Details(h.Summary(faint(line(counted(len(rest), "more file")))), rest)}
	}
	return h.Section(h.ID("changes"),
		h.H2(line("What changed "), lineCounts(total)),
		g.If(len(files) == 0, h.P(h.Class("faint"), line("No file is changed."))),
		g.If(undone > 0, h.P(h.Class("faint"), line("The changes of "+counted(undone, "call")+" were undone, and are not counted here."))),
		g.If(!exact, h.P(h.Class("faint"), line("This run's undo data is not on this machine, so there are no diffs, and an undo would not show."))),
		rows,
	)
}

// file is one row, which opens to show the diff.
func (p *page) file(file undo.File, links g.Node) g.Node {
	classes := map[undo.Effect]string{undo.Created: "allow", undo.Edited: "ask", undo.Deleted: "deny"}
	heading := g.Group{label(classes[file.Effect], string(file.Effect)), line(" "), h.Code(line(file.Name)), line(" "), lineCounts(file)}
	if file.Diff == "" {
		return h.P(h.Class("file"), heading, g.If(file.Effect != "", faint(line("no diff is shown"))))
	}
	return h.Details(h.Class("file"), h.Summary(heading), links, p.excerpts.diff(file.Diff))
}

func lineCounts(file undo.File) g.Node {
	return h.Span(h.Class("counts"),
		g.If(file.Added > 0, h.Span(h.Class("allow"), g.Textf("+%d ", file.Added))),
		g.If(file.Removed > 0, h.Span(h.Class("deny"), g.Textf("−%d", file.Removed))),
	)
}
