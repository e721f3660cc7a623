package dispatch

import (
	"context"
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

// ledger is the tool.Ledger of one call.
type ledger struct {
	*Dispatcher
	ctx  context.Context
	call *call
}

// Land judges under the project's lock, since two changes that are harmless apart may not be so
// together. The user is asked without the lock, so after a yes the changes are looked up and judged again.
func (l ledger) Land(list []changes.Change) error {
	var judged judgedList
	var answered ruling // the outcome of the last question
	for {
		var verdict ruling
		var event Event
		err := l.Record.Undo.Land(l.ctx, l.call.id, list, func() error {
			approved := judged.Approved
			judged = l.lookUp(list)
			judged.Call, judged.Approved = &l.call.Call, approved
			verdict = ruling{l.judge(&judged.Landing), answered.by}
			if verdict.Decision != guard.Deny && l.call.Tool.Shell {
				changes.ReadTexts(judged.shown, l.Policy.Scope, l.Policy.Secrets)
			}
			if verdict.Decision == guard.Allow {
				verdict.Rule, verdict.Reason = answered.Rule, answered.Reason
			}
			if verdict.Decision != guard.Ask {
				verdict, event = l.record(l.call, &judged.Landing, verdict)
			}
			if err := verdict.err(); err != nil {
				return err
			}
			return l.noteWriter(l.call, judged.ordinary)
		})
		if verdict.Decision == guard.Ask {
			answered = l.confirm(l.ctx, l.call, &judged.Landing, verdict.Verdict, ask.Question{Diff: l.diff(judged.shown)})
			if answered.Decision != guard.Deny {
				continue
			}
			verdict, event = l.record(l.call, &judged.Landing, answered)
			err = verdict.err()
		}
		if verdict.Decision != "" { // or else the landing failed before it was judged
			l.Journal.Show(event)
		}
		return err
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
