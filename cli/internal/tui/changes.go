package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral"
)

// maxWholeDiffRows is what /diff prints before it leaves the rest to the pager.
const maxWholeDiffRows = 200

func (c *Chat) diff(_ context.Context, in input) error {
	latest, err := in.option("diff", "last")
	if err != nil {
		return err
	}
	diff, err := c.session().Changes().Diff(corral.DiffOptions{Latest: latest})
	if err != nil {
		return err
	}
	if len(diff.Paths) == 0 {
		in.out.Tell("No file is changed.")
		return nil
	}
	showDiff(in.out, "/diff", diff.Text, "Changed: "+pathsInWords(diff.Paths))
	return nil
}

func showDiff(out display, title, diff, note string) {
	out.Draw(func(f *Feed) []string {
		limit := maxWholeDiffRows
		if f.folds == nil { // there is no pager
			limit = len(diff)
		}
		rows := f.head(fold{title: title, text: diff, diff: true}, "", limit)
		return append(rows, noteRows(f.Page, note)...)
	})
}

func (c *Chat) undo(ctx context.Context, in input) error {
	all, err := in.option("undo", "all")
	if err != nil {
		return err
	}
	return c.takeBack(ctx, corral.UndoOptions{All: all}, in.out)
}

func (c *Chat) redo(ctx context.Context, in input) error {
	all, err := in.option("redo", "all")
	if err != nil {
		return err
	}
	return c.takeBack(ctx, corral.UndoOptions{All: all, Redo: true}, in.out)
}

// offeredUndo is an undo or a redo that has been shown, and that a yes on the next line carries out.
type offeredUndo struct {
	*corral.UndoPlan
	redo bool
}

// takeBack shows what an undo or a redo would do, and asks.
func (c *Chat) takeBack(ctx context.Context, options corral.UndoOptions, out display) error {
	verb := "undo"
	if options.Redo {
		verb = "redo"
	}
	plan, err := c.session().Changes().PlanUndo(ctx, options)
	if errors.Is(err, corral.ErrNothingToUndo) {
		out.Tell("There is nothing to " + verb + ".")
		return nil
	} else if err != nil {
		return err
	}
	offer := &offeredUndo{plan, options.Redo}
	if len(plan.Diff.Paths) == 0 {
		return offer.apply(ctx, out)
	}
	showDiff(out, "/"+verb, plan.Diff.Text, "Would change: "+pathsInWords(plan.Diff.Paths))
	if len(plan.Left) > 0 {
		out.Tell(offer.leftInWords())
	}
	if plan.Earlier {
		out.Tell("The latest task has no changes to undo. These changes are from an earlier task.")
	}
	out.Tell("Type y to " + verb + ". Anything else leaves the files as they are.")
	c.offered = offer
	return nil
}

// answerUndo takes the line after an offer. It reports whether that line was an answer, and not a message or a command.
func (c *Chat) answerUndo(ctx context.Context, line string, out display) (answered bool, err error) {
	offer := c.offered
	if c.offered = nil; offer == nil {
		return false, nil
	}
	if IsYes(line) || IsSpanishS(line) {
		return true, offer.apply(ctx, out)
	}
	out.Tell("No file was changed.")
	return slices.Contains([]string{"", "n", "no"}, strings.ToLower(strings.TrimSpace(line))), nil
}

func (o *offeredUndo) apply(ctx context.Context, out display) error {
	if err := o.Apply(ctx); err != nil {
		return fmt.Errorf("no file was changed: %w", err)
	}
	switch {
	case len(o.Diff.Paths) > 0 && o.redo:
		out.Tell("Redone: " + pathsInWords(o.Diff.Paths) + "\n")
	case len(o.Diff.Paths) > 0:
		out.Tell("Undone: " + pathsInWords(o.Diff.Paths) + "\n/redo restores it.\n")
	case len(o.Left) == 0:
		out.Tell("The files are already as they were.")
	}
	if len(o.Left) > 0 {
		return errors.New(o.leftInWords())
	}
	return nil
}

func (o *offeredUndo) leftInWords() string {
	return "These stay as they are, since they have changed since, their old content is no longer kept, " +
		"or they belong with such a path: " + pathsInWords(o.Left)
}

// option reports whether a command was given the one word that it takes.
func (in input) option(command, word string) (bool, error) {
	given := strings.EqualFold(strings.TrimLeft(in.words, "-"), word)
	if !given && in.words != "" {
		return false, fmt.Errorf("type /%s or /%[1]s %s", command, word)
	}
	return given, nil
}
