package scope

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
	"github.com/corral/corral/internal/text/pathname"
)

// zone is the kind of granted folder that a path is in.
type zone int

const (
	outside zone = iota
	readOnlyZone
	writableZone
	sourcesZone
	knowledgeZone
)

// Rights is everything that a Scope says about one real path.
type Rights struct {
	zone    zone
	hidden  *Denial // why the path is denied, if it is
	control bool    // it is a control file by its name
	dotGit  bool    // it is named .git, which is a control file only if it is not a folder
}

// RightsAt is the one function that gives a real path its rights. The file tools, the sandbox's
// layout and the judging of a command's changes all start from its answer. It does no I/O.
func (s *Scope) RightsAt(actual string) Rights {
	folded := pathname.Fold(actual)
	return Rights{
		zone: s.zone(actual, folded), hidden: s.hiddenPlace(actual), control: s.isControl(folded),
		dotGit: filepath.Base(folded) == ".git" && s.control.Covering(folded) == "",
	}
}

// Unmentioned reports whether the scope neither grants the path nor denies it.
func (r Rights) Unmentioned() bool { return r.zone == outside && r.hidden == nil }

// Withheld reports whether the path is denied, or belongs to the knowledge tools alone.
func (r Rights) Withheld() bool { return r.zone == knowledgeZone || r.hidden != nil }

// IsControl reports whether the path is a control file by its name.
func (r Rights) IsControl() bool { return r.control }

// Right is what a confined process may do with a path.
type Right int

// The rights, the narrowest first.
const (
	NoRight Right = iota // outside every readable folder, or hidden inside one
	ReadOnly
	ReadWrite
)

// Right returns what a confined process may do with a file or folder, going by its real path
// alone. Package layout adds what only the disk can tell.
func (s *Scope) Right(actual string) Right {
	switch r := s.RightsAt(actual); {
	case r.zone == outside || r.Withheld():
		return NoRight
	case r.zone != writableZone || (r.control && !r.dotGit):
		return ReadOnly
	}
	return ReadWrite
}

// zone finds the narrowest right over a path. Sources and knowledge hold whatever else
// is granted inside them; between the two, and among the rest, the deeper folder decides.
func (g *Grants) zone(actual, folded string) zone {
	inSources := pathname.Within(folded, g.sources.folded)
	switch {
	case pathname.Within(folded, g.knowledge.folded) && (!inSources || len(g.knowledge.folded) > len(g.sources.folded)):
		return knowledgeZone
	case !slices.ContainsFunc(g.readable, func(f folder) bool { return pathname.Within(actual, f.real) }):
		return outside
	case inSources:
		return sourcesZone
	}
	depth := 0
	for _, f := range g.writable {
		if pathname.Within(actual, f.real) {
			depth = max(depth, len(f.folded))
		}
	}
	if depth == 0 || slices.ContainsFunc(g.readOnly, func(f folder) bool { return len(f.folded) > depth && pathname.Within(folded, f.folded) }) {
		return readOnlyZone
	}
	return writableZone
}

func (g *Grants) isControl(folded string) bool {
	return g.isAgentControl(folded) || gitcontrol.IsControlByName(folded)
}

// isAgentControl reports whether a folded path sets an agent's permissions. An agent file counts at any
// depth, since a run that starts in its folder would use it in place of the owner's.
func (g *Grants) isAgentControl(folded string) bool {
	isAgentFile := filepath.Base(folded) == agentFile && g.outsideDependencies(folded) == folded
	return isAgentFile || g.control.Covering(folded) != ""
}

// IsThirdParty reports whether a real file lies where a project keeps what others wrote: in installed dependencies, the sources or the wiki.
func (g *Grants) IsThirdParty(actual string) bool {
	folded := pathname.Fold(actual)
	return g.outsideDependencies(folded) != folded || pathname.Within(folded, g.sources.folded) || pathname.Within(folded, g.knowledge.folded)
}

// dependencyFolders hold installed packages, or git's data. Nobody opens one in an editor or starts an agent there.
var dependencyFolders = strings.Fields("node_modules bower_components site-packages dist-packages vendor .pnpm-store .terraform .git")

// outsideDependencies returns a folded path up to the first of dependencyFolders, or the whole path
// if it has none. The folders that the path shares with the project do not count.
func (g *Grants) outsideDependencies(folded string) string {
	outer := folded
	for dir := range pathname.Parents(folded) {
		if pathname.Within(g.project.folded, dir) {
			break
		}
		if slices.Contains(dependencyFolders, filepath.Base(dir)) {
			outer = dir
		}
	}
	return outer
}

// MayShare reports whether a real folder that was not granted, such as a package cache, may be
// shown to commands whole. It may not if it is denied or writable, or holds something that is closed or writable.
func (s *Scope) MayShare(dir string) bool {
	holds := func(f folder) bool { return pathname.Within(f.real, dir) }
	return !s.Hidden(dir) && s.Right(dir) != ReadWrite && !slices.ContainsFunc(slices.Concat(s.closed(), s.writable), holds)
}
