package loop

import (
	"cmp"
	"context"
	"strings"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/spec"
)

const (
	interruptedNote = "Interrupted: the run ended before this call had a result, and it was not run again. " +
		"It may or may not have had its effect, so check before you repeat it."
	unstartedNote = "Interrupted: the run ended before this call could start, so it did not run."
)

// Resume loads a stored conversation, and masks the secrets that are known now.
func (l *Loop) Resume(past *runlog.Past) {
	l.prefix, l.past = past.Prefix, past
	l.told = told{mode: spec.Mode(past.Briefing.Told), instructions: past.Briefing.Instructions, date: past.Briefing.Date}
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
	if words := latestPrompt(past.Facts); words != "" {
		l.task = convo.Say(convo.User, l.mask().String(words)).Blocks
	}
}

// latestPrompt returns the words of the latest prompt. The user's answers to questions are stored
// as words too, but only a prompt's words directly follow a Prompted fact. Older runs have no such facts.
func latestPrompt(facts []fact.Fact) (words string) {
	var marked bool
	for i, f := range facts {
		if f.Prompted {
			marked, words = true, ""
		}
		if len(f.Words) > 0 && (!marked || f.Prompted || facts[i-1].Prompted) {
			words = f.Words[len(f.Words)-1]
		}
	}
	return words
}

// openCalls returns the calls that have no result in the conversation.
func (l *Loop) openCalls() []convo.Block {
	if len(l.messages) == 0 {
		return nil
	}
	return l.last().Calls()
}

// addResults ends a turn with what Dispatcher.Run returned.
//
// It holds back the results of an interrupted turn until this session goes on. If it never
// does, the calls stay open, and a resumed run settles them from the transcript as after a crash.
func (l *Loop) addResults(ctx context.Context, results []convo.Block, open error) error {
	switch {
	case open != nil:
		return cmp.Or(l.storeMedia(results), open)
	case ctx.Err() != nil:
		l.held = results
		return context.Cause(ctx)
	}
	l.held = nil
	return l.add(&convo.Message{Role: convo.User, Blocks: results})
}

// storeMedia keeps the results of which the transcript has only the text.
func (l *Loop) storeMedia(results []convo.Block) error {
	for _, result := range results {
		if len(result.Content) > 1 {
			if err := l.store(runlog.Line{Result: &result}); err != nil {
				return err
			}
		}
	}
	return nil
}

// takePast returns what the store says of the open calls. It holds for one attempt at them.
func (l *Loop) takePast() (*runlog.Past, error) {
	past := l.past
	if l.past = nil; past != nil {
		return past, nil
	}
	return l.Dispatcher.Journal.Log.Reread()
}

// settleOpenCalls gives a result to each call that was left without one. It runs those that
// waited or had not started, unless an earlier one may have had only part of its effect.
func (l *Loop) settleOpenCalls(ctx context.Context) error {
	if l.held != nil {
		return l.addResults(ctx, l.held, nil)
	}
	calls := l.openCalls()
	if len(calls) == 0 {
		l.past = nil
		return nil
	}
	past, err := l.takePast()
	if err != nil {
		return err
	}
	caller := l.caller(past.Turn, calls)
	caller.Earlier, l.children = past.Open, map[string]*pausedChild{}
	defer func() { l.children = nil }()

	results := make([]convo.Block, len(calls))
	var again []convo.Block
	var doubt bool
	for i, call := range calls {
		stage := caller.StageOf(call, past.Open[call.ID])
		if child := childToResume(caller, past, call, stage); child != nil {
			stage, l.children[call.ID] = dispatch.Repeatable, child
		}
		doubt = doubt || stage == dispatch.CutShort
		if stage == dispatch.Repeatable || (stage == dispatch.Unstarted && !doubt) {
			again = append(again, call)
		} else if results[i], err = l.pastResult(past, call, stage); err != nil {
			return err
		}
	}
	fresh, open := l.Dispatcher.Run(ctx, caller, again)
	if open != nil {
		return l.addResults(ctx, fresh, open)
	}
	for i := range results {
		if results[i].Kind == "" {
			results[i], fresh = fresh[0], fresh[1:]
		}
	}
	if l.ID == "" && len(past.Subagents) > 0 { // one that did not go on may have left a question
		if err := l.Dispatcher.Asker.WithdrawAll(); err != nil {
			return err
		}
	}
	return l.addResults(ctx, results, nil)
}

// closeOpenCalls gives a result to each call that was left without one, and runs none.
func (l *Loop) closeOpenCalls() error {
	results, calls := l.held, l.openCalls()
	if len(calls) == 0 {
		return nil
	}
	if err := l.Dispatcher.Asker.WithdrawAll(); err != nil {
		return err
	}
	if results == nil {
		past, err := l.takePast()
		if err != nil {
			return err
		}
		for _, call := range calls {
			result, err := l.pastResult(past, call, dispatch.Progress(past.Open[call.ID]))
			if err != nil {
				return err
			}
			results = append(results, result)
		}
	}
	return l.addResults(context.Background(), results, nil)
}

// abandon tells dispatch of a call that will not be resumed, and of the open calls of its subagent.
func (l *Loop) abandon(past *runlog.Past, call convo.Block) error {
	err := l.Dispatcher.Meter.Abandon(l.caller(past.Turn, nil).Turn, call, past.Open[call.ID])
	for id, child := range past.Subagents {
		if strings.HasSuffix(id, ":"+call.ID) && len(child.Messages) > 0 {
			for _, own := range child.Messages[len(child.Messages)-1].Calls() {
				err = cmp.Or(err, l.abandon(child, own))
			}
		}
	}
	return err
}

// pastResult returns the result that a call had, or else records that it has none.
func (l *Loop) pastResult(past *runlog.Past, call convo.Block, stage dispatch.Stage) (convo.Block, error) {
	if err := l.abandon(past, call); err != nil {
		return convo.Block{}, err
	}
	if result, stored := past.Results[call.ID]; stored {
		blocks, _ := maskedBlocks(l.mask(), []convo.Block{result})
		return blocks[0], nil
	}
	entry := runlog.Entry{Kind: runlog.Returned, Agent: l.Agent, Call: call.ID, Tool: call.Name, IsError: true, Text: interruptedNote}
	switch stage {
	case dispatch.Returned:
		entries := past.Open[call.ID]
		last := entries[len(entries)-1]
		return convo.TextResult(call.ID, l.mask().String(last.Text), last.IsError), nil
	case dispatch.Unstarted:
		entry.Text = unstartedNote
	}
	return convo.TextResult(call.ID, entry.Text, true), l.Dispatcher.Journal.Record(dispatch.Event{Entry: entry})
}
