package scope

import (
	"slices"

	"github.com/corral/corral/internal/text/pathname"
)

// MayShare reports whether a real folder that was not granted, such as a package cache, may be
// shown to commands whole. It may not if it is denied or writable, or holds something that is closed or writable.
func (s *Scope) MayShare(dir string) bool {
	holds := func(f folder) bool { return pathname.Within(f.real, dir) }
	return !s.Hidden(dir) && s.Right(dir) != ReadWrite && !slices.ContainsFunc(slices.Concat(s.closed(), s.writable), holds)
}
