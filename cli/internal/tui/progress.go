package tui

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

const usualWidth, usualHeight = 80, 24

// maxRedrawn stays under any terminal's height, past which rows cannot be erased.
const maxRedrawn = 8

// PageOf returns the present width of a stream, and whether it takes colour.
func PageOf(stream io.Writer) draw.Page {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return draw.Page{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 {
		width = usualWidth
	}
	return draw.Page{Width: width, Color: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// ReaderLeft reports whether a write failed because its reader had had enough, as head does.
func ReaderLeft(err error) bool {
	write, ok := errors.AsType[*os.PathError](err) // which a socket's error is not
	return ok && errors.Is(write, syscall.EPIPE)
}

// Progress shows a session as plain lines: answers on Out, and all else on Err.
type Progress struct {
	Out, Err io.Writer
	Feed     Feed
	// JSON writes each event to Out instead.
	JSON bool

	asking sync.Mutex // held while a question is on the terminal
	mu     sync.Mutex
	speech strings.Builder // a remark if a call follows, and otherwise the answer
	stream draw.Markdown   // the same, where it goes to a terminal as it comes
	drawn  int             // rows at the terminal's end that the next write replaces
	paused bool
	held   []string
	unread error // nobody reads Err any more, which ends the run
}

// Show writes one event.
func (p *Progress) Show(event corral.Event) error {
	if p.JSON {
		line, err := json.Marshal(event)
		if err == nil {
			_, err = fmt.Fprintln(p.Out, printable.JSON(line))
		}
		return err
	}
	if event.Type == corral.RunFinished {
		p.asking.Lock() // a withdrawn question has yet to say so
		defer p.asking.Unlock()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	defer p.redraw()
	p.Feed.Page = PageOf(p.Err)
	switch event.Type {
	case corral.Text:
		return p.speak(event)
	case corral.ToolOutput:
		p.Feed.output(event)
		return nil
	}
	err := p.endSpeech(strings.TrimSpace(event.Answer))
	p.write(p.Feed.Rows(event))
	return errors.Join(err, p.unread)
}

// Tell writes Corral's own words.
func (p *Progress) Tell(text string) {
	p.Draw(func(f *Feed) []string { return noteRows(f.Page, text) })
}

// Draw writes rows beside the answers.
func (p *Progress) Draw(rows drawing) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.Feed.Page = PageOf(p.Err)
	p.write(rows(&p.Feed))
}

// Closing says how a run ended and what it used, and gives the command that goes on with it.
func (p *Progress) Closing(last corral.Event, resume string) {
	if p.JSON || last.Usage == nil {
		return
	}
	spent := turnsInWords(*last.Usage) + ", " + tokensInWords(*last.Usage)
	if last.Usage.CostUSD > 0 {
		spent += ", " + Dollars(last.Usage.CostUSD)
	}
	if last.Denied > 0 {
		spent += fmt.Sprintf(", %d denied", last.Denied)
	}
	if len(last.Changed) > 0 {
		fmt.Fprintln(p.Err, PageOf(p.Err).Paint(draw.Faint, "changed: "+pathsInWords(last.Changed)))
	}
	line := fmt.Sprintf("%s: %s. To go on: %s", last.Status, spent, resume)
	fmt.Fprintln(p.Err, PageOf(p.Err).Paint(draw.Faint, line))
}

// speak streams to a terminal. A pipe gets the answer alone, which is known only at the end.
func (p *Progress) speak(event corral.Event) error {
	if event.Agent != p.Feed.Agent {
		return nil
	}
	p.speech.WriteString(event.Text)
	if page := PageOf(p.Out); page.Width > 0 {
		return p.answer(p.stream.Add(page, event.Text))
	}
	return nil
}

// endSpeech writes what is left of the model's words since the last call, and of its answer, if any.
func (p *Progress) endSpeech(answer string) error {
	remark, answered := strings.CutSuffix(strings.TrimSpace(p.speech.String()), answer)
	p.speech.Reset()
	page := PageOf(p.Out)
	if page.Width > 0 {
		rows := p.stream.Flush(page)
		if !answered {
			rows = append(rows, page.Markdown(answer)...)
		}
		return p.answer(rows)
	}
	p.write(p.Feed.Page.Markdown(remark))
	if answer == "" {
		return nil
	}
	return p.answer([]string{printable.Text(answer)})
}

func (p *Progress) answer(rows []string) (err error) {
	if len(rows) > 0 {
		_, err = fmt.Fprintln(p.Out, strings.Join(rows, "\n"))
	}
	return err
}

// redraw shows what is unfinished: a line of the model's, or a command's last lines.
func (p *Progress) redraw() {
	if !p.Feed.Page.Color || p.paused {
		return
	}
	rows := append(p.stream.Preview(p.Feed.Page), p.Feed.live()...)
	rows = rows[max(len(rows)-maxRedrawn, 0):]
	p.write(rows)
	p.drawn = len(rows)
}

func (p *Progress) erase() {
	if p.drawn > 0 {
		fmt.Fprint(p.Err, "\r", ansi.CursorUp(p.drawn), ansi.EraseScreenBelow)
		p.drawn = 0
	}
}

func (p *Progress) write(rows []string) {
	if p.held = append(p.held, rows...); !p.paused && len(p.held) > 0 {
		if _, err := fmt.Fprintln(p.Err, strings.Join(p.held, "\n")); ReaderLeft(err) {
			p.unread = err
		}
		p.held = nil
	}
}

// pause waits for any other question, and holds back progress so that it cannot push this one off the screen.
func (p *Progress) pause() (resume func()) {
	p.asking.Lock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	_ = p.endSpeech("") // the next event finds a reader that has left
	p.paused = true
	return func() {
		defer p.asking.Unlock()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.paused = false
		p.write(nil)
	}
}
