package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/editor"
)

func (a *app) acpCommand() *cobra.Command {
	var flags sessionFlags
	command := &cobra.Command{
		Use:   "acp",
		Short: "Run as an editor's agent, over the Agent Client Protocol",
		Long: "Run as the agent of an editor such as Zed. The editor starts this command, and speaks version 1 of\n" +
			"the Agent Client Protocol on its standard input and output. Each session uses the agent file\n" +
			"of the folder that the editor has open.",
		Example: a.examples("acp", "acp --env-file ~/.config/corral/keys.env"),
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			done, err := a.prepareSession(&flags)
			if err != nil {
				return err
			}
			defer done()
			locate := func(dir string) (editor.Folder, error) { return a.editorFolder(dir, &flags) }
			return editor.Serve(command.Context(), editor.Config{Name: a.name, Options: flags.options, Locate: locate}, a.stdin, a.stdout)
		},
	}
	flags.registerAgent(command)
	return command
}

// editorFolder finds the agent as if the command had been started in dir.
func (a *app) editorFolder(dir string, flags *sessionFlags) (_ editor.Folder, err error) {
	there := *a
	if dir != "" {
		if there.workingDir, err = filepath.EvalSymlinks(dir); err != nil {
			return editor.Folder{}, err
		}
	}
	if a.agentFile() == "" && a.options().Project == "" { // a program's own spec works in the current folder
		there.projectFlag = there.workingDir
	}
	place, err := there.locate()
	if err != nil {
		return editor.Folder{}, err
	}
	return editor.Folder{
		Project: place.Project, Mode: place.Spec.Mode,
		Load:        func() (*corral.Agent, error) { return there.loadFor(flags) },
		ReviewTrust: func() (*corral.Trust, error) { return there.reviewTrust(there.options()) },
	}, nil
}
