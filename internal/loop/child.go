package loop

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
)

// pausedChild is a subagent's conversation in which a question was waiting when the run ended.
type pausedChild struct {
	id   string
	past *runlog.Past
}

// Delegate has a subagent's loop carry out the task of one of this loop's Agent calls.
// A subagent that was waiting for the person goes on from there, and repeats nothing.
func (l *Loop) Delegate(ctx context.Context, child *Loop, call, task string) (string, error) {
	child.ID = child.Agent + ":" + l.mask().String(call)
	paused := l.paused.Load()
	if paused == nil {
		return child.Run(ctx, task)
	}
	if paused.id != child.ID { // a hook has chosen another subagent this time
		return "", errors.New("the task was interrupted, and was not run again; it may have had part of its effect")
	}
	child.Resume(paused.past)
	child.task = convo.Say(convo.User, l.mask().String(task)).Blocks
	return child.Run(ctx)
}

func (l *Loop) waitingChild(caller dispatch.Caller, call convo.Block) *pausedChild {
	for id, past := range l.children {
		if !tool.Lookup(call.Name).Delegates || !strings.HasSuffix(id, ":"+call.ID) || len(past.Messages) == 0 {
			continue
		}
		if slices.ContainsFunc(past.Messages[len(past.Messages)-1].Calls(), func(own convo.Block) bool {
			return wasWaiting(caller, own, past.Open[own.ID])
		}) {
			return &pausedChild{id, past}
		}
	}
	return nil
}
