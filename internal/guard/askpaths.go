package guard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/guard/fact"
)

// RuleAskPaths is the rule that asks before a file in askPaths changes.
const RuleAskPaths Rule = "ask-paths"

// AskedChange is a file change that needs approval, unless it only restores the user's own content.
type AskedChange struct {
	Path          string // real
	Before, After changes.State
	// Committed says that the user had the After version in git when the session began.
	Committed bool
	// Control says that the file sets an agent's permissions or instructions. Any other file is in askPaths.
	Control bool
	// InCommit says that the After version is in a new commit, and not on the disk. Before is then unused.
	InCommit bool
}

func (c AskedChange) name(p *Policy) string {
	if c.InCommit {
		return p.Scope.Display(c.Path) + " (committed or staged)"
	}
	return p.Scope.Display(c.Path)
}

// askPaths judges a file tool's change before the tool runs, so that the question can be left for later like any
// other.
func askPaths(p *Policy, s *State, c *Call) Verdict {
	if c.Proposed != nil && c.Proposed.restores(s) {
		return Verdict{}
	}
	for _, path := range c.Paths {
		if entry, asks := p.Scope.AskPaths().MatchWrite(path); asks {
			return askAbout(p.Scope.Display(path.Named), entry)
		}
	}
	return Verdict{}
}

// landsOutsideAskPaths judges a command, whose changes are known only once it has run.
func landsOutsideAskPaths(p *Policy, s *State, l *Landing) Verdict {
	if !l.Call.Tool.Shell {
		return Verdict{}
	}
	var names []string
	var listed string
	for _, change := range l.Asked {
		if !change.Control && !change.restores(s) {
			entry, _ := p.Scope.AskPaths().Match(change.Path)
			names, listed = append(names, change.name(p)), cmp.Or(listed, entry)
		}
	}
	if names == nil {
		return Verdict{}
	}
	return askAbout(changes.List(slices.Compact(names)), listed)
}

// landsCheckedCommits fails closed: commits that could not be read may hold anything.
func landsCheckedCommits(_ *Policy, _ *State, l *Landing) Verdict {
	if len(l.Unchecked) == 0 || (l.Approved != nil && len(l.Approved.Unchecked) > 0) {
		return Verdict{}
	}
	return ask("Corral cannot tell whether new commits change an agent file or a file in askPaths, in %s.", changes.List(l.Unchecked))
}

func askAbout(names, entry string) Verdict {
	if entry != "" {
		return ask("A change to %s needs approval: it is in askPaths.", names).at("askPaths", entry)
	}
	verdict := ask("A change to %s needs approval: an editor, a hook, CI or another agent runs or obeys such a file, outside the sandbox.", names)
	verdict.Advice = `The owner can lift this default with a "!" entry in askPaths.`
	return verdict
}

// restores reports whether the change only brings back what the user had, or has approved, at that path.
func (c AskedChange) restores(s *State) bool {
	return c.Committed || s.grants[versionGrant(c.Path, c.After)]
}

// Versions returns a fact that marks both the old and the new content of each AskedChange as the user's own. Apply
// the fact once the landing is allowed: the old content was on the user's disk, and the new content is approved.
func (l *Landing) Versions() (known fact.Fact) {
	for _, change := range l.Asked {
		known.Grants = append(known.Grants, versionGrant(change.Path, change.After))
		// An unreadable file has no hash to recognise it by.
		if !change.InCommit && (change.Before.Kind != changes.File || change.Before.Hash != "") {
			known.Grants = append(known.Grants, versionGrant(change.Path, change.Before))
		}
	}
	return known
}

func versionGrant(path string, state changes.State) fact.Grant {
	executable := state.Kind == changes.File && state.Mode&0o100 != 0
	return fact.Grant{Rule: string(RuleAskPaths), Target: digest(fmt.Sprintf("%q %q %q %q %t", path, state.Kind, state.Hash, state.Target, executable))}
}
