// Package tui shows a session to the user and takes their answers: as plain
// lines for a run, and as a chat that keeps the terminal's scrollback.
package tui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

const (
	indent = "       " // as wide as a label
	// How much of these the feed shows. The transcript has the rest.
	maxReason     = 1000
	maxResultRows = 4
	maxDiffRows   = 30
)

// Feed turns events into rows. Only Corral's own words start at the left edge.
type Feed struct {
	Page draw.Page
	// Agent is the main agent's name. Any other is shown with its calls.
	Agent string
	// Diffs shows what each call changed.
	Diffs bool
	// Command returns the command line that answers a question from another terminal.
	Command func(verb, id string) string
	// Waits says that there is no other way to answer, so the feed shows each question.
	Waits bool

	running []*call // allowed calls that have no result yet
	latest  callKey // what the last rows were about
	todos   todos
	// folds is set where a key can show what the feed cuts short.
	folds *folds
}

type callKey struct{ agent, id string }

// call is one that is running.
type call struct {
	key       callKey
	words     string
	began     time.Time
	output    []byte // of a command, so far
	startsJob bool
}

// Rows returns what to show for an event other than the model's text.
func (f *Feed) Rows(event corral.Event) []string {
	switch event.Type {
	case corral.ToolDecision:
		return f.decision(event)
	case corral.ActionDecision:
		if event.Decision == corral.Deny && event.Action != "landing" { // the call's result tells of a refused landing
			return append(f.labelled(draw.Red, "deny", event.Action+" "+printable.Line(event.Target)), f.reason(event)...)
		}
	case corral.ToolOutput:
		f.output(event)
	case corral.ToolResult:
		return f.result(event)
	case corral.ApprovalRequested:
		return f.waiting(event)
	case corral.Warning:
		return f.Page.Hang(f.Page.Paint(draw.Yellow, "warning: "), indent, printable.Line(event.Text))
	}
	return nil
}

func (f *Feed) decision(event corral.Event) []string {
	words, style := f.call(event), draw.Red
	f.latest = callKey{event.Agent, event.Call}
	if event.Decision == corral.Allow {
		f.running, style = append(f.running, &call{startsJob: startsJob(event), key: f.latest, words: words, began: event.Time}), draw.Green
		if event.Tool == tool.TodoWrite && event.Agent == f.Agent {
			f.todos = todosOf(event.Input)
		}
	}
	return append(f.labelled(style, string(event.Decision), words), f.reason(event)...)
}

// find returns the index of an event's call among those that are running, or -1.
func (f *Feed) find(event corral.Event) int {
	return slices.IndexFunc(f.running, func(c *call) bool { return c.key == callKey{event.Agent, event.Call} })
}

func (f *Feed) result(event corral.Event) (rows []string) {
	at := f.find(event)
	if at < 0 {
		return nil // the denial has said it all
	}
	done := f.running[at]
	f.running = slices.Delete(f.running, at, at+1)
	text := func() []string { return f.head(fold{title: done.words, text: event.Text}, indent, maxResultRows) }
	switch {
	case event.Tool == tool.Bash && !done.startsJob:
		rows = f.command(done, event)
	case event.Tool == tool.TaskOutput:
		rows = append(text(), f.changed(event.Changed)...)
	case event.IsError:
		rows = append(f.labelled(draw.Yellow, "failed", done.words), text()...)
	case event.Tool == tool.Agent:
		rows = append(f.labelled(draw.Faint, "done", done.words), text()...)
	case event.Tool == choiceTool, event.Tool == approvalTool, event.Tool == planTool, done.startsJob:
		rows = text()
	}
	if f.Diffs && event.Diff != "" {
		rows = append(rows, f.head(fold{title: done.words, text: diffOf(event.Tool, event.Diff), diff: true}, indent, maxDiffRows)...)
	}
	if len(rows) > 0 {
		f.latest = done.key
	}
	return rows
}

func (f *Feed) waiting(event corral.Event) []string {
	if !f.Waits {
		return nil
	}
	rows := f.labelled(draw.Yellow, "ask", f.call(event))
	question := corral.Question{Tool: event.Tool, Input: event.Input, Rule: event.Rule, Text: event.Reason, Advice: event.Advice, Options: event.Options}
	rows = append(rows, questionRows(f.Page, question)...)
	// The commands are not wrapped, so that they can be copied.
	return append(rows, "To say yes: "+f.Command("approve", event.ID), "To say no:  "+f.Command("deny", event.ID))
}

func (f *Feed) call(event corral.Event) string {
	call := CallInWords(event.Tool, event.Input)
	if event.Agent != f.Agent {
		return "[" + printable.Short(event.Agent, maxName) + "] " + call
	}
	return call
}

func (f *Feed) labelled(style draw.Style, label, text string) []string {
	return []string{f.Page.Fit(f.Page.Paint(style, label) + indent[len(label):] + text)}
}

func (f *Feed) reason(event corral.Event) []string {
	if event.Rule == "" {
		return nil
	}
	text := f.Page.Paint(draw.Bold, event.Rule+":") + " " + printable.Short(strings.TrimSpace(event.Reason+" "+event.Advice), maxReason)
	return f.Page.Hang(indent, indent, text)
}

// head shows the start of a text.
func (f *Feed) head(whole fold, margin string, limit int) []string {
	rows := whole.rows(f.Page, margin+f.Page.Bar())
	if len(rows) <= limit+1 {
		return rows
	}
	f.folds.add(whole)
	return append(rows[:limit], f.cutNote(fmt.Sprintf("and %d more lines", len(rows)-limit)))
}

func (f *Feed) cutNote(what string) string {
	if f.folds != nil {
		what += " · Ctrl+O shows all"
	}
	return f.Page.Fit(indent + f.Page.Paint(draw.Faint, "… "+what))
}

// noteRows lays out Corral's own words. Whatever they quote must be on one line.
func noteRows(page draw.Page, text string) (rows []string) {
	for _, line := range draw.Lines(text) {
		rows = append(rows, page.Hang("", "  ", line)...)
	}
	return rows
}

// promptRows shows what the user sent.
func promptRows(page draw.Page, text string) []string {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	rows := page.Quote("  ", text)
	rows[0] = page.Paint(draw.Bold.And(draw.Cyan), "> ") + rows[0][len("  "):]
	return rows
}
