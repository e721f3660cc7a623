package engine

import (
	"context"

	"github.com/corral/corral/internal/confine/program"
)

// Kind is what an engine declares of itself. Package engines has the table of them.
type Kind struct {
	Name     string
	Provider Provider
	// Paths are the environment variables that the engine reads besides its provider's. They are not masked.
	Paths []string
	// New checks the configuration. It asks no server and starts no program.
	New func(Config) (Engine, error)
	// NewSearch is nil for an engine that cannot search the web.
	NewSearch func(Config) (Search, error)
}

// Search runs one web search. What it returns has the usage even when there is an error.
type Search func(context.Context, Query) (Found, error)

// Config is all that an engine is given. It reads no environment variable that it did not declare.
type Config struct {
	Endpoint Endpoint
	Paths    map[string]string // the values of Kind.Paths
	Model    func(name string) Model
	Project  string         // the folder that the agent works in
	Programs program.Finder // finds any program that the engine starts
	Warn     func(string)
}

// Provider names the environment variables that say where a model is and how to sign in.
type Provider struct {
	DefaultURL, DefaultModel string
	// URL names the server's address.
	URL string
	// Key, Headers and Others name credentials. Each is masked, and withheld from commands and servers.
	Key     string
	Headers string // its value has one "Name: value" on each line
	Others  []string
}

// Credentials returns the names of the environment variables that hold credentials.
func (p Provider) Credentials() []string { return append([]string{p.Key, p.Headers}, p.Others...) }
