package loop

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/dispatch"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/guard/fact"
	"github.com/corral/corral/internal/store/runlog"
)

// ErrIdle says that a message found no work in progress to steer.
var ErrIdle = errors.New("the agent is not at work; send the message as a prompt")

// steering is how prompts that come during the work reach it.
type steering struct {
	mu     sync.Mutex
	open   bool // the work will look in the store again before it finishes
	posted bool // there is something to find
}

func (s *steering) setOpen(open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = open
}

// due reports whether a prompt has come. If none has and this is the last look, no more can.
func (s *steering) due(last bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	posted := s.posted
	s.posted, s.open = false, posted || !last
	return posted
}

// Steer gives the work in progress a prompt, which the model gets at its next step.
func (s *Session) Steer(prompt Prompt) error {
	s.steering.mu.Lock()
	defer s.steering.mu.Unlock()
	if !s.steering.open {
		return ErrIdle
	}
	err := Post(s.Run.Store(), s.Setup.Mask, s.Run.ID, prompt)
	s.steering.posted = s.steering.posted || err == nil
	return err
}

// deliverSteered is the main loop's step between the results of a turn and the next request.
func (s *Session) deliverSteered() error {
	if !s.steering.due(false) {
		return nil
	}
	return s.deliverPosted("")
}

// deliverPosted moves the prompts in the store into the conversation. The listener hears of each
// but the one with the key own, which it sent itself.
func (s *Session) deliverPosted(own string) error {
	queue, err := s.queue()
	if err != nil {
		return err
	}
	if s.lastCancellation(queue) >= 0 {
		return dispatch.ErrStopped
	}
	for _, item := range queue {
		if err := s.takePosted(item, item.ID != own); err != nil {
			return err
		}
	}
	return nil
}

// takePosted lets no prompt that fails to verify reach the model, or keep the others from it.
func (s *Session) takePosted(item runlog.Posted, show bool) error {
	step := runlog.Step{Taken: item.ID, Durable: true}
	switch {
	case errors.Is(item.Fault, runlog.ErrUnknownKey):
		s.Dispatcher.Journal.Warn("A prompt stays in the queue: " + item.Fault.Error())
		return nil
	case item.Fault != nil:
		s.Dispatcher.Journal.Warn("A prompt was dropped: " + item.Fault.Error())
		return s.Run.Write(step)
	}
	prompt, err := Decode(item)
	if err != nil {
		return err
	}
	return s.deliver(prompt, step, show)
}

// deliver puts a prompt in the transcript and the conversation in one step, unless the run has had it.
func (s *Session) deliver(prompt Prompt, step runlog.Step, show bool) error {
	if s.delivered[prompt.key] {
		return s.Run.Write(step)
	}
	l, journal := s.Main, s.Dispatcher.Journal
	blocks := prompt.blocks(l.mask())
	texts := slices.DeleteFunc(slices.Clone(blocks), func(block convo.Block) bool { return block.Kind != convo.Text })
	entry := s.promptEntry(strings.TrimSpace((&convo.Message{Blocks: texts}).Text()))
	entry.PromptID, entry.By = prompt.ID, prompt.User
	if prompt.hasMaterial() {
		entry.Material, entry.Words = true, prompt.Words
	}
	if err := s.Dispatcher.Meter.Note(fact.Fact{Prompted: true}); err != nil {
		return err
	}
	if err := s.Dispatcher.Meter.Prompted(prompt.Words, entry.Material); err != nil {
		return err
	}
	if err := s.Dispatcher.Imported(s.Setup.Texts.Imported); err != nil {
		return err
	}
	addsToTask := show && !l.answered()
	if !addsToTask {
		note, err := s.beginUndoStep()
		if err != nil {
			return err
		}
		blocks = append(note, blocks...)
	}
	message := l.promptMessage(blocks)
	step.Line = &runlog.Line{Message: message}
	if prompt.ID != "" || step.Taken != "" {
		step.Line.Prompt = prompt.key
	}
	if !reflect.DeepEqual(prompt.sender(), s.Run.Sender()) {
		step.Line.Sender = new(prompt.sender())
	}
	write := journal.WriteWith
	if show {
		write = journal.RecordWith
	}
	if err := write(entry, step); err != nil {
		return err
	}
	if !addsToTask {
		l.task = nil
	}
	l.task = append(slices.Clip(l.task), texts...)
	l.keep(message)
	s.delivered[prompt.key], s.ended = true, runlog.Entry{}
	return nil
}

func (s *Session) promptEntry(text string) dispatch.Event {
	return dispatch.Event{Entry: runlog.Entry{Kind: runlog.Prompt, Mode: string(s.Dispatcher.Meter.Mode()), Text: text}}
}
