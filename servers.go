package corral

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/mcpconfig"
	"github.com/corral/corral/internal/trust"
)

// projectVariable is how Claude Code's files name the project folder.
const projectVariable = "CLAUDE_PROJECT_DIR"

// ownVariable serves the servers that the agent's owner declared.
func (w *workspace) ownVariable(name string) (string, error) {
	if name == projectVariable {
		return w.project, nil
	}
	value, set := w.lookup(name)
	if !set {
		return "", fmt.Errorf("the variable %s is not set", name)
	}
	return value, nil
}

// sharedVariable serves the servers of others, which never get the model's credentials under any name.
func (w *workspace) sharedVariable(name string) (string, error) {
	value, err := w.ownVariable(name)
	for _, variable := range credentialVariables {
		if credential := w.variable(variable); name == variable || credential != "" && value == credential {
			return "", fmt.Errorf("it asks for %s, and is never given the model's credentials", name)
		}
	}
	return value, err
}

func (s MCPServer) config() mcpconfig.Server {
	return mcpconfig.Server{Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers}
}

// place gives an expanded server its folder, and expands ~ in its command.
func (w *workspace) place(server mcpconfig.Server) mcpconfig.Server {
	if strings.HasPrefix(server.Command, "~/") {
		server.Command = w.path(server.Command)
	}
	server.Cwd = w.path(server.Cwd)
	return server
}

// namedFiles returns the files that a server's command names, as far as its variables are known.
func (w *workspace) namedFiles(server mcpconfig.Server, lookup mcpconfig.Lookup) []string {
	if server.Command == "" {
		return nil
	}
	server, _, _ = server.Expand(lookup)
	server = w.place(server)
	args := append([]string{server.Command}, server.Args...)
	return trust.Command{Dir: server.Cwd, Args: args, Env: slices.Collect(maps.Values(server.Env))}.Named()
}

// serverPowers returns the power to start a server, and those to give it the project's files that it names.
func (l *ledger) serverPowers(title string, server MCPServer, config mcpconfig.Server, lookup mcpconfig.Lookup) ([]trust.Power, error) {
	facts, err := json.Marshal(struct {
		MCPServer
		Cwd string `json:"cwd,omitempty"`
	}{server, config.Cwd})
	if err != nil {
		return nil, err
	}
	text := config.Describe() + ", as " + title
	if server.Command != "" && !server.Sandbox {
		text += ", with all your rights"
	}
	if server.Tools != nil {
		text += "; only its tools " + strings.Join(server.Tools, ", ")
	}
	if len(server.ReadOnlyTools) > 0 {
		text += "; counted as read-only: " + strings.Join(server.ReadOnlyTools, ", ")
	}
	files, err := l.root.Files(title, l.namedFiles(config, lookup))
	return append([]trust.Power{trust.NewPower(title, text, string(facts))}, files...), err
}

func (l *ledger) declaredServerPowers() ([]trust.Power, error) {
	var all []trust.Power
	for _, name := range slices.Sorted(maps.Keys(l.spec.MCPServers)) {
		server := l.spec.MCPServers[name]
		powers, err := l.serverPowers("the server "+name, server, server.config(), l.ownVariable)
		if err != nil {
			return nil, err
		}
		all = append(all, powers...)
	}
	return all, nil
}

// projectServers reads the project's .mcp.json, if the agent takes the project's settings.
func (w *workspace) projectServers() (mcpconfig.Config, error) {
	if !w.readsProject() {
		return mcpconfig.Config{}, nil
	}
	config, err := mcpconfig.Read(filepath.Join(w.project, mcpconfig.FileName))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return config, err
}

func (l *ledger) projectServerPowers() ([]trust.Power, error) {
	config, err := l.projectServers()
	if err != nil {
		return nil, err
	}
	return l.configPowers(config)
}

func (l *ledger) configPowers(config mcpconfig.Config) ([]trust.Power, error) {
	var all []trust.Power
	for _, name := range config.Names() {
		s := config.Servers[name]
		server := MCPServer{Command: s.Command, Args: s.Args, Env: s.Env, URL: s.URL, Headers: s.Headers}
		powers, err := l.serverPowers(mcpconfig.FileName+"'s server "+name, server, s, l.sharedVariable)
		if err != nil {
			return nil, err
		}
		all = append(all, powers...)
	}
	return all, nil
}
