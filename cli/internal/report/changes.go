package report

import (
	"path/filepath"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/corral/corral/internal/store/undo"
)

const maxLinks = 10 // from one file to the calls that changed the file

// changedFiles returns the run's net changes, which are those that `corral runs diff` shows. If the
// run's undo data is gone, only the names in the audit log are known, and exact is false.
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
	standing, undone := p.changers(files)
	var total undo.File
	rows := g.Map(files, func(file undo.File) g.Node {
		total.Added, total.Removed = total.Added+file.Added, total.Removed+file.Removed
		steps, remark := standing[file.Name], ""
		if len(steps) == 0 && len(undone[file.Name]) > 0 {
			steps, remark = undone[file.Name], "left by the undo"
			for _, s := range steps {
				s.Left++
			}
		}
		links := g.Map(steps[max(len(steps)-maxLinks, 0):], func(s *step) g.Node { return g.Group{line(" "), s.link()} })
		return p.file(file, remark, g.If(len(links) > 0, h.P(h.Class("faint"), line("Changed at"), links)))
	})
	undoneCalls := 0
	for _, s := range p.steps {
		if s.Changes.Undone && len(s.Changes.Files) > 0 {
			undoneCalls++
		}
	}
	return h.Section(h.ID("changes"),
		h.H2(line("What changed "), lineCounts(total)),
		g.If(len(files) == 0, h.P(h.Class("faint"), line("No file is changed."))),
		g.If(undoneCalls > 0, h.P(h.Class("faint"), line("The changes of "+counted(undoneCalls, "call")+" were undone. Only what remains is counted here."))),
		g.If(!exact, h.P(h.Class("faint"), line("This run's undo data has expired or is on another machine, so there are no diffs, and an undo would not show."))),
		folded(rows, "file"),
		p.sent(),
	)
}

// changers returns the calls that changed each of the files, by its name: those that stand, and those that were undone.
// If a run changed very many files, a folder stands for them, although each call may still name its own.
func (p *page) changers(files []undo.File) (standing, undone map[string][]*step) {
	listed := map[string]bool{}
	for _, file := range files {
		listed[file.Name] = true
	}
	standing, undone = map[string][]*step{}, map[string][]*step{}
	for _, s := range p.steps {
		into := standing
		if s.Changes.Undone {
			into = undone
		}
		for _, file := range s.Changes.Files {
			name := file.Name
			for !listed[name] && name != filepath.Dir(name) {
				name = filepath.Dir(name)
			}
			if steps := into[name]; len(steps) == 0 || steps[len(steps)-1] != s {
				into[name] = append(steps, s)
			}
		}
	}
	return standing, undone
}

// sent lists the pushes and the other requests that were allowed, since they change what no diff shows.
// The audit log has no entry for an ordinary read.
func (p *page) sent() g.Node {
	var rows g.Group
	for _, s := range p.steps {
		if (s.Action == "push" || s.Action == "request") && s.denial() == nil {
			rows = append(rows, h.P(h.Class("file"), h.Code(g.Text(s.Words)), line(" "), s.link()))
		}
	}
	return g.If(len(rows) > 0, g.Group{h.P(h.Class("sent faint"), line("Allowed to be sent, which no undo takes back:")), folded(rows, "request")})
}

// file is one row, which opens to show the diff.
func (p *page) file(file undo.File, remark string, links g.Node) g.Node {
	classes := map[undo.Effect]string{undo.Created: "allow", undo.Edited: "ask", undo.Deleted: "deny"}
	heading := g.Group{label(classes[file.Effect], string(file.Effect)), line(" "), h.Code(line(file.Name)), line(" "), lineCounts(file)}
	if remark != "" {
		heading = append(heading, line(" "), h.B(line(remark+" ")))
	}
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
