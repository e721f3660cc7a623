// Package pathname works on paths as text. It never looks at the disk, so it follows no symlink.
package pathname

import (
	"iter"
	"path/filepath"
	"strings"
)

// Separator is [filepath.Separator] as a string.
const Separator = string(filepath.Separator)

// Within reports whether a clean path is dir or below it. Nothing is within "".
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	if dir == "" || !found {
		return false
	}
	return rest == "" || strings.HasPrefix(rest, Separator) || strings.HasSuffix(dir, Separator)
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

// From starts a relative path at dir. It does not clean the result, since ".." means something else after a symlink.
func From(dir, path string) string {
	if path = filepath.FromSlash(path); filepath.IsAbs(path) || strings.HasPrefix(path, Separator) {
		return path
	}
	return dir + Separator + path
}

// Child returns the path of one entry of a clean folder.
func Child(dir, name string) string { return strings.TrimSuffix(dir, Separator) + Separator + name }

// SplitRoot splits an absolute path into the root of its volume and the rest.
func SplitRoot(path string) (root, rest string) {
	path = filepath.FromSlash(path)
	volume := filepath.VolumeName(path)
	return volume + Separator, strings.TrimPrefix(path[len(volume):], Separator)
}

// Upwards yields a clean absolute path, and then each folder above it.
func Upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		top := len(filepath.VolumeName(path)) + 1
		for path != "" && yield(path) && len(path) > top {
			path = path[:max(strings.LastIndexByte(path, filepath.Separator), top)]
		}
	}
}

// Parents yields each folder above a clean absolute path, the nearest first.
func Parents(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := range Upwards(path) {
			if dir != path && !yield(dir) {
				return
			}
		}
	}
}
