package corral

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/extension"
	"github.com/corral/corral/internal/mcpconfig"
	"github.com/corral/corral/internal/project"
	"github.com/corral/corral/internal/redact"
	"github.com/corral/corral/internal/sandbox"
	"github.com/corral/corral/internal/scope"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
)

// additions is what servers and extensions bring to a session.
type additions struct {
	secrets   []redact.Secret
	control   []string // files that servers' commands name
	plugins   []project.Plugin
	subagents map[string]Subagent
	warnings  []string

	ledger   *ledger
	planned  []plannedServer
	writable []string // by extensions' servers
}

// plannedServer waits for the agent's scope, which cannot be made before the additions are known.
type plannedServer struct {
	mcp.Server
	owner   string
	confine func(agent *scope.Scope, config scope.Config) (sandbox.Confinement, error) // nil: unconfined
}

// additions reads and checks the servers and extensions, and starts nothing. What cannot be used
// is left off with a warning. Where names clash, what is the person's own comes before the project's.
func (w *workspace) additions() (*additions, error) {
	l, err := w.ledger()
	if err != nil {
		return nil, err
	}
	a := &additions{ledger: l, subagents: map[string]Subagent{}}
	for _, name := range slices.Sorted(maps.Keys(w.spec.MCPServers)) {
		a.addDeclared(name, w.spec.MCPServers[name])
	}
	a.addExtensions(extension.ForAgent)
	if err := a.addProjectServers(); err != nil {
		a.warn("The project's %s is off: %v.", mcpconfig.FileName, err)
	}
	a.addExtensions(extension.ForProject)
	return a, nil
}

func (a *additions) warn(format string, args ...any) {
	a.warnings = append(a.warnings, fmt.Sprintf(format, args...))
}

func (a *additions) addDeclared(name string, declared MCPServer) {
	named := a.ledger.namedFiles(declared.config(), a.ledger.ownVariable)
	a.control = append(a.control, named...)
	server := plannedServer{owner: "the agent"}
	server.Server = mcp.Server{Name: name, Origin: tool.Server, Tools: declared.Tools, ReadOnlyTools: declared.ReadOnlyTools}
	if declared.Sandbox {
		server.confine = func(agent *scope.Scope, _ scope.Config) (sandbox.Confinement, error) {
			return a.ledger.confineDeclared(agent, named)
		}
	}
	a.expand(server, declared.config(), a.ledger.ownVariable)
}

func (a *additions) addProjectServers() error {
	l := a.ledger
	config, err := l.projectServers()
	if err != nil {
		return err
	}
	for _, name := range config.Names() {
		a.control = append(a.control, l.namedFiles(config.Servers[name], l.sharedVariable)...)
	}
	powers, err := l.configPowers(config)
	if err != nil {
		return err
	}
	if err := l.require(powers); err != nil {
		return err
	}
	for _, note := range config.Notes {
		a.warn("In the project's %s, %s.", mcpconfig.FileName, note)
	}
	for _, name := range config.Names() {
		server := plannedServer{Server: mcp.Server{Name: name, Origin: tool.Server}, owner: "the project's " + mcpconfig.FileName}
		a.expand(server, config.Servers[name], l.sharedVariable)
	}
	return nil
}

func (a *additions) expand(server plannedServer, config mcpconfig.Server, lookup mcpconfig.Lookup) {
	config, secrets, err := config.Expand(lookup)
	a.secrets = append(a.secrets, secrets...)
	if err != nil {
		a.leaveOff(server, err)
		return
	}
	a.plan(server, a.ledger.place(config))
}

func (a *additions) leaveOff(server plannedServer, reason error) {
	a.warn("The server %s of %s is off: %v.", server.Name, server.owner, reason)
}

func (a *additions) plan(server plannedServer, config mcpconfig.Server) {
	for _, other := range a.planned {
		if strings.EqualFold(other.Name, server.Name) {
			a.leaveOff(server, fmt.Errorf("%s has a server of that name", other.owner))
			return
		}
	}
	server.Command, server.Args, server.Env, server.Dir = config.Command, config.Args, config.Env, config.Cwd
	server.URL, server.Headers = config.URL, config.Headers
	a.planned = append(a.planned, server)
}

func (a *additions) addExtensions(of extension.Scope) {
	list, err := a.ledger.extensions().List(of)
	if err != nil {
		a.warn("The %s's extensions are off: %v.", of, err)
	}
	for _, installed := range list {
		if installed.Disabled {
			continue
		}
		if err := a.addExtension(installed); err != nil {
			a.warn("The %s's extension %s is off: %v.", of, installed.Name, err)
		}
	}
}

func (a *additions) addExtension(installed extension.Extension) error {
	l := a.ledger
	if slices.ContainsFunc(a.plugins, func(other project.Plugin) bool { return strings.EqualFold(other.Name, installed.Name) }) {
		return fmt.Errorf("another extension named %s is in use", installed.Name)
	}
	powers, err := installed.Needs()
	if err != nil {
		return err
	}
	if l.found() && installed.Scope == extension.ForAgent {
		powers = append(powers, installed.Power())
	}
	if err := l.require(powers); err != nil {
		return err
	}
	launch, err := installed.Prepare(l.sharedVariable)
	if err != nil {
		return err
	}
	a.secrets, a.warnings = append(a.secrets, launch.Secrets...), append(a.warnings, launch.Warnings...)
	a.plugins = append(a.plugins, launch.Texts())
	for _, subagent := range launch.Subagents {
		a.subagents[subagent.Name] = Subagent{Description: subagent.Description, Prompt: subagent.Prompt, Tools: subagent.Tools, MaxTurns: subagent.MaxTurns}
	}
	if len(launch.Ready) > 0 {
		a.writable = slices.Concat(a.writable, []string{installed.DataDir()}, launch.Reach.WriteDirs)
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Ready)) {
		a.plan(plannedServer{
			Server: mcp.Server{
				Name: name, Origin: tool.Extension, ReadOnlyTools: installed.Grants.ReadOnlyTools,
				Pin: func(hashes map[string]string) (map[string]string, error) { return installed.Pin(name, hashes) },
			},
			owner: "the extension " + installed.Name,
			confine: func(_ *scope.Scope, config scope.Config) (sandbox.Confinement, error) {
				return l.confineExtension(installed, launch.Reach, config)
			},
		}, launch.Ready[name])
	}
	return nil
}

// servers returns the servers to start, given the agent's scope and what it was made from. It may add warnings.
func (a *additions) servers(agent *scope.Scope, config scope.Config) []mcp.Server {
	var servers []mcp.Server
	for _, server := range a.planned {
		server.Confinement = sandbox.Confinement{Level: sandbox.Off}
		if server.confine != nil && server.Command != "" {
			var err error
			if server.Confinement, err = server.confine(agent, config); err != nil {
				a.leaveOff(server, err)
				continue
			}
			if server.Confinement.Level == sandbox.Off {
				a.warn("The server %s of %s is not confined: the agent's sandbox is off.", server.Name, server.owner)
			}
		}
		servers = append(servers, server.Server)
	}
	return servers
}
