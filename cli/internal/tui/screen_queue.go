package tui

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/corral/corral"
)

// queued is a line that the user has sent, and that has not been handled yet.
type queued struct {
	line  message
	id    string // of its prompt
	tried int    // the number of the Send that it was last offered to
	run   string // set once that run's store has it, until the model does
}

// offered says how a line fared that was offered to the work in progress.
type offered struct {
	line *queued
	run  string
	err  error
}

func (s *Screen) submit(line message) {
	s.queue = append(s.queue, &queued{line: line, id: rand.Text(), tried: -1})
}

// advance takes up the next line. They keep their order, so one that must wait holds up the rest.
func (s *Screen) advance() {
	at := slices.IndexFunc(s.queue, func(q *queued) bool { return q.run == "" })
	if at < 0 || s.cancelOffer != nil || s.leaving {
		return
	}
	switch next := s.queue[at]; {
	case s.cancel == nil:
		s.remove(next)
		s.start(next.line)
	case next.tried != s.sends:
		s.offer(next)
	}
}

func (s *Screen) remove(line *queued) {
	s.queue = slices.DeleteFunc(s.queue, func(q *queued) bool { return q == line })
}

func (s *Screen) start(line message) {
	s.print(promptSection, promptRows(s.feed.Page, line.shown()))
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel, s.since = cancel, time.Now()
	s.workers.Go(func() {
		defer cancel()
		s.program.Send(handled{s.chat.handle(ctx, line, messenger(s.program.Send))})
	})
}

func (s *Screen) offer(line *queued) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancelOffer, line.tried = cancel, s.sends
	s.workers.Go(func() {
		defer cancel()
		run, err := s.chat.interject(ctx, line.line, line.id, messenger(s.program.Send))
		s.program.Send(offered{line, run, err})
	})
}

func (s *Screen) afterOffer(o offered) {
	s.cancelOffer = nil
	switch {
	case errors.Is(o.err, corral.ErrIdle):
	case o.err != nil:
		s.print(noteSection, noteRows(s.feed.Page, errorInWords(o.err)))
		s.remove(o.line)
	case o.run == "":
		s.remove(o.line)
	default:
		o.line.run = o.run
	}
}

// delivered returns the text of a prompt that the model has been given in the middle of its work.
func (s *Screen) delivered(event corral.Event) string {
	at := slices.IndexFunc(s.queue, func(q *queued) bool { return q.id == event.ID })
	if at < 0 {
		return promptInWords(event)
	}
	line := s.queue[at]
	s.remove(line)
	return line.line.shown()
}

func (s *Screen) finish(err error) {
	s.cancel = nil
	s.queue = slices.DeleteFunc(s.queue, func(q *queued) bool { return q.run != "" && q.run != s.chat.session().ID() })
	switch {
	case s.leaving || errors.Is(err, errExit):
		s.leaving = true
	case err != nil:
		s.print(noteSection, noteRows(s.feed.Page, errorInWords(err)))
		s.giveBack()
	}
}

// giveBack returns to the draft what was meant to follow a success. What the run has taken stays there.
func (s *Screen) giveBack() {
	for _, q := range slices.Backward(slices.Clone(s.queue)) {
		onItsWay := s.cancelOffer != nil && q.tried == s.sends
		if q.run == "" && !onItsWay {
			// The lines that follow a !command in the draft would run with it. Up recalls it instead.
			if _, isShell := q.line.shellCommand(); !isShell {
				s.draft.set(slices.Concat(q.line, charsOf("\n", false), s.draft.text))
			}
			s.remove(q)
		}
	}
	s.chat.unfinished = s.chat.unfinished || len(s.queue) > 0
}

func (s *Screen) interrupt() {
	for _, cancel := range []context.CancelFunc{s.cancel, s.cancelOffer} {
		if cancel != nil {
			cancel()
		}
	}
}
