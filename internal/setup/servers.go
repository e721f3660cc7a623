package setup

import (
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/setup/trust"
)

// Extensions returns where the agent's extensions, and the user's trust, are kept.
func (w *Workspace) Extensions() (extension.Store, error) {
	project, err := trust.NewProject(w.Project)
	return extension.Store{Home: w.Home, Agent: w.Spec.Name, Project: project, UserHome: w.UserHome, Programs: w.Programs()}, err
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
	return &servers.Config{
		Declared: w.Spec.MCPServers, Offered: w.offeredServers, ReadsProject: w.ReadsProject(), Extensions: store, Ledger: ledger,
		AgentDir: w.AgentDir(), Lookup: w.Variables.Lookup, Path: w.path,
		Sandbox: sandbox.Level(w.Sandbox()), Hosts: w.Spec.Shell.AllowedHosts, Toolchains: w.Paths(w.Spec.Shell.ToolchainDirs),
	}, nil
}
