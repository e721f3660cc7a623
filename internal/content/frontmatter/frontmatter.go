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
	value := append(entries(header, key), "")[0]
	unclosed := strings.IndexAny(value, "[{") == 0 && !strings.ContainsAny(value, "]}")
	plain := strings.Join(strings.Fields(value), " ")
	if !unclosed && strings.IndexAny(value, `"'|>`) != 0 {
		return plain, nil
	}
	var parsed struct{ Value string }
	if err := yaml.Load([]byte("value: "+value+"\n"), &parsed); err != nil {
		if opensWithQuotation := strings.IndexAny(value, `"'`) == 0 && strings.Contains(value[1:], value[:1]); opensWithQuotation {
			return plain, nil
		}
		return "", fmt.Errorf("the %s in its front matter is not valid YAML: check the quotes, the brackets and the indentation", key)
	}
	return strings.TrimSpace(parsed.Value), nil
}

// entries returns what follows the colon wherever the key stands, with the lines below that belong to it.
func entries(header, key string) (values []string) {
	margin, inEntry := -1, false
	var value strings.Builder
	for line := range strings.Lines(header) {
		text := strings.TrimLeft(line, " \t")
		indent := len(line) - len(text)
		isBlank, isComment := strings.TrimSpace(text) == "", strings.HasPrefix(text, "#")
		if margin < 0 && !isBlank && !isComment {
			margin = indent
		}
		// YAML lets the items of a list stand at the margin.
		isIndented := margin >= 0 && indent > margin
		continues := isBlank || isIndented || strings.HasPrefix(text, "-")
		switch {
		case continues && inEntry:
			value.WriteString(line)
		case !continues && !isComment:
			if inEntry {
				values = append(values, strings.TrimSpace(value.String()))
			}
			name, rest, _ := strings.Cut(text, ":")
			inEntry = strings.EqualFold(strings.Trim(name, ` "'`), key)
			value.Reset()
			value.WriteString(rest)
		}
	}
	if inEntry {
		values = append(values, strings.TrimSpace(value.String()))
	}
	return values
}
