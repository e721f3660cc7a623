package cli

import (
	_ "embed"
	"fmt"

	"github.com/spf13/cobra"
)

// agentSchema is made from corral.Spec and its comments, by a test that also keeps it current.
//
//go:generate go test -run TestTheSchemaIsCurrent -update
//go:embed agent.schema.json
var agentSchema string

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the agent file's JSON Schema, for editors",
		Long: "Print the agent file's JSON Schema. For an editor to use it, start agent.yaml with:\n" +
			"  # yaml-language-server: $schema=agent.schema.json",
		Example: a.examples("schema > agent.schema.json"),
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprint(a.stdout, agentSchema)
			return err
		},
	}
}
