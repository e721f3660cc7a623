package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/corral/corral/cli/internal/mcpserve"
	"github.com/corral/corral/internal/text/printable"
)

func (m *mcpServers) serveCommand() *cobra.Command {
	var flags sessionFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the agent's guarded tools to an MCP client, on standard input and output",
		Long: "Serve the agent's tools, those of its own MCP servers included, to an MCP client on standard input and output.\n" +
			"No model is needed. Each call is checked by the guard and written to the audit log, secrets are masked, and changes can be undone.\n" +
			"Corral guards only the calls that it receives, so turn the client's own tools off.",
		Example: m.examples("mcp serve --agent /work/app/agent.yaml"),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			flags.options.EnvFile = m.envFile
			return m.serve(command.Context(), &flags)
		},
	}
	flags.registerServed(command)
	return command
}

// registerServed adds the flags of a session whose model is another program's.
func (f *sessionFlags) registerServed(command *cobra.Command) {
	choice(command, (*string)(&f.options.Mode), "mode", "override the agent file's setting", "guided", "interactive", "plan", "autonomous")
	command.Flags().BoolVar(&f.options.SharedFolders, "shared-folders", false, "let a --tenant write in folders that other tenants use too")
}

func (a *app) serve(ctx context.Context, flags *sessionFlags) error {
	agent, done, err := a.loadAgent(flags)
	if err != nil {
		return err
	}
	defer done()
	server, err := mcpserve.Start(ctx, agent, flags.options, a.serverConfig())
	if err != nil {
		return err
	}
	err = server.Serve(ctx, a.stdin, a.stdout)
	return errors.Join(err, server.Close())
}

func (a *app) serverConfig() mcpserve.Config {
	var mu sync.Mutex
	return mcpserve.Config{
		ApproveCommand: func(id string) string { return a.commandLine("approve " + id) },
		Tell: func(text string) {
			mu.Lock()
			defer mu.Unlock()
			line := a.name + ": " + printable.Text(text) + "\n"
			if isTerminal(a.stderr) { // a wrapped client has it in raw mode
				line = strings.ReplaceAll(line, "\n", "\r\n")
			}
			fmt.Fprint(a.stderr, line)
		},
	}
}
