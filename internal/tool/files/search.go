package files

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"unicode/utf8"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/document"
	"github.com/corral/corral/internal/content/linematch"
	"github.com/corral/corral/internal/content/notebook"
	"github.com/corral/corral/internal/tool"
)

const (
	chunkBytes        = 256 << 10 // a smaller file is searched in one piece
	maxMultilineBytes = 16 << 20
)

var (
	errBinary  = errors.New("it is a binary file")
	errNotUTF8 = errors.New("it is not UTF-8, so only its ASCII text can match; " + nameEncoding)
)

// searcher searches one file after another.
//
// Only a match in masked text is ever shown, or a pattern could spell a secret out. Masking is
// the slow part, so a file is first passed over if its raw bytes lack a match, or what every match
// needs. That changes no result unless a mask could supply what they lack, and then it is not done.
type searcher struct {
	*query
	ctx             context.Context
	call            *tool.Call
	matcher         *linematch.Matcher
	byMatch, byClue bool // how a file may be passed over unmasked
	beyondASCII     bool // a match may hold other characters

	head, chunk []byte // buffers for the start of a file, and for lines of it
}

func newSearcher(ctx context.Context, call *tool.Call, q *query) *searcher {
	s := &searcher{query: q, ctx: ctx, call: call, matcher: q.pattern.Matcher(), beyondASCII: !q.pattern.IsASCII()}
	s.byMatch, s.byClue = !q.Multiline, true
	for _, mask := range call.Mask.Masks() {
		s.byMatch = s.byMatch && s.matcher.KeepsClearOf(mask)
		s.byClue = s.byClue && !q.pattern.MayUse(mask)
	}
	return s
}

// cannotMatch reports whether whole lines of raw text are sure to hold no match once they are masked.
func (s *searcher) cannotMatch(text []byte) bool {
	if !s.byMatch {
		return s.byClue && s.pattern.Skip(text) == len(text)
	}
	for done := s.ctx.Done(); ; {
		if text = text[s.pattern.Skip(text):]; len(text) == 0 {
			return true
		}
		var line []byte
		if line, text = nextLine(text); s.matcher.Match(line, done) {
			return false
		}
	}
}

func (s *searcher) work(batches <-chan *batch) {
	for b := range batches {
		lines := 0
		for _, entry := range b.files {
			if s.ctx.Err() != nil || lines > s.Offset+s.limit {
				break
			}
			if result := s.search(entry); result.lines != nil || result.problem != nil || result.binary {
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
			result = found{real: entry.Real, problem: fmt.Errorf("%s: internal error", shown(s.call, entry.Path))}
		}
	}()
	file, err := s.call.Files.Peek(entry.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return found{}
	} else if err != nil {
		return found{real: entry.Real, problem: err}
	}
	defer file.Close()
	scan := &lineScan{searcher: s, path: entry.Path}
	if err := s.scanFile(file, scan); errors.Is(err, errBinary) && entry.Real != s.call.Paths[0].Real {
		result.binary = true
	} else if err != nil {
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
	head := s.head[:size]
	if document.Is(scan.path.Named, head[:min(size, sniffBytes)]) {
		if err := s.scanDocument(file, scan); !errors.Is(err, notebook.ErrNotNotebook) {
			return err
		}
	}
	switch {
	case isBinary(head) && isWideText(head):
		return errWideText
	case isBinary(head):
		return errBinary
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
		return s.scanStream(file, head, scan)
	}
}

func (s *searcher) scanWhole(data []byte, scan *lineScan) error {
	text := decoded(data)
	if endsLinesInCR(text[:min(len(text), sniffBytes)]) {
		text = swapped(text, "\r", "\n")
	}
	if s.mindsEncoding() && !utf8.Valid(text) {
		return s.scanOtherEncoding(bytes.NewReader(text), scan)
	}
	if s.cannotMatch(text) {
		return nil
	}
	return s.scanMasked(s.call.Mask.Reader(bytes.NewReader(text)), scan)
}

func (s *searcher) scanStream(file *os.File, head []byte, scan *lineScan) error {
	marked := isUTF16(head) || bytes.HasPrefix(head, []byte(utf8Mark))
	fromStart := func() io.Reader {
		var source io.Reader = io.NewSectionReader(file, 0, math.MaxInt64)
		if marked {
			source = decoding(source)
		}
		return withLineFeeds(source, head)
	}
	lacking, isUTF8 := true, true
	err := s.chunks(fromStart(), func(text []byte) bool {
		lacking = lacking && s.cannotMatch(text)
		isUTF8 = !s.mindsEncoding() || utf8.Valid(text)
		return isUTF8 && (lacking || s.mindsEncoding())
	})
	switch {
	case !isUTF8:
		return s.scanOtherEncoding(fromStart(), scan)
	case err == nil && lacking:
		return nil
	}
	return s.scanMasked(s.call.Mask.Reader(fromStart()), scan)
}

// mindsEncoding reports whether the search could miss something in a file that is not UTF-8.
func (s *searcher) mindsEncoding() bool { return s.beyondASCII || s.codec.Encoding != nil }

// scanOtherEncoding searches text that is not UTF-8. As in Read, the bytes are masked as well as the text.
func (s *searcher) scanOtherEncoding(source io.Reader, scan *lineScan) error {
	masked := s.call.Mask.Reader(source)
	if s.codec.Encoding == nil || s.codec.isUTF16() {
		return cmp.Or(s.scanMasked(masked, scan), errNotUTF8)
	}
	return s.scanMasked(s.call.Mask.Reader(s.codec.NewDecoder().Reader(masked)), scan)
}

func (s *searcher) scanMasked(masked io.Reader, scan *lineScan) (err error) {
	if s.Multiline {
		var text []byte
		text, err = io.ReadAll(masked)
		scan.acrossLines(text)
	} else {
		err = s.chunks(masked, scan.lineByLine)
	}
	if err == nil && scan.notUTF8 {
		return errNotUTF8
	}
	return err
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
