package scope

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/corral/corral/internal/text/pathname"
)

// OpenGitExclude reports whether a real folder is the top of a git work tree, and opens that
// repository's info/exclude, on the same terms as OpenGitignore.
func (s *Scope) OpenGitExclude(dir string) (file *os.File, isTop bool, err error) {
	gitDir := join(dir, ".git")
	info, err := os.Lstat(gitDir)
	if err != nil {
		return nil, false, err
	}
	if info.Mode().IsRegular() { // a submodule or a linked work tree
		gitDir = disk{}.pointedTo(gitDir, "gitdir:")
		if common := (disk{}).pointedTo(join(gitDir, "commondir"), ""); common != "" {
			gitDir = common
		}
	}
	actual := filepath.Join(gitDir, "info", "exclude")
	inReach := pathname.Within(gitDir, s.project.real) || s.zone(gitDir, fold(gitDir)) != outside
	if gitDir == "" || !inReach || s.Hidden(actual) {
		return nil, true, fs.ErrPermission
	}
	file, err = openRegular(Path{Real: actual})
	return file, true, err
}
