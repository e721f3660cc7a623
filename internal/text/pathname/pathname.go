// Package pathname works on paths as text. It never looks at the disk, so it follows no link.
package pathname

import (
	"path/filepath"
	"strings"
)

const separator = string(filepath.Separator)

// Within reports whether a clean path is dir or below it. Nothing is within "".
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	if dir == "" || !found {
		return false
	}
	return rest == "" || strings.HasPrefix(rest, separator) || strings.HasSuffix(dir, separator)
}

// Below returns path relative to dir, with forward slashes, if it is dir or below it.
func Below(dir, path string) (name string, below bool) {
	name, err := filepath.Rel(dir, path)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// CutHome returns what follows a leading ~, if the name starts at the user's home.
func CutHome(name string) (rest string, found bool) {
	if name == "~" || strings.HasPrefix(filepath.ToSlash(name), "~/") {
		return name[1:], true
	}
	return name, false
}

// Absolute returns the clean form of a name that starts at the root, at ~ or else at base.
func Absolute(name, base, userHome string) string {
	if rest, found := CutHome(name); found {
		return filepath.Join(userHome, rest)
	}
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(base, name)
}
