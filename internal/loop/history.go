package loop

import (
	"bytes"
	"slices"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/store/runlog"
)

func (l *Loop) mask() *redact.Redactor { return l.Dispatcher.Policy.Secrets }

func (l *Loop) last() *convo.Message { return l.messages[len(l.messages)-1] }

func (l *Loop) store(line runlog.Line) error {
	line.Thread = l.ID
	return l.Dispatcher.Journal.Append(line)
}

// add stores a masked message and then puts it in the conversation, so that the model
// never sees what a resumed run would not.
func (l *Loop) add(message *convo.Message) error { return l.addLine(runlog.Line{Message: message}) }

func (l *Loop) addLine(line runlog.Line) error {
	err := l.store(line)
	if err == nil {
		l.keep(line.Message)
	}
	return err
}

// keep puts a message that has been stored in the conversation.
func (l *Loop) keep(message *convo.Message) {
	l.messages = append(l.messages, message)
	if message.Role != convo.Assistant { // a mask that the model typed itself hides nothing from it
		l.noteMasks(message.Blocks)
	}
}

// restart replaces the conversation with one message.
func (l *Loop) restart(message *convo.Message) error {
	if err := l.store(runlog.Line{Restart: true, Message: message}); err != nil {
		return err
	}
	l.messages, l.prefix = []*convo.Message{message}, nil
	l.filled.Store(0)
	l.noteMasks(message.Blocks)
	return nil
}

func (l *Loop) dropThinking() error {
	l.messages = convo.WithoutThinking(l.messages)
	return l.store(runlog.Line{DropThinking: true})
}

func (l *Loop) noteMasks(blocks []convo.Block) {
	for _, block := range blocks {
		l.Dispatcher.Meter.Shown(block.Text)
		if block.Kind == convo.Call {
			l.Dispatcher.Meter.Shown(string(block.Input))
		}
		l.noteMasks(block.Content)
	}
}

func (l *Loop) preamble() []convo.Block {
	text := l.Preamble()
	if text == "" {
		return nil
	}
	return convo.Say(convo.User, l.mask().String(text)).Blocks
}

// masked returns the message itself if it holds no secret, and else a masked copy.
func masked(mask *redact.Redactor, message *convo.Message) *convo.Message {
	blocks, changed := maskedBlocks(mask, message.Blocks)
	if !changed {
		return message
	}
	return &convo.Message{Role: message.Role, Blocks: blocks}
}

func maskedBlocks(mask *redact.Redactor, blocks []convo.Block) (kept []convo.Block, changed bool) {
	for _, was := range blocks {
		block := was
		block.Text, block.ID, block.Name = mask.String(was.Text), mask.String(was.ID), mask.String(was.Name)
		if was.Input != nil {
			block.Input = mask.JSON(was.Input)
			block.Verbatim = was.Verbatim && bytes.Equal(block.Input, was.Input)
		}
		var inContent bool
		block.Content, inContent = maskedBlocks(mask, was.Content)
		changed = changed || inContent || !bytes.Equal(block.Input, was.Input) ||
			!slices.Equal([]string{block.Text, block.ID, block.Name}, []string{was.Text, was.ID, was.Name})
		// Thinking cannot be edited, and is void once anything before it has been.
		if !changed || !block.IsThinking() {
			kept = append(kept, block)
		}
	}
	return kept, changed
}
