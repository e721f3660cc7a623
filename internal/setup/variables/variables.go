// Package variables gives a session its own environment variables, without changing the process's environment.
package variables

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-envparse"

	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/text/textfile"
)

const maxFile = 1 << 20

// Own holds the environment variables that take the place of the process's.
type Own struct {
	Values map[string]string
	// Only hides the process's environment variables, but for the few that any child gets. They are the
	// operator's, and a tenant who lacks a token must not act with that one.
	Only bool
}

// Lookup is like os.LookupEnv.
func (o Own) Lookup(name string) (string, bool) {
	if value, ok := o.Values[name]; ok {
		return value, true
	}
	if o.Only && !slices.Contains(sandbox.SystemEnv(), name+"="+os.Getenv(name)) {
		return "", false
	}
	return os.LookupEnv(name)
}

// Missing says why Lookup did not find an environment variable, as the rest of a sentence about it.
func Missing(name string) string {
	if _, inProcess := os.LookupEnv(name); inProcess {
		return "is the process's, which a session with Secrets or a Tenant does not get; put it in the session's Secrets or env file"
	}
	return "is not set"
}

// Load reads an env file, if path names one. The map is never nil.
func Load(path string) (map[string]string, error) {
	if path == "" {
		return map[string]string{}, nil
	}
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return map[string]string{}, fmt.Errorf("the env file: %w", err)
	}
	values, err := envparse.Parse(strings.NewReader(quoteBareValues(text)))
	if err == nil {
		return values, nil
	}
	line := 1
	if fault, ok := errors.AsType[*envparse.ParseError](err); ok {
		line = max(fault.Line, 1)
	}
	// The parser's own words can quote part of a value.
	return map[string]string{}, fmt.Errorf("%s:%d: not a NAME=value line; close any quotes on the same line, and put a value with backslashes in single quotes", path, line)
}

// quoteBareValues makes a value without quotes stand for itself, up to a comment after a space.
// The parser would end it at any # and drop quotes inside it, and the rest of a secret would go unmasked.
func quoteBareValues(text string) string {
	var quoted strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		name, value, found := strings.Cut(line, "=")
		value, _, _ = strings.Cut(strings.ReplaceAll(value, "\t#", " #"), " #")
		if value = strings.TrimSpace(value); found && strings.IndexAny(value, `"'`) != 0 {
			line = name + "='" + strings.ReplaceAll(value, "'", `'"'"'`) + "'"
		}
		quoted.WriteString(line + "\n")
	}
	return quoted.String()
}
