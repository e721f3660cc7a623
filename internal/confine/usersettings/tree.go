package usersettings

import (
	"fmt"

	"github.com/pelletier/go-toml/v2"
)

// filterTree returns what passes of a decoded TOML or YAML value. A nested value's key is the whole path to it.
func filterTree(f *filter, key string, value any) (any, bool) {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, child := range value {
			path := name
			if key != "" {
				path = key + "-" + name
			}
			if child, ok := filterTree(f, path, child); ok {
				kept[name] = child
			}
		}
		return kept, len(kept) > 0
	case []any:
		var kept []any
		for _, item := range value {
			item, ok := filterTree(f, key, item)
			if !ok { // part of a list of flags would mean something else
				return nil, false
			}
			kept = append(kept, item)
		}
		return kept, len(kept) > 0
	case string:
		return f.admit(key, value)
	default:
		_, ok := f.admit(key, fmt.Sprint(value))
		return value, ok
	}
}

// filterTOML returns what passes of several TOML files, as one. A later file overrides an earlier one, and its list items come first.
func (r *reader) filterTOML(f *filter, files ...string) string {
	merged := map[string]any{}
	for _, file := range files {
		var settings map[string]any
		if toml.Unmarshal([]byte(r.readFile(file)), &settings) != nil {
			r.noteUnreadable(f, file)
		} else if kept, ok := filterTree(f, "", settings); ok {
			merge(merged, kept)
		}
	}
	text, _ := toml.Marshal(merged) // it was TOML before
	return string(text)
}

func merge(old, overriding any) any {
	switch overriding := overriding.(type) {
	case map[string]any:
		if table, ok := old.(map[string]any); ok {
			for key, value := range overriding {
				table[key] = merge(table[key], value)
			}
			return table
		}
	case []any:
		if list, ok := old.([]any); ok {
			return append(overriding, list...)
		}
	}
	return overriding
}
