package corral

import (
	"os"
	"slices"
	"strings"

	"github.com/corral/corral/internal/extension"
	"github.com/corral/corral/internal/netrule"
	"github.com/corral/corral/internal/sandbox"
	"github.com/corral/corral/internal/scope"
)

// confineDeclared gives a server what the shell has, and the files that its command names.
func (w *workspace) confineDeclared(agent *scope.Scope, named []string) (sandbox.Confinement, error) {
	readOnly := slices.DeleteFunc(slices.Clone(named), func(path string) bool {
		target, err := scope.Real(path)
		_, missing := os.Stat(path)
		return err != nil || missing != nil || agent.Hidden(target)
	})
	hosts, err := netrule.Parse(w.spec.Shell.AllowedHosts)
	return sandbox.Confinement{Level: w.sandboxLevel(), Scope: agent, ReadOnly: readOnly, Toolchains: w.paths(w.spec.Shell.ToolchainDirs), Hosts: hosts}, err
}

// confineExtension gives a server its own folders and its grants. Within those, what the
// agent may not read or write is closed to it too, and no default is lifted for it.
func (w *workspace) confineExtension(installed extension.Extension, reach extension.Reach, agent scope.Config) (sandbox.Confinement, error) {
	confinement := sandbox.Confinement{Level: w.sandboxLevel(), ReadOnly: []string{installed.CodeDir()}, Writable: []string{installed.DataDir()}}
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

// createFolders makes the folders that extensions' servers write.
func (a *additions) createFolders() {
	for _, dir := range a.writable {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			a.warn("A folder that an extension writes could not be made: %v.", err)
		}
	}
}
