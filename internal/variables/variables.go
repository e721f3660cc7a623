// Package variables gives a session an environment of its own, without changing the process's.
package variables

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-envparse"

	"github.com/corral/corral/internal/textfile"
)

const maxFile = 1 << 20

// Own holds the variables that take the place of the process's.
type Own map[string]string

// Lookup is like os.LookupEnv.
func (o Own) Lookup(name string) (string, bool) {
	if value, ok := o[name]; ok {
		return value, true
	}
	return os.LookupEnv(name)
}

// Load reads an env file, if path names one. The map is never nil.
func Load(path string) (Own, error) {
	if path == "" {
		return Own{}, nil
	}
	text, err := textfile.Read(path, maxFile)
	if err != nil {
		return Own{}, fmt.Errorf("the env file: %w", err)
	}
	values, err := envparse.Parse(strings.NewReader(text))
	if err == nil {
		return values, nil
	}
	line := 1
	if fault, ok := errors.AsType[*envparse.ParseError](err); ok {
		line = max(fault.Line, 1)
	}
	// The parser's own words can quote part of a value.
	return Own{}, fmt.Errorf("%s:%d: not a NAME=value line; close any quotes on the same line, and put a value with backslashes in single quotes", path, line)
}
