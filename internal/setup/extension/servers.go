package extension

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/engine/engines"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/spec"
)

// readServers reads .mcp.json, the files that the manifest names, and the servers written in it. The last of a name wins.
func (p *Plugin) readServers(entries []json.RawMessage) error {
	isInline := func(entry json.RawMessage) bool { return entry[0] == '{' }
	files := p.paths("mcpServers", slices.DeleteFunc(slices.Clone(entries), isInline))
	if p.has(mcpconfig.FileName) && !slices.Contains(files, mcpconfig.FileName) {
		files = slices.Insert(files, 0, mcpconfig.FileName)
	}
	for _, name := range files {
		if !strings.EqualFold(filepath.Ext(name), ".json") {
			p.note("the servers in %s are left out: it is not a .json file", name)
			continue
		}
		if err := p.addServers(mcpconfig.Read(filepath.Join(p.Dir, name))); err != nil {
			return errors.New(strings.TrimPrefix(err.Error(), p.Dir+string(filepath.Separator)))
		}
	}
	for _, entry := range entries {
		if !isInline(entry) {
			continue
		}
		if err := p.addServers(mcpconfig.Parse(entry)); err != nil {
			return fmt.Errorf("%s: %w", manifestName, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Servers)) {
		p.askFor(name, p.Servers[name])
	}
	return nil
}

func (p *Plugin) addServers(config mcpconfig.Config, err error) error {
	maps.Copy(p.Servers, config.Servers)
	p.Notes = append(p.Notes, config.Notes...)
	if len(p.Servers) > mcpconfig.MaxServers {
		return fmt.Errorf("the plugin has more than the limit of %d servers", mcpconfig.MaxServers)
	}
	return err
}

// askFor adds what a server needs to what the plugin asks for.
func (p *Plugin) askFor(name string, server spec.MCPServer) {
	call, err := parseNPX(server)
	if err != nil {
		p.note("the server %q is left out: %v", name, err)
		delete(p.Servers, name)
		return
	}
	if call != nil {
		p.packages[name] = *call
	}
	p.asks.Servers = append(p.asks.Servers, name)
	if server.URL != "" {
		p.asks.URLs = union(p.asks.URLs, []string{p.withDefaults(server.URL)})
	}
	var variables []string
	for _, variable := range mcpconfig.Variables(server) {
		if slices.Contains(engines.CredentialVariables(), variable) {
			p.note("the server %q asks for %s, and is never given the model's credentials", name, variable)
		} else if !isPlaceholder(variable) {
			variables = append(variables, variable)
		}
	}
	p.asks.Variables = union(p.asks.Variables, variables)
}

// withDefaults adds to an address the defaults of its options, so that none hides where it leads.
func (p *Plugin) withDefaults(address string) string {
	for _, name := range mcpconfig.Variables(spec.MCPServer{URL: address}) {
		if key, isOption := strings.CutPrefix(name, optionPrefix); isOption && p.Options[key].Fallback() != "" {
			address += fmt.Sprintf(" (%s is by default %s)", key, p.Options[key].Fallback())
		}
	}
	return address
}
