// Package loop runs a conversation on any engine: it asks the model, sends the model's
// calls through dispatch, adds their results, and repeats.
package loop

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/session"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/tool"
)

const (
	maxCutOffs = 3 // replies in a row that ran out of room
	maxNudges  = 3 // empty replies to one prompt, with calls between them, that are sent back
	cutOffNote = "Your reply ran out of room, and any unfinished tool call was dropped. Go on from there, in smaller steps."
	emptyNote  = "You ended your turn without a word. Go on with the task, or say what you have done."
	goOnNote   = "Go on with the task."
)

var errNoAnswer = errors.New("the model gave no answer, although it was asked for one, so the task may be unfinished; " +
	"resume the run, or try another model")

// Loop is one conversation: the agent's, or one task of a subagent's.
type Loop struct {
	Thread     engine.Thread
	Dispatcher *dispatch.Dispatcher
	Agent      string
	Tools      func() []*tool.Tool // a server may change them between turns
	// Metered counts a request to the model against the limits, and shows it to the host.
	Metered func(ctx context.Context, agent, model string, send func() (convo.Usage, error)) error
	Model   func() string // the user may change it between turns
	Output  *setup.Output // nil for an answer in words
	// Instructions go in the system prompt.
	Instructions string
	// Preamble, which others may have written, goes with the first message instead.
	Preamble func() string
	// ProjectNotes are the end of the Preamble. Notes are for the parts of the project where the model works.
	ProjectNotes string
	Notes        *session.Notes
	ID           string // of a subagent's conversation; "" for the agent's own
	// Steered adds the prompts that have come since the last request. It is nil for a subagent.
	Steered func() error
	// JobNews returns what the model has yet to hear of background jobs, or "".
	JobNews func(context.Context, engine.Abilities) string

	prefix   *convo.Prefix
	messages []*convo.Message
	told     told
	task     []convo.Block           // the latest prompt, which compaction keeps word for word
	past     *runlog.Past            // of a resumed run, until its open calls are settled
	children map[string]*pausedChild // by the id of the open Agent call that resumes each
	held     []convo.Block           // the results of a turn that was interrupted
	filled   atomic.Uint64           // the bits of a float64
	turns    int

	notesCurrent bool // the notes in the conversation have been compared with today's files
}

// answered reports whether the conversation ends with the model's answer.
func (l *Loop) answered() bool {
	return len(l.messages) > 0 && l.last().Role == convo.Assistant && len(l.last().Calls()) == 0
}

// finalAnswer returns the answer that the conversation ends with, if it is a valid answer, or else "".
func (l *Loop) finalAnswer() string {
	if !l.answered() {
		return ""
	}
	if l.Output == nil {
		if holdsTextCall(l.last().Text(), l.Tools()) {
			return ""
		}
		return l.last().Text()
	}
	output, err := l.Output.Check(l.last().Text())
	if err != nil {
		return ""
	}
	return string(output)
}

// endsWithCommentary reports whether the model marked its last words as a progress report, as OpenAI's models do.
func endsWithCommentary(message *convo.Message) bool {
	return message.Blocks[len(message.Blocks)-1].Name == "commentary"
}

// answer returns the model's last message once it has no more calls. No call may be open.
func (l *Loop) answer(ctx context.Context) (answer string, err error) {
	if l.answered() { // the run ended before it could say so
		if answer := l.finalAnswer(); answer != "" && !endsWithCommentary(l.last()) {
			return answer, nil
		}
		if err := l.add(convo.Say(convo.User, goOnNote)); err != nil {
			return "", err
		}
	}
	answer, err = l.converse(ctx)
	if cause, refused := errors.AsType[refusal](err); refused {
		return "", l.withdraw(cause)
	}
	return answer, err
}

// cutOffAnswer returns the start of an answer that was cut off at the output limit, if the run
// stopped before the model could write the rest.
func (l *Loop) cutOffAnswer() (answer string) {
	continued := false // the message after this one asks the model to go on
	for _, message := range slices.Backward(l.messages) {
		switch {
		case message.Role == convo.System:
		case message.Role == convo.User && message.Text() == cutOffNote:
			continued = true
		case message.Role == convo.Assistant && continued:
			answer, continued = message.Text()+answer, false
		default:
			return answer
		}
	}
	return answer
}

// setbacks counts the replies that were not an answer, so that none of them can repeat for ever.
type setbacks struct {
	cutOffs, badCalls int  // in a row
	invalidAnswers    int  // that did not fit the output schema
	nudges            int  // requests to say something
	justNudged        bool // and no call since
}

// converse asks the model and runs its calls, until the model has an answer.
func (l *Loop) converse(ctx context.Context) (answer string, err error) {
	var seen setbacks
	if answer = l.cutOffAnswer(); answer != "" {
		seen.cutOffs = 1
	}
	failed := failures{}
	for {
		reply, calls, turn, err := l.turn(ctx)
		if err != nil {
			return answer, err
		}
		if seen.cutOffs == 0 {
			answer = ""
		}
		answer += reply.Message.Text()
		var final bool
		if len(calls) > 0 {
			seen.cutOffs, seen.badCalls, seen.justNudged = 0, 0, false
			results, open := l.Dispatcher.Run(ctx, l.caller(turn, calls), calls)
			if err = l.addResults(ctx, results, open); err == nil {
				err = l.checkRepeats(failed, calls, results)
			}
		} else {
			answer, final, err = l.review(reply, answer, &seen)
		}
		if final && err == nil && l.ID == "" { // a job that ended during the last request may change the answer
			var added bool
			added, err = l.addJobNews(ctx)
			final = !added
		}
		if final || err != nil {
			return answer, err
		}
	}
}

// review deals with a reply that has no calls. It is the final answer only if nothing is wrong with it.
// Otherwise the model is told what was wrong.
func (l *Loop) review(reply engine.Reply, answer string, seen *setbacks) (_ string, final bool, err error) {
	switch {
	case reply.Stop == engine.Paused:
		return answer, false, nil
	case reply.Stop == engine.CutOff:
		if seen.cutOffs++; seen.cutOffs > maxCutOffs {
			return answer, false, errors.New("the model's replies keep running out of room; ask for less at a time")
		}
		return answer, false, l.add(convo.Say(convo.User, cutOffNote))
	case reply.Stop == engine.BadCall, l.Output == nil && holdsTextCall(answer, l.Tools()):
		seen.cutOffs, seen.badCalls = 0, seen.badCalls+1
		return "", false, l.sendBack(cmp.Or(reply.Detail, textCallCause), seen.badCalls-1)
	case isBlank(answer) && !seen.justNudged && seen.nudges < maxNudges:
		seen.cutOffs, seen.nudges, seen.justNudged = 0, seen.nudges+1, true
		return "", false, l.add(convo.Say(convo.User, emptyNote))
	case l.Output != nil:
		answer, err = l.checkAnswer(answer, seen.invalidAnswers)
		seen.cutOffs, seen.invalidAnswers = 0, seen.invalidAnswers+1
		return answer, answer != "", err
	case isBlank(answer):
		return "", false, errNoAnswer
	}
	l.warnOfCallInCode(answer)
	return answer, true, nil
}

// addJobNews tells the model of the jobs that have ended, and reports whether there were any.
func (l *Loop) addJobNews(ctx context.Context) (added bool, err error) {
	news := l.JobNews(ctx, l.Thread.Abilities(l.Model()))
	if news == "" {
		return false, nil
	}
	return true, l.add(convo.Say(convo.User, news))
}

// Filled returns the share of the context that was taken after the last reply. It is safe for concurrent use.
func (l *Loop) Filled() float64 { return math.Float64frombits(l.filled.Load()) }

// caller describes this conversation to the dispatcher, for the calls of one reply.
func (l *Loop) caller(turn runlog.Turn, calls []convo.Block) dispatch.Caller {
	return dispatch.Caller{
		Name: l.Agent, Subagent: l.ID != "", Tools: l.Tools(), Abilities: l.Thread.Abilities(l.Model()), Conversation: l.messages,
		Turn:      cmp.Or(turn.Name, l.Dispatcher.Journal.Log.ID), // the first release stored none
		Visited:   l.Notes.Visit,
		Unexposed: calls[:min(turn.Unexposed, len(calls))],
	}.Sharing(len(calls))
}

// promptMessage puts the preamble ahead of the first prompt.
func (l *Loop) promptMessage(blocks []convo.Block) *convo.Message {
	if len(l.messages) == 0 {
		blocks = slices.Concat(l.preamble(), blocks)
	}
	return &convo.Message{Role: convo.User, Blocks: blocks}
}

// turn gets and records the model's next message. The reply is masked; the calls are as
// the model made them, for the guard to see.
func (l *Loop) turn(ctx context.Context) (reply engine.Reply, calls []convo.Block, turn runlog.Turn, err error) {
	if l.last().Role != convo.Assistant {
		if _, err := l.addJobNews(ctx); err != nil {
			return reply, nil, turn, err
		}
		if err := l.addNotes(); err != nil {
			return reply, nil, turn, err
		}
	}
	if l.Steered != nil && l.last().Role != convo.Assistant {
		if err := l.Steered(); err != nil {
			return reply, nil, turn, err
		}
	}
	reply, err = l.nextThatFits(ctx)
	if err != nil {
		return reply, nil, turn, err
	}
	l.filled.Store(math.Float64bits(reply.Filled))
	if reply.StaleThinking {
		if err := l.dropThinking(); err != nil {
			return reply, nil, turn, err
		}
	}
	calls = reply.Message.Calls()
	for i := range calls {
		calls[i].ID = l.mask().String(calls[i].ID)
	}
	for i, block := range reply.Message.Blocks {
		reply.Message.Blocks[i].Verbatim = block.Kind == convo.Call && redact.HasMask(block.Input)
	}
	if safe := masked(l.mask(), reply.Message); safe != reply.Message {
		reply.Message = safe
		l.noteMasks(safe.Blocks)
	}
	// Thinking with nothing after it is no message that the API would take back.
	if len(calls) == 0 && isBlank(reply.Message.Text()) && reply.Stop != engine.Paused {
		return reply, nil, turn, nil
	}
	if text := reply.Message.Text(); text != "" {
		err = l.Dispatcher.Journal.Write(l.said(text))
	}
	if len(calls) > 0 {
		turn = runlog.Turn{Name: rand.Text(), Unexposed: l.Dispatcher.BeforeExposure(l.Tools(), calls)}
	}
	return reply, calls, turn, cmp.Or(err, l.addLine(runlog.Line{Message: reply.Message, Turn: turn}))
}

func (l *Loop) nextThatFits(ctx context.Context) (engine.Reply, error) {
	if l.Filled() < compactAt {
		reply, err := l.next(ctx)
		if !errors.Is(err, engine.ErrContextFull) {
			return reply, err
		}
	}
	if err := l.compact(ctx); err != nil {
		return engine.Reply{}, err
	}
	reply, err := l.next(ctx)
	if errors.Is(err, engine.ErrContextFull) {
		err = fmt.Errorf("%w even as a summary; send a shorter prompt, put long text in a file, or give the model a larger context", err)
	}
	return reply, err
}

func (l *Loop) next(ctx context.Context) (engine.Reply, error) {
	if err := l.brief(); err != nil {
		return engine.Reply{}, err
	}
	speech := &speech{loop: l, stream: l.mask().Stream()}
	reply, err := l.request(ctx, engine.Request{Prefix: l.prefix, Messages: l.messages}, speech)
	switch {
	case errors.Is(err, dispatch.ErrPaused), errors.Is(err, engine.ErrContextFull), reply.Stop == engine.BadCall:
		speech.void() // the request will be made again
	case err == nil: // or else what is held back may be the start of a secret
		speech.show(speech.stream.Flush())
	}
	return reply, err
}

// request is the only place where a conversation asks the model, so every request is counted.
func (l *Loop) request(ctx context.Context, request engine.Request, progress engine.Progress) (reply engine.Reply, err error) {
	if ctx.Err() != nil {
		return reply, context.Cause(ctx)
	}
	journal := l.Dispatcher.Journal
	if journal.Paused() {
		return reply, &dispatch.Open{Reason: dispatch.ErrPaused}
	}
	l.turns++
	if err := guard.SubagentTurn(l.Dispatcher.Policy, l.Agent, l.turns); err != nil {
		return reply, err
	}
	request.Model = l.Model()
	err = l.Metered(ctx, l.Agent, request.Model, func() (convo.Usage, error) {
		ctx, done := journal.Pausable(ctx)
		defer done()
		reply, err = l.Thread.Next(ctx, request, progress)
		return reply.Usage, err
	})
	if err != nil && ctx.Err() == nil && journal.Paused() {
		return reply, &dispatch.Open{Reason: dispatch.ErrPaused}
	}
	if err == nil && reply.Stop == engine.Refused {
		err = refusal(reply.Detail)
	}
	return reply, err
}
