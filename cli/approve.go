package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

func (a *app) approveCommand() *cobra.Command {
	return a.answerCommand(&cobra.Command{
		Use:     "approve [ID [OPTION...]]",
		Short:   "Approve a waiting question, or list the waiting questions",
		Example: a.examples("approve", "approve 3f9c01ab7e", "approve 3f9c01ab7e 2  # choose the second option"),
	}, corral.Yes, corral.YesForSession, "session", "also approve what the question covers for the rest of the session")
}

func (a *app) denyCommand() *cobra.Command {
	return a.answerCommand(&cobra.Command{
		Use:     "deny [ID]",
		Short:   "Deny a waiting question, or list the waiting questions",
		Example: a.examples("deny", `deny 3f9c01ab7e -m "write to drafts/new.md instead"`),
		Args:    cobra.MaximumNArgs(1),
	}, corral.No, corral.Stop, "stop", "and end the run")
}

// answerCommand completes a command that gives a reply, or with a flag a stronger one.
func (a *app) answerCommand(command *cobra.Command, reply, stronger corral.Reply, flag, usage string) *cobra.Command {
	strong := command.Flags().Bool(flag, false, usage)
	message := command.Flags().StringP("message", "m", "", "`words` for the model")
	asJSON := command.Flags().Bool("json", false, "print JSON, one question per line")
	command.RunE = func(command *cobra.Command, args []string) error {
		runs, err := a.runsToAnswer(*message != "")
		if err != nil {
			return err
		}
		waiting, err := runs.Questions(command.Context(), "")
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return a.listQuestions(waiting, *asJSON)
		}
		at := slices.IndexFunc(waiting, func(question corral.Question) bool { return strings.EqualFold(question.ID, args[0]) })
		if at < 0 {
			return fmt.Errorf("%.140q: %w", args[0], corral.ErrNotWaiting)
		}
		answer := corral.Answer{Reply: reply, Text: *message, By: tui.UserName() + ", with " + command.CommandPath()}
		if *strong {
			answer.Reply = stronger
		}
		return a.answer(command.Context(), runs, waiting[at], answer, args[1:])
	}
	return command
}

// runsToAnswer loads the agent only for an answer with text, which must be masked with the agent's secrets.
// Any other answer needs only the agent's name, and so works even if the agent file is not trusted or not fit to run.
func (a *app) runsToAnswer(withText bool) (*corral.Runs, error) {
	place, err := a.locate()
	if err != nil {
		return nil, err
	}
	var agent *corral.Agent
	if withText {
		agent, err = a.load()
	} else {
		agent, err = corral.New(corral.Spec{Name: place.Spec.Name}, a.options())
	}
	if err != nil {
		return nil, err
	}
	return agent.Runs(corral.SessionOptions{Tenant: a.tenant})
}

func (a *app) answer(ctx context.Context, runs *corral.Runs, question corral.Question, answer corral.Answer, choices []string) error {
	for _, choice := range choices {
		if number, err := strconv.Atoi(choice); err == nil && number >= 1 && number <= len(question.Options) {
			choice = question.Options[number-1]
		}
		answer.Chosen = append(answer.Chosen, choice)
	}
	if err := question.Check(answer); err != nil {
		return usagef("%w; give an option's number, or your own words with -m", err)
	}
	if err := runs.Answer(ctx, question.Run, question.ID, answer); err != nil {
		return err
	}
	fmt.Fprintln(a.stdout, printable.Line(answerInWords(question, answer))+".")
	if run, err := runs.Verify(ctx, question.Run); err == nil && run.Status == corral.Waiting {
		fmt.Fprintf(a.stdout, "The run goes on when it is resumed: %s\n", a.commandLine("run --resume "+run.ID+" --approvals "+approveLater))
	}
	return nil
}

// answerInWords says what an answer has approved or denied.
func answerInWords(question corral.Question, answer corral.Answer) string {
	switch {
	case question.Kind == corral.Choose && answer.Agreed():
		return "Answered " + subjectOf(question)
	case answer.Reply == corral.YesForSession && question.Covers != "":
		return "Approved for the rest of the session: " + question.Covers
	case answer.Agreed():
		return "Approved " + subjectOf(question)
	}
	return "Denied " + subjectOf(question)
}

func subjectOf(question corral.Question) string {
	switch {
	case question.Kind != corral.Permission:
		return "the question from " + question.Tool
	case question.Action == "":
		return question.Tool
	case question.Action == "host":
		return "access to " + question.Target
	case question.Action == "push":
		return "the push to " + question.Target
	case question.Action == "landing":
		return "the file changes of " + question.Tool
	}
	return "the " + question.Action + " " + question.Target
}

type listedQuestion struct {
	Version int `json:"version"`
	corral.Question
}

func (a *app) listQuestions(waiting []corral.Question, asJSON bool) error {
	if len(waiting) == 0 && !asJSON {
		fmt.Fprintln(a.stdout, "No question is waiting.")
	}
	for _, question := range waiting {
		if asJSON {
			if err := a.printJSON(listedQuestion{1, question}); err != nil {
				return err
			}
			continue
		}
		text, detail, _ := strings.Cut(question.Text, "\n") // such as the body of a request, or the commits of a push
		fmt.Fprintf(a.stdout, "%s  %s calls %s in run %s\n  %s\n", question.ID, question.Agent, printable.Line(question.Tool), question.Run, printable.Line(text))
		a.printQuoted(detail)
		fmt.Fprintf(a.stdout, "  %s\n", printable.JSON(question.Input))
		a.printQuoted(question.Diff)
		if question.Advice != "" {
			fmt.Fprintf(a.stdout, "  %s\n", printable.Line(question.Advice))
		}
		for i, option := range question.Options {
			fmt.Fprintf(a.stdout, "  %d. %s\n", i+1, printable.Line(option))
		}
		if question.Covers != "" {
			fmt.Fprintf(a.stdout, "  --session would cover %s\n", printable.Line(question.Covers))
		}
	}
	return nil
}

// printQuoted puts a bar before each line, so that no line of the text can pass for another question.
func (a *app) printQuoted(text string) {
	for line := range strings.Lines(printable.Text(text)) {
		fmt.Fprintf(a.stdout, "  | %s\n", strings.TrimSuffix(line, "\n"))
	}
}
