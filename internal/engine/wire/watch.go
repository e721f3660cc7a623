package wire

import (
	"errors"
	"io"
	"time"
)

const (
	maxReplyBytes = 64 << 20         // as streamed, with its framing
	maxSilence    = 5 * time.Minute  // a local model may be slow to read a long prompt
	maxPingsAlone = 15 * time.Minute // a model may think for long with nothing to show
)

var (
	errStalled  = errors.New("no part of the reply came for minutes")
	errTooLarge = errors.New("the reply is too large")
)

// watchedBody bounds a response in size, and in the time that it may make no progress.
type watchedBody struct {
	io.Reader
	watchdog *time.Timer
	bytes    int
	waited   time.Duration // since the last event that was not a ping
}

func (w *watchedBody) progressed() { w.waited = 0 }

func (w *watchedBody) Read(p []byte) (int, error) {
	if w.bytes >= maxReplyBytes {
		return 0, errTooLarge
	}
	// The clock stops between reads: a slow listener is not a silent server.
	w.watchdog.Reset(min(maxSilence, maxPingsAlone-w.waited))
	defer w.watchdog.Stop()
	began := time.Now()
	n, err := w.Reader.Read(p)
	w.bytes += n
	if w.waited += time.Since(began); w.waited >= maxPingsAlone {
		return n, errStalled
	}
	return n, err
}
