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
	"github.com/corral/corral/spec"
)

const (
	manifestName    = ".claude-plugin/plugin.json"
	maxManifestSize = 1 << 20
	// MarketplaceFile lists a marketplace's plugins.
	MarketplaceFile = ".claude-plugin/marketplace.json"
)

// Plugin is what an extension's files say.
type Plugin struct {
	Name, Version, Description string

	Dir     string
	Servers map[string]spec.MCPServer
	Options map[string]Option
	Notes   []string // what Corral leaves out, and why

	texts    project.Plugin
	asks     Grants
	packages map[string]npx // by server
}

type manifest struct {
	Name, Version, Description string
	UserConfig                 map[string]Option
	MCPServers                 mcpconfig.OneOrMany[json.RawMessage]
	Skills, Commands, Agents   mcpconfig.OneOrMany[json.RawMessage]
	Hooks, LSPServers          json.RawMessage
	Metadata                   struct {
		Corral   json.RawMessage
		AgentKit json.RawMessage `json:"agent-kit"`
	}
}

// readPlugin reads a folder whose symlinks are known to stay inside it. Without a manifest it gets the given name.
// What a marketplace listed, which may be nil, adds to the manifest.
func readPlugin(dir, name string, listed json.RawMessage) (*Plugin, error) {
	var file, more manifest
	text, err := textfile.Read(filepath.Join(dir, manifestName), maxManifestSize)
	hasManifest := err == nil
	if hasManifest {
		err = mcpconfig.Explain([]byte(text), json.Unmarshal([]byte(text), &file))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", manifestName, err)
	}
	if listed != nil {
		if err := json.Unmarshal(listed, &more); err != nil {
			return nil, fmt.Errorf("its entry in the marketplace: %w", mcpconfig.Explain(listed, err))
		}
		file.add(more)
	}
	plugin := &Plugin{
		Name: cmp.Or(file.Name, name), Version: file.Version, Description: file.Description, Dir: dir,
		Servers: map[string]spec.MCPServer{}, Options: file.UserConfig, packages: map[string]npx{},
	}
	hasParts := plugin.isSkill() || slices.ContainsFunc([]string{mcpconfig.FileName, "skills", "commands", "agents"}, plugin.has)
	if !hasManifest && listed == nil && !hasParts {
		return nil, plugin.notAPlugin()
	}
	if err := errors.Join(CheckName(plugin.Name), plugin.readAsks(file), plugin.readServers(file.MCPServers)); err != nil {
		return nil, err
	}
	// Several entries may divide the skills of their marketplace's own folder between them.
	plugin.findTexts(file, len(more.Skills) > 0 && plugin.has(MarketplaceFile))
	if file.Hooks != nil || plugin.has("hooks/hooks.json") {
		plugin.note("its hooks never run")
	}
	if file.LSPServers != nil || plugin.has(".lsp.json") {
		plugin.note("its language servers never run")
	}
	if plugin.has("output-styles") {
		plugin.note("its output styles are not used")
	}
	return plugin, nil
}

// add takes in a marketplace's entry, whose name is the one that the user asked for.
func (m *manifest) add(entry manifest) {
	m.Name = cmp.Or(entry.Name, m.Name)
	m.Version, m.Description = cmp.Or(m.Version, entry.Version), cmp.Or(m.Description, entry.Description)
	m.MCPServers, m.Skills = append(m.MCPServers, entry.MCPServers...), append(m.Skills, entry.Skills...)
	m.Commands, m.Agents = append(m.Commands, entry.Commands...), append(m.Agents, entry.Agents...)
	// Of these it matters only whether there are any.
	m.Hooks, m.LSPServers = append(m.Hooks, entry.Hooks...), append(m.LSPServers, entry.LSPServers...)
	if m.UserConfig == nil {
		m.UserConfig = entry.UserConfig
	}
}

func (p *Plugin) findTexts(file manifest, onlyListedSkills bool) {
	p.texts = project.Plugin{
		Name: p.Name, Dir: p.Dir, Skills: p.paths("skills", file.Skills),
		Commands:  append([]string{"commands"}, p.paths("commands", file.Commands)...),
		Subagents: append([]string{"agents"}, p.paths("agents", file.Agents)...),
	}
	switch {
	case onlyListedSkills:
	case p.isSkill() && !p.has("skills"):
		p.texts.Skills = append([]string{"."}, p.texts.Skills...)
	default:
		p.texts.Skills = append([]string{"skills"}, p.texts.Skills...)
	}
}

// isSkill reports whether the folder is itself one skill.
func (p *Plugin) isSkill() bool {
	entries, _ := os.ReadDir(p.Dir)
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), "SKILL.md") })
}

func (p *Plugin) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

func (p *Plugin) has(name string) bool {
	_, err := os.Stat(filepath.Join(p.Dir, name))
	return err == nil
}

// notAPlugin points to the plugins below a folder.
func (p *Plugin) notAPlugin() error {
	if p.has(MarketplaceFile) {
		return errors.New("the source is a marketplace: add it with `corral extension marketplace add`, and then install NAME@MARKETPLACE")
	}
	var found []string
	for _, pattern := range []string{"*/" + manifestName, "*/*/" + manifestName, "*/SKILL.md"} {
		matches, _ := fs.Glob(os.DirFS(p.Dir), pattern) // the pattern is well formed
		for _, match := range matches[:min(len(matches), 50)] {
			found = append(found, strings.TrimSuffix(strings.TrimSuffix(match, "/SKILL.md"), "/"+manifestName))
		}
	}
	if len(found) > 0 {
		return fmt.Errorf("the source holds plugins but is not one: choose with --path among %s", strings.Join(found, ", "))
	}
	return fmt.Errorf("the source is not a plugin: it has no %s, %s, SKILL.md, skills, commands or agents", manifestName, mcpconfig.FileName)
}

// paths returns the paths that a key of the manifest names, leaving out those that are not in the plugin.
func (p *Plugin) paths(key string, entries []json.RawMessage) []string {
	var paths []string
	for _, entry := range entries {
		var written string
		if json.Unmarshal(entry, &written) != nil {
			p.note("%s that are written inside the manifest are left out", key)
			continue
		}
		clean := filepath.Clean(strings.TrimPrefix(written, "${"+rootVariable+"}/"))
		if !filepath.IsLocal(clean) || !p.has(clean) {
			p.note("%s names %s, which is not in the plugin", key, written)
			continue
		}
		paths = append(paths, clean)
	}
	return union(paths)
}

func (p *Plugin) readAsks(file manifest) error {
	var kit struct{ ReadOnlyTools []string } // its other keys are for another program
	if file.Metadata.AgentKit != nil && json.Unmarshal(file.Metadata.AgentKit, &kit) != nil {
		p.note("metadata.agent-kit.readOnlyTools is left out: it is not a list of names")
		kit.ReadOnlyTools = nil
	}
	p.asks.ReadOnlyTools = kit.ReadOnlyTools
	metadata := file.Metadata.Corral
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
	p.asks.Reach = asks.Reach
	if asks.ReadOnlyTools != nil {
		p.asks.ReadOnlyTools = asks.ReadOnlyTools
	}
	return nil
}
