package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/wiring/verdicts"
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
		if err := a.offerAgentFile(ctx); err != nil {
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
	chat, err := a.newChat(flags)
	if err != nil {
		return err
	}
	chat.First = first
	if isTerminal(a.stdin) && isTerminal(a.stdout) && !flags.asJSON && os.Getenv("TERM") != "dumb" {
		screen := tui.NewScreen(chat, a.feed(agent, flags), a.stdin, a.stdout)
		chat.Ask = screen.Approve
		flags.options.Inbox = flags.approvals != approveNothing
		switch flags.approvals {
		case "", approveAtTerminal:
			flags.options.Approver = screen.Approve
		case approveLater:
			flags.options.Approver = corral.AnswerLater
		}
		return a.converse(ctx, agent, chat, flags, screen.Run)
	}
	lines := tui.NewLineReader(a.stdin)
	progress, release, err := a.inLines(agent, flags, lines)
	if err != nil {
		return err
	}
	defer release()
	return a.converse(ctx, agent, chat, flags, func(ctx context.Context) error {
		failure, err := chat.InLines(ctx, lines, progress)
		if err == nil && failure != nil {
			return exit{code: exitCode(ctx, failure)} // it was shown when it happened
		}
		return err
	})
}

// offerAgentFile offers to write a coding agent, in a repository that has no agent file. After
// a no, loading the agent says what is missing.
func (a *app) offerAgentFile(ctx context.Context) error {
	if file := a.agentFile(); file == "" || a.agentFlag != "" || exists(file) {
		return nil
	}
	project := a.options().Project
	if project == "" {
		project = repositoryTop()
	}
	found, file := languagesOf(project), filepath.Join(project, defaultAgentFile)
	place := newAgent{file, verdicts.FileFor(file), project}
	if isUserHome(project) || exists(place.table) || len(found) == 0 && !exists(filepath.Join(project, ".git")) {
		return nil
	}
	question := fmt.Sprintf("This repository has no agent file. Write %s for a coding agent, as `%s init` does?", printable.Line(file), a.name)
	if yes, err := a.confirm(ctx, question); err != nil || !yes {
		return err
	}
	return a.writeCoder(ctx, place, found)
}

func (a *app) newChat(flags *sessionFlags) (*tui.Chat, error) {
	place, err := a.locate()
	if err != nil {
		return nil, err
	}
	chat := &tui.Chat{Project: place.Project, Piped: !isTerminal(a.stdin)}
	chat.Load = func() (*corral.Agent, error) { return a.loadFor(flags) }
	chat.ReviewTrust = func() (*corral.Trust, error) { return a.reviewTrust(a.options()) }
	chat.Folder = place.Project
	if a.options().Project == "" && a.agentFlag == "" { // the user may be in a subfolder
		chat.Folder, _ = os.Getwd() // the project was found from it
	}
	return chat, nil
}

// converse opens the chat, holds it, and says how to come back to it.
func (a *app) converse(ctx context.Context, agent *corral.Agent, chat *tui.Chat, flags *sessionFlags, hold func(context.Context) error) error {
	started := a.explainWait()
	chat.Options = flags.options
	err := chat.Open(ctx, agent)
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
