package corral

import (
	"maps"

	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/servers"
	"github.com/corral/corral/internal/setup/trust"
)

// serverConfig returns what the workspace says of servers and extensions, with the ledger of its trust.
func (w *workspace) serverConfig() (*servers.Config, error) {
	project, err := trust.NewProject(w.project)
	if err != nil {
		return nil, err
	}
	store := extension.Store{Home: w.home, Agent: w.spec.Name, Project: project, UserHome: w.userHome}
	ledger := &trust.Ledger{Store: store.Trust(), UserHome: w.userHome, Found: w.file != "" && !w.vouched}
	if ledger.Found {
		ledger.Approvals, ledger.Limits = w.spec.approvalPowers(), w.spec.limits()
	}
	declared := map[string]servers.Declared{}
	for name, s := range w.spec.MCPServers {
		declared[name] = servers.Declared{
			Server:  mcpconfig.Server{Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers},
			Sandbox: s.Sandbox, Tools: s.Tools, ReadOnlyTools: s.ReadOnlyTools,
		}
	}
	return &servers.Config{
		Declared: declared, ReadsProject: w.readsProject(), Extensions: store, Ledger: ledger, Lookup: w.lookup, Path: w.path,
		Sandbox: w.sandboxLevel(), Hosts: w.spec.Shell.AllowedHosts, Toolchains: w.paths(w.spec.Shell.ToolchainDirs),
	}, nil
}

// allSubagents returns the spec's subagents and the extensions'.
func (w *workspace) allSubagents(added *servers.Plan) map[string]Subagent {
	all := map[string]Subagent{}
	for _, s := range added.Subagents {
		all[s.Name] = Subagent{Description: s.Description, Prompt: s.Prompt, Tools: s.Tools, MaxTurns: s.MaxTurns}
	}
	maps.Copy(all, w.spec.Subagents)
	return all
}
