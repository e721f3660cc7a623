package extension

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/setup/mcpconfig"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/spec"
)

// The placeholders that stand for the extension's own things.
const (
	rootVariable = "CLAUDE_PLUGIN_ROOT"
	dataVariable = "CLAUDE_PLUGIN_DATA"
	optionPrefix = "user_config."
)

func isPlaceholder(name string) bool {
	return name == rootVariable || name == dataVariable || strings.HasPrefix(name, optionPrefix)
}

// Open reads the extension's files, once their hash is found to be the lock's.
func (e Extension) Open() (*Plugin, error) {
	if err := e.verify(); err != nil {
		return nil, err
	}
	plugin, err := e.read()
	if err != nil {
		return nil, err
	}
	// A stranger's lock could understate what the code that it names will do.
	if plugin.Name != e.Name || !slices.Equal(plugin.asks.Servers, e.Grants.Servers) || !slices.Equal(plugin.asks.URLs, e.Grants.URLs) {
		return nil, fmt.Errorf("its name or its servers are not those in the lock; review it with `corral extension update %s`", e.Name)
	}
	return plugin, nil
}

func (e Extension) read() (*Plugin, error) {
	return readPlugin(e.CodeDir(), e.Name, e.Listing.Manifest)
}

// Texts says where the plugin's skills, commands and subagents are.
func (e Extension) Texts(plugin *Plugin) project.Plugin {
	texts := plugin.texts
	texts.Replace = append(e.toolNames(), "${"+dataVariable+"}", e.DataDir())
	return texts
}

func (e Extension) verify() error {
	sum, err := hashTree(e.CodeDir())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("its files are not on this machine; fetch them with `corral extension restore`")
	case err == nil && sum != e.SHA256:
		return errors.New("its files have changed since it was installed; put them back with `corral extension restore`")
	}
	return err
}

// Launch is an extension made ready to start.
type Launch struct {
	*Plugin
	Ready    map[string]spec.MCPServer // the servers that can start, by the plugin's names, with nothing left to fill in
	Texts    project.Plugin            // with the options that are not sensitive filled in
	Reach    Reach                     // with absolute paths
	Secrets  []redact.Secret
	Warnings []string
}

// Prepare checks the extension's files and fills in its servers. It starts and creates nothing.
// Of the environment variables that lookup knows, the servers get only those that were granted.
func (e Extension) Prepare(lookup mcpconfig.Lookup) (*Launch, error) {
	plugin, err := e.Open()
	if err != nil {
		return nil, err
	}
	values, err := e.Values()
	if err != nil {
		return nil, err
	}
	launch := &Launch{Plugin: plugin, Ready: map[string]spec.MCPServer{}, Reach: e.reach().mapDirs(e.store.path)}
	launch.Secrets, launch.Texts = plugin.secrets(values), e.Texts(plugin)
	for key, option := range plugin.Options {
		if !option.Sensitive {
			launch.Texts.Replace = append(launch.Texts.Replace, "${"+optionPrefix+key+"}", cmp.Or(values[key], option.Fallback()))
		}
	}
	for _, name := range e.Grants.Servers {
		if err := launch.add(e, name, e.lookup(plugin, values, lookup)); err != nil {
			launch.Warnings = append(launch.Warnings, fmt.Sprintf("The server %s of the extension %s is off: %v.", name, e.Name, err))
		}
	}
	return launch, nil
}

func (l *Launch) add(e Extension, name string, lookup mcpconfig.Lookup) error {
	server := l.Servers[name]
	if call, found := l.packages[name]; found {
		script, err := call.script(l.Dir)
		if err != nil {
			return err
		}
		server.Command, server.Args = "node", slices.Concat([]string{script}, call.args)
	}
	server, secrets, err := mcpconfig.Expand(server, lookup)
	if err != nil {
		return err
	}
	for _, secret := range secrets {
		// The manifest says which options are secret.
		if !isPlaceholder(secret.Name) {
			l.Secrets = append(l.Secrets, secret)
		}
	}
	if server.Command != "" {
		env := map[string]string{"HOME": e.DataDir(), rootVariable: l.Dir, dataVariable: e.DataDir(), "PYTHONDONTWRITEBYTECODE": "1"}
		maps.Copy(env, server.Env)
		if server.Env = env; !filepath.IsAbs(server.Cwd) {
			server.Cwd = filepath.Join(l.Dir, server.Cwd)
		}
	}
	server.ReadOnlyTools = e.Grants.ReadOnlyTools // only those that the user was shown
	l.Ready[name] = server
	return nil
}

func (e Extension) lookup(plugin *Plugin, values map[string]string, outside mcpconfig.Lookup) mcpconfig.Lookup {
	return func(name string) (string, error) {
		key, isOption := strings.CutPrefix(name, optionPrefix)
		option, declared := plugin.Options[key]
		switch {
		case name == rootVariable:
			return plugin.Dir, nil
		case name == dataVariable:
			return e.DataDir(), nil
		case !isOption && slices.Contains(e.Grants.Variables, name):
			return outside(name)
		case !isOption:
			return "", fmt.Errorf("it asks for the environment variable %s, which it was not granted", name)
		case !declared:
			return "", fmt.Errorf("it uses the option %s, which its manifest does not declare", key)
		}
		value := cmp.Or(values[key], option.Fallback())
		if value == "" && option.Required {
			return "", fmt.Errorf("it needs a value: set one with `corral extension config %s %s`", e.Name, key)
		}
		return value, nil
	}
}
