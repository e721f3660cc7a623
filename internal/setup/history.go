package setup

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// historyPermission lets sandboxed programs see a repository whose objects hold a denied path.
func historyPermission(project trust.Project, actual string) trust.Permission {
	name, inside := project.Name(actual)
	if !inside {
		name = actual
	}
	text := fmt.Sprintf("let commands use the git repository that tracks the denied %s or once did, and so read that from its history", name)
	if layout.IsUnsearched(actual) {
		text = fmt.Sprintf("let commands use the git repository at %s, whose history git could not search for denied files", name)
	}
	return trust.NewPermission("history "+name, text)
}

// historyAccepted reads the record each time, so that `corral trust` in another terminal counts at once.
func historyAccepted(store trust.Store) func(actual string) bool {
	return func(actual string) bool {
		record, err := store.Read()
		return err == nil && len(record.Missing([]trust.Permission{historyPermission(store.Project, actual)})) == 0
	}
}

// historyCache returns where searches of git's history are kept, or "" for a host that has no home folder.
func (w *Workspace) historyCache() string {
	if w.homeErr != nil {
		return ""
	}
	if w.Tenant != "" { // the searches hold the names of the tenant's files, and must be erased with it
		return filepath.Join(w.AgentDir(), "history-cache")
	}
	return filepath.Join(w.Home, "cache", "history")
}

// historyPermissions returns a permission for each denied path that git's index or history holds in the agent's folders.
// It looks into no outside folder that the user has yet to accept, so accepting one may bring up more.
func (s *Setup) historyPermissions(ledger *trust.Ledger) ([]trust.Permission, error) {
	level := sandbox.Level(s.Sandbox())
	if level == sandbox.Off {
		level = sandbox.Full // which a confined server still gets
	}
	if !s.sandboxesPrograms() || sandbox.Probe(level) != nil {
		return nil, nil
	}
	outside, err := s.pathPermissions(ledger)
	if err != nil || ledger.Require(outside) != nil {
		return nil, err
	}
	files, err := scope.New(s.scopeConfig(ledger, nil))
	if err != nil {
		return nil, err
	}
	found, err := sandbox.NewSurvey(files, level, s.Paths(s.Spec.Shell.ToolchainDirs)).Layout(context.Background(), nil)
	if err != nil {
		return nil, err
	}
	var permissions []trust.Permission
	for _, path := range found.InHistory {
		permissions = append(permissions, historyPermission(ledger.Project, path))
	}
	return permissions, nil
}

func (w *Workspace) sandboxesPrograms() bool {
	hasShell := w.Spec.Shell.MainAgent || slices.ContainsFunc(slices.Collect(maps.Values(w.Spec.Subagents)), func(subagent spec.Subagent) bool {
		return guard.Names(slices.Concat(subagent.Tools, subagent.ExtraTools)).Match(tool.Bash)
	})
	confinesServer := slices.ContainsFunc(slices.Collect(maps.Values(w.Spec.MCPServers)), func(server spec.MCPServer) bool {
		return server.Sandbox
	})
	return confinesServer || (hasShell && w.Sandbox() != spec.SandboxOff)
}
