package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/cli/internal/doctor"
	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/wiring"
)

func (a *app) doctorCommand() *cobra.Command {
	var options setup.Options
	var asJSON, live bool
	command := &cobra.Command{
		Use:     "doctor",
		Short:   "Go through the checklist for a new agent",
		Long:    "Go through the checklist for a new agent. Each finding has its place and its fix.\nIt starts no server, and asks the model only with --live. Exit 1 on a problem; a note alone exits 0.",
		Example: a.examples("doctor", "doctor --env-file .env --json", "doctor --live"),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.doctor(command.Context(), options, asJSON, live)
		},
	}
	placeFlags(command, &options.RunsDir, &options.EnvFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print one finding a line")
	command.Flags().BoolVar(&live, "live", false, "also send the model a few small requests, which the provider bills")
	command.Flags().StringVar(&options.Model, "model", "", "the model's `name`, in place of the agent's")
	choice(command, (*string)(&options.Engine), "engine", "in place of the agent's", engines.Names()...)
	return command
}

func (a *app) doctor(ctx context.Context, options setup.Options, asJSON, live bool) error {
	agent, err := a.load()
	if err != nil {
		if asJSON {
			err = errors.Join(err, a.printJSON(doctor.Finding{Check: "agent-file", Level: doctor.Problem, Place: a.agentFile(), Text: err.Error()}))
		}
		return err
	}
	if live {
		options.OutputSchema = []byte(doctor.AnswerSchema)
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
	if !asJSON && !live && len(findings) == 0 {
		fmt.Fprintln(a.stdout, "No problems.")
	}
	sound := true
	if live {
		if sound, err = a.doctorLive(ctx, prepared, asJSON); err != nil {
			return err
		}
	}
	if count[doctor.Problem] > 0 || !sound {
		return exit{code: exitFailed}
	}
	return nil
}
