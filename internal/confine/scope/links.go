package scope

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	maxLinks = 40 // followed for one path, as on Linux
	// maxControlEntries bounds the search for links in a control folder, which may hold whole work trees.
	maxControlEntries = 2000
)

// Real returns the absolute path with every link followed, dangling ones too. The part
// that does not exist, or cannot be looked at, stays as it is written.
func Real(path string) (string, error) {
	if !filepath.IsAbs(path) {
		var err error
		if path, err = filepath.Abs(path); err != nil {
			return "", err
		}
	}
	return followLinks(path, disk{}.readLink)
}

// followLinks resolves an absolute path name by name.
func followLinks(path string, readLink func(string) (target string, isLink bool)) (string, error) {
	actual, rest := splitTop(path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, separator)
		next := filepath.Join(actual, name)
		target, isLink := readLink(next)
		if !isLink {
			actual = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s: too many links, or a loop of them", path)
		}
		target = filepath.FromSlash(target)
		if strings.HasPrefix(target, separator) && !filepath.IsAbs(target) {
			target = filepath.VolumeName(actual) + target
		}
		if filepath.IsAbs(target) {
			actual, target = splitTop(target)
		}
		rest = target + separator + rest
	}
	return longName(actual), nil
}

// follow is Real, but leaves a loop as it is named: it is judged by that name, and
// then fails to open because a link is on the way.
func follow(path string) string {
	actual, err := Real(path)
	if err != nil {
		return filepath.Clean(path)
	}
	return actual
}

// splitTop parts an absolute path into the top of its volume and the rest.
func splitTop(path string) (top, rest string) {
	path = filepath.FromSlash(path)
	volume := filepath.VolumeName(path)
	return volume + separator, strings.TrimPrefix(path[len(volume):], separator)
}

// linksBelow lists the links in a folder, the shallowest first.
func linksBelow(dir string) (links []string) {
	for queue, seen := []string{dir}, 0; len(queue) > 0 && seen < maxControlEntries; queue = queue[1:] {
		entries, _ := os.ReadDir(queue[0]) // a file, or nothing at all, has no links below it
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
