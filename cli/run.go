package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

func (a *app) runCommand() *cobra.Command {
	var flags sessionFlags
	command := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Run one task",
		Long: "Run one task. The answer goes to standard output and progress to standard error.\n" +
			"Piped input is used as the task or, if you give a prompt, is attached to the prompt.",
		Example: a.examples(
			`run "summarise the sources into drafts"`,
			`run --mode plan "reorganise the notes"`,
			`run "/review drafts/a.md"`,
			`run --continue "now shorten it"`),
		RunE: func(command *cobra.Command, args []string) error {
			return a.reportStart(&flags, a.run(command.Context(), &flags, args))
		},
	}
	flags.register(command)
	command.Flags().StringVar(&flags.schemaFile, "output-schema", "", "answer with JSON that fits the JSON Schema in this `file`")
	return command
}

func (a *app) run(ctx context.Context, flags *sessionFlags, args []string) error {
	if err := flags.readOutputSchema(); err != nil {
		return err
	}
	agent, done, err := a.loadAgent(flags)
	if err != nil {
		return err
	}
	defer done()
	progress, release, err := a.inLines(agent, flags, tui.NewLineReader(a.stdin))
	if err != nil {
		return err
	}
	defer release()
	words, piped, err := a.task(ctx, args, flags.resuming())
	if err != nil {
		return err
	}
	started := a.explainWait()
	session, err := agent.Start(ctx, flags.options)
	started()
	if err != nil {
		return err
	}
	defer func() {
		_ = session.Close() // a run that went well has closed it already
		a.printClosingWarnings(session.Warnings())
	}()
	flags.started = true

	words, commandText := a.expandCommand(session.Commands(), words)
	for event, err := range session.Send(ctx, words, commandText, piped) {
		if err == nil {
			err = progress.Show(event)
		}
		if err != nil {
			return err
		}
		if event.Type == corral.RunFinished {
			progress.Closing(event, a.resumeCommand("run", event.Run, flags))
		}
	}
	return session.Close()
}

// printClosingWarnings prints what a session said as it closed, such as which jobs it stopped.
func (a *app) printClosingWarnings(warnings []string) {
	for _, text := range warnings {
		fmt.Fprintln(a.stderr, printable.Line(text))
	}
}

// reportStart gives a reader of events the last one that it waits for, even if no run could start.
func (a *app) reportStart(flags *sessionFlags, err error) error {
	if err != nil && flags.asJSON && !flags.started {
		_ = a.printJSON(corral.Event{Type: corral.RunFinished, Status: corral.Failed, Usage: &corral.Usage{}, Reason: err.Error()}) // the first fault is the one to report
	}
	return err
}
