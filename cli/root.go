package cli

import (
	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/version"
)

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   a.name,
		Short: "Run an LLM agent that can do only what its owner allowed",
		Example: a.examples(
			"demo",
			"init",
			`run "summarise the sources into drafts"`),
		Version:          version.String(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.parsed = true },
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().StringVar(&a.agentFlag, "agent", "", "the agent `file`; naming a file trusts it (default: agent.yaml in the project, or the nearest above)")
	root.PersistentFlags().StringVar(&a.projectFlag, "project", "", "the project `folder` (default: the agent file's)")
	root.PersistentFlags().StringVar(&a.tenant, "tenant", "", "use the runs, questions and memory of the tenant with this `name`")
	root.AddCommand(
		a.initCommand(),
		a.runCommand(),
		a.chatCommand(),
		a.demoCommand(),
		a.checkCommand(),
		a.testCommand(),
		a.doctorCommand(),
		a.schemaCommand(),
		a.hookCommand(),
		a.acpCommand(),
		a.approveCommand(),
		a.denyCommand(),
		a.memoryCommand(),
		a.runsCommand(),
		a.undoCommand(),
		a.extensionCommand(),
		a.mcpCommand(),
		a.wrapCommand(),
		a.trustCommand(),
	)
	return root
}
