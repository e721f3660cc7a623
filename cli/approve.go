package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/dispatch/desk"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool/ask"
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
		runs, err := place.RunStore("")
		if err != nil {
			return err
		}
		inbox := desk.Inbox{Runs: runs.WithContext(command.Context())}
		if len(args) == 0 {
			waiting, err := inbox.List("")
			if err != nil {
				return err
			}
			return a.listQuestions(waiting, *asJSON)
		}
		question, err := inbox.Find("", strings.ToLower(args[0]))
		if err != nil {
			return err
		}
		answer := ask.Answer{Reply: reply, By: tui.Person() + ", with " + command.CommandPath()}
		if *strong {
			answer.Reply = stronger
		}
		if answer.Text, err = a.masked(*message); err != nil {
			return err
		}
		return a.answer(inbox, question, answer, args[1:])
	}
	return command
}

// masked loads the agent for its secrets, since an answer may lie in the store for long.
func (a *app) masked(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	agent, err := a.load()
	if err != nil {
		return "", err
	}
	prepared, err := (*setup.Agent)(agent).Resolve(setup.Options{Tenant: a.tenant})
	if err != nil {
		return "", err
	}
	return prepared.Mask.String(text), nil
}

func (a *app) answer(inbox desk.Inbox, question ask.Question, answer ask.Answer, choices []string) error {
	for _, choice := range choices {
		if number, err := strconv.Atoi(choice); err == nil && number >= 1 && number <= len(question.Options) {
			choice = question.Options[number-1]
		}
		answer.Chosen = append(answer.Chosen, choice)
	}
	if err := question.Check(answer); err != nil {
		return usagef("%w; give an option's number, or your own words with -m", err)
	}
	if err := inbox.Answer(question, answer); err != nil {
		return err
	}
	gist := "Denied " + question.Tool
	if answer.Reply == ask.YesForSession && question.Covers != "" {
		gist = "Approved for the rest of the session: " + question.Covers
	} else if answer.Agreed() {
		gist = "Approved " + question.Tool
	}
	fmt.Fprintln(a.stdout, printable.Line(gist)+".")
	if run := inbox.Runs.Read(question.Run, func(runlog.Entry) {}); run.Status == string(corral.Waiting) {
		fmt.Fprintf(a.stdout, "The run goes on when it is resumed: %s\n", a.commandLine("run --resume "+run.ID+" --approvals "+approveLater))
	}
	return nil
}

type listedQuestion struct {
	Version int `json:"version"`
	ask.Question
}

func (a *app) listQuestions(waiting []ask.Question, asJSON bool) error {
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
