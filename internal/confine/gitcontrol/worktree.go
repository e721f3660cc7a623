package gitcontrol

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// maxIndexBytes of a repository's index are read, which is some two million files.
const maxIndexBytes = 256 << 20

// WorkTree is a work tree and its git directories, as real paths.
type WorkTree struct {
	Top    string
	GitDir string
	Common string // differs from GitDir only for a linked work tree
}

// WorkTreeAt reports whether a real folder is the top of a work tree, and finds its git directories.
func WorkTreeAt(dir string) (tree WorkTree, isTop bool) {
	tree = WorkTree{Top: dir, GitDir: pathname.Child(dir, ".git")}
	switch (realpath.Disk{}).Kind(tree.GitDir) {
	case realpath.Absent:
		return tree, false
	case realpath.Link:
		tree.GitDir = realpath.Follow(tree.GitDir)
	case realpath.File:
		tree.GitDir = pointedTo(realpath.Disk{}, tree.GitDir, "gitdir:")
	}
	if tree.GitDir == "" {
		return tree, false
	}
	tree.Common = cmp.Or(pointedTo(realpath.Disk{}, pathname.Child(tree.GitDir, "commondir"), ""), tree.GitDir)
	return tree, true
}

// IsRepository reports whether git would accept the work tree's git directory.
func (w WorkTree) IsRepository() bool { return w.IsRepositoryOn(realpath.Disk{}) }

// IsRepositoryOn is IsRepository for another state of the disk.
func (w WorkTree) IsRepositoryOn(disk realpath.Disk) bool { return isGitDir(disk, w.GitDir) }

// Setting returns a value from the repository's own config file, or "".
func (w WorkTree) Setting(key string) string { return w.SettingOn(realpath.Disk{}, key) }

// SettingOn is Setting for another state of the disk.
func (w WorkTree) SettingOn(disk realpath.Disk, key string) string {
	content, _ := disk.Read(pathname.Child(w.Common, "config"), maxGitFileBytes)
	settings, _ := gitfile.ParseConfig(content)
	return gitfile.Last(settings, key)
}

// ReadIndex reads an index file of the work tree. One that is missing or unreadable has no entries.
func (w WorkTree) ReadIndex(actual string) gitfile.Index {
	content, _ := realpath.Disk{}.Read(actual, maxIndexBytes)
	return gitfile.Index{Data: content, SHA256: w.Setting("extensions.objectformat") == "sha256"}
}

// LinkedFrom returns the real path of the .git file that the git directory of a linked work tree points back to, or "".
func LinkedFrom(gitDir string) string {
	return pointedTo(realpath.Disk{}, pathname.Child(gitDir, "gitdir"), "")
}

// IsRepositoryMark reports whether a folder that has an entry of this name may be a work tree or a git directory.
func IsRepositoryMark(name string) bool { return name == "HEAD" || strings.EqualFold(name, ".git") }

// isGitDir reports whether git would take a folder for a git directory.
func isGitDir(disk realpath.Disk, dir string) bool {
	has := func(name string) bool { return disk.Kind(pathname.Child(dir, name)) != realpath.Absent }
	return has("HEAD") && (has("commondir") || (has("objects") && has("refs")))
}

// pointedTo returns the real path that a one-line file names after prefix, or "".
func pointedTo(disk realpath.Disk, file, prefix string) string {
	content, _ := disk.Read(file, maxGitFileBytes)
	target := pointerTarget(content, prefix)
	if target == "" {
		return ""
	}
	actual, _ := disk.Trace(pathname.From(filepath.Dir(file), target))
	return actual
}

// pointerTarget reads a file such as commondir as git does: spaces at the end belong to the name, and a NUL ends it.
func pointerTarget(content []byte, prefix string) string {
	text, _, _ := strings.Cut(strings.TrimRight(string(content), "\r\n"), "\x00")
	if prefix != "" {
		prefix += " "
	}
	if target, found := strings.CutPrefix(text, prefix); found {
		return target
	}
	return ""
}
