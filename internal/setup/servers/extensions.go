package servers

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/extension"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/mcp"
)

func (p *Plan) addExtensions(of extension.Scope) {
	list, err := p.config.Extensions.List(of)
	if err != nil {
		p.warn("The %s's extensions are off: %v.", of, err)
	}
	for _, installed := range list {
		if installed.Disabled {
			p.Secrets = append(p.Secrets, installed.Secrets()...)
			continue
		}
		if err := p.addExtension(installed); err != nil {
			p.warn("The %s's extension %s is off: %v.", of, installed.Name, err)
			p.Secrets = append(p.Secrets, installed.Secrets()...)
		}
		// This keeps the names of the servers that are off. Those that are on came first.
		if of == extension.ForAgent {
			p.taken = append(p.taken, installed.Claims(nil)...)
		}
	}
}

func (p *Plan) addExtension(installed extension.Extension) error {
	c := p.config
	if slices.ContainsFunc(p.Plugins, func(other project.Plugin) bool { return strings.EqualFold(other.Name, installed.Name) }) {
		return fmt.Errorf("another extension named %s is in use", installed.Name)
	}
	permissions, err := installed.Needs()
	if err != nil {
		return err
	}
	if c.Ledger.Found && installed.Scope == extension.ForAgent {
		permissions = append(permissions, installed.Permission())
	}
	if err := c.Ledger.Require(permissions); err != nil {
		return err
	}
	launch, err := installed.Prepare(c.sharedVariable)
	if err != nil {
		return err
	}
	p.Secrets, p.Warnings = append(p.Secrets, launch.Secrets...), append(p.Warnings, launch.Warnings...)
	p.Plugins = append(p.Plugins, launch.Texts)
	if len(launch.Ready) > 0 {
		p.writable = slices.Concat(p.writable, []string{installed.DataDir()}, launch.Reach.WriteDirs)
	}
	for _, own := range slices.Sorted(maps.Keys(launch.Ready)) {
		p.add(planned{
			Server: mcp.Server{
				MCPServer: launch.Ready[own], Name: installed.ServerName(own), Origin: tool.Extension, Owner: "the extension " + installed.Name,
				Pin: func(hashes map[string]string) (map[string]string, error) { return installed.Pin(own, hashes) },
			},
			confine: func(server *mcp.Server, _ *scope.Scope, folders scope.Config) error {
				return c.confineExtension(server, installed, launch.Reach, folders)
			},
		}, launch.Identity(own))
	}
	return nil
}

// CreateFolders makes the folders that extensions' servers write.
func (p *Plan) CreateFolders() (warnings []string) {
	for _, dir := range p.writable {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			warnings = append(warnings, fmt.Sprintf("A folder that an extension writes could not be made: %v.", err))
		}
	}
	return warnings
}
