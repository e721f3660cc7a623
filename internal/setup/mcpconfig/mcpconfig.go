// Package mcpconfig reads the servers of a .mcp.json file and fills in their environment variables.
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
	"github.com/corral/corral/spec"
)

// FileName is the file's name in a project or a plugin.
const FileName = ".mcp.json"

const (
	maxFileSize = 256 << 10
	// MaxServers is the most that one file, or one plugin, may have.
	MaxServers = 100
)

// Config is the usable servers of a file, and notes on the rest of it.
type Config struct {
	Servers map[string]spec.MCPServer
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
	config := Config{Servers: map[string]spec.MCPServer{}}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := config.add(name, entries[name]); err != nil {
			config.note("the server %q is left out: %v", name, Explain(entries[name], err))
		}
	}
	return config, nil
}

func (c *Config) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

func (c *Config) add(name string, data json.RawMessage) error {
	var entry struct {
		spec.MCPServer
		Type     string
		Disabled bool
		OAuth    json.RawMessage `json:"oauth"`
	}
	// The file may be a stranger's, so a key of the agent file counts in it only if it is listed here.
	ignored, err := decodeKeys(data, &entry, "command", "args", "env", "cwd", "url", "headers", "oauth",
		"readOnlyTools", "startTimeout", "type", "disabled", "description")
	switch {
	case err != nil || entry.Disabled:
		return err
	case !slices.Contains([]string{"", "stdio", "http", "streamable-http"}, strings.ToLower(entry.Type)):
		return fmt.Errorf("its type is %q, and Corral speaks stdio and http", entry.Type)
	case (entry.Command == "") == (entry.URL == ""):
		return errors.New("it needs either a command or a url")
	}
	for _, key := range ignored {
		c.note("the key %q of the server %q has no effect in Corral", key, name)
	}
	// Some programs take true here, for a sign-in with no settings.
	if bytes.HasPrefix(entry.OAuth, []byte("{")) {
		entry.MCPServer.OAuth = c.readOAuth(name, entry.OAuth)
	}
	c.Servers[name] = entry.MCPServer
	return nil
}

// readOAuth never costs the server, which may well work without these settings.
func (c *Config) readOAuth(server string, data json.RawMessage) spec.OAuth {
	var entry struct {
		spec.OAuth
		Scopes OneOrMany[string] `json:"scopes"`
	}
	ignored, err := decodeKeys(data, &entry, "clientId", "clientSecret", "callbackPort", "scopes")
	if err != nil {
		c.note("the oauth key of the server %q is left out: %v", server, Explain(data, err))
		return spec.OAuth{}
	}
	for _, key := range ignored {
		c.note("the key %q of the server %q has no effect in Corral", "oauth."+key, server)
	}
	entry.OAuth.Scopes = slices.Collect(strings.FieldsSeq(strings.Join(entry.Scopes, " ")))
	return entry.OAuth
}

// decodeKeys decodes only the known keys of an object, in any letter case, and returns the others.
func decodeKeys(data []byte, into any, known ...string) (ignored []string, err error) {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(data, &keys); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key) }) {
			ignored = append(ignored, key)
			delete(keys, key)
		}
	}
	kept, _ := json.Marshal(keys) // all of it came from JSON
	return ignored, json.Unmarshal(kept, into)
}

// OneOrMany is a list that may be written as its only item.
type OneOrMany[T any] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *OneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && string(data) != "null" {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// Explain rewords an error from decoding data for the user who wrote it.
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
	field := strings.TrimPrefix(strings.TrimPrefix(kind.Field, "MCPServer."), "OAuth.")
	return fmt.Errorf("%s holds a JSON %s where it cannot", field, kind.Value)
}
