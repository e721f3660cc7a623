package loop

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
)

// Send gives the agent a prompt. With an empty one, the agent goes on even if it had answered.
func (s *Session) Send(ctx context.Context, prompt Prompt) Events {
	prompt, err := prompt.checked(s.Setup.Mask)
	if err != nil {
		return func(yield func(dispatch.Event, error) bool) { yield(dispatch.Event{}, err) }
	}
	return s.follow(ctx, s.reported(&prompt, s.answerJob(&prompt)))
}

// Continue does what is left, and asks the model nothing if that is nothing.
func (s *Session) Continue(ctx context.Context) Events {
	return s.follow(ctx, s.reported(nil, s.answerJob(nil)))
}

// answerJob returns the job that runs until the agent has answered, waits, or is stopped.
func (s *Session) answerJob(given *Prompt) job {
	return func(ctx context.Context, emit func(dispatch.Event)) (dispatch.Event, error) {
		journal := s.Dispatcher.Journal
		s.steering.setOpen(true)
		defer s.steering.setOpen(false)
		defer journal.Unpause()
		emit(dispatch.Event{Entry: runlog.Entry{Kind: runlog.Started, Time: runlog.Now()}})
		var denied atomic.Int64
		journal.Listen(func(event dispatch.Event) {
			if event.CountsAsDenial() {
				denied.Add(1)
			}
			emit(event)
			// A call starts only once its verdict has been handled, so this check is the last thing before it.
			if event.Kind == runlog.Decided && !event.DeniesCall() {
				if err := s.checkCancelled(); err != nil {
					journal.Halt(err)
				}
			}
		})
		defer journal.Listen(nil)

		outcome := <-contain.Go(func() (string, error) { return s.converse(ctx, given) })
		last, err := s.finish(ctx, outcome.Err, outcome.Value, int(denied.Load()))
		if last.Status == Stopped {
			_ = s.applyCancellations(ctx) // after a failure they stay in the queue, for the next session
		}
		return last, err
	}
}

// converse settles the open calls, delivers the prompts, and has the model answer them.
func (s *Session) converse(ctx context.Context, given *Prompt) (answer string, err error) {
	defer s.Dispatcher.Meter.Work()()
	if err := s.applyCancellations(ctx); err != nil {
		return "", err
	}
	defer s.watchForCancellation(ctx)()
	if err := s.catchUp(ctx, given); err != nil {
		return "", err
	}
	for {
		switch s.ended.Status {
		case "":
			answer, err = s.Main.answer(ctx)
		case Finished:
			answer, err = s.Main.finalAnswer(), nil
		default:
			answer, err = "", s.endedWith()
		}
		if err != nil || !s.steering.due(true) {
			return answer, err
		}
		if err := s.deliverPosted(""); err != nil {
			return answer, err
		}
	}
}

// catchUp brings the conversation to where the model can be asked. If s.ended is still set after it, there is nothing to ask.
func (s *Session) catchUp(ctx context.Context, given *Prompt) error {
	l, prompt := s.Main, *cmp.Or(given, &Prompt{})
	goOn := given != nil && prompt.isEmpty()
	if goOn {
		if err := s.Dispatcher.Journal.Write(s.promptEntry("")); err != nil {
			return err
		}
	}
	if goOn || (s.unfinished() && len(l.messages) > 0) {
		s.ended = runlog.Entry{}
	}
	// Results must come before a prompt, and may be long in coming. The store keeps it until then.
	if !prompt.isEmpty() && len(l.openCalls()) > 0 && !s.delivered[prompt.key] {
		if err := prompt.post(s.Run.Store(), s.Run.ID); err != nil {
			return err
		}
	}
	if err := l.settleOpenCalls(ctx); err != nil {
		return err
	}
	if err := s.deliverPosted(prompt.key); err != nil {
		return err
	}
	switch {
	case !prompt.isEmpty():
		return s.deliver(prompt, runlog.Step{}, false)
	case len(l.messages) > 0 && goOn:
		return s.goOn()
	case len(l.messages) > 0:
		return nil
	case goOn:
		return errEmptyPrompt
	}
	s.ended.Status = cmp.Or(s.ended.Status, Finished)
	return nil
}

// goOn is deliver for an empty prompt.
func (s *Session) goOn() error {
	blocks, err := s.beginUndoStep()
	if s.Main.answered() {
		blocks = append(blocks, convo.Block{Kind: convo.Text, Text: goOnNote})
	}
	if err != nil || blocks == nil {
		return err
	}
	return s.Main.add(&convo.Message{Role: convo.User, Blocks: blocks})
}

// unfinished reports whether the last prompt's work was cut off, and so can go on unasked.
func (s *Session) unfinished() bool {
	switch s.ended.Status {
	case Finished, Stopped:
		return false
	case Failed: // a prompt that was declined, or an answer that would not fit, is not tried again
		return !s.Main.answered()
	}
	return true
}

// finish records how the work ended, unless there was none, and returns its last event.
func (s *Session) finish(ctx context.Context, cause error, answer string, denied int) (dispatch.Event, error) {
	status, err := s.status(ctx, cause)
	if status == Stopped && s.ended.Status == "" {
		if fault := s.Main.closeOpenCalls(); fault != nil {
			status, err = Failed, Masked(s.Setup.Mask, fault)
		}
	}
	entry := runlog.Entry{Kind: runlog.Finished, Time: runlog.Now(), Status: status, Usage: new(s.Dispatcher.Meter.Usage())}
	entry.Changed, entry.Answer, entry.Denied = s.ChangedFiles(), answer, denied
	entry.Typed = status == Finished && s.Main.Output != nil && answer != ""
	if err != nil {
		entry.Reason = err.Error()
	}
	if s.ended.Status != "" {
		entry.Seq = s.ended.Seq
		return dispatch.Event{Entry: entry}, err
	}
	var fault error
	entry.Seq, fault = s.Dispatcher.Journal.WriteNumbered(dispatch.Event{Entry: entry}, runlog.Step{})
	if fault != nil && (err == nil || status == Waiting) {
		entry.Status, entry.Reason, err = Failed, fault.Error(), fault
		return dispatch.Event{Entry: entry}, err
	}
	s.ended = entry
	return dispatch.Event{Entry: entry}, err
}
