// Package variables gives a session an environment of its own, without changing the process's.
package variables

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hashicorp/go-envparse"

	"github.com/corral/corral/internal/text/textfile"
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
	values, err := envparse.Parse(strings.NewReader(quoteBareValues(text)))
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
