package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/text/printable"
)

// extensions is what the extension commands share.
type extensions struct {
	*app
	scope string // "" is either
	yes   bool
}

func (a *app) extensionCommand() *cobra.Command {
	x := &extensions{app: a}
	commands := []*cobra.Command{
		x.addCommand(), x.listCommand(), x.infoCommand(), x.configCommand(),
		x.switchCommand("enable", "Switch an extension on", true),
		x.switchCommand("disable", "Disable an extension, and keep its data", false),
		x.updateCommand(), x.restoreCommand(), x.removeCommand(),
	}
	for _, command := range commands {
		choice(command, &x.scope, "scope", "the agent's own extensions, or those in the project's lock file", string(extension.ForAgent), string(extension.ForProject))
		command.Flags().BoolVarP(&x.yes, "yes", "y", false, "do not ask for confirmation")
	}
	commands = append(commands, x.searchCommand(), x.marketplaceCommand())
	return group("extension", "Install and manage Claude Code plugins, which run in the sandbox", commands...)
}

func (a *app) extensionStore() (extension.Store, error) {
	place, err := a.locate()
	if err != nil {
		return extension.Store{}, err
	}
	return place.Extensions()
}

func (x *extensions) scopes() []extension.Scope {
	if x.scope != "" {
		return []extension.Scope{extension.Scope(x.scope)}
	}
	return []extension.Scope{extension.ForAgent, extension.ForProject}
}

func (x *extensions) find(name string) (extension.Extension, error) {
	store, err := x.extensionStore()
	if err != nil {
		return extension.Extension{}, err
	}
	return store.Find(name, x.scopes()...)
}

// each visits the named extensions, or all of them. One failure does not stop the rest.
func (x *extensions) each(names []string, visit func(extension.Extension) error) error {
	store, err := x.extensionStore()
	if err != nil {
		return err
	}
	var chosen []extension.Extension
	var faults []error
	for _, name := range names {
		found, err := store.Find(name, x.scopes()...)
		if faults = append(faults, err); err == nil {
			chosen = append(chosen, found)
		}
	}
	for _, scope := range x.scopes() {
		if len(names) == 0 {
			list, err := store.List(scope)
			chosen, faults = append(chosen, list...), append(faults, err)
		}
	}
	if len(chosen) == 0 && errors.Join(faults...) == nil {
		fmt.Fprintf(x.stderr, "The agent %s has no extensions. `%s extension add` installs one.\n", store.Agent, x.name)
	}
	for _, installed := range chosen {
		faults = append(faults, visit(installed))
	}
	return errors.Join(faults...)
}

// say writes a line, any part of which may be a stranger's.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(a.stdout, printable.Line(fmt.Sprintf(format, args...)))
}

func (x *extensions) progress(step string) { fmt.Fprintln(x.stderr, printable.Line(step)+"…") }

func (x *extensions) switchCommand(verb, short string, enabled bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME...", Short: short, Example: x.examples("extension " + verb + " crm"), Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			return x.each(names, func(installed extension.Extension) error {
				err := installed.SetEnabled(enabled)
				if err == nil {
					x.say("%s is %sd.", installed.Name, verb)
				}
				return err
			})
		},
	}
}

func (x *extensions) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "restore [NAME...]",
		Short:   "Fetch the exact versions in the lock files, and verify their hashes",
		Example: x.examples("trust", "extension restore"),
		RunE: func(command *cobra.Command, names []string) error {
			return x.each(names, func(installed extension.Extension) error {
				fetched, err := installed.Restore(command.Context(), x.progress)
				if err == nil && fetched {
					x.say("Restored %s.", installed.Title())
				} else if err == nil {
					x.say("%s is already in place.", installed.Title())
				}
				return err
			})
		},
	}
}

func (x *extensions) removeCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "remove NAME...",
		Short:   "Remove an extension, with its data and options",
		Example: x.examples("extension remove crm"),
		Args:    cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, names []string) error {
			return x.each(names, func(installed extension.Extension) error {
				// Only what cannot be fetched again is worth a question.
				if installed.HasState() {
					if err := x.insist(command.Context(), x.yes, "Delete the data and options of "+installed.Name+" too?"); err != nil {
						return err
					}
				}
				err := installed.Remove()
				if err == nil {
					x.say("Removed %s.", installed.Title())
				}
				return err
			})
		},
	}
}
