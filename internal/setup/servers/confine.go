package servers

import (
	"os"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/netrule"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/extension"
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
func (c *Config) confineDeclared(agent *scope.Scope, named []string) (sandbox.Confinement, error) {
	readOnly := slices.DeleteFunc(slices.Clone(named), func(path string) bool {
		target, err := scope.Real(path)
		info, missing := os.Stat(path)
		if err != nil || missing != nil || agent.Hidden(target) {
			return true
		}
		// A cloned project's link could lead anywhere. Only a program's, such as a virtual environment's python, is followed out.
		_, inProject := c.Ledger.Project.Name(path)
		return inProject && !c.Ledger.Project.Holds(target) && info.Mode()&0o111 == 0
	})
	hosts, err := netrule.Parse(c.Hosts)
	return sandbox.Confinement{Level: c.level(), Scope: agent, ReadOnly: readOnly, Toolchains: c.Toolchains, Hosts: hosts}, err
}

// confineExtension gives a server its own folders and its grants. Within those, what the
// agent may not read or write is closed to it too, and no default is lifted for it.
func (c *Config) confineExtension(installed extension.Extension, reach extension.Reach, agent scope.Config) (sandbox.Confinement, error) {
	confinement := sandbox.Confinement{Level: c.level(), Foreign: true, ReadOnly: []string{installed.CodeDir()}, Writable: []string{installed.DataDir()}}
	var err error
	if confinement.Hosts, err = netrule.Parse(reach.Hosts); err != nil {
		return confinement, err
	}
	// Even with no folder granted, the scope hides a project or a home that lies among the system's folders.
	config := scope.Config{
		Project: agent.Project, UserHome: agent.UserHome, Readable: reach.ReadDirs, Writable: reach.WriteDirs, Private: agent.Private,
		Denied:  slices.DeleteFunc(slices.Clone(agent.Denied), func(entry string) bool { return strings.HasPrefix(strings.TrimSpace(entry), "!") }),
		Control: slices.DeleteFunc(append(slices.Clone(agent.Control), agent.Sources, agent.Knowledge), func(path string) bool { return path == "" }),
	}
	confinement.Scope, err = scope.New(config)
	return confinement, err
}
