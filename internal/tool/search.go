package tool

import (
	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/scope"
)

// IgnoreIn is scope.Scope.IgnoreIn.
func (f *Files) IgnoreIn(above gitfile.Ignore, dir string) gitfile.Ignore {
	return f.config.Scope.IgnoreIn(above, dir)
}

// Lookalike returns a sentence on a file whose name looks like that of a missing one, or "".
func (f *Files) Lookalike(missing scope.Path) string {
	actual, hint := f.config.Scope.Lookalike(missing)
	if hint != "" {
		f.Cite(actual)
	}
	return hint
}
