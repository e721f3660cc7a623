package tui

import (
	"context"
	"errors"
	"fmt"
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
	in.out.Draw(func(f *Feed) []string {
		limit := maxWholeDiffRows
		if f.folds == nil { // there is no pager
			limit = len(diff.Text)
		}
		rows := f.head(fold{title: "/diff", text: diff.Text, diff: true}, "", limit)
		return append(rows, noteRows(f.Page, "Changed: "+pathsInWords(diff.Paths))...)
	})
	return nil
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

// takeBack asks nothing: it touches no file that has changed since, and can itself be taken back.
func (c *Chat) takeBack(ctx context.Context, options corral.UndoOptions, out display) error {
	verb, done := "undo", "Undone: %s\n/redo restores it.\n"
	if options.Redo {
		verb, done = "redo", "Redone: %s\n"
	}
	plan, err := c.session().Changes().PlanUndo(ctx, options)
	if errors.Is(err, corral.ErrNothingToUndo) {
		out.Tell("There is nothing to " + verb + ".")
		return nil
	} else if err != nil {
		return err
	}
	if err := plan.Apply(ctx); err != nil {
		return fmt.Errorf("no file was changed: %w", err)
	}
	if len(plan.Diff.Paths) > 0 {
		out.Tell(fmt.Sprintf(done, pathsInWords(plan.Diff.Paths)))
	} else if len(plan.Left) == 0 {
		out.Tell("The files are already as they were.")
	}
	if len(plan.Left) > 0 {
		return fmt.Errorf("these stay as they are, since they have changed since or their old content is no longer kept: %s", pathsInWords(plan.Left))
	}
	return nil
}

// option reports whether a command was given the one word that it takes.
func (in input) option(command, word string) (bool, error) {
	given := strings.EqualFold(strings.TrimLeft(in.words, "-"), word)
	if !given && in.words != "" {
		return false, fmt.Errorf("type /%s or /%[1]s %s", command, word)
	}
	return given, nil
}
