package loop

import (
	"context"
	"errors"
	"strings"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/types"
)

// pausedChild is a subagent's conversation that can go on where its run ended.
type pausedChild struct {
	id   string
	past *runlog.Past
}

// Delegate has a subagent's loop carry out the task of one of this loop's Agent calls.
// A subagent that was left in the middle of it goes on from there, and repeats nothing.
func (l *Loop) Delegate(ctx context.Context, child *Loop, call, task string) (string, error) {
	child.ID = child.Agent + ":" + l.mask().String(call)
	blocks := Prompt{Prompt: types.Prompt{Words: task}}.blocks(l.mask())
	var err error
	switch paused := l.children[call]; {
	case paused == nil:
		err = child.add(child.promptMessage(blocks))
	case paused.id != child.ID: // a hook has chosen another subagent this time
		err = errors.New("the task was interrupted, and was not run again; it may have had part of its effect")
	default:
		child.Resume(paused.past)
		child.turns = paused.past.Replies
		err = child.settleOpenCalls(ctx)
	}
	if err != nil {
		return "", err
	}
	child.task = blocks
	return child.answer(ctx)
}

// childToResume returns the subagent of an Agent call if it was waiting for the user, or else
// if it was stopped with none of its calls under way.
func childToResume(caller dispatch.Caller, past *runlog.Past, call convo.Block, stage dispatch.Stage) *pausedChild {
	for id, child := range past.Subagents {
		if !tool.Lookup(call.Name).Delegates || !strings.HasSuffix(id, ":"+call.ID) || len(child.Messages) == 0 {
			continue
		}
		var waiting, doubt bool
		for _, own := range child.Messages[len(child.Messages)-1].Calls() {
			entries := child.Open[own.ID]
			waiting = waiting || dispatch.WasWaiting(entries)
			doubt = doubt || caller.StageOf(own, entries) == dispatch.CutShort
		}
		if waiting || (stage == dispatch.CutShort && !doubt) {
			return &pausedChild{id, child}
		}
	}
	return nil
}
