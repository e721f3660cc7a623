// Package frontmatter reads the YAML block at the top of a Markdown file.
package frontmatter

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Split separates the lines between a leading pair of "---" lines from the rest.
// If there is no such pair, body is the whole text.
func Split(text string) (header, body string, found bool) {
	first, rest, _ := strings.Cut(strings.TrimLeft(text, "\ufeff\r\n"), "\n")
	if !isFence(first) {
		return "", text, false
	}
	end := 0
	for line := range strings.Lines(rest) {
		if isFence(line) {
			return rest[:end], rest[end+len(line):], true
		}
		end += len(line)
	}
	return "", text, false
}

func isFence(line string) bool { return strings.TrimRight(line, " \t\r\n") == "---" }

// Field returns the text under a top-level key, in any letter case, or "" if there is none.
// Headers written by hand are often not YAML as a whole, so only this entry is parsed,
// and an unquoted value is taken as it stands, colons and all.
func Field(header, key string) (string, error) {
	value := entry(header, key)
	unclosed := strings.IndexAny(value, "[{") == 0 && !strings.ContainsAny(value, "]}")
	if !unclosed && strings.IndexAny(value, `"'|>`) != 0 {
		return strings.Join(strings.Fields(value), " "), nil
	}
	var parsed struct{ Value string }
	if err := yaml.Load([]byte("value: "+value+"\n"), &parsed); err != nil {
		return "", fmt.Errorf("the %s in its front matter is not valid YAML: check the quotes, the brackets and the indentation", key)
	}
	return strings.TrimSpace(parsed.Value), nil
}

// entry returns what follows the key's colon, with the indented lines below it.
func entry(header, key string) string {
	var value strings.Builder
	for line := range strings.Lines(header) {
		if value.Len() > 0 {
			if !strings.ContainsAny(line[:1], " \t\r\n") {
				break
			}
			value.WriteString(line)
		} else if name, rest, ok := strings.Cut(line, ":"); ok && strings.EqualFold(name, key) {
			value.WriteString(rest)
		}
	}
	return strings.TrimSpace(value.String())
}
