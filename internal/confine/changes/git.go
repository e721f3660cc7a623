package changes

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
)

// maxGitFileBytes is the most that is read of an index or of packed refs. It is some two million entries.
const maxGitFileBytes = 256 << 20

// gitFolder returns the .git that a path is, or is in, or "".
func gitFolder(path string) string {
	const name = separator + ".git"
	if i := strings.Index(path+separator, name+separator); i >= 0 {
		return path[:i+len(name)]
	}
	return ""
}

// isGitFile reports whether a path is the file with this name at the top of the git
// directory of a repository, a linked work tree or a submodule.
func isGitFile(path, name string) bool {
	if filepath.Base(path) != name || gitFolder(path) == "" {
		return false
	}
	inner := filepath.ToSlash(path[len(gitFolder(path)):])
	nested := strings.HasPrefix(inner, "/worktrees/") || strings.HasPrefix(inner, "/modules/")
	return inner == "/"+name || (nested && !strings.Contains(inner, "/refs/") && !strings.HasSuffix(inner, "/logs/"+name))
}

func isGitIndex(path string) bool { return isGitFile(path, "index") }

// sameStaged reports whether two states of git's index have the same entries.
func (s State) sameStaged(other State) bool { return s.Staged != "" && s.Staged == other.Staged }

// refreshesIndex reports whether a change only renews the stat data that git's index caches, as `git status` does.
func (c *Change) refreshesIndex() bool { return c.Before.sameStaged(c.After) }

// readGitFile returns nil for a file that is missing or cannot be read.
func readGitFile(path string) []byte {
	data, err := realpath.Disk{}.Read(path, maxGitFileBytes)
	if err != nil {
		return nil
	}
	return data
}

// stagedIn returns the fingerprint of the entries of the index at a path, or "" if they cannot be parsed.
func stagedIn(index string, read func(path string) []byte) string {
	staging, ok := gitfile.ReadStaging(read(index), func(name string) []byte { return read(filepath.Join(filepath.Dir(index), name)) })
	if !ok {
		return ""
	}
	return staging.Fingerprint()
}

// headOf returns a hash that changes whenever another commit is checked out in a git directory.
func headOf(gitDir string, read func(path string) []byte) string {
	head := bytes.TrimSpace(read(filepath.Join(gitDir, "HEAD")))
	ref, isSymbolic := strings.CutPrefix(string(head), "ref: ")
	if !isSymbolic || !fs.ValidPath(ref) {
		return hashOf(head)
	}
	common := commonDirOf(gitDir, read)
	if commit := read(filepath.Join(common, ref)); commit != nil {
		return hashOf(bytes.TrimSpace(commit))
	}
	for line := range bytes.Lines(read(filepath.Join(common, "packed-refs"))) {
		if commit, found := bytes.CutSuffix(line, []byte(" "+ref+"\n")); found {
			return hashOf(commit)
		}
	}
	// The branch has no commit yet, or the refs are in a reftable, whose list of tables changes with every ref.
	return hashOf(read(filepath.Join(common, "reftable", "tables.list")))
}

// commonDirOf returns the git directory that holds the branches, which differs only for a linked work tree.
func commonDirOf(gitDir string, read func(path string) []byte) string {
	return pointedTo(gitDir, read(filepath.Join(gitDir, "commondir")))
}

// pointedTo returns the path that one of git's pointer files names, or the folder itself if there is no such file.
func pointedTo(folder string, pointer []byte) string {
	path := filepath.FromSlash(string(bytes.TrimSpace(pointer)))
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

// workTreeOf returns a folder that holds the work tree of a git directory. For a submodule, that is the superproject's.
func workTreeOf(gitDir string) string {
	if pointer := readGitFile(filepath.Join(gitDir, "gitdir")); pointer != nil {
		return filepath.Dir(pointedTo(gitDir, pointer))
	}
	return filepath.Dir(gitFolder(gitDir))
}

// addsGitStorage reports whether a change makes an object or a shared index in a .git folder.
func (c *Change) addsGitStorage() bool {
	return c.Before.Kind == Absent && gitFolder(c.Path) != "" && isGitStorage(c.Path)
}

// isGitStorage reports whether a path in a .git folder is an object or a shared index. A commit,
// a stash or an index that the user has made since may refer to either.
func isGitStorage(path string) bool {
	inner := path[len(gitFolder(path)):] + separator
	isRef := strings.Contains(inner, separator+"refs"+separator) // a branch may be called objects/x
	return (strings.Contains(inner, separator+"objects"+separator) && !isRef) || strings.HasPrefix(filepath.Base(path), gitfile.SharedIndexPrefix)
}
