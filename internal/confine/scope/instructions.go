package scope

import (
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// IsThirdParty reports whether a real file lies where a project keeps what others wrote: in installed
// dependencies, the sources or the wiki, or untracked in a folder that git ignores.
func (s *Scope) IsThirdParty(actual string) bool {
	folded := pathname.Fold(actual)
	if s.outsideDependencies(folded) != folded || pathname.Within(folded, s.sources.folded) || pathname.Within(folded, s.knowledge.folded) {
		return true
	}
	ignored := s.Ignored([]realpath.Change{{Path: actual, Was: realpath.File, Is: realpath.File}})[0]
	return ignored > 0 && ignored < len(actual)
}
