package corral

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/internal/guard"
	"github.com/corral/corral/internal/setup"
	"github.com/corral/corral/internal/store/runlog"
)

// maxPrompt is about half of the largest context.
const maxPrompt = 2 << 20

// Send gives the agent a prompt, and yields what happens until it has answered: RunStarted
// first and RunFinished last, followed by an error unless the status is Finished.
//
// Words are what the person typed. Material is text that they pass on but did not write,
// such as piped input: it vouches for no URL and cannot be remembered. With neither, a
// resumed run goes on where it stopped.
//
// The agent waits while the loop's body runs. Cancelling the context, or leaving the loop,
// interrupts the agent and keeps the conversation.
func (s *Session) Send(ctx context.Context, words string, material ...string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		t, err := s.beginPrompt(ctx, words, material)
		if err != nil {
			yield(Event{}, err)
			return
		}
		defer s.end(t)
		for {
			select {
			case event := <-t.events:
				if !yield(event, nil) {
					return
				}
			case <-t.done:
				s.end(t) // whoever hears of the end may send the next prompt at once
				if yield(t.last, nil) && t.err != nil {
					yield(Event{}, t.err)
				}
				return
			}
		}
	}
}

// turn is one Send in progress. Events come from many goroutines, and the iterator must yield on one.
type turn struct {
	events  chan Event
	done    chan struct{} // closed once last and err are set
	abandon func()        // interrupts the work, and waits for it without listening
	last    Event
	err     error
}

func (s *Session) beginPrompt(ctx context.Context, words string, material []string) (*turn, error) {
	prompt := append(slices.Clip(material), words)
	size := 0
	for _, text := range prompt {
		size += len(text)
	}
	if size > maxPrompt {
		return nil, setup.Invalid(fmt.Errorf("the prompt is larger than %d MiB; put the text in a file that the agent can read", maxPrompt>>20))
	}
	return s.begin(ctx, func(ctx context.Context, emit func(Event)) (Event, error) { return s.work(ctx, words, prompt, emit) })
}

// begin starts work on the conversation, unless there is some in progress.
func (s *Session) begin(ctx context.Context, work func(context.Context, func(Event)) (Event, error)) (*turn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, errors.New("the session is closed")
	case s.running != nil:
		return nil, errors.New("the session is still busy with the last prompt; wait for it, or start another")
	}
	ctx, halt := s.journal().Begin(ctx)
	t := &turn{events: make(chan Event), done: make(chan struct{})}
	deaf := make(chan struct{})
	t.abandon = sync.OnceFunc(func() {
		halt(context.Canceled)
		close(deaf)
		<-t.done
	})
	s.running = t
	go func() {
		defer close(t.done)
		t.last, t.err = work(ctx, func(event Event) {
			select {
			case t.events <- event:
			case <-deaf:
			}
		})
	}()
	return t, nil
}

func (s *Session) end(t *turn) {
	t.abandon()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == t {
		s.running = nil
	}
}

// work runs the conversation, and returns its RunFinished event.
func (s *Session) work(ctx context.Context, words string, prompt []string, emit func(Event)) (Event, error) {
	journal := s.journal()
	emit(Event{Type: RunStarted, Run: s.ID(), Dir: s.inner.Run.Dir})
	var denied atomic.Int64
	journal.Listen(func(from dispatch.Event) {
		if from.Decision == string(Deny) {
			denied.Add(1)
		}
		if event, public := publicEvent(s.ID(), from); public {
			emit(event)
		}
	})
	defer journal.Listen(nil)

	outcome := <-contain.Go(func() (string, error) {
		entry := runlog.Entry{Kind: runlog.Prompt, Mode: string(s.Mode()), Text: strings.TrimSpace(strings.Join(prompt, "\n\n"))}
		if err := cmp.Or(journal.Write(dispatch.Event{Entry: entry}), s.inner.Dispatcher.Prompted(words, entry.Text != strings.TrimSpace(words))); err != nil {
			return "", err
		}
		return s.inner.Main.Run(ctx, prompt...)
	})
	status, err := s.status(ctx, outcome.Err)
	usage := s.meter().Usage()
	last := Event{Type: RunFinished, Run: s.ID(), Status: status, Usage: (*Usage)(&usage), Denied: int(denied.Load()), Answer: outcome.Value}
	if err != nil {
		last.Reason = err.Error()
	} else if s.inner.Main.Output != nil {
		last.Output = json.RawMessage(last.Answer)
	}
	entry := runlog.Entry{Kind: runlog.Finished, Status: string(status), Reason: last.Reason, Usage: &usage}
	if fault := journal.Write(dispatch.Event{Entry: entry}); fault != nil && err == nil {
		last.Status, last.Reason, err = Failed, fault.Error(), fault
	}
	return last, err
}

// status tells how a run ended. What halted it counts for more than the error that followed.
func (s *Session) status(ctx context.Context, err error) (Status, error) {
	if err == nil {
		return Finished, nil
	}
	cause := context.Cause(ctx)
	if limit, ok := errors.AsType[*guard.LimitError](cause); ok {
		return Limited, limit
	}
	switch {
	case cause == nil:
		return Failed, masked(s.inner.Setup.Mask, err)
	case errors.Is(cause, dispatch.ErrStopped):
		return Stopped, ErrStopped
	case errors.Is(cause, dispatch.ErrUnrecorded):
		return Failed, masked(s.inner.Setup.Mask, cause)
	}
	return Interrupted, marked{"the run was interrupted", ctx.Err()}
}
