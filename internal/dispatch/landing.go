package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

// Record is where a run's changes to the person's files are kept.
type Record struct {
	Undo    *undo.Run
	Seen    *undo.Versions // what this run's file tools read and wrote
	Written *undo.Versions // what any session wrote
}

// denial is the error of changes that the guard or the person refused.
type denial struct{ guard.Verdict }

func (d *denial) Error() string { return deniedBy(d.Verdict) }

func deniedBy(v guard.Verdict) string {
	return "Denied by the " + string(v.Rule) + " rule. " + v.Reason
}

// ledger is the tool.Ledger of one call.
type ledger struct {
	*Dispatcher
	ctx  context.Context
	call *call
}

// Land judges under the project's lock, since two changes that are harmless apart may not be so
// together. It asks without the lock, and so judges again after a yes.
func (l ledger) Land(list []changes.Change) error {
	var approved *guard.Landing
	for {
		var judged judgedList
		err := l.Record.Undo.Land(l.ctx, l.call.id, list, func() error {
			judged = l.lookUp(list)
			judged.Approved = approved
			verdict := Look(l.Meter, func(state *guard.State) guard.Verdict {
				return guard.JudgeLanding(l.Policy, state, &l.call.Call, &judged.Landing)
			})
			if verdict.Decision != guard.Deny && l.call.Tool.Shell {
				changes.ReadTexts(judged.shown, l.Policy.Scope, l.Policy.Secrets)
			}
			if verdict.Decision != guard.Allow {
				return &denial{verdict}
			}
			return l.noteWriter(l.call, judged.ordinary)
		})
		refused, is := errors.AsType[*denial](err)
		if !is || refused.Decision == guard.Deny {
			return err
		}
		question := ask.Question{Kind: ask.Permission, Rule: string(refused.Rule), Text: refused.Reason, Diff: l.diff(judged.shown)}
		if answer, err := l.ask(l.ctx, l.call, question); err != nil || !answer.Agreed() {
			return &denial{refusal(refused.Verdict, answer, err)}
		}
		approved = &judged.Landing
	}
}

// judgedList is a list of changes, sorted for the guard and the person.
type judgedList struct {
	guard.Landing
	shown    []*changes.Change // control files first, so that a long diff cannot cut them off
	ordinary []*changes.Change // visible, and not control files
}

func (l ledger) lookUp(list []changes.Change) (j judgedList) {
	classes := make([]scope.Class, len(list))
	if l.call.Tool.Writes == tool.Folders { // the wiki and the sources have their own tools, and hold no control files
		classes = l.Policy.Scope.Classify(changes.ForScope(list))
	}
	isControl := map[*changes.Change]bool{}
	for i := range list {
		c := &list[i]
		if c.Discards() {
			j.Discards += c.Before.Size
		}
		switch {
		case classes[i] == scope.Forbidden:
			j.Forbidden = append(j.Forbidden, l.Policy.Scope.Display(c.Path))
		case classes[i] == scope.Control && !c.Idle():
			j.Control = append(j.Control, l.Policy.Scope.Display(c.Path))
			j.shown, isControl[c] = append(j.shown, c), true
			c.Ignored = 0
		}
	}
	j.ordinary = slices.DeleteFunc(changes.Visible(list), func(c *changes.Change) bool { return isControl[c] })
	for _, c := range j.ordinary {
		if c.Ignored == 0 {
			j.shown, j.Unignored = append(j.shown, c), append(j.Unignored, l.Policy.Scope.Display(c.Path))
		}
	}
	if j.Discards > 0 {
		j.Room = l.Record.Undo.Room()
	}
	if preview := l.call.preview; preview != nil && len(j.shown) > 0 {
		j.Unseen = !changes.SameEffect(*preview, l.diff(j.shown))
	}
	return j
}

func (l ledger) diff(list []*changes.Change) string {
	return changes.Diff(list, l.Policy.Scope.Display, changes.MaxDiffBytes)
}

func (l ledger) Saw(realPath, version string) {
	l.warnOf(l.Record.Seen.Add(undo.Version{Path: realPath, Hash: version}))
}

func (l ledger) Wrote(realPath, version string) {
	l.Saw(realPath, version)
	l.warnOf(l.Record.Written.Add(undo.Version{Path: realPath, Hash: version}))
}

func (l ledger) warnOf(err error) {
	if err != nil {
		l.Journal.Warn("A file's version could not be noted, so a later Write may not notice that it has changed: " + err.Error())
	}
}

func (l ledger) Known(realPath string) (string, error) {
	hasHash := func(v undo.Version) bool { return v.Hash != "" }
	known, err := l.Record.Seen.Find(hasHash, realPath)
	if err == nil && known.Hash == "" {
		known, err = l.Record.Written.Find(hasHash, realPath)
	}
	return known.Hash, err
}
