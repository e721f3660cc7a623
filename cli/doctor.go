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
		Short:   "Check the agent's configuration for mistakes and risks",
		Long:    "Check the agent's configuration for mistakes and risks. Each finding says where it is and how to fix it.\nNo server is started, and the model is called only with --live. The exit code is 1 for a problem, and 0 if there are only notes.",
		Example: a.examples("doctor", "doctor --env-file .env --json", "doctor --live"),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.doctor(command.Context(), options, asJSON, live)
		},
	}
	placeFlags(command, &options.RunsDir, &options.EnvFile)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, one finding per line")
	command.Flags().BoolVar(&live, "live", false, "also send the model a few small requests, which the provider bills")
	command.Flags().StringVar(&options.Model, "model", "", "use the model with this `name`, overriding the agent file")
	choice(command, (*string)(&options.Engine), "engine", "override the agent file's setting", engines.Names()...)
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
