package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/text/printable"
)

func (x *extensions) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "config NAME [KEY | KEY=VALUE...]",
		Short: "Show or set an extension's options, grant it more permissions, or rename its servers",
		Long: "With a KEY alone, the value is read from the terminal or standard input, which keeps a secret\n" +
			"out of the shell's history. An empty value unsets the option.",
		Example: x.examples("extension config crm", "extension config crm region=eu", "extension config crm token", "extension config crm --allow-read ~/contacts"),
		Args:    cobra.MinimumNArgs(1),
	}
	settings, allowed, renamed := setFlag(command), allowFlags(command), renameFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		installed, err := x.find(args[0])
		if err != nil {
			return err
		}
		if err := installed.CheckTrust(); err != nil {
			return err
		}
		plugin, err := installed.Open()
		if err != nil {
			return fmt.Errorf("%s: %w", installed.Name, err)
		}
		values, err := x.readSettings(command.Context(), plugin, append(args[1:], *settings...))
		if err != nil {
			return err
		}
		amends := !allowed.IsZero() || len(*renamed) > 0
		if amends {
			if err := x.amend(installed, plugin, *allowed, *renamed); err != nil {
				return err
			}
		}
		if err := installed.Set(values); err != nil {
			return err
		}
		if len(plugin.Options) == 0 && !amends {
			x.say("%s has no options.", installed.Name)
		}
		return x.showOptions(installed, plugin)
	}
	return command
}

func (x *extensions) amend(installed extension.Extension, plugin *extension.Plugin, typed extension.Reach, renamed map[string]string) error {
	if len(renamed) > 0 {
		proposed := installed
		if err := proposed.Rename(renamed); err != nil {
			return exit{exitUsage, err}
		}
		if err := x.checkServerNames(proposed, plugin); err != nil {
			return err
		}
	}
	more, err := absolute(typed)
	if err != nil {
		return err
	}
	if installed, err = installed.Amend(more, renamed); err != nil {
		return err
	}
	x.section(installed.Name+" may now", installed.Asks())
	return nil
}

func (x *extensions) readSettings(ctx context.Context, plugin *extension.Plugin, args []string) (map[string]string, error) {
	if len(args) > 0 && len(args) <= 2 && !strings.Contains(args[0], "=") {
		if len(args) == 1 {
			value, err := x.askOption(ctx, plugin, args[0])
			if err == nil && value == "" {
				err = usagef("no value was given, so nothing was changed; to unset the option, write %s=", args[0])
			}
			return map[string]string{args[0]: value}, err
		}
		args = []string{args[0] + "=" + args[1]}
	}
	values, err := parseSettings(args)
	if err != nil {
		return nil, err
	}
	if err := plugin.CheckOptions(values); err != nil {
		return nil, exit{exitUsage, err}
	}
	return values, nil
}

func parseSettings(settings []string) (map[string]string, error) {
	values := map[string]string{}
	for _, setting := range settings {
		key, value, found := strings.Cut(setting, "=")
		if !found {
			return nil, usagef("write each option as KEY=VALUE") // the word itself may be a secret
		}
		values[key] = value
	}
	return values, nil
}

// askOption asks again at a terminal until the value will do.
func (x *extensions) askOption(ctx context.Context, plugin *extension.Plugin, key string) (string, error) {
	if err := plugin.CheckOptions(map[string]string{key: ""}); err != nil {
		return "", exit{exitUsage, err}
	}
	option, question := plugin.Options[key], key
	if option.Description != "" {
		question += " (" + option.Description + ")"
	}
	for {
		value, err := x.prompt(ctx, printable.Short(question, 200)+": ", option.Sensitive)
		if err != nil {
			return "", err
		}
		if err = plugin.CheckOptions(map[string]string{key: value}); err == nil {
			return value, nil
		}
		if !isTerminal(x.stdin) {
			return "", exit{exitUsage, err}
		}
		x.warn(err.Error())
	}
}

func (x *extensions) showOptions(installed extension.Extension, plugin *extension.Plugin) error {
	values, err := installed.Values()
	if err != nil {
		return err
	}
	var lines []string
	for _, key := range plugin.OptionNames() {
		option, value := plugin.Options[key], values[key]
		switch {
		case value != "" && option.Sensitive:
			value = "(set, and secret)"
		case value != "":
		case option.Fallback() != "":
			value = option.Fallback() + " (the default)"
		case option.Required:
			value = "(required, and not set)"
		default:
			value = "(not set)"
		}
		lines = append(lines, key+" = "+value)
	}
	x.section("Options", lines)
	return nil
}
