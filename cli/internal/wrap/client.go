// Package wrap starts another coding agent, the client, with its own tools off and Corral's served to it.
//
// The client's switches are not trusted to hold. It runs in a sandbox in which the project is an empty folder,
// with a private home and two ways out: the MCP server, and its model's provider. The package holds no
// policy, and all that it knows of one client is in that client's file in the clients folder.
package wrap

import (
	"embed"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

//go:embed clients/*.yaml
var clientFiles embed.FS

// Names returns the clients that can be wrapped.
func Names() []string { return []string{"claude", "codex"} }

// Client is what Corral knows of one client.
type Client struct {
	Name    string `yaml:"-"` // of its program
	Title   string `yaml:"title"`
	Package string `yaml:"package"` // on npm
	// Tested is the version that the tests run. Later patch releases are taken to have the same switches.
	Tested string `yaml:"tested"`
	// PathVariable is the environment variable that names the program, if it is not on PATH.
	PathVariable string `yaml:"pathVariable"`
	// Engine is Corral's engine for the same provider, whose environment variables give the address and the key.
	Engine string `yaml:"engine"`

	Always    settings `yaml:"always"`
	WithKey   settings `yaml:"withKey"`   // added if requests go through the relay
	WithLogin settings `yaml:"withLogin"` // added if the client signs in by itself, and reaches LoginHosts

	LoginHosts []string `yaml:"loginHosts"`
	// Seeds are files of the private home, which are written if they do not exist.
	Seeds map[string]string `yaml:"seeds"`
	// EmptyFolders appear in the project.
	EmptyFolders []string `yaml:"emptyFolders"`
	Catalog      *catalog `yaml:"catalog"`

	// Requests are the methods and paths that the relay passes on.
	Requests []string `yaml:"requests"`
	// KeyHeader carries the API key. By default the key is a bearer token.
	KeyHeader string `yaml:"keyHeader"`
	// HarmlessTools are the client's own tools that cannot be switched off, and that reach no file or program.
	HarmlessTools []string `yaml:"harmlessTools"`
}

// settings may hold {{command}} and {{args}}, which start the MCP server, and {{relay}} and {{placeholder}}.
type settings struct {
	Args    []string          `yaml:"args"`
	PassEnv []string          `yaml:"passEnv"` // the user's environment variables that the client gets
	Env     map[string]string `yaml:"env"`
	Files   map[string]string `yaml:"files"` // read-only in the sandbox; texts for the same path are joined
}

// catalog is a list of models that the client prints as JSON, and reads back from Path with some fields Set.
type catalog struct {
	Args []string       `yaml:"args"`
	Path string         `yaml:"path"`
	Set  map[string]any `yaml:"set"`
}

// Load returns the client with one of the Names.
func Load(name string) (*Client, error) {
	text, err := clientFiles.ReadFile("clients/" + name + ".yaml")
	if err != nil {
		return nil, err
	}
	client := &Client{Name: name}
	return client, yaml.Load(text, client, yaml.WithKnownFields())
}

// InstallHint says how to get the tested version.
func (c *Client) InstallHint() string {
	return fmt.Sprintf("npm install -g %s@%s", c.Package, c.Tested)
}

// knows reports whether a version is the tested one, or a later patch release of it.
func (c *Client) knows(version string) bool {
	series := c.Tested[:strings.LastIndexByte(c.Tested, '.')+1]
	first, _ := strconv.Atoi(c.Tested[len(series):])
	rest, inSeries := strings.CutPrefix(version, series)
	patch, err := strconv.Atoi(rest)
	return inSeries && err == nil && patch >= first
}
