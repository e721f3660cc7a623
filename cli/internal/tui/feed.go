// Package tui shows a session to the person and takes their answers: as plain
// lines for a run, and as a chat that keeps the terminal's scrollback.
package tui

import (
	"fmt"
	"strings"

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
	maxDiffRows   = 60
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

	running map[callKey]string // allowed calls that have no result yet, in words
	todos   todos
}

type callKey struct{ agent, id string }

// Rows returns what to show for an event other than the model's text.
func (f *Feed) Rows(event corral.Event) []string {
	switch event.Type {
	case corral.ToolDecision:
		return f.decision(event)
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
	call, style := f.call(event), draw.Red
	if event.Decision == corral.Allow {
		if f.running == nil {
			f.running = map[callKey]string{}
		}
		f.running[callKey{event.Agent, event.Call}], style = call, draw.Green
		if event.Tool == tool.TodoWrite && event.Agent == f.Agent {
			f.todos = todosOf(event.Input)
		}
	}
	return append(f.labelled(style, string(event.Decision), call), f.reason(event)...)
}

func (f *Feed) result(event corral.Event) []string {
	key := callKey{event.Agent, event.Call}
	call, allowed := f.running[key]
	delete(f.running, key)
	margin := indent + f.Page.Bar()
	switch {
	case !allowed:
		return nil // the denial has said it all
	case event.IsError:
		return append(f.labelled(draw.Yellow, "failed", call), f.head(f.Page.Quote(margin, event.Text), maxResultRows)...)
	case event.Tool == tool.Agent:
		return append(f.labelled(draw.Faint, "done", call), f.head(f.Page.Quote(margin, event.Text), maxResultRows)...)
	case event.Tool == choiceTool, event.Tool == approvalTool, event.Tool == planTool:
		return f.head(f.Page.Quote(margin, event.Text), maxResultRows)
	case f.Diffs:
		return f.head(f.Page.Diff(margin, event.Diff), maxDiffRows)
	}
	return nil
}

func (f *Feed) waiting(event corral.Event) []string {
	if !f.Waits {
		return nil
	}
	rows := f.labelled(draw.Yellow, "ask", f.call(event))
	question := corral.Question{Tool: event.Tool, Input: event.Input, Rule: event.Rule, Text: event.Reason, Options: event.Options}
	rows = append(rows, questionRows(f.Page, question)...)
	// The commands are not wrapped, so that they can be copied.
	return append(rows, "To say yes: "+f.Command("approve", event.ID), "To say no:  "+f.Command("deny", event.ID))
}

func (f *Feed) call(event corral.Event) string {
	call := callInWords(event.Tool, event.Input)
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
	text := f.Page.Paint(draw.Bold, event.Rule+":") + " " + printable.Short(event.Reason, maxReason)
	return f.Page.Hang(indent, indent, text)
}

func (f *Feed) head(rows []string, limit int) []string {
	if len(rows) <= limit+1 {
		return rows
	}
	return append(rows[:limit], indent+f.Page.Paint(draw.Faint, fmt.Sprintf("… and %d more lines", len(rows)-limit)))
}

// noteRows lays out Corral's own words. Whatever they quote must be on one line.
func noteRows(page draw.Page, text string) (rows []string) {
	for _, line := range draw.Lines(text) {
		rows = append(rows, page.Hang("", "  ", line)...)
	}
	return rows
}

func tokensInWords(usage corral.Usage) string {
	total := usage.InputTokens + usage.OutputTokens + usage.CacheReadTokens + usage.CacheWriteTokens
	switch {
	case total < 1000:
		return fmt.Sprint(total, " tokens")
	case total < 1e6:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(total)/1e3), ".0") + "k tokens"
	}
	return fmt.Sprintf("%.2fM tokens", float64(total)/1e6)
}
