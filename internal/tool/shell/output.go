package shell

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/redact"
)

const (
	// keptBytes of the output's start go in a result, and as many of its end.
	keptBytes = 15_000
	// maxOutputBytes is where output counts as endless, and the command is stopped.
	maxOutputBytes = 64 << 20
)

// output takes what a command writes. It masks the text first and only then drops the middle, so that no
// cut can split a secret. Output that is too long for a result is also saved whole, masked, in a log file.
type output struct {
	mask    *redact.Stream
	show    func(piece string) // may be nil
	stop    func(cause error)
	openLog func() (*os.File, error)

	mutex    sync.Mutex
	received int
	// head and tail are the two ends of the text that no result has had yet, and unread is its length.
	head, tail []byte
	unread     int
	short      []byte // all the text, until there is enough for a log
	log        *os.File
	logErr     error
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
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.save(text)
	o.unread += len(text)
	room := min(keptBytes-len(o.head), len(text))
	o.head, o.tail = append(o.head, text[:room]...), append(o.tail, text[room:]...)
	if excess := len(o.tail) - keptBytes; excess > 0 {
		o.tail = append(o.tail[:0], o.tail[excess:]...)
	}
}

func (o *output) save(text string) {
	if o.log == nil && o.logErr == nil {
		if o.short = append(o.short, text...); len(o.short) <= 2*keptBytes {
			return
		}
		text, o.short = string(o.short), nil
		o.log, o.logErr = o.openLog()
	}
	if o.logErr == nil {
		_, o.logErr = o.log.WriteString(text)
	}
}

// close is called once, after the last write.
func (o *output) close() {
	o.keep(o.mask.Flush())
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.log != nil {
		o.logErr = errors.Join(o.logErr, o.log.Close())
	}
}

// take returns the text that was written since the last call.
func (o *output) take() string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	var gap string
	switch dropped := o.unread - len(o.head) - len(o.tail); {
	case dropped > 0 && o.logErr != nil:
		gap = fmt.Sprintf("\n[%d bytes left out. They could not be saved: %v]\n", dropped, o.logErr)
	case dropped > 0:
		gap = fmt.Sprintf("\n[%d bytes left out. Read or Grep the whole output in %s]\n", dropped, o.log.Name())
	}
	text := string(o.head) + gap + string(o.tail)
	o.head, o.tail, o.unread = nil, nil, 0
	return strings.ToValidUTF8(text, "\uFFFD")
}
