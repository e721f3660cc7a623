package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral/cli/internal/tui/draw"
)

// editor is a field of several lines. It keeps text as it was typed or pasted, tabs included.
type editor struct {
	text   message
	cursor int
}

func (e *editor) String() string { return e.text.String() }
func (e *editor) empty() bool    { return len(e.text) == 0 }
func (e *editor) clear()         { e.set(nil) }

func (e *editor) set(text message) { e.text, e.cursor = slices.Clone(text), len(text) }

// insert adds typed text. An accent or a joiner that comes as a key of its own joins the character before it.
func (e *editor) insert(text string) {
	if e.cursor > 0 && text != "" && !e.text[e.cursor-1].folded {
		before := &e.text[e.cursor-1]
		joined := charsOf(before.text+text, false)[0].text
		before.text, text = joined, text[max(len(joined)-len(before.text), 0):]
	}
	e.add(charsOf(text, false))
}

func (e *editor) add(chars message) {
	e.text = slices.Insert(e.text, e.cursor, chars...)
	e.cursor += len(chars)
}

func (e *editor) paste(text string) error {
	if len(text)+len(e.String()) > maxMessage {
		return errTooLong()
	}
	e.add(untyped(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)))
	return nil
}

// press applies a key, with the bindings that shells have.
func (e *editor) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "left", "ctrl+b":
		e.cursor = max(e.cursor-1, 0)
	case "right", "ctrl+f":
		e.cursor = min(e.cursor+1, len(e.text))
	case "alt+left", "ctrl+left", "alt+b":
		e.cursor = e.wordStart()
	case "alt+right", "ctrl+right", "alt+f":
		e.cursor = e.wordEnd()
	case "home", "ctrl+a":
		e.cursor = e.lineStart(e.cursor)
	case "end", "ctrl+e":
		e.cursor = e.lineEnd(e.cursor)
	case "backspace", "shift+backspace", "ctrl+h":
		e.deleteTo(max(e.cursor-1, 0))
	case "delete", "ctrl+d":
		e.deleteTo(min(e.cursor+1, len(e.text)))
	case "ctrl+w", "alt+backspace", "ctrl+backspace":
		e.deleteTo(e.wordStart())
	case "ctrl+u":
		e.deleteTo(e.lineStart(e.cursor))
	case "ctrl+k":
		e.deleteTo(e.lineEnd(e.cursor))
	default:
		e.insert(key.Text)
	}
}

// moveLine goes one line up (-1) or down (1), and reports whether there was one.
func (e *editor) moveLine(by int) bool {
	there := e.lineStart(e.cursor) - 1
	if by > 0 {
		there = e.lineEnd(e.cursor) + 1
	}
	if there < 0 || there > len(e.text) {
		return false
	}
	e.cursor = min(e.lineStart(there)+e.cursor-e.lineStart(e.cursor), e.lineEnd(there))
	return true
}

func (e *editor) deleteTo(there int) {
	from, to := min(e.cursor, there), max(e.cursor, there)
	e.text, e.cursor = slices.Delete(e.text, from, to), from
}

func (e *editor) lineStart(at int) int { return e.back(at, char.notNewline) }
func (e *editor) lineEnd(at int) int   { return e.forward(at, char.notNewline) }
func (e *editor) wordStart() int       { return e.back(e.back(e.cursor, char.isSpace), char.notSpace) }
func (e *editor) wordEnd() int         { return e.forward(e.forward(e.cursor, char.isSpace), char.notSpace) }

func (e *editor) back(at int, over func(char) bool) int {
	for at > 0 && over(e.text[at-1]) {
		at--
	}
	return at
}

func (e *editor) forward(at int, over func(char) bool) int {
	for at < len(e.text) && over(e.text[at]) {
		at++
	}
	return at
}

// rows returns at most limit rows around the cursor, and the cursor's place among them.
func (e *editor) rows(page draw.Page, prompt string, limit int) (rows []string, cursor tea.Position) {
	const margin = "  "
	// Only text that could be in view is laid out, however long the rest is.
	reach := limit * page.Width
	from, to := max(e.cursor/reach-1, 0)*reach, min(e.cursor+reach, len(e.text))
	before := page.Verbatim(margin, "", e.text[from:e.cursor].shown()+"\n")
	rows = page.Verbatim(margin, "", e.text[from:to].shown()+"\n")
	cursor = tea.Position{X: draw.Cells(before[len(before)-1]), Y: len(before) - 1}
	if from == 0 {
		rows[0] = prompt + rows[0][len(margin):]
	}
	top := max(cursor.Y+1-limit, 0)
	cursor.Y -= top
	return rows[top:min(top+limit, len(rows))], cursor
}
