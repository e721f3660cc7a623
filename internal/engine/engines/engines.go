// Package engines is the table of engines. To add one, give it a package and a row here: its
// credentials are then masked and withheld, and its name is accepted everywhere.
package engines

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/api"
	"github.com/corral/corral/internal/engine/claudecode"
	"github.com/corral/corral/internal/engine/models"
	"github.com/corral/corral/internal/engine/openai"
)

// table returns every engine, the default first.
func table() []engine.Kind {
	return []engine.Kind{api.Kind(), claudecode.Kind(), openai.Responses(), openai.Chat()}
}

func kindOf(name string) (engine.Kind, bool) {
	kinds := table()
	i := slices.IndexFunc(kinds, func(kind engine.Kind) bool { return kind.Name == name })
	return kinds[max(i, 0)], i >= 0
}

// Names returns the names of the engines.
func Names() (names []string) {
	for _, kind := range table() {
		names = append(names, kind.Name)
	}
	return names
}

// CredentialVariables returns the environment variables that hold any engine's credentials.
func CredentialVariables() (names []string) {
	for _, kind := range table() {
		names = append(names, kind.Provider.Credentials()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ChangesProvider reports whether the engine has other keys and another address than the default one.
func ChangesProvider(name string) bool {
	kind, _ := kindOf(name)
	return kind.Provider.URL != table()[0].Provider.URL
}

// Server is the host program's word on where the model is. With a URL or a key, no environment variable is used to sign in.
type Server struct {
	URL, Key string
	Client   *http.Client
}

// Wanted is what the user asks for. Any of it may be left out.
type Wanted struct {
	Engine string
	// Model is the agent's own, and Settings describe it. Override replaces the model for one session.
	Model, Override string
	Settings        engine.Settings
	Server          Server
	Sources         []engine.Source // of environment variables; earlier ones override later ones
	Project         string
	Programs        program.Finder
}

// Choice is an engine, with its server and its model. It is never changed.
type Choice struct {
	// Model is the name of the session's model.
	Model string

	kind     engine.Kind
	config   engine.Config
	settings map[string]engine.Settings // by model
	secrets  []engine.Secret
}

// Choose settles what is wanted. It asks no server and starts no program.
func Choose(wanted Wanted) (*Choice, error) {
	kind, known := kindOf(wanted.Engine)
	if !known && wanted.Engine != "" {
		return nil, fmt.Errorf("there is no engine %q; use one of %s", wanted.Engine, strings.Join(Names(), ", "))
	}
	server, endpoint := wanted.Server, kind.Provider.EndpointFrom(wanted.Sources)
	if server.URL != "" || server.Key != "" {
		// An agent file names the engine, and must not thereby choose who gets the host's key.
		if server.URL == "" && ChangesProvider(kind.Name) {
			return nil, fmt.Errorf("with the %s engine, Endpoint.Key needs Endpoint.URL too, such as %s", kind.Name, kind.Provider.DefaultURL)
		}
		endpoint = kind.Provider.EndpointFrom([]engine.Source{func(name string) (string, bool) {
			return map[string]string{kind.Provider.URL: server.URL, kind.Provider.Key: server.Key}[name], true
		}})
	}
	endpoint.Client = server.Client
	if wanted.Engine == "" && api.OnlySubscription(endpoint) {
		kind = claudecode.Kind()
	}

	c := &Choice{kind: kind, secrets: append(endpoint.Secrets(), allSecrets(wanted.Sources)...)}
	c.config = engine.Config{Endpoint: endpoint, Paths: map[string]string{}, Model: c.Known, Project: wanted.Project, Programs: wanted.Programs}
	for _, name := range kind.Paths {
		c.config.Paths[name] = engine.Lookup(name, wanted.Sources)
	}
	own := c.Instead(wanted.Model, kind.Provider.DefaultModel)
	c.Model = c.Instead(wanted.Override, own)
	if wanted.Model == "" {
		own = c.Model
	}
	c.settings = map[string]engine.Settings{own: wanted.Settings}
	return c, nil
}

// allSecrets returns the credentials of every engine in every source. One that goes unused is no less secret.
func allSecrets(sources []engine.Source) (secrets []engine.Secret) {
	for _, kind := range table() {
		for i := range sources {
			secrets = append(secrets, kind.Provider.EndpointFrom(sources[i:i+1]).Secrets()...)
		}
	}
	return secrets
}

// Name returns the engine's name.
func (c *Choice) Name() string { return c.kind.Name }

// Secrets returns the values to mask. Some may be there twice.
func (c *Choice) Secrets() []engine.Secret { return c.secrets }

// Beside returns the model that a subagent's name for one stands for, while the session runs on current.
func (c *Choice) Beside(name, current string) string { return models.Resolve(name, current) }

// Instead returns the model that the user's name for one stands for, in place of current.
func (c *Choice) Instead(name, current string) string {
	if name == "" || models.Named(current).Family == engine.Claude {
		return models.Resolve(name, current)
	}
	return models.Resolve(name, api.Kind().Provider.DefaultModel)
}

// Known returns what is known of a model without asking its server.
func (c *Choice) Known(name string) engine.Model { return models.Named(name).With(c.settings[name]) }

// New makes the engine. It asks no server and starts no program.
func (c *Choice) New(warn func(string)) (engine.Engine, error) {
	config := c.config
	config.Warn = warn
	return c.kind.New(config)
}

// NewSearch returns the engine's web search, or the reason that it has none.
func (c *Choice) NewSearch() (engine.Search, error) {
	if c.kind.NewSearch == nil {
		return nil, fmt.Errorf("the %s engine has no web search", c.kind.Name)
	}
	config := c.config
	config.Warn = func(string) {} // a search sends no media, of which the engines warn
	return c.kind.NewSearch(config)
}
