package files

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/content/document"
)

const (
	shownMatchBytes = 1000    // of one line of Grep's output
	maxLocatedBytes = 1 << 20 // of a long line, in which the match is sought in order to show it
	maxFileMatches  = 200_000 // in a multiline search
)

// lineScan turns the masked text of one file into lines of output.
type lineScan struct {
	*searcher
	path     scope.Path
	name     string             // of the path, once it is needed
	document *document.Document // nil for a text file
	notUTF8  bool               // a matching line is not

	number    int      // of the last line seen
	matches   int      // of lines
	waiting   []string // the lines since the last one shown, as many as may be context
	owed      int      // lines of context still to show
	lastShown int
	lines     []string
	size      int // of the lines that may get into the page
}

// lineByLine takes the next whole lines, and reports whether more are wanted.
func (s *lineScan) lineByLine(text []byte) bool {
	for len(text) > 0 && s.wantsMore() {
		if s.owed == 0 {
			skip := s.pattern.Skip(text)
			s.pass(text[:skip])
			if text = text[skip:]; len(text) == 0 {
				break
			}
		}
		var line []byte
		line, text = nextLine(text)
		matched := s.matcher.Match(line, s.ctx.Done())
		if matched && s.OnlyMatching && s.OutputMode == showContent {
			parts := s.pattern.Regexp.FindAllIndex(line, s.Offset+s.limit+maxFileMatches)
			if parts == nil { // Regexp missed a word edge beside a letter that is not ASCII
				parts = [][]int{{0, len(line)}}
			}
			s.takeParts(line, parts)
		} else {
			s.take(line, matched)
		}
	}
	return s.wantsMore()
}

// acrossLines takes a whole file. Every line that a match touches counts as matching.
func (s *lineScan) acrossLines(text []byte) {
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	most := maxFileMatches
	if s.OutputMode == showFiles {
		most = 1
	}
	matches, start := s.pattern.Regexp.FindAllIndex(text, most), 0
	for line := range bytes.Lines(text) {
		if !s.wantsMore() || len(matches) == 0 && s.owed == 0 {
			return
		}
		end := start + len(line)
		line = bytes.TrimSuffix(line, []byte("\n"))
		var parts [][]int
		for len(matches) > 0 && matches[0][0] <= start+len(line) {
			parts = append(parts, []int{max(matches[0][0]-start, 0), min(matches[0][1]-start, len(line))})
			if matches[0][1] > end {
				break
			}
			matches = matches[1:]
		}
		if start = end; s.OnlyMatching && s.OutputMode == showContent {
			s.takeParts(line, parts)
		} else {
			s.take(line, parts != nil)
		}
	}
}

func (s *lineScan) wantsMore() bool {
	if s.OutputMode == showFiles {
		return s.matches == 0
	}
	return len(s.lines) <= s.Offset+s.limit && s.size <= s.call.Room()
}

// pass takes lines that hold no match, while no context is owed.
func (s *lineScan) pass(text []byte) {
	if s.OutputMode != showContent {
		return
	}
	tail := len(text)
	for i := 0; i < s.before && tail > 0; i++ {
		tail = bytes.LastIndexByte(text[:tail-1], '\n') + 1
	}
	s.number += bytes.Count(text[:tail], []byte("\n"))
	for text = text[tail:]; len(text) > 0; {
		var line []byte
		line, text = nextLine(text)
		s.take(line, false)
	}
}

func (s *lineScan) take(line []byte, matched bool) {
	if s.number++; matched {
		s.matches++
		s.notUTF8 = s.notUTF8 || !utf8.Valid(line)
	}
	switch {
	case s.OutputMode != showContent:
	case matched:
		for i, text := range s.waiting {
			s.show(s.number-len(s.waiting)+i, "-", text)
		}
		s.show(s.number, ":", s.aroundMatch(line))
		s.waiting, s.owed = s.waiting[:0], s.after
	case s.owed > 0:
		s.show(s.number, "-", excerpt(line, 0))
		s.owed--
	case s.before > 0:
		s.waiting = append(s.waiting[max(0, len(s.waiting)+1-s.before):], excerpt(line, 0))
	}
}

func (s *lineScan) takeParts(line []byte, parts [][]int) {
	s.number++
	for _, part := range slices.DeleteFunc(parts, func(part []int) bool { return part[0] >= part[1] }) {
		if s.wantsMore() {
			s.show(s.number, ":", excerpt(line[part[0]:part[1]], 0))
		}
	}
}

func (s *lineScan) show(number int, sign, text string) {
	if s.name == "" {
		s.name = shown(s.call, s.path)
	}
	if s.before+s.after > 0 && s.lastShown > 0 && number > s.lastShown+1 {
		s.lines = append(s.lines, "--")
	}
	if s.lastShown = number; s.document != nil {
		text = s.document.Where(number) + sign + text
	} else if s.numbered {
		text = strconv.Itoa(number) + sign + text
	}
	text = s.name + sign + text
	if s.lines = append(s.lines, text); len(s.lines) > s.Offset {
		s.size += len(text)
	}
}

// aroundMatch returns a matching line, or the part of a long one where the match starts.
func (s *lineScan) aroundMatch(line []byte) string {
	if len(line) > shownMatchBytes {
		if match := s.pattern.Regexp.FindIndex(line[:min(len(line), maxLocatedBytes)]); match != nil {
			return excerpt(line, min(match[0]-shownMatchBytes/4, len(line)-shownMatchBytes))
		}
	}
	return excerpt(line, 0)
}

// excerpt returns as much of a line, from a place on, as is shown, and marks what is left out.
func excerpt(line []byte, from int) string {
	from = runeStart(line, max(from, 0))
	to := runeStart(line, from+shownMatchBytes)
	text := valid(line[from:to])
	if from > 0 {
		text = "[…]" + text
	}
	if to < len(line) {
		text += "[…]"
	}
	return text
}
