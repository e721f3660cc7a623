package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/setup/extension"
)

func (x *extensions) addCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "add SOURCE",
		Short: "Install a plugin or a skill from a marketplace, a folder or a git URL",
		Long:  "Shows what the plugin asks for and installs it, for the agent unless --scope says otherwise. None of its code is run.",
		Example: x.examples(
			"extension add crm@team",
			"extension add ./plugins/crm",
			"extension add https://example.com/crm.git#v1.2.0 --allow-host api.example.com",
			"extension add https://example.com/plugins.git --path plugins/crm --scope project"),
		Args: cobra.ExactArgs(1),
	}
	ref, within := sourceFlags(command)
	settings, allowed, renamed := setFlag(command), allowFlags(command), renameFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		store, err := x.extensionStore()
		if err != nil {
			return err
		}
		origin, err := findOrigin(store, args[0], *ref, *within)
		if err != nil {
			return exit{exitUsage, err}
		}
		values, err := parseSettings(*settings)
		if err != nil {
			return err
		}
		extra, err := absolute(*allowed)
		if err != nil {
			return err
		}
		candidate, err := store.Add(command.Context(), x.scopes()[0], origin, extra, x.progress)
		if err != nil {
			return err
		}
		candidate.ForFoundFile = x.agentFile() != "" && !x.options().Vouch
		return x.install(command.Context(), candidate, values, *renamed)
	}
	return command
}

func (x *extensions) updateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "update [NAME...]",
		Short:   "Update an extension from its source, and accept its current tools",
		Example: x.examples("extension update", "extension update crm --ref v1.3.0"),
	}
	ref := command.Flags().String("ref", "", "move to this git branch, tag or `commit`")
	allowed, renamed := allowFlags(command), renameFlag(command)
	command.RunE = func(command *cobra.Command, names []string) error {
		if len(names) != 1 && (*ref != "" || !allowed.IsZero() || len(*renamed) > 0) {
			return usagef("--ref, --rename-server and the --allow flags are for one extension: name it")
		}
		extra, err := absolute(*allowed)
		if err != nil {
			return err
		}
		return x.each(names, func(installed extension.Extension) error {
			origin, err := x.latestOrigin(command.Context(), installed, *ref)
			if err != nil {
				return err
			}
			candidate, err := installed.Update(command.Context(), origin, extra, x.progress)
			if err != nil {
				return err
			}
			return x.install(command.Context(), candidate, map[string]string{}, *renamed)
		})
	}
	return command
}

func sourceFlags(command *cobra.Command) (ref, within *string) {
	return command.Flags().String("ref", "", "the git branch, tag or `commit`, if it does not follow a # in the URL"),
		command.Flags().String("path", "", "its `folder` within the source")
}

func renameFlag(command *cobra.Command) *map[string]string {
	return command.Flags().StringToString("rename-server", nil, "give one of its servers another name, as `OLD=NEW`")
}

func setFlag(command *cobra.Command) *[]string {
	return command.Flags().StringArray("set", nil, "set one of the plugin's options, as `KEY=VALUE`")
}

func allowFlags(command *cobra.Command) *extension.Reach {
	var reach extension.Reach
	command.Flags().StringSliceVar(&reach.Hosts, "allow-host", nil, "also let its servers reach this `host`")
	command.Flags().StringArrayVar(&reach.ReadDirs, "allow-read", nil, "also let its servers read this `folder`")
	command.Flags().StringArrayVar(&reach.WriteDirs, "allow-write", nil, "also let its servers read and write this `folder`")
	return &reach
}

// absolute takes typed folders from the current one.
func absolute(reach extension.Reach) (_ extension.Reach, err error) {
	for _, dirs := range [][]string{reach.ReadDirs, reach.WriteDirs} {
		for i, dir := range dirs {
			if dir == "" || strings.HasPrefix(dir, "~") {
				continue
			}
			if dirs[i], err = filepath.Abs(dir); err != nil {
				return reach, err
			}
		}
	}
	return reach, nil
}

func (x *extensions) install(ctx context.Context, candidate *extension.Candidate, values, renamed map[string]string) error {
	defer candidate.Close()
	if err := errors.Join(candidate.Plugin.CheckOptions(values), candidate.Rename(renamed)); err != nil {
		return exit{exitUsage, err}
	}
	if err := x.checkServerNames(candidate.Extension, candidate.Plugin); err != nil {
		return err
	}
	x.describe(candidate.Extension, candidate.Plugin)
	if old := candidate.Replaces; old != nil {
		x.showChanges(*old, candidate.Extension)
	}
	if err := x.insist(ctx, x.yes, fmt.Sprintf("Install %s for the %s?", candidate.Name, candidate.Scope)); err != nil {
		return err
	}
	unset, err := x.askRequired(ctx, candidate, values)
	if err != nil {
		return err
	}
	if err := candidate.Install(ctx); err != nil {
		return err
	}
	x.say("Installed %s for the %s.", candidate.Title(), candidate.Scope)
	if source := candidate.Source; candidate.Scope == extension.ForProject && filepath.IsAbs(source.Folder+source.Git) {
		x.warn("The lock names a folder outside the project, so a clone on another machine cannot restore it.")
	}
	for _, key := range unset {
		x.say("It needs a value: `%s extension config %s %s`", x.name, candidate.Name, key)
	}
	return candidate.Set(values)
}

// askRequired adds to values the required options that the user types, and returns those that still have none.
func (x *extensions) askRequired(ctx context.Context, candidate *extension.Candidate, values map[string]string) (unset []string, err error) {
	stored, err := candidate.Values()
	if err != nil {
		return nil, err
	}
	for _, key := range candidate.Plugin.OptionNames() {
		option := candidate.Plugin.Options[key]
		if !option.Required || cmp.Or(values[key], stored[key], option.Fallback()) != "" {
			continue
		}
		if !x.yes && isTerminal(x.stdin) {
			if values[key], err = x.askOption(ctx, candidate.Plugin, key); err != nil {
				return nil, err
			}
		}
		if values[key] == "" {
			unset = append(unset, key)
		}
	}
	return unset, nil
}

func (x *extensions) showChanges(old, next extension.Extension) {
	x.say("It replaces %s.", old.Title())
	had, has := old.Asks(), next.Asks()
	for _, ask := range has {
		if !slices.Contains(had, ask) {
			x.say("  NEW        %s", ask)
		}
	}
	for _, ask := range had {
		if !slices.Contains(has, ask) {
			x.say("  no longer  %s", ask)
		}
	}
	if len(has) > 0 {
		x.say("Its tools will be pinned again at their next use.")
	}
}
