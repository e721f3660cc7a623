package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui"
	"github.com/corral/corral/internal/text/printable"
)

// The exit codes of check, beside 0 for allow.
const (
	exitDeny = 3
	exitAsk  = 4
)

func (a *app) checkCommand() *cobra.Command {
	var options corral.CheckOptions
	var call corral.Call
	var results []string
	var asJSON bool
	command := &cobra.Command{
		Use:   "check [TOOL [JSON]]",
		Short: "Show whether a tool call would be allowed, without running it",
		Long: "Show whether a tool call would be allowed, without running it. The exit code is 0 for allow, 3 for deny and 4 for ask.\n" +
			"With no tool, show what the agent and each subagent can read, write, run and reach.",
		Example: a.examples("check", `check Read '{"file_path":"drafts/.env"}'`, `check --as builder Bash '{"command":"make"}'`),
		Args:    cobra.MaximumNArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			agent, err := a.load()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return a.showReach(agent, options, call.Agent, asJSON)
			}
			for _, result := range results {
				name, data, found := strings.Cut(result, "=")
				if !found {
					return usagef(`--result takes TOOL=JSON, as in 'list_orders=[{"id":7}]'`)
				}
				options.Results = append(options.Results, corral.EarlierResult{Tool: name, Result: json.RawMessage(data)})
			}
			call.Tool, call.Input = args[0], json.RawMessage(append(args, "{}")[1])
			return a.check(command.Context(), agent, call, options, asJSON)
		},
	}
	flags := command.Flags()
	flags.StringVar(&call.Agent, "as", "", "the `subagent` that makes the call")
	choice(command, (*string)(&options.Session.Mode), "mode", "override the agent file's setting", "guided", "interactive", "plan", "autonomous")
	flags.BoolVar(&options.Exposed, "exposed", false, "assume that the session has received untrusted content")
	flags.StringVar(&options.Words, "words", "", "assume that the user has typed this `text`")
	flags.StringArrayVar(&results, "result", nil, "assume an earlier tool result, written as `TOOL=JSON`; may be repeated")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	placeFlags(command, &options.Session.RunsDir, &options.Session.EnvFile)
	return command
}

// placeFlags adds the flags of a run that change what is denied.
func placeFlags(command *cobra.Command, runsDir, envFile *string) {
	command.Flags().StringVar(runsDir, "runs-dir", "", "the `folder` in which runs are stored")
	command.Flags().StringVar(envFile, "env-file", "", "load environment variables from this `file`")
}

func (a *app) check(ctx context.Context, agent *corral.Agent, call corral.Call, options corral.CheckOptions, asJSON bool) error {
	if !json.Valid(call.Input) {
		return usagef(`the input is not JSON; write it in single quotes, as in '{"file_path":"a.md"}'`)
	}
	verdict, err := agent.Check(ctx, call, options)
	if err != nil {
		return err
	}
	switch {
	case asJSON:
		err = a.printJSON(verdict)
	case verdict.Rule == "":
		fmt.Fprintln(a.stdout, verdict.Decision)
	default:
		grounds := strings.TrimSuffix(verdict.Rule+", "+verdict.Place, ", ")
		fmt.Fprintf(a.stdout, "%s (%s)\n%s\n", verdict.Decision, printable.Line(grounds), printable.Line(verdict.Reason))
	}
	if code := map[corral.Decision]int{corral.Deny: exitDeny, corral.Ask: exitAsk}[verdict.Decision]; code != 0 && err == nil {
		return exit{code: code}
	}
	return err
}

func (a *app) showReach(agent *corral.Agent, options corral.CheckOptions, only string, asJSON bool) error {
	all, err := agent.Reach(options)
	if err != nil {
		return err
	}
	place, err := a.locate()
	if err != nil {
		return err
	}
	shown := 0
	for _, reach := range all {
		if only != "" && only != reach.Agent {
			continue
		}
		if shown++; !asJSON {
			fmt.Fprint(a.stdout, tui.ReachInWords(reach, agent.Spec(), place.Project))
		} else if err := a.printJSON(reach); err != nil {
			return err
		}
	}
	if shown == 0 {
		return usagef("there is no subagent %q; leave --as out to see them all", only)
	}
	return nil
}
