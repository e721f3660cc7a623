package corral

import (
	"context"
	"iter"

	"github.com/corral/corral/internal/loop"
)

// Attach adds a text file, a document or an image to a prompt, in the form that the Read tool would return. Call it
// when the user attaches a file. A relative path is resolved against the project folder.
//
// The file may be outside the agent's folders, so never pass a path that the user did not choose. The agent gains
// no permission to the file, and a denied path is refused.
func (s *Session) Attach(ctx context.Context, prompt *Prompt, path string) error {
	material, media, err := s.inner.Attachment(ctx, path)
	if err != nil {
		return err
	}
	prompt.Material = append(prompt.Material, material)
	prompt.Media = append(prompt.Media, media...)
	return nil
}

// Send gives the agent a prompt, and yields events until the agent has answered. The first event is RunStarted and
// the last is RunFinished. An error follows RunFinished unless the status is Finished.
//
// Pass what the user typed as words, and any other text, such as an email, as material. Material is treated as
// untrusted content: see [Prompt]. If both are empty, the agent is told to continue. If earlier calls are still
// open, the prompt is stored, and the model gets it after the results of those calls.
//
// Events are synchronous: a tool does not start until your loop has handled its ToolDecision. Cancelling the
// context, or leaving the loop, interrupts the agent and keeps the conversation.
func (s *Session) Send(ctx context.Context, words string, material ...string) iter.Seq2[Event, error] {
	return s.SendPrompt(ctx, Prompt{Words: words, Material: material})
}

// SendPrompt is like Send, but takes a [Prompt], which can also have an ID, media and metadata. If the run has
// already received a prompt with that ID, SendPrompt acts like Continue.
func (s *Session) SendPrompt(ctx context.Context, prompt Prompt) iter.Seq2[Event, error] {
	return s.public(s.inner.Send(ctx, loop.NewPrompt(ctx, prompt)))
}

// Continue resumes a run without a new prompt. Call it after ErrWaiting, ErrPaused or a crash. It handles calls
// whose questions have been answered or have expired, work that was interrupted, and prompts that were posted, and
// yields events as Send does. If nothing is left to do, Continue sends no request to the model and reports again
// how the run ended, so it is safe to repeat.
func (s *Session) Continue(ctx context.Context) iter.Seq2[Event, error] {
	return s.public(s.inner.Continue(ctx))
}

// Steer adds a prompt to the Send in progress, for example when the user types while the agent works. The model
// gets the prompt at its next step, which a Prompted event reports, and the Send does not finish before then. If
// the Send ends early, the prompt is kept for the next Send. Steer fails with ErrIdle if no Send is in progress.
func (s *Session) Steer(prompt Prompt) error {
	return s.inner.Steer(loop.NewPrompt(context.Background(), prompt))
}

// Pause ends the Send in progress with the status Paused. If there is none, it pauses the next Send. Call Pause
// before your process shuts down. Running tool calls finish first, calls that have not started stay open, and a
// request to the model is abandoned. Continue can then resume the run in any process.
func (s *Session) Pause() { s.inner.Dispatcher.Journal.Pause() }

// Cancel discards the work that Continue would resume, and ends the run as Stopped: open calls do not run, their
// questions are withdrawn, and posted prompts are dropped. With NoModel, Cancel discards the calls that ended with
// ErrWaiting or ErrPaused.
//
// During a Send, Cancel fails with ErrBusy. Use [Runs.Cancel] then, which needs no session.
func (s *Session) Cancel() error {
	if s.direct != nil {
		return s.masked(s.direct.Cancel())
	}
	return s.inner.Cancel()
}

func (s *Session) public(events loop.Events) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for from, err := range events {
			event, public := publicEvent(s.ID(), from)
			switch {
			case err != nil:
				event, public = Event{}, true
			case event.Type == RunStarted:
				event.Dir = s.inner.Run.Dir
			}
			if public && !yield(event, err) {
				return
			}
		}
	}
}
