package frontmatter

import (
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// List returns the names under a top-level key, however they are written: "Read, Grep",
// [Read, "Grep"], or one a line. What is in round brackets stays with its name.
// It returns nil only if the key is missing or blank, and an error rather than part of a list.
func List(header, key string) ([]string, error) {
	var fields map[string]any
	if yaml.Load([]byte(header), &fields) != nil {
		return looseList(header, key)
	}
	var names []string
	for name, value := range fields {
		if !strings.EqualFold(name, key) || value == nil {
			continue
		}
		items, many := value.([]any)
		if !many {
			items = []any{value}
		}
		names = append([]string{}, names...)
		for _, item := range items {
			text, isText := item.(string)
			if !isText {
				return nil, fmt.Errorf("the %s in its front matter must be a list of names", key)
			}
			names = append(names, words(text)...)
		}
	}
	return names, nil
}

// looseList reads one entry of a header that is not YAML as a whole.
func looseList(header, key string) ([]string, error) {
	values := entries(header, key)
	if len(values) > 1 {
		return nil, fmt.Errorf("its front matter has %s twice; keep one", key)
	}
	if len(values) == 0 || values[0] == "" {
		return nil, nil
	}
	names := []string{}
	for line := range strings.Lines(values[0]) {
		for _, word := range words(line) {
			if strings.HasPrefix(word, "#") {
				break
			}
			if strings.Trim(word, "-|>") != "" {
				names = append(names, word)
			}
		}
	}
	return names, nil
}

func words(text string) []string {
	depth := 0
	return strings.FieldsFunc(text, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth <= 0 && (unicode.IsSpace(r) || strings.ContainsRune(`,[]"'`, r))
	})
}

// Bool returns the truth value under a top-level key, or otherwise if there is none.
func Bool(header, key string, otherwise bool) bool {
	value, _ := Field(header, key)
	value, _, _ = strings.Cut(value, " #")
	switch strings.ToLower(value) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	return otherwise
}
