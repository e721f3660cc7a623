package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

// listedExtension is what `extension list` and `info` print with --json.
type listedExtension struct {
	Name        string           `json:"name"`
	Version     string           `json:"version"`
	Scope       extension.Scope  `json:"scope"`
	State       string           `json:"state"` // on, disabled, untrusted or broken
	Reason      string           `json:"reason,omitempty"`
	Source      string           `json:"source"`
	Commit      string           `json:"commit,omitempty"`
	Marketplace string           `json:"marketplace,omitempty"`
	SHA256      string           `json:"sha256"`
	Grants      extension.Grants `json:"grants"`
	Extra       extension.Reach  `json:"extraGrants,omitzero"`
}

// inspect also returns the plugin, if its files are sound.
func inspect(installed extension.Extension) (listedExtension, *extension.Plugin) {
	listed := listedExtension{
		Name: installed.Name, Version: installed.Version, Scope: installed.Scope, State: "on",
		Source: installed.Source.String(), Commit: installed.Commit, Marketplace: installed.Listing.Marketplace, SHA256: installed.SHA256,
		Grants: installed.Grants, Extra: installed.Extra,
	}
	plugin, broken := installed.Open()
	switch untrusted := installed.CheckTrust(); {
	case installed.Disabled:
		listed.State = "disabled"
	case untrusted != nil:
		listed.State, listed.Reason = "untrusted", untrusted.Error()
	case broken != nil:
		listed.State, listed.Reason = "broken", broken.Error()
	}
	return listed, plugin
}

func (x *extensions) listCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the extensions, and say why any is off", Example: x.examples("extension list"), Args: cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON, one extension per line")
	command.RunE = func(*cobra.Command, []string) error {
		table := tabwriter.NewWriter(x.stdout, 0, 0, 2, ' ', 0)
		heading := "NAME\tVERSION\tSCOPE\tSTATE\tSOURCE\n"
		var reasons []string
		err := x.each(nil, func(installed extension.Extension) error {
			listed, _ := inspect(installed)
			if *asJSON {
				return x.printJSON(listed)
			}
			fmt.Fprintf(table, "%s%s\t%s\t%s\t%s\t%s\n", heading, listed.Name, printable.Short(cmp.Or(listed.Version, "-"), 30), listed.Scope, listed.State, printable.Line(listed.Source))
			if heading = ""; listed.Reason != "" {
				reasons = append(reasons, listed.Name+": "+listed.Reason)
			}
			return nil
		})
		err = cmp.Or(table.Flush(), err)
		x.section("Off", reasons)
		return err
	}
	return command
}

func (x *extensions) infoCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "info NAME", Short: "Show an extension's contents and permissions", Example: x.examples("extension info crm"), Args: cobra.ExactArgs(1),
	}
	asJSON := command.Flags().Bool("json", false, "print one line of JSON")
	command.RunE = func(_ *cobra.Command, args []string) error {
		installed, err := x.find(args[0])
		if err != nil {
			return err
		}
		listed, plugin := inspect(installed)
		if *asJSON {
			return x.printJSON(listed)
		}
		x.describe(installed, cmp.Or(plugin, &extension.Plugin{}))
		facts := []string{
			"state    " + strings.TrimSuffix(listed.State+": "+listed.Reason, ": "), "scope    " + string(installed.Scope),
			"sha256   " + installed.SHA256, "code     " + installed.CodeDir(), "data     " + installed.DataDir(),
		}
		for _, spec := range slices.Sorted(maps.Keys(installed.Packages)) {
			facts = append(facts, "package  "+spec+" at "+installed.Packages[spec])
		}
		x.section("Installed", facts)
		return nil
	}
	return command
}

// describe shows all that a user needs to decide on an extension.
func (x *extensions) describe(installed extension.Extension, plugin *extension.Plugin) {
	x.say("%s, from %s", printable.Short(installed.Title(), 100), installed.Source)
	if installed.Commit != "" {
		x.say("  at commit %s", installed.Commit)
	}
	if plugin.Description != "" {
		x.say("  %s", printable.Short(plugin.Description, 300))
	}
	var servers, subagents, commands []string
	for _, name := range slices.Sorted(maps.Keys(plugin.Servers)) {
		servers = append(servers, name+": "+mcpconfig.Describe(plugin.Servers[name]))
	}
	notes := plugin.Notes
	if plugin.Dir != "" {
		texts, warnings := project.Load(project.Config{Plugins: []project.Plugin{installed.Texts(plugin)}})
		for _, subagent := range texts.Subagents {
			subagents = append(subagents, describeSubagent(subagent))
		}
		for _, command := range texts.Commands {
			commands = append(commands, "/"+command.Name)
		}
		for _, skill := range texts.Skills {
			commands = append(commands, "/"+skill.Name)
		}
		notes = slices.Concat(notes, warnings)
	}
	x.section("Servers", servers)
	x.section("Skills and commands", slices.Compact(slices.Sorted(slices.Values(commands))))
	x.section("Subagents", subagents)
	if err := x.showOptions(installed, plugin); err != nil {
		x.warn(err.Error())
	}
	x.section("Notes", notes)
	x.section("It asks to", installed.Asks())
	if len(installed.Grants.Servers) > 0 {
		x.say("Beyond that, its programs get only the system's folders, their own, and one for data.")
	}
}

func describeSubagent(subagent project.Subagent) string {
	text := subagent.Name + ", with " + subagent.ToolsInWords()
	if len(subagent.Refused) > 0 {
		text += "; it does not get " + printable.Short(strings.Join(subagent.Refused, ", "), 200)
	}
	if slices.ContainsFunc(subagent.Refused, func(written string) bool { return strings.HasPrefix(written, tool.Bash) }) {
		text += fmt.Sprintf(". To give it Bash, put in the agent file: subagents: {%q: {extraTools: [Bash]}}", subagent.Name)
	}
	return text
}

func (x *extensions) section(title string, lines []string) {
	if len(lines) > 0 {
		x.say("%s:", title)
	}
	for _, line := range lines {
		x.say("  %s", line)
	}
}
