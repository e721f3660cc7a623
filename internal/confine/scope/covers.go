package scope

import "github.com/corral/corral/internal/text/pathname"

// Covers reports whether a call that was allowed the judged path may also open p, which must
// still pass Check. A folder covers what is below it. A page covers the wiki and an original
// covers the sources, since their tools keep an index of the whole folder.
func (s *Scope) Covers(judged, p Path) bool {
	inWiki := p.Access == ReadKnowledge || p.Access == WriteKnowledge
	switch {
	case judged.Access == ReadKnowledge || judged.Access == WriteKnowledge:
		return inWiki
	case inWiki:
		return false
	case judged.Access == KeepSources:
		return pathname.Within(p.Named, s.sources.named) || pathname.Within(p.Real, s.sources.real)
	case judged.Access == Write:
		return p.Real == judged.Real
	case judged.Access == Search && judged.Real == s.project.real:
		return true
	}
	return pathname.Within(p.Named, judged.Named) || pathname.Within(p.Real, judged.Real)
}
