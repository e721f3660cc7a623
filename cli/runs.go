package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/text/printable"
)

// pastRuns is what the runs commands share.
type pastRuns struct {
	*app
	dir    string
	asJSON bool

	store   runlog.Store
	undo    undo.Store
	project string
}

func (a *app) runsCommand() *cobra.Command {
	r := &pastRuns{app: a}
	command := group("runs", "List, show, verify and prune past runs",
		r.listCommand(), r.showCommand(), r.diffCommand(), r.verifyCommand(), r.pruneCommand())
	command.PersistentFlags().StringVar(&r.dir, "runs-dir", "", "the `folder` in which the runs are stored")
	command.PersistentFlags().BoolVar(&r.asJSON, "json", false, "print JSON, one object per line")
	return command
}

// with makes a command's function, which finds the agent's runs first.
func (r *pastRuns) with(do func(args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		if err := r.open(); err != nil {
			return err
		}
		err := do(args)
		if errors.Is(err, runlog.ErrNoRun) {
			return exit{exitUsage, err}
		}
		return err
	}
}

func (r *pastRuns) open() error {
	place, err := r.locate()
	if err != nil {
		return err
	}
	r.project, r.undo = place.Project, place.Undo(r.warn)
	if r.store, err = place.RunStore(r.dir); err != nil || r.dir == "" {
		return err
	}
	// A mistyped folder must not pass for one in which all is well.
	if info, err := os.Stat(r.dir); err != nil || !info.IsDir() {
		return usagef("--runs-dir: there is no folder %s", r.dir)
	}
	return nil
}

// allIDs returns every run's id, and tells the user if there is none.
func (r *pastRuns) allIDs() ([]string, error) {
	ids, err := r.store.IDs()
	if err == nil && len(ids) == 0 && !r.asJSON {
		_, err = fmt.Fprintf(r.stdout, "%s has no runs in %s.\n", r.store.Agent, printable.Line(r.store.Place()))
	}
	return ids, err
}

func (r *pastRuns) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Example: r.examples("runs list", "runs list --json"),
		Short:   "List the agent's runs, most recently used first",
		Args:    cobra.NoArgs,
		RunE:    r.with(func([]string) error { return r.list() }),
	}
}

func (r *pastRuns) list() error {
	ids, err := r.allIDs()
	if err != nil || len(ids) == 0 {
		return err
	}
	table := tabwriter.NewWriter(r.stdout, 0, 0, 2, ' ', 0)
	if !r.asJSON {
		fmt.Fprintln(table, "RUN\tLAST USED\tSTATUS\tCALLS\tDENIED\tTOKENS\tPROMPT")
	}
	for _, id := range ids {
		run := r.store.Read(id, func(runlog.Entry) {})
		if errors.Is(run.Err(), runlog.ErrNoRun) { // it was deleted just now
			continue
		}
		if r.asJSON {
			if err := r.printJSON(run); err != nil {
				return err
			}
			continue
		}
		gist := printable.Short(strings.Join(strings.Fields(run.Prompt), " "), 48)
		if run.Project != "" && !run.Of(r.project) {
			gist += " (in " + printable.Line(run.Project) + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%s\n", id, run.Updated.Local().Format(time.DateTime),
			printable.Line(run.Status), run.Calls, run.Denied, run.Usage.Tokens(), gist)
	}
	return table.Flush()
}

func (r *pastRuns) verifyCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "verify [RUN...]",
		Example: r.examples("runs verify"),
		Short:   "Check that a run's audit log has not been tampered with",
		Long:    "Check the named runs, or all. The exit code is 1 if any line was changed, moved or removed.",
		RunE:    r.with(r.verify),
	}
}

func (r *pastRuns) verify(names []string) (err error) {
	ids := make([]string, len(names))
	for i, name := range names {
		if ids[i], err = r.store.Find(name); err != nil {
			return err
		}
	}
	if len(ids) == 0 {
		if ids, err = r.allIDs(); err != nil {
			return err
		}
	}
	var failure error
	for _, id := range ids {
		run := r.store.Verify(id)
		if errors.Is(run.Err(), runlog.ErrNoRun) { // it was deleted just now
			if len(names) > 0 {
				return run.Err()
			}
			continue
		}
		if run.Fault() != nil {
			failure = exit{code: exitFailed}
		}
		if err := r.printVerified(run); err != nil {
			return err
		}
	}
	return failure
}

func (r *pastRuns) printVerified(run runlog.Summary) error {
	if r.asJSON {
		return r.printJSON(struct {
			OK bool `json:"ok"`
			runlog.Summary
		}{run.Fault() == nil, run})
	}
	verdict := fmt.Sprintf("ok, %s", counted(run.Lines, "line"))
	if run.Damage != nil {
		verdict = "FAILED: " + run.Damage.Error()
	} else if run.Status == runlog.Unverified {
		verdict = "UNVERIFIED"
	}
	for _, note := range run.Notes {
		verdict += "; " + note
	}
	_, err := fmt.Fprintf(r.stdout, "%s  %s\n", run.ID, printable.Line(verdict))
	return err
}

func counted[N int | int64](count N, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
