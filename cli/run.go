package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/printable"
)

func (a *app) runCommand() *cobra.Command {
	var flags sessionFlags
	var asJSON bool
	command := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one task",
		Long: "Run one task. The answer goes to standard output and progress to standard error.\n" +
			"Piped input is the task, or goes with the prompt.",
		Example: a.examples(
			`run "summarise the sources into drafts"`,
			`run --mode plan "reorganise the notes"`,
			`run --continue "now shorten it"`),
		RunE: func(command *cobra.Command, args []string) error {
			return a.run(command.Context(), &flags, asJSON, args)
		},
	}
	flags.register(command)
	command.Flags().BoolVar(&asJSON, "json", false, "print one event a line")
	return command
}

func (a *app) run(ctx context.Context, flags *sessionFlags, asJSON bool, args []string) error {
	agent, done, err := a.loadAgent(flags)
	if err != nil {
		return err
	}
	defer done()
	words, piped, err := a.task(ctx, args, flags.options.Continue || flags.options.Resume != "")
	if err != nil {
		return err
	}
	flags.options.Inbox = flags.approvals == approveLater
	session, err := agent.Start(ctx, flags.options)
	if err != nil {
		return err
	}
	defer session.Close()

	for event, err := range session.Send(ctx, words, piped) {
		if err == nil && asJSON {
			err = a.printJSON(event)
		} else if err == nil {
			err = a.report(event)
		}
		if err != nil {
			return err
		}
	}
	return session.Close()
}

// report writes progress to standard error and the answer to standard output.
func (a *app) report(event corral.Event) (err error) {
	switch event.Type {
	case corral.ToolDecision:
		fmt.Fprintln(a.stderr, event.Decision, printable.Line(event.Tool), printable.Short(string(event.Input), 100), printable.Line(event.Rule))
	case corral.Warning:
		a.warn(event.Text)
	case corral.RunFinished:
		if answer := strings.TrimSpace(event.Answer); answer != "" {
			_, err = fmt.Fprintln(a.stdout, printable.Text(answer))
		}
	}
	return err
}
