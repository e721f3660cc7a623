package extension

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/text/textfile"
)

const (
	manifestName    = ".claude-plugin/plugin.json"
	maxManifestSize = 1 << 20
)

// Plugin is what an extension's files say.
type Plugin struct {
	Name, Version, Description string

	Dir       string
	Servers   map[string]mcpconfig.Server
	Subagents []Subagent
	Options   map[string]Option
	Notes     []string // what Corral leaves out, and why

	skills, commands []string // places besides skills/ and commands/, from Dir
	asks             Grants
	packages         map[string]npx // by server
}

type manifest struct {
	Name, Version, Description string
	UserConfig                 map[string]Option
	MCPServers                 oneOrMany[json.RawMessage]
	Skills, Commands, Agents   oneOrMany[json.RawMessage]
	Hooks, LSPServers          json.RawMessage
	Metadata                   struct{ Corral json.RawMessage }
}

// oneOrMany is a list that may be written as its only item.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// readPlugin reads a folder whose links are known to stay inside it. Without a manifest it gets the given name.
func readPlugin(dir, name string) (*Plugin, error) {
	var file manifest
	text, err := textfile.Read(filepath.Join(dir, manifestName), maxManifestSize)
	hasManifest := err == nil
	if hasManifest {
		err = mcpconfig.Explain([]byte(text), json.Unmarshal([]byte(text), &file))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", manifestName, err)
	}
	plugin := &Plugin{
		Name: cmp.Or(file.Name, name), Version: file.Version, Description: file.Description, Dir: dir,
		Servers: map[string]mcpconfig.Server{}, Options: file.UserConfig, packages: map[string]npx{},
	}
	if !hasManifest && !slices.ContainsFunc([]string{mcpconfig.FileName, "skills", "commands", "agents"}, plugin.has) {
		return nil, plugin.notAPlugin()
	}
	if err := errors.Join(checkName(plugin.Name), plugin.readAsks(file.Metadata.Corral), plugin.readServers(file.MCPServers)); err != nil {
		return nil, err
	}
	plugin.skills, plugin.commands = plugin.places("skills", file.Skills), plugin.places("commands", file.Commands)
	plugin.readSubagents(union([]string{"agents"}, plugin.places("agents", file.Agents)))
	if file.Hooks != nil || plugin.has("hooks/hooks.json") {
		plugin.note("its hooks never run")
	}
	if file.LSPServers != nil || plugin.has(".lsp.json") {
		plugin.note("its language servers never run")
	}
	return plugin, nil
}

// Texts says where the plugin's skills and commands are.
func (p *Plugin) Texts() project.Plugin {
	return project.Plugin{Name: p.Name, Dir: p.Dir, Skills: p.skills, Commands: p.commands}
}

func (p *Plugin) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plugin) has(name string) bool {
	_, err := os.Stat(filepath.Join(p.Dir, name))
	return err == nil
}

// notAPlugin points to the plugins below a folder, as in a marketplace.
func (p *Plugin) notAPlugin() error {
	var found []string
	for _, pattern := range []string{"*/", "*/*/"} {
		matches, _ := fs.Glob(os.DirFS(p.Dir), pattern+manifestName) // the pattern is well formed
		for _, match := range matches[:min(len(matches), 50)] {
			found = append(found, strings.TrimSuffix(match, "/"+manifestName))
		}
	}
	if len(found) > 0 {
		return fmt.Errorf("the source holds plugins but is not one: choose with --path among %s", strings.Join(found, ", "))
	}
	return fmt.Errorf("the source is not a plugin: it has no %s, %s, skills, commands or agents", manifestName, mcpconfig.FileName)
}

// places returns the paths that a key of the manifest names, leaving out those that are not in the plugin.
func (p *Plugin) places(key string, entries []json.RawMessage) []string {
	var places []string
	for _, entry := range entries {
		var place string
		if json.Unmarshal(entry, &place) != nil {
			p.note("%s that are written inside the manifest are left out", key)
			continue
		}
		clean := filepath.Clean(strings.TrimPrefix(place, "${"+rootVariable+"}/"))
		if !filepath.IsLocal(clean) || !p.has(clean) {
			p.note("%s names %s, which is not in the plugin", key, place)
			continue
		}
		places = append(places, clean)
	}
	return union(places)
}

func (p *Plugin) readAsks(metadata json.RawMessage) error {
	if metadata == nil {
		return nil
	}
	var asks struct {
		ReadOnlyTools []string
		Reach
	}
	decoder := json.NewDecoder(strings.NewReader(string(metadata)))
	decoder.DisallowUnknownFields()
	if err := cmp.Or(decoder.Decode(&asks), asks.check()); err != nil {
		return fmt.Errorf("%s: metadata.corral takes the lists readOnlyTools, hosts, readDirs and writeDirs: %w", manifestName, mcpconfig.Explain(metadata, err))
	}
	p.asks = Grants{ReadOnlyTools: asks.ReadOnlyTools, Reach: asks.Reach}
	return nil
}
