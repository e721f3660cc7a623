package guard

import (
	"slices"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

// Landing is the changes that a running call is about to put on the disk, with everything about
// them already looked up. Its paths are named as the agent knows them.
type Landing struct {
	Forbidden []string // denied, read-only or outside
	Control   []string // they set an agent's rights, or would run later outside the sandbox
	Unignored []string // the rest, less what git ignores

	Discards, Room int64 // the bytes that it replaces, and those that undo can keep
	// Unseen is set if the person approved the call with a diff, and this is another.
	Unseen bool
	// Approved is this landing as it was when the person said yes to it, if they have.
	Approved *Landing
}

// landingRules are in the order in which they are reported.
var landingRules = []struct {
	name  Rule
	judge func(*Policy, *Call, *Landing) Verdict
}{
	{"file-scope", landsInScope},
	{"approval", landsAsShown},
	{"approval", landsUnasked},
	{"approval", landsUndoably},
}

// JudgeLanding is Judge for what a call changes. No yes for the session answers its questions.
func JudgeLanding(p *Policy, s *State, c *Call, l *Landing) Verdict {
	final := Verdict{Decision: Allow}
	for _, rule := range landingRules {
		verdict := rule.judge(p, c, l)
		verdict.Rule = rule.name
		switch {
		case verdict.Decision == Deny:
			return verdict
		case verdict.Decision != Ask:
		case final.Decision == Ask:
			final.Reason += " " + verdict.Reason
		default:
			final = verdict
		}
	}
	if final.Decision == Ask && s.mode == spec.Autonomous {
		return final.Denied("Nobody is asked in autonomous mode. Go on without these changes, and say what is left to do.")
	}
	return final
}

func landsInScope(_ *Policy, c *Call, l *Landing) Verdict {
	if len(l.Forbidden) > 0 {
		return deny("These paths may not be changed: %s.", changes.List(l.Forbidden))
	}
	approved := l.Approved != nil && slices.Equal(l.Approved.Control, l.Control)
	if len(l.Control) == 0 || approved {
		return Verdict{}
	}
	verdict := ask("This changes what sets an agent's rights, or what git runs outside the sandbox: %s.", changes.List(l.Control))
	if !c.Tool.Shell {
		return verdict.Denied("Only the person may do that.")
	}
	return verdict
}

func landsAsShown(_ *Policy, _ *Call, l *Landing) Verdict {
	if !l.Unseen {
		return Verdict{}
	}
	return deny("The file changed while the question waited, so this is not the change that the person approved. Read it, and try again.")
}

// landsUnasked keeps a command from being a way round the questions about the file tools.
func landsUnasked(p *Policy, c *Call, l *Landing) Verdict {
	if !c.Tool.Shell || len(l.Unignored) == 0 || l.Approved != nil {
		return Verdict{}
	}
	for _, builtin := range tool.Catalogue {
		if entry, found := p.Ask.Find(builtin.Name); found && builtin.Writes == tool.Folders && !builtin.Shell {
			return ask("%s is in askTools, and the command changes %s.", builtin.Name, changes.List(l.Unignored)).at("askTools", entry)
		}
	}
	return Verdict{}
}

func landsUndoably(_ *Policy, _ *Call, l *Landing) Verdict {
	approved := l.Approved != nil && l.Approved.Discards > l.Approved.Room
	if l.Discards <= l.Room || approved {
		return Verdict{}
	}
	return ask("This cannot be wholly undone: it replaces or removes %.1f MiB, and Corral can keep %.1f MiB.",
		float64(l.Discards)/(1<<20), float64(l.Room)/(1<<20))
}
