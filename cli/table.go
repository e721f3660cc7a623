package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/wiring/verdicts"
)

func (a *app) testCommand() *cobra.Command {
	var options setup.Options
	command := &cobra.Command{
		Use:     "test [FILE...]",
		Short:   "Test the agent's policy against its table of expected verdicts",
		Long:    "Test the agent's policy against its table of expected verdicts, by default agent.test.yaml beside agent.yaml.\nIt needs no key and runs no tool. Exit 1 if a verdict differs.",
		Example: a.examples("test", "test --agent agent.yaml tests/subagents.yaml"),
		RunE: func(command *cobra.Command, files []string) error {
			if len(files) == 0 {
				files = []string{verdicts.FileFor(cmp.Or(a.agentFile(), filepath.Join(a.options().Project, defaultAgentFile)))}
			}
			return a.test(command.Context(), files, options)
		},
	}
	placeFlags(command, &options.RunsDir, &options.EnvFile)
	return command
}

func (a *app) test(ctx context.Context, files []string, options setup.Options) error {
	agent, err := a.load()
	if err != nil {
		return err
	}
	var rows []verdicts.Row
	for _, file := range files {
		more, err := verdicts.Read(file)
		if errors.Is(err, fs.ErrNotExist) {
			return usagef("there is no table %s; write one, such as: cases: [{tool: Read, input: {file_path: .env}, expect: deny}]", file)
		} else if err != nil {
			return exit{exitUsage, err}
		}
		rows = append(rows, more...)
	}
	failed, tester := 0, verdicts.NewTester(setup.AgentOf(agent), options)
	for _, row := range rows {
		if err := tester.Run(ctx, row.Case); err != nil {
			failed++
			fmt.Fprintf(a.stdout, "FAIL %s\n     %s\n", printable.Line(row.Place+": "+row.Title()), printable.Line(err.Error()))
		}
	}
	fmt.Fprintf(a.stdout, "%d passed, %d failed\n", len(rows)-failed, failed)
	if failed > 0 {
		return exit{code: exitFailed}
	}
	return nil
}
