package loop

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/dispatch/contain"
	"github.com/corral/corral/runstore"
)

// Events are what a piece of work yields: a Started event first and a Finished one last, and then any error.
type Events = iter.Seq2[dispatch.Event, error]

// work is what a session is busy with. Events come from many goroutines, and an iterator must yield on one.
type work struct {
	events  chan dispatch.Event
	heard   chan struct{} // the listener is done with the event that it took
	done    chan struct{} // closed once last and err are set
	abandon func()        // interrupts the work, and waits for it without listening
	last    dispatch.Event
	err     error
}

type job func(ctx context.Context, emit func(dispatch.Event)) (last dispatch.Event, err error)

// begin starts a job, unless there is one in progress.
func (s *Session) begin(ctx context.Context, do job) (*work, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return nil, errors.New("the session is closed")
	case s.Main == nil:
		return nil, errNoModel
	case s.running != nil:
		return nil, marked{"the session is still busy with the last prompt; wait for it, or start another", runstore.ErrBusy}
	}
	ctx, halt := s.Dispatcher.Journal.Begin(ctx)
	w := &work{events: make(chan dispatch.Event), heard: make(chan struct{}), done: make(chan struct{})}
	deaf := make(chan struct{})
	w.abandon = sync.OnceFunc(func() {
		halt(context.Canceled)
		close(deaf)
		<-w.done
	})
	// An event holds up what it announces until the listener has dealt with it.
	var one sync.Mutex
	emit := func(event dispatch.Event) {
		one.Lock()
		defer one.Unlock()
		select {
		case w.events <- event:
		case <-deaf:
			return
		}
		select {
		case <-w.heard:
		case <-deaf:
		}
	}
	s.running = w
	go func() {
		defer close(w.done)
		w.last, w.err = do(ctx, emit)
	}()
	return w, nil
}

func (s *Session) end(w *work) {
	w.abandon()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == w {
		s.running = nil
	}
}

// follow runs a job for as long as its events are wanted.
func (s *Session) follow(ctx context.Context, do job) Events {
	return func(yield func(dispatch.Event, error) bool) {
		w, err := s.begin(ctx, do)
		if err != nil {
			yield(dispatch.Event{}, err)
			return
		}
		defer s.end(w)
		for {
			select {
			case event := <-w.events:
				if !yield(event, nil) {
					return
				}
				select {
				case w.heard <- struct{}{}:
				case <-w.done:
				}
			case <-w.done:
				s.end(w) // whoever hears of the end may send the next prompt at once
				if yield(w.last, nil) && w.err != nil {
					yield(dispatch.Event{}, w.err)
				}
				return
			}
		}
	}
}

// Do runs something that needs the conversation to itself, between two prompts.
func (s *Session) Do(ctx context.Context, do func(context.Context) error) error {
	w, err := s.begin(ctx, func(ctx context.Context, _ func(dispatch.Event)) (dispatch.Event, error) {
		outcome := <-contain.Go(func() (string, error) { return "", do(ctx) })
		_, err := s.status(ctx, outcome.Err)
		return dispatch.Event{}, err
	})
	if err != nil {
		return err
	}
	defer s.end(w)
	<-w.done
	return w.err
}

// Close interrupts the work in progress, ends every process that the session started, and frees its run.
func (s *Session) Close() error {
	s.mu.Lock()
	running := s.running
	s.closed = true
	s.mu.Unlock()
	if running != nil {
		running.abandon()
	}
	return s.Session.Close()
}
