package scope

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Limits on a name, as most systems set them.
const (
	maxPathBytes = 4096
	maxNameBytes = 255
)

// Access is what a call wants to do with a path.
type Access int

// The kinds of access.
const (
	Read           Access = iota // read one file
	Search                       // search or list below a path; the project's root means every readable folder
	Write                        // create or replace one file
	ReadKnowledge                // read or list in the wiki, for its own tools
	WriteKnowledge               // change the wiki, for its own tools
	KeepSources                  // add to, or move within, the originals, for their own tools
)

// Changes reports whether the access can change a file.
func (a Access) Changes() bool { return a == Write || a == WriteKnowledge || a == KeepSources }

// Path is a name from a call together with the place that it leads to.
type Path struct {
	Named  string // absolute and clean, symlinks not followed
	Real   string // every symlink followed; it need not exist
	Access Access

	lexical string // where Named leads, if ".." after a symlink makes that differ from Real
	git     error  // set if git would run Real or take settings from it, as only the disk can tell
	listed  bool   // a walk has just seen what kind of file it is
}

// Resolve finds where a name leads. It does all the I/O that judging needs, and
// fails only for what is wrong with the name itself, so an error tells nothing of the disk.
func (s *Scope) Resolve(name string, access Access) (Path, error) {
	if err := checkName(name); err != nil {
		return Path{}, err
	}
	s.discovery.Refresh()
	full := s.absolute(name)
	if access == Read || access == Search {
		full = s.commands.storedAt(s.Grants, full)
	}
	p := Path{Named: s.rebase(filepath.Clean(full)), Access: access}
	p.Real = s.respell(asStored(realpath.Follow(full)))
	if strings.Contains(name, "..") {
		// Some programs drop "link/.." before they look at the disk. Both readings are judged.
		if lexical := s.respell(asStored(realpath.Follow(p.Named))); lexical != p.Real {
			p.lexical = lexical
		}
	}
	if access.Changes() {
		p.git = s.discovery.checkGit(p.Real)
		if p.git == nil && p.lexical != "" {
			p.git = s.discovery.checkGit(p.lexical)
		}
	}
	return p, nil
}

func checkName(name string) error {
	if len(name) > maxPathBytes {
		return fmt.Errorf("the path is longer than %d bytes", maxPathBytes)
	}
	if strings.ContainsRune(name, 0) {
		return errors.New("the path holds a NUL character")
	}
	for part := range strings.SplitSeq(filepath.ToSlash(name[len(filepath.VolumeName(name)):]), "/") {
		if len(part) > maxNameBytes {
			return fmt.Errorf("a name in the path is longer than %d bytes", maxNameBytes)
		}
		if !realpath.IsPlainName(part) { // no effect: on Linux, where every name is plain
			return fmt.Errorf("%q is not a plain file name on this system", part)
		}
	}
	return nil
}

// absolute expands ~ and starts a relative name at the project. It does not clean,
// since ".." means something else after a symlink.
func (g *Grants) absolute(name string) string {
	name = filepath.FromSlash(name)
	rest, atHome := pathname.CutHome(name)
	switch {
	case atHome && g.userHome != "":
		return g.userHome + rest
	case filepath.IsAbs(name): // no effect: on Linux, where the next case gives the same
		return name
	case strings.HasPrefix(name, separator): // no effect: on Linux; on Windows, it is the top of the project's drive
		return filepath.VolumeName(g.project.real) + name
	}
	return g.project.real + separator + name
}

// rebase spells a path in the project from the project's real folder.
func (g *Grants) rebase(named string) string {
	if g.project.named != g.project.real && pathname.Within(named, g.project.named) {
		return filepath.Join(g.project.real, named[len(g.project.named):])
	}
	return named
}

// Display returns a path as the agent knows it: relative to the project where it is
// inside, or inside a granted folder that the project links to.
func (s *Scope) Display(actual string) string {
	if name := s.commands.nameOf(actual); name != "" {
		return name
	}
	for _, name := range s.spellings(actual) {
		if name == s.project.real {
			return "."
		}
		if pathname.Within(name, s.project.real) {
			return filepath.ToSlash(strings.TrimPrefix(name[len(s.project.real):], separator))
		}
	}
	return actual
}

// Covers reports whether a call that was allowed the judged path may also open p, which must
// still pass Check. A folder covers what is below it. A page covers the wiki and an original
// covers the sources, since their tools keep an index of the whole folder.
func (g *Grants) Covers(judged, p Path) bool {
	inWiki := p.Access == ReadKnowledge || p.Access == WriteKnowledge
	switch {
	case judged.Access == ReadKnowledge || judged.Access == WriteKnowledge:
		return inWiki
	case inWiki:
		return false
	case judged.Access == KeepSources:
		return pathname.Within(p.Named, g.sources.named) || pathname.Within(p.Real, g.sources.real)
	case judged.Access == Write:
		return p.Real == judged.Real
	case judged.Access == Search && judged.Real == g.project.real:
		return true
	}
	return pathname.Within(p.Named, judged.Named) || pathname.Within(p.Real, judged.Real)
}
