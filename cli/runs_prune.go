package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/store/runlog"
)

func (r *pastRuns) pruneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "prune",
		Short:   "Remove this project's old runs",
		Long:    "Remove the runs of this project that meet every condition given. A run in use stays.",
		Example: r.examples("runs prune --older-than 30d", "runs prune --keep 10 --dry-run"),
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	olderThan := flags.String("older-than", "0", "only runs last used more than this `age` ago, such as 12h, 30d or 2w")
	keep := flags.Int("keep", 0, "keep this `number` of the most recently used runs")
	everywhere := flags.Bool("all-projects", false, "also remove this agent's runs in other projects")
	dryRun := flags.Bool("dry-run", false, "list the runs that would be removed, and remove nothing")
	command.RunE = r.with(func([]string) error {
		age, ok := parseAge(*olderThan)
		switch {
		case !flags.Changed("older-than") && !flags.Changed("keep"):
			return usagef("say which runs to remove, with --older-than AGE, --keep NUMBER or both")
		case !ok:
			return usagef("--older-than: %q is not an age such as 12h, 30d or 2w", *olderThan)
		case *keep < 0:
			return usagef("--keep: %d is below zero", *keep)
		}
		pruning := runlog.Pruning{Before: time.Now().Add(-age), Keep: *keep, DryRun: *dryRun}
		if !*everywhere {
			pruning.Project = r.project
		}
		pruned, err := r.store.Prune(pruning)
		for _, id := range pruned.Removed {
			if !*dryRun {
				err = errors.Join(err, r.undo.Remove(id))
			}
		}
		return errors.Join(err, r.printPruned(pruned, *dryRun))
	})
	return command
}

// parseAge reads days or weeks, or else a duration. An M could be minutes or months, and is refused.
func parseAge(text string) (age time.Duration, ok bool) {
	const day = 24 * time.Hour
	if strings.Contains(text, "M") {
		return 0, false
	}
	text = strings.ToLower(strings.TrimSpace(text))
	for suffix, unit := range map[string]time.Duration{"d": day, "w": 7 * day} {
		if number, found := strings.CutSuffix(text, suffix); found {
			count, err := strconv.ParseFloat(number, 64)
			span := count * float64(unit)
			return time.Duration(span), err == nil && span >= 0 && span < math.MaxInt64
		}
	}
	age, err := time.ParseDuration(text)
	return age, err == nil && age >= 0
}

func (r *pastRuns) printPruned(pruned runlog.Pruned, dryRun bool) error {
	if r.asJSON {
		return r.printJSON(struct {
			runlog.Pruned
			DryRun bool `json:"dry_run"`
		}{pruned, dryRun})
	}
	verb := "Removed"
	if dryRun {
		verb = "Would remove"
	}
	for _, id := range pruned.Removed {
		fmt.Fprintln(r.stdout, verb, id)
	}
	for _, skip := range pruned.Skipped {
		fmt.Fprintf(r.stdout, "Left %s: %s\n", skip.ID, skip.Reason)
	}
	_, err := fmt.Fprintf(r.stdout, "%s %s.\n", verb, counted(len(pruned.Removed), "run"))
	return err
}
