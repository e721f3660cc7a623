package setup

import (
	"maps"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/spec"
)

// Extensions returns where the agent's extensions, and the person's trust, are kept.
func (w *Workspace) Extensions() (extension.Store, error) {
	project, err := trust.NewProject(w.Project)
	return extension.Store{Home: w.Home, Agent: w.Spec.Name, Project: project, UserHome: w.UserHome}, err
}

// serverConfig returns what the workspace says of servers and extensions, with the ledger of its trust.
func (w *Workspace) serverConfig() (*servers.Config, error) {
	store, err := w.Extensions()
	if err != nil {
		return nil, err
	}
	ledger := &trust.Ledger{Store: store.Trust(), UserHome: w.UserHome, Found: w.File != "" && !w.Host.Vouch}
	if ledger.Found {
		demands := demandsOf(w.Spec)
		ledger.Approvals, ledger.Limits = demands.approvals, demands.limits
	}
	declared := map[string]servers.Declared{}
	for name, s := range w.Spec.MCPServers {
		declared[name] = servers.Declared{
			Server:  mcpconfig.Server{Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers},
			Sandbox: s.Sandbox, Tools: s.Tools, ReadOnlyTools: s.ReadOnlyTools,
		}
	}
	return &servers.Config{
		Declared: declared, ReadsProject: w.ReadsProject(), Extensions: store, Ledger: ledger, Lookup: w.Variables.Lookup, Path: w.path,
		Sandbox: sandbox.Level(w.Sandbox()), Hosts: w.Spec.Shell.AllowedHosts, Toolchains: w.paths(w.Spec.Shell.ToolchainDirs),
	}, nil
}

// allSubagents returns the spec's subagents and the extensions'.
func (s *Setup) allSubagents() map[string]spec.Subagent {
	all := map[string]spec.Subagent{}
	for _, own := range s.Plan.Subagents {
		all[own.Name] = spec.Subagent{Description: own.Description, Prompt: own.Prompt, Tools: own.Tools, MaxTurns: own.MaxTurns}
	}
	maps.Copy(all, s.Spec.Subagents)
	return all
}
