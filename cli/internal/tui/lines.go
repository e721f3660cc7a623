package tui

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/corral/corral/internal/dispatch/contain"
)

// maxMessage is the most that a session takes in one prompt.
const maxMessage = 2 << 20

// LineReader reads lines on demand, for one caller at a time. A read cannot be
// cancelled, so one that its caller gave up on serves the next caller.
type LineReader struct {
	source  *bufio.Reader
	pending <-chan contain.Outcome[string]
}

// NewLineReader returns a reader that has read nothing yet.
func NewLineReader(source io.Reader) *LineReader { return &LineReader{source: bufio.NewReader(source)} }

// next returns a line, or what there is of it and an error.
func (r *LineReader) next(ctx context.Context) (string, error) {
	if r.pending == nil {
		r.pending = contain.Go(r.read)
	}
	select {
	case line := <-r.pending:
		r.pending = nil
		return line.Value, line.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (r *LineReader) read() (string, error) {
	for line := []byte{}; len(line) <= maxMessage; {
		part, err := r.source.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return string(line), err
		}
	}
	return "", errTooLong()
}

// discard drops a line that came while nobody waited for one.
func (r *LineReader) discard() {
	select {
	case <-r.pending:
		r.pending = nil
	default:
	}
}

func errTooLong() error {
	return fmt.Errorf("a message may have %d MiB at most; put long text in a file that the agent can read", maxMessage>>20)
}
