package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	defaultLines   = 2000
	shownLineBytes = 10_000   // of one line, without allow_large
	maxLineBytes   = 16 << 20 // Read and Grep go no further than a line this long
	maxSkipBytes   = 1 << 30  // Read goes no further to reach an offset
)

// shownLines is one page of a text.
type shownLines struct {
	text    string
	more    bool // it ends with a note on how to read on
	notUTF8 bool
}

func (s *shownLines) note(text string) {
	if text != "" {
		s.text = strings.TrimSuffix(s.text, "\n") + "\n" + text
	}
}

// page numbers the lines that were asked for, as many as fit in so many bytes.
func page(ctx context.Context, masked io.Reader, in readInput, room int) (shown shownLines, err error) {
	first, limit, width := max(in.Offset, 1), cmp.Or(in.Limit, defaultLines), min(shownLineBytes, room)
	if in.AllowLarge {
		limit, width = cmp.Or(in.Limit, room), room
	}
	lines := lineReader{source: bufio.NewReader(masked)}
	if err := lines.skip(ctx, first-1); err != nil {
		return shown, err
	}
	var out strings.Builder
	for {
		line, size, err := lines.next(width)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, errLongLine) {
			return shown, err
		}
		text := clip(line, width, size, width < room)
		if shown.more = lines.count-first >= limit || out.Len() > 0 && out.Len()+len(text) > room; shown.more {
			fmt.Fprintf(&out, "[There is more. Read on with offset %d.]", lines.count)
			break
		}
		shown.notUTF8 = shown.notUTF8 || !utf8.Valid(line[:runeStart(line, width)])
		fmt.Fprintf(&out, "%d\t%s\n", lines.count, text)
		if err != nil {
			fmt.Fprintf(&out, "[Reading stopped here: %v.]", err)
			break
		}
	}
	shown.text = cmp.Or(out.String(), fmt.Sprintf("[The file has only %s.]", counted(lines.count, "line")))
	return shown, nil
}

// clip returns at most width bytes of a line of the given size, with a note if that is not all.
func clip(line []byte, width, size int, canWiden bool) string {
	text := valid(line)
	if len(text) <= width && size == len(line) {
		return text
	}
	advice := "set allow_large, or search it with Grep"
	if !canWiden {
		advice = "search it with Grep"
	}
	return fmt.Sprintf("%s… [line cut, of %d bytes; %s]", text[:runeStart([]byte(text), width)], size, advice)
}

var errLongLine = fmt.Errorf("a line is longer than %d MiB", maxLineBytes>>20)

// lineReader reads lines of any length in bounded memory.
type lineReader struct {
	source *bufio.Reader
	count  int // of the lines read
	kept   []byte
}

// next returns a little over keep bytes of the next line, and the size of all of it.
func (r *lineReader) next(keep int) (line []byte, size int, err error) {
	r.kept = r.kept[:0]
	for more := true; more; {
		var part []byte
		if part, more, err = r.source.ReadLine(); err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
			return nil, 0, err
		}
		if len(r.kept) <= keep {
			r.kept = append(r.kept, part...)
		}
		if size += len(part); size > maxLineBytes {
			r.count++
			return r.kept, size, errLongLine
		}
	}
	r.count++
	return r.kept, size, nil
}

// skip passes over count lines, or all there are.
func (r *lineReader) skip(ctx context.Context, count int) error {
	for skipped := 0; r.count < count; {
		_, size, err := r.next(-1)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if skipped += size + 1; skipped > maxSkipBytes {
			return fmt.Errorf("that offset is beyond the first %d MiB, which is as far as Read goes; use Grep", maxSkipBytes>>20)
		}
	}
	return nil
}
