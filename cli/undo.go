package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/text/printable"
)

func (a *app) undoCommand() *cobra.Command {
	r := &pastRuns{app: a}
	command := &cobra.Command{
		Use:   "undo [RUN]",
		Short: "Undo the file changes of the latest prompt",
		Long: "Undo the file changes of a run's latest prompt. The default is the run that last changed a file in this project.\n" +
			"A file that has changed since stays as it is, and the exit code is then 1.",
		Example: a.examples("undo", "undo --all --yes", "undo --redo"),
		Args:    cobra.MaximumNArgs(1),
	}
	flags := command.Flags()
	all := flags.Bool("all", false, "undo all of the run's changes")
	redo := flags.Bool("redo", false, "restore what the latest undo reverted")
	yes := flags.BoolP("yes", "y", false, "do not ask")
	flags.StringVar(&r.dir, "runs-dir", "", "the `folder` in which the runs are stored")
	command.RunE = r.with(func(args []string) error { return r.takeBack(command.Context(), args, *all, *redo, *yes) })
	return command
}

func (r *pastRuns) takeBack(ctx context.Context, args []string, all, redo, yes bool) error {
	id, err := r.changingRun(ctx, args)
	if err != nil {
		return err
	}
	if id == "" {
		return errors.New("no run has changed a file from this project, so there is nothing to undo")
	}
	plan, err := r.undo.Run(id).Plan(ctx, all, redo)
	switch {
	case errors.Is(err, undo.ErrNothing) && redo:
		return fmt.Errorf("run %s has no undo to take back, so there is nothing to redo", id)
	case errors.Is(err, undo.ErrNothing):
		return fmt.Errorf("%w in run %s; name another from `%s runs list`", err, id, r.name)
	case err != nil:
		return err
	}
	if len(plan.Paths) > 0 && !yes {
		r.printDiff(plan.Summary)
		r.noteLeft(plan.Left)
		if plan.Earlier {
			r.warn("The latest prompt has no changes to undo. These changes are from an earlier prompt.")
		}
		if err := r.insist(ctx, false, fmt.Sprintf("Make these changes to %s, from run %s?", counted(len(plan.Paths), "path"), id)); err != nil {
			return err
		}
	}
	if err := plan.Apply(ctx); err != nil {
		return fmt.Errorf("nothing was undone: %w", err)
	}
	switch {
	case len(plan.Paths) > 0 && redo:
		fmt.Fprintln(r.stdout, "Redone:", printable.Line(changes.List(plan.Paths)))
	case len(plan.Paths) > 0:
		fmt.Fprintln(r.stdout, "Undone:", printable.Line(changes.List(plan.Paths)))
	case len(plan.Left) == 0:
		fmt.Fprintln(r.stdout, "The files are already as they were.")
	}
	if r.noteLeft(plan.Left); len(plan.Left) > 0 {
		return exit{code: exitFailed}
	}
	return nil
}

func (r *pastRuns) noteLeft(paths []string) {
	for _, path := range paths {
		r.warn(printable.Line(path) + " stays as it is: it has changed since, or its old content is no longer stored, or it must change together with such a path.")
	}
}

// changingRun returns the named run, or else the one that last changed a file from this project, or "".
func (r *pastRuns) changingRun(ctx context.Context, args []string) (string, error) {
	if err := r.undo.Recover(ctx); err != nil {
		return "", err
	}
	if len(args) > 0 {
		return r.store.Find(args[0])
	}
	return r.undo.Latest(), nil
}

func (r *pastRuns) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "diff [RUN]",
		Short:   "Show what a run changed, by default the one that last changed a file here",
		Example: r.examples("runs diff", "runs diff 20261225-2115 --json"),
		Args:    cobra.MaximumNArgs(1),
	}
	command.RunE = r.with(func(args []string) error {
		id, err := r.changingRun(command.Context(), args)
		var summary undo.Summary
		if id != "" {
			summary, err = r.undo.Run(id).Changes(undo.Selection{All: true})
		}
		switch {
		case err != nil:
			return err
		case r.asJSON:
			return r.printJSON(struct {
				Run string `json:"run"`
				corral.Diff
			}{id, corral.Diff{Paths: append([]string{}, summary.Paths...), Text: summary.Text, Unshown: summary.Unshown}})
		case id == "":
			fmt.Fprintln(r.stderr, "No run has changed a file from this project.")
		case len(summary.Paths) == 0:
			fmt.Fprintf(r.stderr, "Run %s has no changes in the undo history: it made none, or they were undone or pruned.\n", id)
		default:
			fmt.Fprintf(r.stderr, "Run %s changed %s.\n", id, counted(len(summary.Paths), "path"))
			r.printDiff(summary)
		}
		return nil
	})
	return command
}

func (r *pastRuns) printDiff(summary undo.Summary) {
	if page := tui.PageOf(r.stdout); page.Color && summary.Text != "" {
		fmt.Fprintln(r.stdout, strings.Join(page.Diff("", summary.Text), "\n"))
	} else {
		fmt.Fprint(r.stdout, printable.Text(summary.Text))
	}
	for _, path := range summary.Unshown {
		fmt.Fprintf(r.stdout, "[%s: changed, and not shown]\n", printable.Line(path))
	}
}
