package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
)

func (a *app) chatCommand() *cobra.Command {
	var flags sessionFlags
	command := &cobra.Command{
		Use:   "chat [MESSAGE]",
		Short: "Talk with the agent",
		Long: "Talk with the agent. In the chat, /help lists the commands and keys.\n" +
			"Without a terminal, each line of standard input is a message.",
		Example: a.examples("chat", `chat "fix the failing test"`, "chat --mode interactive", "chat --continue"),
		RunE: func(command *cobra.Command, args []string) error {
			first := strings.TrimSpace(strings.Join(args, " "))
			return a.reportStart(&flags, a.chat(command.Context(), &flags, first))
		},
	}
	flags.register(command)
	return command
}

func (a *app) chat(ctx context.Context, flags *sessionFlags, first string) error {
	if keyboard, _ := a.stdin.(*os.File); isTerminal(a.stdin) {
		// Keys typed ahead must not answer the question.
		if err := tui.DiscardInput(keyboard); err != nil {
			return err
		}
		if err := a.offerTrust(ctx); err != nil {
			return err
		}
	}
	agent, done, err := a.loadAgent(flags)
	if err != nil {
		return err
	}
	defer done()
	chat, err := a.newChat(agent)
	if err != nil {
		return err
	}
	chat.First = first
	if isTerminal(a.stdin) && isTerminal(a.stdout) && !flags.asJSON && os.Getenv("TERM") != "dumb" {
		screen := tui.NewScreen(chat, a.feed(agent, flags), a.stdin, a.stdout)
		flags.options.Inbox = flags.approvals != approveNothing
		switch flags.approvals {
		case "", approveAtTerminal:
			flags.options.Approver = screen.Approve
		case approveLater:
			flags.options.Approver = corral.AnswerLater
		}
		return a.converse(ctx, chat, flags, screen.Run)
	}
	lines := tui.NewLineReader(a.stdin)
	progress, release, err := a.inLines(agent, flags, lines)
	if err != nil {
		return err
	}
	defer release()
	return a.converse(ctx, chat, flags, func(ctx context.Context) error {
		failure, err := chat.InLines(ctx, lines, progress)
		if err == nil && failure != nil {
			return exit{code: exitCode(ctx, failure)} // it was shown when it happened
		}
		return err
	})
}

func (a *app) newChat(agent *corral.Agent) (*tui.Chat, error) {
	place, err := a.locate()
	if err != nil {
		return nil, err
	}
	chat := &tui.Chat{Agent: agent, Project: place.Project, Piped: !isTerminal(a.stdin)}
	chat.Folder = place.Project
	if a.options().Project == "" && a.agentFlag == "" { // the person may be in a subfolder
		chat.Folder, _ = os.Getwd() // the project was found from it
	}
	return chat, nil
}

// converse opens the chat, holds it, and says how to come back to it.
func (a *app) converse(ctx context.Context, chat *tui.Chat, flags *sessionFlags, hold func(context.Context) error) error {
	started := a.explainWait()
	chat.Options = flags.options
	err := chat.Open(ctx)
	started()
	if err != nil {
		return err
	}
	flags.started = true
	err = hold(ctx)
	id, closeErr := chat.Close()
	a.printClosingWarnings(chat.Warnings())
	flags.options.Model = chat.Model()
	if id != "" && !flags.asJSON {
		fmt.Fprintln(a.stderr, "To go on:", a.resumeCommand("chat", id, flags))
	}
	return errors.Join(err, closeErr)
}
