package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/linematch"
	"github.com/corral/corral/internal/tool"
)

const (
	chunkBytes        = 256 << 10 // a smaller file is searched in one piece
	maxMultilineBytes = 16 << 20
)

// searcher searches one file after another.
//
// Only masked text is ever matched, or a pattern could spell a secret out. Masking is the
// slow part, so a file is first passed over if its raw bytes lack what every match needs.
// That changes no result unless a mask could supply it, and then it is not done.
type searcher struct {
	*query
	ctx      context.Context
	call     *tool.Call
	matcher  *linematch.Matcher
	filtered bool

	head, chunk []byte // buffers for the start of a file, and for lines of it
}

func newSearcher(ctx context.Context, call *tool.Call, q *query) *searcher {
	filtered := !slices.ContainsFunc(call.Mask.Masks(), q.pattern.MayUse)
	return &searcher{query: q, ctx: ctx, call: call, matcher: q.pattern.Matcher(), filtered: filtered}
}

func (s *searcher) work(batches <-chan *batch) {
	for b := range batches {
		lines := 0
		for _, entry := range b.files {
			if s.ctx.Err() != nil || lines > s.Offset+s.limit {
				break
			}
			if result := s.search(entry); result.lines != nil || result.problem != nil {
				b.found = append(b.found, result)
				lines += len(result.lines)
			}
		}
		close(b.done)
	}
}

func (s *searcher) search(entry scope.Entry) (result found) {
	defer func() { // dispatch cannot recover a panic on this goroutine
		if recover() != nil {
			result = found{problem: fmt.Errorf("%s: internal error", shown(s.call, entry.Path))}
		}
	}()
	file, err := s.call.Files.Peek(entry.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return found{}
	} else if err != nil {
		return found{problem: err}
	}
	defer file.Close()
	scan := &lineScan{searcher: s, path: entry.Path}
	if err := s.scanFile(file, scan); err != nil {
		result.problem = fmt.Errorf("%s: %w", shown(s.call, entry.Path), err)
	}
	result.real, result.lines = entry.Real, scan.lines
	switch {
	case scan.matches > 0 && s.OutputMode == showFiles:
		result.lines = []string{shown(s.call, entry.Path)}
	case scan.matches > 0 && s.OutputMode == showCounts:
		result.lines = []string{shown(s.call, entry.Path) + ":" + strconv.Itoa(scan.matches)}
	}
	return result
}

func (s *searcher) scanFile(file *os.File, scan *lineScan) error {
	if s.head == nil {
		s.head, s.chunk = make([]byte, chunkBytes), make([]byte, chunkBytes)
	}
	size, err := io.ReadFull(file, s.head)
	switch head := s.head[:size]; {
	case isBinary(head):
		if scan.path.Real == s.call.Paths[0].Real {
			return errors.New("it is a binary file")
		}
		return nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return s.scanWhole(head, scan)
	case err != nil:
		return err
	case s.Multiline:
		data, err := io.ReadAll(io.NewSectionReader(file, 0, maxMultilineBytes+1))
		if len(data) > maxMultilineBytes {
			return fmt.Errorf("a multiline search takes files of up to %d MiB", maxMultilineBytes>>20)
		}
		return errors.Join(err, s.scanWhole(data, scan))
	default:
		return s.scanStream(file, isUTF16(head) || bytes.HasPrefix(head, []byte(utf8Mark)), scan)
	}
}

func (s *searcher) scanWhole(data []byte, scan *lineScan) error {
	text := decoded(data)
	if s.filtered && s.pattern.Skip(text) == len(text) {
		return nil
	}
	masked := s.call.Mask.Reader(bytes.NewReader(text))
	if !s.Multiline {
		return s.chunks(masked, scan.lineByLine)
	}
	text, err := io.ReadAll(masked)
	scan.acrossLines(text)
	return err
}

func (s *searcher) scanStream(file *os.File, marked bool, scan *lineScan) error {
	fromStart := func() io.Reader {
		if marked {
			return decoding(io.NewSectionReader(file, 0, math.MaxInt64))
		}
		return io.NewSectionReader(file, 0, math.MaxInt64)
	}
	if s.filtered {
		lacking := true
		err := s.chunks(fromStart(), func(text []byte) bool {
			lacking = s.pattern.Skip(text) == len(text)
			return lacking
		})
		if err == nil && lacking {
			return nil
		}
	}
	return s.chunks(s.call.Mask.Reader(fromStart()), scan.lineByLine)
}

// chunks passes whole lines to take, as long as it wants more.
func (s *searcher) chunks(source io.Reader, take func([]byte) bool) error {
	scanner := bufio.NewScanner(source)
	scanner.Buffer(s.chunk, maxLineBytes)
	searched := 0 // of the data, in vain
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF {
			last := bytes.LastIndexByte(data[searched:], '\n')
			if last < 0 {
				searched = len(data)
				return 0, nil, nil
			}
			end = searched + last + 1
		}
		if searched = 0; end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for scanner.Scan() {
		if s.ctx.Err() != nil || !take(scanner.Bytes()) {
			return nil
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return errLongLine
	}
	return scanner.Err()
}
