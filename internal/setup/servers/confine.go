package servers

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool/mcp"
)

// level is the full sandbox wherever that can be had. A weaker one, which the agent may
// have chosen for its own commands, is only what a server falls back to.
func (c *Config) level() sandbox.Level {
	if c.Sandbox == sandbox.Full || sandbox.Probe(sandbox.Full) == nil {
		return sandbox.Full
	}
	return c.Sandbox
}

// confineDeclared gives a server what the shell has, and the files that its command names.
func (c *Config) confineDeclared(server *mcp.Server, agent *scope.Scope, named []string) error {
	readOnly := slices.DeleteFunc(slices.Clone(named), func(path string) bool {
		target, err := realpath.Resolve(path)
		info, missing := os.Stat(path)
		if err != nil || missing != nil || agent.Hidden(target) {
			return true
		}
		// A cloned project's symlink could lead anywhere. Only a program's, such as a virtual environment's python, is followed out.
		_, inProject := c.Ledger.Project.Name(path)
		return inProject && !c.Ledger.Project.Holds(target) && info.Mode()&0o111 == 0
	})
	hosts, err := netrule.Parse(c.Hosts)
	server.Confinement = sandbox.Confinement{Level: c.level(), Scope: agent, ReadOnly: readOnly, Toolchains: c.Toolchains, Hosts: hosts}
	server.Roots = agent.Readable()
	server.SandboxAdvice = granted(agent, c.Hosts) +
		" To allow more, add to extraReadableDirs, extraWritableDirs, shell.toolchainDirs or shell.allowedHosts in the agent file."
	return err
}

// confineExtension gives a server its own folders and its grants. Within those, what the
// agent may not read or write is closed to it too, and no default is lifted for it.
func (c *Config) confineExtension(server *mcp.Server, installed extension.Extension, reach extension.Reach, agent scope.Config) error {
	hosts, err := netrule.Parse(reach.Hosts)
	if err != nil {
		return err
	}
	// Even with no folder granted, the scope hides a project or a home that lies among the system's folders.
	config := scope.Config{
		Project: agent.Project, UserHome: agent.UserHome, Readable: reach.ReadDirs, Writable: reach.WriteDirs, Private: agent.Private,
		Denied:  slices.DeleteFunc(slices.Clone(agent.Denied), func(entry string) bool { return strings.HasPrefix(strings.TrimSpace(entry), "!") }),
		Control: slices.DeleteFunc(append(slices.Clone(agent.Control), agent.Sources, agent.Knowledge), func(path string) bool { return path == "" }),
	}
	folders, err := scope.New(config)
	if err != nil {
		return err
	}
	server.Confinement = sandbox.Confinement{
		Level: c.level(), Foreign: true, Scope: folders, Hosts: hosts,
		ReadOnly: []string{installed.CodeDir()}, Writable: []string{installed.DataDir()},
	}
	server.Roots = folders.Readable()
	server.SandboxAdvice = granted(folders, reach.Hosts) +
		fmt.Sprintf(" To allow more, run `corral extension config %s` with --allow-read FOLDER, --allow-write FOLDER or --allow-host HOST.", installed.Name)
	return nil
}

// granted says what a confined server can reach.
func granted(folders *scope.Scope, hosts []string) string {
	list := func(names []string) string { return printable.Short(cmp.Or(strings.Join(names, ", "), "none"), 300) }
	return fmt.Sprintf("This server runs in Corral's sandbox. Folders that it may read: %s; write: %s. Hosts that it may reach: %s.",
		list(folders.Readable()), list(folders.Writable()), list(hosts))
}
