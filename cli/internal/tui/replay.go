package tui

import (
	"slices"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

// How much of a resumed run is shown, from its end.
const (
	maxReplayEvents = 300
	maxReplayRows   = 500
	maxPromptLines  = 12
)

// replay shows what a resumed run has done so far.
func (c *Chat) replay(out display) error {
	events, err := c.session().History()
	if err != nil {
		return err
	}
	out.Draw(func(f *Feed) []string { return f.history(events) })
	for _, event := range events {
		switch event.Type {
		case corral.Prompted:
			c.unfinished = true
		case corral.RunFinished:
			c.unfinished = event.Status != corral.Finished
		}
	}
	text := "Resumed " + c.session().ID() + "."
	if c.unfinished {
		text += "\nIt had not finished. Press Enter to let it go on."
	}
	out.Tell(text)
	return nil
}

// history lays past events out as they were shown.
func (f *Feed) history(events []corral.Event) []string {
	past := Feed{Page: f.Page, Agent: f.Agent, folds: f.folds}
	var shown sheet
	for _, event := range events[max(len(events)-maxReplayEvents, 0):] {
		switch {
		case event.Type == corral.Prompted:
			shown.print(promptSection, promptRows(f.Page, promptInWords(event)))
		case event.Type == corral.Text && event.Agent == f.Agent:
			shown.print(speechSection, f.Page.Markdown(event.Text))
		case event.Type != corral.Warning:
			shown.print(callSection, past.Rows(event))
		}
	}
	rows := shown.outbox
	if len(events) > maxReplayEvents || len(rows) > maxReplayRows {
		note := f.Page.Fit(f.Page.Paint(draw.Faint, "… the start is left out; the command runs show has it all"))
		rows = slices.Concat([]string{note}, rows[max(len(rows)-maxReplayRows, 0):])
	}
	return append(rows, " ")
}

// promptInWords returns the start of what the user typed, or else of what came with it.
func promptInWords(event corral.Event) string {
	if event.Words == "" {
		return gistOf(event.Text)
	}
	lines := strings.SplitN(event.Words, "\n", maxPromptLines+1)
	if len(lines) > maxPromptLines {
		lines[maxPromptLines] = "…"
	}
	for i, line := range lines {
		lines[i] = printable.Short(strings.ReplaceAll(line, "\t", "    "), maxReason)
	}
	return strings.Join(lines, "\n")
}
