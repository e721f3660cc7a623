// Package mcpconfig reads the servers of a .mcp.json file and fills in their variables.
package mcpconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corral/corral/internal/text/textfile"
)

// FileName is the file's name in a project or a plugin.
const FileName = ".mcp.json"

const (
	maxFileSize = 256 << 10
	// MaxServers is the most that one file, or one plugin, may have.
	MaxServers = 100
)

// Server is a program to start or an address to call.
type Server struct {
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Config is the usable servers of a file, and notes on the rest of it.
type Config struct {
	Servers map[string]Server
	Notes   []string
}

// Names returns the servers' names in order.
func (c Config) Names() []string { return slices.Sorted(maps.Keys(c.Servers)) }

// Read parses a file.
func Read(path string) (Config, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return Config{}, err
	}
	config, err := Parse([]byte(text))
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

// Parse reads servers by name, with or without "mcpServers" around them.
func Parse(data []byte) (Config, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return Config{}, nil
	}
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(data, &entries); err != nil {
		return Config{}, Explain(data, err)
	}
	if wrapped, found := entries["mcpServers"]; found {
		entries = nil
		if json.Unmarshal(wrapped, &entries) != nil {
			return Config{}, errors.New("mcpServers must be an object that holds the servers by name")
		}
	}
	delete(entries, "$schema")
	if len(entries) > MaxServers {
		return Config{}, fmt.Errorf("it has more than the limit of %d servers", MaxServers)
	}
	config := Config{Servers: map[string]Server{}}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		config.add(name, entries[name])
	}
	return config, nil
}

func (c *Config) add(name string, data json.RawMessage) {
	var entry struct {
		Server
		Type     string
		Disabled bool
	}
	var keys map[string]json.RawMessage
	err := errors.Join(json.Unmarshal(data, &entry), json.Unmarshal(data, &keys))
	switch {
	case err != nil:
		err = Explain(data, err)
	case entry.Disabled:
		return
	case !slices.Contains([]string{"", "stdio", "http", "streamable-http"}, strings.ToLower(entry.Type)):
		err = fmt.Errorf("its type is %q, and Corral speaks stdio and http", entry.Type)
	case (entry.Command == "") == (entry.URL == ""):
		err = errors.New("it needs either a command or a url")
	}
	if err != nil {
		c.Notes = append(c.Notes, fmt.Sprintf("the server %q is left out: %v", name, err))
		return
	}
	c.Servers[name] = entry.Server
	known := []string{"command", "args", "env", "cwd", "url", "headers", "type", "disabled", "description"}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(known, strings.ToLower(key)) {
			c.Notes = append(c.Notes, fmt.Sprintf("the key %q of the server %q has no effect in Corral", key, name))
		}
	}
}

// Explain rewords an error from decoding data for the person who wrote it.
func Explain(data []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), syntax)
	}
	kind, ok := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !ok:
		return err
	case kind.Field == "":
		return fmt.Errorf("it must be an object, not a JSON %s", kind.Value)
	}
	return fmt.Errorf("%s holds a JSON %s where it cannot", strings.TrimPrefix(kind.Field, "Server."), kind.Value)
}
