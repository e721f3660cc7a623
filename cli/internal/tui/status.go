package tui

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/text/printable"
)

func (c *Chat) cost(ctx context.Context, in input) error {
	usage := c.session().Usage()
	text := fmt.Sprintf("%s in %s.\nTokens: %s in, %s out, %s read from the cache, %s written to it.", spentInWords(usage), turnsInWords(usage),
		CountInWords(usage.InputTokens), CountInWords(usage.OutputTokens), CountInWords(usage.CacheReadTokens), CountInWords(usage.CacheWriteTokens))
	if usage.CostUSD == 0 && usage.Turns > 0 {
		text += "\nThe model's prices are not known. Give them in modelSettings.prices."
	}
	if run, err := c.runs.Verify(ctx, c.session().ID()); err == nil && run.Usage.Turns > usage.Turns {
		text += fmt.Sprintf("\nWith its earlier sessions, the run has spent %s in %s.", spentInWords(run.Usage), turnsInWords(run.Usage))
	}
	in.out.Tell(text)
	return nil
}

func (c *Chat) status(_ context.Context, in input) error {
	session := c.session()
	var text strings.Builder
	for _, row := range [][2]string{
		{"run", session.ID()},
		{"project", c.Project},
		{"model", session.Model()},
		{"mode", string(session.Mode())},
		{"context", cmp.Or(contextInWords(session), "not measured until the model's next reply")},
		{"spent", spentInWords(session.Usage()) + " in " + turnsInWords(session.Usage())},
		{"exposed", cmp.Or(session.Exposure(), "no")},
	} {
		fmt.Fprintf(&text, "%-10s %s\n", row[0], printable.Line(row[1]))
	}
	options := c.Options
	options.Mode = session.Mode()
	all, err := c.agent.Load().Reach(corral.CheckOptions{Session: options})
	if err != nil {
		return err
	}
	for _, reach := range all {
		text.WriteString("\n" + ReachInWords(reach, c.agent.Load().Spec(), c.Project))
	}
	in.out.Tell(text.String())
	return nil
}

// contextInWords is "" until the model has replied, since only a reply tells.
func contextInWords(session *corral.Session) string {
	left := session.ContextLeft()
	if left == 1 {
		return ""
	}
	return fmt.Sprintf("%d%% left", int(max(left, 0)*100))
}
