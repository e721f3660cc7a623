// Package realpath resolves symlinks, and opens files without following any.
//
// A real path is an absolute path with no symlink in it. Corral judges the real path of a file, and
// then opens that path with this package, so a symlink that appears in between makes the open fail.
// Nothing here checks a permission: that is the job of package scope.
package realpath

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/text/pathname"
)

const (
	maxLinks = 40 // followed for one path, as on Linux
	// maxControlEntries bounds the search for symlinks in a control folder, which may hold whole work trees.
	maxControlEntries = 2000
)

// Resolve returns the absolute path with every symlink followed, dangling ones too. The part
// that does not exist, or cannot be looked at, stays as it is written.
func Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		var err error
		if path, err = filepath.Abs(path); err != nil {
			return "", err
		}
	}
	return followLinks(path, Disk{}.ReadLink)
}

// followLinks resolves an absolute path name by name.
func followLinks(path string, readLink func(string) (target string, isLink bool)) (string, error) {
	actual, rest := pathname.SplitRoot(path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, pathname.Separator)
		next := filepath.Join(actual, name)
		target, isLink := readLink(next)
		if !isLink {
			actual = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s: too many symlinks, or a loop of them", path)
		}
		target = filepath.FromSlash(target)
		if strings.HasPrefix(target, pathname.Separator) && !filepath.IsAbs(target) {
			target = filepath.VolumeName(actual) + target
		}
		if filepath.IsAbs(target) {
			actual, target = pathname.SplitRoot(target)
		}
		rest = target + pathname.Separator + rest
	}
	return longName(actual), nil
}

// Follow is like Resolve, but returns a path with a symlink loop unchanged. The path is then judged by that name,
// and fails to open because it contains a symlink.
func Follow(path string) string {
	actual, err := Resolve(path)
	if err != nil {
		return filepath.Clean(path)
	}
	return actual
}

// LinksBelow lists the symlinks in a folder, the shallowest first.
func LinksBelow(dir string) (links []string) {
	for queue, seen := []string{dir}, 0; len(queue) > 0 && seen < maxControlEntries; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // a file, or nothing at all, has no symlinks below it
		seen += len(entries)
		for _, entry := range entries {
			path := filepath.Join(queue[0], entry.Name())
			if entry.Type()&fs.ModeSymlink != 0 {
				links = append(links, path)
			} else if entry.IsDir() && entry.Name() != "worktrees" {
				queue = append(queue, path)
			}
		}
	}
	return links
}
