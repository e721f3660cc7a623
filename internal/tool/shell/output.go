package shell

import (
	"fmt"
	"strings"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/tool"
)

const (
	// keptBytes of the output's start are kept, and as many of its end.
	keptBytes = 15_000
	// maxOutputBytes is where output counts as endless, and the command is stopped.
	maxOutputBytes = 64 << 20
)

// output masks what a command writes and only then drops the middle, so that no cut can split a secret.
type output struct {
	mask       *redact.Stream
	show       func(piece string) // may be nil
	stop       func(cause error)
	received   int
	head, tail []byte
	masked     int
}

func newOutput(call *tool.Call, stop func(error)) *output {
	return &output{mask: call.Mask.Stream(), show: call.Output, stop: stop}
}

func (o *output) Write(chunk []byte) (int, error) {
	if o.received > maxOutputBytes {
		return len(chunk), nil
	}
	o.keep(o.mask.Add(string(chunk)))
	if o.received += len(chunk); o.received > maxOutputBytes {
		o.stop(fmt.Errorf("the command wrote more than %d MiB and was stopped; send long output to a file", maxOutputBytes>>20))
	}
	return len(chunk), nil
}

func (o *output) keep(text string) {
	if o.show != nil && text != "" {
		o.show(strings.ToValidUTF8(text, "\uFFFD"))
	}
	o.masked += len(text)
	room := min(keptBytes-len(o.head), len(text))
	o.head, o.tail = append(o.head, text[:room]...), append(o.tail, text[room:]...)
	if excess := len(o.tail) - keptBytes; excess > 0 {
		o.tail = append(o.tail[:0], o.tail[excess:]...)
	}
}

// text is called once, after the last write.
func (o *output) text() string {
	o.keep(o.mask.Flush())
	gap := ""
	if dropped := o.masked - len(o.head) - len(o.tail); dropped > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", dropped)
	}
	return strings.ToValidUTF8(string(o.head)+gap+string(o.tail), "\uFFFD")
}
