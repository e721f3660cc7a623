package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/internal/tool/ask"
)

// Record holds the history of a run's changes to the user's files.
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

// Land judges the changes while holding the project's lock, because two changes that are harmless apart may be
// harmful together. The lock is released while the user is asked, so after an approval the changes are looked up
// and judged again.
func (l ledger) Land(list []changes.Change, seen *layout.Layout) error {
	var judged judgedList
	var answered ruling // the outcome of the last question
	for {
		var verdict ruling
		var event Event
		err := l.Record.Undo.Land(l.ctx, l.call.id, list, func() error {
			approved := judged.Approved
			judged = l.lookUp(list, seen)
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
			return errors.Join(l.Meter.Note(judged.Versions()), l.Record.noteWriter(l.call, l.Meter, judged.ordinary))
		})
		if verdict.Decision == guard.Ask {
			answered = l.confirm(l.ctx, l.call, &judged.Landing, verdict.Verdict, ask.Question{Diff: l.diff(judged.shown)})
			if answered.Decision != guard.Deny {
				continue
			}
			verdict, event = l.record(l.call, &judged.Landing, answered)
			err = verdict.err()
		}
		if verdict.Decision != "" { // no effect: a landing that failed before it was judged has an empty event, which no host gets
			l.Journal.Show(event)
		}
		return err
	}
}

// judgedList is a list of changes, sorted for the guard and the user.
type judgedList struct {
	guard.Landing
	shown    []*changes.Change // control files and askPaths first, so that a long diff cannot cut them off
	ordinary []*changes.Change // visible, and not control files
}

func (l ledger) lookUp(list []changes.Change, seen *layout.Layout) (j judgedList) {
	all, classes := changes.ForScope(list), make([]scope.Class, len(list))
	if l.call.Tool.Writes == tool.Folders { // the wiki and the sources have their own tools, and hold no control files
		classes = l.Policy.Scope.Classify(all, seen.Additions())
	}
	future := sync.OnceValue(func() realpath.Disk { return realpath.After(all) })
	classOf := map[*changes.Change]scope.Class{}
	for i := range list {
		c := &list[i]
		switch {
		case classes[i] == scope.Forbidden:
			j.Forbidden = append(j.Forbidden, l.Policy.Scope.Display(c.Path))
			continue
		case classes[i] == scope.Ordinary || c.Idle():
			continue
		case classes[i] == scope.Control:
			j.Control = append(j.Control, l.Policy.Scope.Display(c.Path))
		default:
			committed := seen.RestoresCommitted(all[i], c.After.Mode&0o100 != 0, future())
			j.Asked = append(j.Asked, guard.AskedChange{
				Path: c.Path, Before: c.Before, After: c.After, Committed: committed, Control: classes[i] == scope.AgentControl,
			})
		}
		c.Ignored = 0 // the user must see the diff, even if git ignores the file
		j.shown, classOf[c] = append(j.shown, c), classes[i]
	}
	// `git status` often gives the index a new time and nothing else, which cannot stage or commit anything.
	effective := slices.DeleteFunc(slices.Clone(list), func(c changes.Change) bool { return c.Idle() })
	maps.Copy(classOf, l.lookUpCommits(&j, seen.NewCommits(l.ctx, changes.ForScope(effective), future)))
	slices.SortStableFunc(j.shown, func(a, b *changes.Change) int { return cmp.Compare(classOf[b], classOf[a]) })
	j.ordinary = slices.DeleteFunc(changes.Visible(list), func(c *changes.Change) bool { return classOf[c] == scope.Control })
	for _, c := range j.ordinary {
		if c.Ignored > 0 {
			continue
		}
		j.Unignored = append(j.Unignored, l.Policy.Scope.Display(c.Path))
		if classOf[c] == scope.Ordinary {
			j.shown = append(j.shown, c)
		}
	}
	j.ordinary = slices.DeleteFunc(j.ordinary, func(c *changes.Change) bool { return classOf[c] == scope.AgentControl })
	lost, _ := changes.Discarded(list)
	for _, c := range lost {
		j.Discards += c.Before.Size
	}
	if j.Discards > 0 {
		j.Room = l.Record.Undo.Room()
	}
	if preview := l.call.preview; preview != nil && len(j.shown) > 0 {
		j.Unseen = !changes.SameEffect(*preview, l.diff(j.shown))
	}
	return j
}

// lookUpCommits adds the files that only new commits hold, and returns their classes.
func (l ledger) lookUpCommits(j *judgedList, found []layout.Commits) map[*changes.Change]scope.Class {
	classOf := map[*changes.Change]scope.Class{}
	for _, commits := range found {
		if commits.Err != nil {
			j.Unchecked = append(j.Unchecked, fmt.Sprintf("%s (%v)", l.Policy.Scope.Display(commits.GitDir), commits.Err))
			continue
		}
		for _, file := range commits.Files {
			c := changes.InCommit(file, l.Policy.Scope, l.Policy.Secrets)
			j.Asked = append(j.Asked, guard.AskedChange{Path: c.Path, After: c.After, Control: file.Class == scope.AgentControl, InCommit: true})
			j.shown, classOf[c] = append(j.shown, c), file.Class
		}
	}
	return classOf
}

// proposed previews a file tool's change to a file in askPaths, so that the guard can tell whether it only restores the file.
func (d *Dispatcher) proposed(ctx context.Context, c *call) *guard.AskedChange {
	if c.Tool.Preview == nil { // no effect: contain.Do would catch the panic
		return nil
	}
	running := d.toolCall(ctx, c)
	_, _ = contain.Do(ctx, 0, func() (string, error) { return c.Tool.Preview(ctx, running) }) // after a failure nothing is previewed
	files := changes.Visible(running.Files.Previewed())
	if len(files) != 1 {
		return nil
	}
	return &guard.AskedChange{Path: files[0].Path, Before: files[0].Before, After: files[0].After}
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
		l.Journal.Warn("A file's version could not be recorded, so a later Write may not notice that it has changed: " + err.Error())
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
