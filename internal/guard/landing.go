package guard

import (
	"slices"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/tool"
)

// Landing is the set of file changes that a running call is about to apply to the disk, with everything that the
// rules need to know about them. Its paths are spelled as the agent sees them.
type Landing struct {
	Call *Call // that made the changes

	Forbidden []string      // denied, read-only or outside
	Control   []string      // git would run or obey them, or they redirect a guarded path
	Asked     []AskedChange // they are in askPaths, or set an agent's permissions
	Unchecked []string      // the repositories whose new commits could not be read, each with the cause
	Unignored []string      // all but Forbidden and Control, less what git ignores

	Discards, Room int64 // the bytes that the landing replaces, and the bytes that undo has room to keep
	// Unseen is set if the user approved the call after seeing a diff, and these changes differ from that diff.
	Unseen bool
	// Approved is this landing as it was when the user approved it, or nil.
	Approved *Landing
}

// landingRules are in the order in which they are reported.
var landingRules = []rule[*Landing]{
	{"file-scope", landsInScope},
	{RuleAskPaths, landsOutsideAskPaths},
	{RuleAskPaths, landsCheckedCommits},
	{"approval", landsAsShown},
	{"approval", landsUnasked},
	{"approval", landsUndoably},
}

// Describe implements [Action].
func (l *Landing) Describe() (kind, target string) {
	return "landing", changes.List(slices.Concat(l.Forbidden, l.Control, l.Unignored))
}

// Approve implements [Action]. An approval covers this landing alone, even if it was given for the session.
func (l *Landing) Approve(*Policy, Verdict, bool) fact.Fact {
	l.Approved = new(*l)
	return l.Versions()
}

func (l *Landing) verdicts(p *Policy, s *State) []Verdict { return apply(landingRules, p, s, l) }

func landsInScope(p *Policy, s *State, l *Landing) Verdict {
	if len(l.Forbidden) > 0 {
		return deny("These paths may not be changed: %s.", changes.List(l.Forbidden))
	}
	var control []string
	if l.Approved == nil || !slices.Equal(l.Approved.Control, l.Control) {
		control = slices.Clone(l.Control)
	}
	for _, change := range l.Asked {
		if change.Control && (!l.Call.Tool.Shell || !change.restores(s)) {
			control = append(control, change.name(p))
		}
	}
	if len(control) == 0 {
		return Verdict{}
	}
	verdict := ask("This changes what sets an agent's permissions, or what git runs outside the sandbox or pushes to: %s.", changes.List(control))
	if !l.Call.Tool.Shell {
		return verdict.Denied("Only the user may do that.")
	}
	return verdict
}

func landsAsShown(_ *Policy, _ *State, l *Landing) Verdict {
	if !l.Unseen {
		return Verdict{}
	}
	return deny("The file changed while the question waited, so this is not the change that the user approved. Read it, and try again.")
}

// landsUnasked stops a command from bypassing the approval that the file tools would need for the same change.
func landsUnasked(p *Policy, _ *State, l *Landing) Verdict {
	if !l.Call.Tool.Shell || len(l.Unignored) == 0 || l.Approved != nil {
		return Verdict{}
	}
	for _, builtin := range tool.Catalogue {
		if entry, found := p.Ask.Find(builtin.Name); found && builtin.Writes == tool.Folders && !builtin.Shell {
			return ask("%s is in askTools, and the command changes %s.", builtin.Name, changes.List(l.Unignored)).at("askTools", entry)
		}
	}
	return Verdict{}
}

func landsUndoably(_ *Policy, _ *State, l *Landing) Verdict {
	approved := l.Approved != nil && l.Approved.Discards > l.Approved.Room
	if l.Discards <= l.Room || approved {
		return Verdict{}
	}
	return ask("This cannot be wholly undone: it replaces or removes %.1f MiB, and Corral can keep %.1f MiB.",
		float64(l.Discards)/(1<<20), float64(l.Room)/(1<<20))
}
