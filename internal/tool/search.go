package tool

import (
	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/gitignore"
	"github.com/corral/corral/internal/confine/scope"
)

// IgnoreIn is [gitignore.RulesIn].
func (f *Files) IgnoreIn(above gitfile.Ignore, dir string) gitfile.Ignore {
	return gitignore.RulesIn(f.config.Scope, above, dir)
}

// Lookalike returns a sentence on a file whose name looks like that of a missing one, or "".
func (f *Files) Lookalike(missing scope.Path) string {
	actual, hint := f.config.Scope.Lookalike(missing)
	if hint != "" {
		f.Cite(actual)
	}
	return hint
}
