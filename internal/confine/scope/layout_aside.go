package scope

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// SetAside renames the control files that have appeared since the layout was made. No mount
// can guard a name that does not exist. It returns a sentence for the person on each.
func (l *Layout) SetAside() (notices []string) {
	if len(l.modes) == 0 {
		return nil // there was no folder to create one in
	}
	l.reopen()
	for _, resolved := range slices.Concat(l.absent, l.respelledControls()) {
		from, to, err := l.setAside(resolved)
		const why = "it would set an agent's rights, or run later outside the sandbox"
		if err != nil {
			notices = append(notices, fmt.Sprintf("A command may have created %s, which could not be moved aside (%v). Check it: %s.", l.scope.Display(resolved), err, why))
		} else if from != "" {
			notices = append(notices, fmt.Sprintf("A command created %s. It was moved to %s, since %s.", l.scope.Display(from), l.scope.Display(to), why))
		}
	}
	return notices
}

// respelledControls returns the new entries at the project's root that are a control file in any letter case.
func (l *Layout) respelledControls() (found []string) {
	project := l.scope.project.real
	if l.RightAt(project) != ReadWrite {
		return nil
	}
	entries, _ := os.ReadDir(project)
	for _, entry := range entries {
		resolved := join(project, entry.Name())
		if _, isControl := l.scope.control[fold(resolved)]; isControl && l.RightAt(resolved) == ReadWrite && !slices.Contains(l.absent, resolved) {
			found = append(found, resolved)
		}
	}
	return found
}

// setAside renames a path if it exists, or else a link that has appeared on the way to it.
func (l *Layout) setAside(resolved string) (from, to string, err error) {
	top := resolved
	for l.Places[top].Right != ReadWrite {
		top = filepath.Dir(top)
	}
	// Another command may be swapping folders for links, so nothing is done outside top.
	root, err := os.OpenRoot(top)
	if err != nil {
		return "", "", err
	}
	defer root.Close()
	dir := "."
	for name := range strings.SplitSeq(resolved[len(top)+1:], separator) {
		path := filepath.Join(dir, name)
		info, err := root.Lstat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return "", "", nil
		case err != nil:
			return "", "", err
		case join(top, path) == resolved || info.Mode()&fs.ModeSymlink != 0:
			aside := path + ".set-aside-" + strings.ToLower(rand.Text()[:6])
			return join(top, path), join(top, aside), root.Rename(path, aside)
		case !info.IsDir():
			return "", "", nil
		}
		dir = path
	}
	return "", "", nil
}

// watch notes the modes of a folder in which a control file could appear, and of the writable ones above it.
func (l *Layout) watch(resolved string) {
	for dir := range upwards(resolved) {
		if _, known := l.modes[dir]; known || l.RightAt(dir) != ReadWrite {
			continue
		}
		if info, err := os.Lstat(dir); err == nil && info.IsDir() {
			l.modes[dir] = info.Mode()
		}
	}
}

// reopen gives back the owner's rights over a watched folder, if a command took them to keep a file in place.
func (l *Layout) reopen() {
	for _, dir := range slices.Sorted(maps.Keys(l.modes)) {
		owner := l.modes[dir] & 0o700
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && info.Mode()&owner != owner {
			_ = os.Chmod(dir, info.Mode()|owner) // if this fails, so does the move, which is reported
		}
	}
}
