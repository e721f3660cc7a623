package tool

import (
	"os"

	"github.com/corral/corral/internal/confine/scope"
)

// OpenGitExclude is scope.Scope.OpenGitExclude.
func (f *Files) OpenGitExclude(dir string) (file *os.File, isTop bool, err error) {
	return f.config.Scope.OpenGitExclude(dir)
}

// Lookalike returns a sentence on a file whose name looks like that of a missing one, or "".
func (f *Files) Lookalike(missing scope.Path) string {
	actual, hint := f.config.Scope.Lookalike(missing)
	if hint != "" {
		f.Cite(actual)
	}
	return hint
}
