// Package report writes a run as one HTML page that others can review. The page has no script and
// loads nothing. All that a model or a tool wrote is escaped, with its invisible characters spelt out.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
)

var (
	//go:embed report.html
	layout string
	//go:embed report.css
	style string
)

// Run is what a page is made from.
type Run struct {
	runlog.Summary
	Entries  []runlog.Entry
	Requests []convo.Usage // to the model, in order
	// Diff returns what a call changed, or "" if that is no longer known.
	Diff func(call string) string
}

// page is what the template reads.
type page struct {
	runlog.Summary
	Style     template.CSS
	Steps     []*step
	Charts    []chart
	Changed   []string
	Questions int
	Exposure  string
}

// Write writes the page.
func Write(out io.Writer, run Run) error {
	p := page{Summary: run.Summary, Style: template.CSS(style), Steps: stepsOf(run), Charts: chartsOf(run.Requests)}
	for _, entry := range run.Entries {
		p.Changed = append(p.Changed, entry.Changed...)
		switch entry.Kind {
		case runlog.Asked:
			p.Questions++
		case runlog.Exposed:
			p.Exposure = entry.Reason
		}
	}
	slices.Sort(p.Changed)
	p.Changed = slices.Compact(p.Changed)

	parsed, err := template.New("report").Funcs(template.FuncMap{
		"text":    printable.Text,
		"line":    printable.Line,
		"clock":   func(t time.Time) string { return t.UTC().Format(time.TimeOnly) },
		"date":    func(t time.Time) string { return t.UTC().Format("2 January 2006, 15:04 UTC") },
		"lines":   func(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") },
		"change":  changeOf,
		"count":   tui.CountInWords,
		"dollars": tui.Dollars,
	}).Parse(layout)
	if err != nil {
		return err
	}
	return parsed.Execute(out, p)
}

// changeOf returns the CSS class of a line of a diff.
func changeOf(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return "added"
	case strings.HasPrefix(line, "-"):
		return "removed"
	case strings.HasPrefix(line, "@"):
		return "faint"
	}
	return ""
}
