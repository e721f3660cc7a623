package frontmatter

import "strings"

// Globs returns the glob patterns under a key, written one a line or with commas between them.
// The entry is not parsed as YAML, since people leave out the quotes that a leading * needs there.
func Globs(header, key string) (patterns []string) {
	value := append(entries(header, key), "")[0]
	if strings.HasPrefix(value, "[") {
		value = value[1:max(strings.LastIndex(value, "]"), 1)]
	}
	for line := range strings.Lines(value) {
		line, _, _ = strings.Cut(" "+line, " #")
		depth := 0
		isSeparator := func(r rune) bool {
			switch r {
			case '{':
				depth++
			case '}':
				depth--
			}
			return r == ',' && depth <= 0
		}
		for _, item := range strings.FieldsFunc(strings.TrimPrefix(strings.TrimSpace(line), "- "), isSeparator) {
			if pattern := strings.Trim(item, " \t\"'"); pattern != "" {
				patterns = append(patterns, pattern)
			}
		}
	}
	return patterns
}
