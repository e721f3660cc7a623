package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/dispatch/ask"
	"github.com/corral/corral/internal/text/printable"
)

func (a *app) approveCommand() *cobra.Command {
	return a.answerCommand(&cobra.Command{
		Use:     "approve [ID [OPTION...]]",
		Short:   "Say yes to a waiting question, or list those that wait",
		Example: a.examples("approve", "approve 3f9c01ab7e", "approve 3f9c01ab7e 2  # choose the second option"),
	}, ask.Yes, ask.YesForSession, "session", "also for the rest of the session, as far as the question says")
}

func (a *app) denyCommand() *cobra.Command {
	return a.answerCommand(&cobra.Command{
		Use:     "deny [ID]",
		Short:   "Say no to a waiting question, or list those that wait",
		Example: a.examples("deny", `deny 3f9c01ab7e -m "write to drafts/new.md instead"`),
		Args:    cobra.MaximumNArgs(1),
	}, ask.No, ask.Stop, "stop", "and end the run")
}

// answerCommand completes a command that gives a reply, or with a flag a stronger one.
func (a *app) answerCommand(command *cobra.Command, reply, stronger ask.Reply, flag, usage string) *cobra.Command {
	strong := command.Flags().Bool(flag, false, usage)
	message := command.Flags().StringP("message", "m", "", "`words` for the model")
	asJSON := command.Flags().Bool("json", false, "list one question a line")
	command.RunE = func(command *cobra.Command, args []string) error {
		place, err := a.locate()
		if err != nil {
			return err
		}
		inbox := ask.InboxOf(place.AgentDir())
		waiting, err := inbox.List()
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return a.listQuestions(waiting, *asJSON)
		}
		found := slices.IndexFunc(waiting, func(w ask.Waiting) bool { return w.ID == strings.ToLower(args[0]) })
		if found < 0 {
			return fmt.Errorf("%q: %w", args[0], ask.ErrNotWaiting)
		}
		answer := ask.Answer{Reply: reply, Text: *message, By: tui.Person() + ", with " + command.CommandPath()}
		if *strong {
			answer.Reply = stronger
		}
		return a.answer(inbox, waiting[found].Question, answer, args[1:])
	}
	return command
}

func (a *app) answer(inbox ask.Inbox, question ask.Question, answer ask.Answer, choices []string) error {
	for _, choice := range choices {
		if number, err := strconv.Atoi(choice); err == nil && number >= 1 && number <= len(question.Options) {
			choice = question.Options[number-1]
		}
		if !slices.Contains(question.Options, choice) {
			return usagef("%q is not one of the question's options; give an option's number, or your own words with -m", choice)
		}
		answer.Chosen = append(answer.Chosen, choice)
	}
	if len(answer.Chosen) > 1 && !question.Multiple {
		return usagef("this question takes one option")
	}
	if err := inbox.Answer(question.ID, answer); err != nil {
		return err
	}
	gist := "Denied " + question.Tool
	if answer.Reply == ask.YesForSession && question.Covers != "" {
		gist = "Approved for the rest of the session: " + question.Covers
	} else if answer.Agreed() {
		gist = "Approved " + question.Tool
	}
	fmt.Fprintln(a.stdout, printable.Line(gist)+".")
	return nil
}

func (a *app) listQuestions(waiting []ask.Waiting, asJSON bool) error {
	if len(waiting) == 0 && !asJSON {
		fmt.Fprintln(a.stdout, "No question is waiting.")
	}
	for _, question := range waiting {
		if asJSON {
			if err := a.printJSON(question); err != nil {
				return err
			}
			continue
		}
		fmt.Fprintf(a.stdout, "%s  %s calls %s in run %s\n  %s\n  %s\n", question.ID, question.Agent,
			printable.Line(question.Tool), question.Run, printable.Line(question.Text), printable.JSON(question.Input))
		for i, option := range question.Options {
			fmt.Fprintf(a.stdout, "  %d. %s\n", i+1, printable.Line(option))
		}
		if question.Covers != "" {
			fmt.Fprintf(a.stdout, "  --session would cover %s\n", printable.Line(question.Covers))
		}
	}
	return nil
}
