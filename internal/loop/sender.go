package loop

import (
	"context"
	"fmt"

	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/telemetry"
	"github.com/corral/corral/types"
)

// maxSender bounds a prompt's user and metadata, which go on every span.
const maxSender = 16 << 10

// NewPrompt notes in which trace a prompt is sent.
func NewPrompt(ctx context.Context, prompt types.Prompt) Prompt {
	return Prompt{Prompt: prompt, Trace: telemetry.Traceparent(ctx)}
}

func (p Prompt) sender() runlog.Sender {
	return runlog.Sender{User: p.User, Metadata: p.Metadata, Trace: p.Trace}
}

func checkSender(sender runlog.Sender) error {
	size := len(sender.User)
	for key, value := range sender.Metadata {
		size += len(key) + len(value)
	}
	if size > maxSender {
		return fmt.Errorf("the prompt's User and Metadata are larger than %d KiB; keep the data yourself, and pass an id", maxSender>>10)
	}
	return nil
}

// traceOf returns the trace of the prompt that the next work serves: the one that was given, or the
// one whose calls are open, or the first in the queue, or the one whose work was cut off.
func (s *Session) traceOf(given *Prompt) string {
	if given != nil {
		return given.Trace
	}
	if len(s.Main.openCalls()) == 0 {
		queue, _ := s.queue() // the work reads it again, and reports a failure
		for _, item := range queue[s.lastCancellation(queue)+1:] {
			if prompt, err := Decode(item); err == nil && item.Fault == nil && !s.delivered[item.ID] {
				return prompt.Trace
			}
		}
	}
	return s.Run.Sender().Trace
}
