package loop

import (
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/store/runlog"
)

// speech shows a reply as it is written, holding back what could be the start of a secret.
type speech struct {
	loop   *Loop
	stream *redact.Stream // nil to show nothing
	shown  bool
}

func (s *speech) Text(delta string) {
	if s.stream != nil {
		s.show(s.stream.Add(delta))
	}
}

func (s *speech) Retry(cause string) {
	s.void()
	if s.stream != nil {
		s.stream = s.loop.mask().Stream()
	}
	s.loop.Dispatcher.Journal.Warn("Asking the model again: " + cause)
}

// void takes back what has been shown.
func (s *speech) void() {
	if s.shown {
		s.shown = false
		s.loop.Dispatcher.Journal.Show(dispatch.Event{Entry: runlog.Entry{Kind: runlog.Voided, Agent: s.loop.Agent}})
	}
}

func (s *speech) show(text string) {
	if text != "" {
		s.shown = true
		s.loop.Dispatcher.Journal.Show(s.loop.said(text))
	}
}

func (l *Loop) said(text string) dispatch.Event {
	return dispatch.Event{Entry: runlog.Entry{Kind: runlog.Said, Agent: l.Agent, Text: text}}
}
