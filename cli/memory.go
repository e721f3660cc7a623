package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool/memory"
)

func (a *app) memoryCommand() *cobra.Command {
	return group("memory", "List and delete what the agent remembers about you", a.memoryListCommand(), a.memoryDeleteCommand())
}

func (a *app) memoryListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "Show every entry, the newest first",
		Example: a.examples("memory list", "memory list --json"), Args: cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON, one entry per line")
	command.RunE = func(*cobra.Command, []string) error {
		place, err := a.locate()
		if err != nil {
			return err
		}
		entries, unreadable := memory.Open(place.AgentDir()).List()
		if len(entries) == 0 && unreadable == nil && !*asJSON {
			fmt.Fprintf(a.stdout, "%s remembers nothing.\n", place.Spec.Name)
		}
		for _, entry := range entries {
			if !*asJSON {
				a.printMemory(entry)
			} else if err := a.printJSON(entry); err != nil {
				return err
			}
		}
		return unreadable
	}
	return command
}

func (a *app) printMemory(entry memory.Entry) {
	fmt.Fprintf(a.stdout, "%s (%s, %s): %s\n  You said: \"%s\"\n", printable.Line(entry.Name), printable.Line(entry.Type),
		entry.Updated.Local().Format(time.DateOnly), printable.Line(entry.Description), printable.Line(entry.Quote))
	for line := range strings.Lines(printable.Text(entry.Body)) {
		fmt.Fprintln(a.stdout, "  |", strings.TrimSuffix(line, "\n"))
	}
}

func (a *app) memoryDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use: "delete NAME...", Short: "Delete entries",
		Example: a.examples("memory delete metric-units"), Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			place, err := a.locate()
			if err != nil {
				return err
			}
			var failures []error
			for _, name := range names {
				if err := memory.Open(place.AgentDir()).Delete(name); err != nil {
					failures = append(failures, err)
				} else {
					fmt.Fprintf(a.stdout, "Deleted %s.\n", printable.Line(name))
				}
			}
			return errors.Join(failures...)
		},
	}
}
