package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/cli/internal/doctor"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/wiring"
)

func (a *app) doctorCommand() *cobra.Command {
	var options setup.Options
	var asJSON bool
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Go through the checklist for a new agent",
		Long:    "Go through the checklist for a new agent. Each finding has its place and its fix.\nIt starts no server and asks no model. Exit 1 on a problem; a note alone exits 0.",
		Example: a.examples("doctor", "doctor --env-file .env --json"),
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command.Context(), options, asJSON) },
	}
	placeFlags(command, &options.RunsDir, &options.EnvFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print one finding a line")
	return command
}

func (a *app) doctor(ctx context.Context, options setup.Options, asJSON bool) error {
	agent, err := a.load()
	if err != nil {
		if asJSON {
			err = errors.Join(err, a.printJSON(doctor.Finding{Check: "agent-file", Level: doctor.Problem, Place: a.agentFile(), Text: err.Error()}))
		}
		return err
	}
	prepared, err := wiring.Resolve(setup.AgentOf(agent), options)
	if err != nil {
		return err
	}
	findings, err := doctor.Examine(ctx, prepared)
	if err != nil {
		return err
	}
	count := map[doctor.Level]int{}
	for _, finding := range findings {
		if count[finding.Level]++; !asJSON {
			lead := strings.TrimPrefix(finding.Place+": "+string(finding.Level), ": ")
			fmt.Fprintf(a.stdout, "%s (%s)\n  %s\n  Fix: %s\n", printable.Line(lead), finding.Check, printable.Line(finding.Text), printable.Line(finding.Fix))
		} else if err := a.printJSON(finding); err != nil {
			return err
		}
	}
	if !asJSON && len(findings) == 0 {
		fmt.Fprintln(a.stdout, "No problems.")
	}
	if count[doctor.Problem] > 0 {
		return exit{code: exitFailed}
	}
	return nil
}
