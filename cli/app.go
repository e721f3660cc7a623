package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/text/printable"
)

const defaultAgentFile = "agent.yaml"

// app is what the commands share.
type app struct {
	config         Config
	name           string
	stdin          io.Reader
	stdout, stderr io.Writer

	agentFlag, projectFlag string
	tenant                 string
	workingDir             string // a real path in place of the current folder, as an editor names one
	parsed                 bool   // until it is set, an error is the command line's
}

// agentFile returns the agent file's path, or "" if the program brings its own spec.
func (a *app) agentFile() string {
	if a.agentFlag != "" || a.config.Spec != nil {
		return a.agentFlag
	}
	if project := a.options().Project; project != "" {
		return filepath.Join(project, defaultAgentFile)
	}
	return nearestAgentFile(cmp.Or(a.workingDir, "."))
}

// options returns the program's options with the flags applied. To name a file is to vouch for it.
func (a *app) options() corral.Options {
	options := a.config.Options
	options.Project = cmp.Or(a.projectFlag, options.Project)
	options.Vouch = options.Vouch || a.agentFlag != ""
	return options
}

func (a *app) load() (*corral.Agent, error) { return a.loadWith(a.options()) }

func (a *app) loadWith(options corral.Options) (*corral.Agent, error) {
	if file := a.agentFile(); file != "" {
		return corral.Load(file, options)
	}
	return corral.New(*a.config.Spec, options)
}

// locate finds the agent's state without loading the agent, which need not be trusted or fit to run.
func (a *app) locate() (*setup.Workspace, error) {
	options := a.options()
	host := setup.Host{
		Project: options.Project, Home: options.Home,
		Store: options.Store, SigningKey: options.SigningKey, VerificationKeys: options.VerificationKeys,
	}
	place, err := setup.Locate(a.agentFile(), a.config.Spec, host)
	if err != nil {
		return nil, err
	}
	return place, place.SetTenant(a.tenant)
}

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short,
		Args: cobra.NoArgs, // so that a misspelt subcommand is an error
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(commands...)
	return command
}

// examples lays out command lines for help.
func (a *app) examples(lines ...string) string {
	lead := "  " + a.name + " "
	return lead + strings.Join(lines, "\n"+lead)
}

// warn writes a line to the user.
func (a *app) warn(text string) { fmt.Fprintln(a.stderr, "warning:", printable.Text(text)) }

// printJSON writes a value on one line, with nothing in it that a terminal would obey.
func (a *app) printJSON(value any) error {
	line, err := json.Marshal(value)
	if err == nil {
		_, err = fmt.Fprintln(a.stdout, printable.JSON(line))
	}
	return err
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
