package loop

import (
	"context"
	"slices"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
	"github.com/corral/corral/spec"
)

const interruptedNote = "Interrupted: the run ended before this call had a result, and it was not run again. " +
	"It may or may not have had its effect, so check before you repeat it."

// Resume takes up a stored conversation, masked for the secrets that are known now.
func (l *Loop) Resume(past *runlog.Past) {
	l.prefix, l.open, l.children = past.Prefix, past.Open, past.Subagents
	l.told = told{mode: spec.Mode(past.Briefing.Told), instructions: past.Briefing.Instructions}
	edited := l.prefix != nil && l.mask().String(l.prefix.System) != l.prefix.System
	for _, stored := range past.Messages {
		message := masked(l.mask(), stored)
		edited = edited || message != stored
		l.messages = append(l.messages, message)
		l.noteMasks(message.Blocks)
	}
	if edited {
		l.prefix, l.messages = nil, convo.WithoutThinking(l.messages)
	}
	for _, f := range slices.Backward(past.Facts) {
		if len(f.Words) > 0 {
			l.task = convo.Say(convo.User, l.mask().String(f.Words[len(f.Words)-1])).Blocks
			break
		}
	}
}

// addResults holds back those of an interrupted turn until this session goes on. If it never
// does, the calls stay open, and a resumed run settles them from the transcript as after a crash.
func (l *Loop) addResults(ctx context.Context, results []convo.Block) error {
	if ctx.Err() != nil {
		l.held = results
		return context.Cause(ctx)
	}
	l.held = nil
	return l.add(&convo.Message{Role: convo.User, Blocks: results})
}

// settleOpenCalls gives a result to each call that was left without one.
func (l *Loop) settleOpenCalls(ctx context.Context) error {
	if l.held != nil {
		return l.addResults(ctx, l.held)
	}
	if len(l.messages) == 0 {
		return nil
	}
	var results []convo.Block
	for _, call := range l.last().Calls() {
		result, err := l.settle(ctx, call, l.open[call.ID])
		if err != nil {
			return err
		}
		delete(l.open, call.ID)
		results = append(results, result)
	}
	l.children = nil
	if len(results) == 0 {
		return nil
	}
	return l.addResults(ctx, results)
}

func (l *Loop) settle(ctx context.Context, call convo.Block, entries []runlog.Entry) (convo.Block, error) {
	caller := l.caller()
	child := l.waitingChild(caller, call)
	if child != nil || wasWaiting(caller, call, entries) {
		l.paused.Store(child)
		defer l.paused.Store(nil)
		return l.Dispatcher.Run(ctx, caller, []convo.Block{call})[0], nil
	}
	if last := len(entries) - 1; last >= 0 && entries[last].Kind == runlog.Returned {
		return convo.TextResult(call.ID, l.mask().String(entries[last].Text), entries[last].IsError), nil
	}
	entry := runlog.Entry{Kind: runlog.Returned, Agent: caller.Name, Call: call.ID, Tool: call.Name, IsError: true, Text: interruptedNote}
	return convo.TextResult(call.ID, interruptedNote, true), l.Dispatcher.Journal.Record(dispatch.Event{Entry: entry})
}

// wasWaiting reports whether a call's last question got no answer before the run ended, and can
// be asked again: the call had not started, or it is one of Corral's own, which ask before they act.
func wasWaiting(caller dispatch.Caller, call convo.Block, entries []runlog.Entry) bool {
	var waiting, started bool
	for _, entry := range entries {
		switch entry.Kind {
		case runlog.Asked:
			waiting = true
		case runlog.Answered:
			waiting = entry.Cause == runlog.RunEnded
		case runlog.Decided:
			started = started || entry.Decision == string(guard.Allow)
		}
	}
	return waiting && (!started || slices.ContainsFunc(caller.Tools, func(t *tool.Tool) bool {
		return t.Name == call.Name && t.Asks
	}))
}
