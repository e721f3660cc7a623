package corral

import (
	"context"
	"iter"

	"github.com/corral/corral/internal/loop"
)

// Attach adds a file that the user named to a prompt, as Read would show it: text, a document or a
// image. The file may lie outside the agent's folders, and the agent gains no right to it. One that is
// denied is refused. A relative path starts at the project. Never pass a path that the user did not choose.
func (s *Session) Attach(ctx context.Context, prompt *Prompt, path string) error {
	material, media, err := s.inner.Attachment(ctx, path)
	if err != nil {
		return err
	}
	prompt.Material = append(prompt.Material, material)
	prompt.Media = append(prompt.Media, media...)
	return nil
}

// Send gives the agent a prompt, and yields what happens until it has answered: RunStarted
// first and RunFinished last, followed by an error unless the status is Finished.
//
// Words and material are as in a [Prompt]. With neither, the agent is told to go on. If calls
// are still open, the prompt is kept in the store, and the model gets it after their results.
//
// Events are synchronous: a tool does not start until your loop has handled its ToolDecision.
// Cancelling the context, or leaving the loop, interrupts the agent and keeps the conversation.
func (s *Session) Send(ctx context.Context, words string, material ...string) iter.Seq2[Event, error] {
	return s.SendPrompt(ctx, Prompt{Words: words, Material: material})
}

// SendPrompt is Send for a whole Prompt. For one that the run has had already, it is Continue.
func (s *Session) SendPrompt(ctx context.Context, prompt Prompt) iter.Seq2[Event, error] {
	return s.public(s.inner.Send(ctx, loop.NewPrompt(ctx, prompt)))
}

// Continue is like Send, but only does what is left: calls whose questions have been answered or
// have expired, work that was cut off, and prompts that were posted. If nothing is left, it
// asks the model nothing and repeats how the run ended. So it is safe to call again.
func (s *Session) Continue(ctx context.Context) iter.Seq2[Event, error] {
	return s.public(s.inner.Continue(ctx))
}

// Steer adds a prompt to the Send in progress, which does not finish before the model has had it.
// That is at its next step, and a Prompted event says so. If the Send ends in another way, the prompt
// is kept for the next. With no Send in progress, Steer fails with ErrIdle.
func (s *Session) Steer(prompt Prompt) error {
	return s.inner.Steer(loop.NewPrompt(context.Background(), prompt))
}

// Pause ends the Send in progress, or else the next, as Paused. Calls that are running finish first. The
// others stay open, and a request to the model is given up, so that Continue can go on in any process.
func (s *Session) Pause() { s.inner.Dispatcher.Journal.Pause() }

// Cancel gives up what Continue would do, and ends the run as Stopped: open calls do not run,
// their questions are withdrawn, and posted prompts are dropped. During a Send it fails with ErrBusy:
// use Runs.Cancel, which needs no session.
// With NoModel, it gives up the calls that ended with ErrWaiting or ErrPaused.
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
