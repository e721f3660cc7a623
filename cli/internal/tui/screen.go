package tui

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
)

const tickEvery = 120 * time.Millisecond

// Screen shows a chat in a terminal. What is finished is printed into the terminal's own
// scrollback; only the frame under it, with the input and the status line, is redrawn.
type Screen struct {
	program *tea.Program
	chat    *Chat
	feed    Feed
	height  int

	workers     sync.WaitGroup
	cancel      context.CancelFunc // of the line being handled; nil when idle
	since       time.Time          // when that began
	queue       []*queued          // lines sent meanwhile
	cancelOffer context.CancelFunc // of the one that is being offered to the work in progress, if any
	sends       int                // how many have started
	leaving     bool
	ticking     bool

	speech draw.Markdown
	sheet
	printing bool

	draft   editor
	history history
	lastKey time.Time
	hint    string // until the next key
	dialogs []*dialog
	pager   *pager // nil unless it is open
}

// The messages that reach the screen from other goroutines, besides events, dialogs and drawings.
type (
	told    string
	handled struct{ err error }
	printed struct{}
	tick    struct{}
	leave   struct{}
)

// NewScreen returns a screen that has not touched the terminal yet.
func NewScreen(chat *Chat, feed Feed, in io.Reader, out io.Writer) *Screen {
	s := &Screen{chat: chat, feed: feed, history: history{earlier: chat.earlierMessages()}}
	s.feed.Page, s.feed.Diffs, s.feed.folds = PageOf(out), true, &folds{}
	s.program = tea.NewProgram(s, tea.WithInput(in), tea.WithOutput(out), tea.WithoutSignalHandler())
	return s
}

// Run holds the conversation of an open chat until the user leaves or the context ends.
func (s *Screen) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { s.program.Send(leave{}) })()
	_, err := s.program.Run()
	s.interrupt()
	s.workers.Wait()
	return errors.Join(err, ctx.Err())
}

// messenger is the display that turns a chat's output into the screen's messages.
type messenger func(tea.Msg)

func (m messenger) Show(event corral.Event) error {
	m(event)
	return nil
}

func (m messenger) Tell(text string)  { m(told(text)) }
func (m messenger) Draw(rows drawing) { m(rows) }

// Init greets the user.
func (s *Screen) Init() tea.Cmd {
	s.outbox = []string{s.feed.Page.Paint(draw.Bold, s.feed.Agent) + s.feed.Page.Paint(draw.Faint, " · /help lists the commands and keys")}
	s.finish(s.chat.greet(messenger(func(message tea.Msg) { s.take(message) })))
	if s.chat.First != "" {
		s.submit(untyped(s.chat.First))
	}
	return nil
}

// Update takes one message.
func (s *Screen) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	command := s.take(message)
	s.advance()
	ring := s.tendDialogs()
	return s, tea.Batch(command, ring, s.drain(), s.animate())
}

func (s *Screen) take(message tea.Msg) tea.Cmd {
	switch message := message.(type) {
	case tea.WindowSizeMsg:
		if message.Width == 0 || message.Height == 0 { // a serial line, say, does not know its size
			return func() tea.Msg { return tea.WindowSizeMsg{Width: usualWidth, Height: usualHeight} }
		}
		s.feed.Page.Width, s.height = max(message.Width, 2), message.Height
	case tea.KeyPressMsg:
		return s.press(message)
	case tea.PasteMsg:
		s.paste(message.Content)
	case corral.Event:
		s.show(message)
	case told:
		s.print(noteSection, noteRows(s.feed.Page, string(message)))
	case drawing:
		s.print(noteSection, message(&s.feed))
	case offered:
		s.afterOffer(message)
	case *dialog:
		s.dialogs, s.pager = append(s.dialogs, message), nil
	case handled:
		s.finish(message.err)
	case printed:
		s.printing = false
	case tick:
		s.ticking = false
	case leave:
		s.leave()
	}
	return nil
}

func (s *Screen) show(event corral.Event) {
	page := s.feed.Page
	if event.Type == corral.Text {
		if event.Agent == s.feed.Agent {
			s.print(speechSection, s.speech.Add(page, event.Text))
		}
		return
	}
	s.print(speechSection, s.speech.Flush(page))
	s.print(callSection, s.feed.Rows(event))
	switch event.Type {
	case corral.RunStarted:
		s.sends++
	case corral.Prompted:
		s.print(promptSection, promptRows(page, s.delivered(event)))
	case corral.RunFinished:
		s.print(noteSection, s.feed.todos.rows(page, len(s.feed.todos)))
		s.feed.todos = nil
		if len(event.Changed) > 0 {
			s.print(noteSection, page.Hang("", "  ", page.Paint(draw.Faint, "Changed: "+pathsInWords(event.Changed)+" · /diff · /undo")))
		}
	}
}

// drain prints the next rows. Commands run in no order, so there is one at a time; and
// Bubble Tea loses its place if the rows and the frame together outgrow the terminal.
func (s *Screen) drain() tea.Cmd {
	switch {
	case s.printing || s.height == 0 || s.dialog() != nil || s.pager != nil:
		return nil
	case len(s.outbox) == 0 && s.leaving && s.cancel == nil:
		return tea.Quit
	case len(s.outbox) == 0:
		return nil
	}
	count := min(len(s.outbox), max(s.height-s.frameLimit()-2, 1))
	text := strings.Join(s.outbox[:count], "\n")
	s.outbox, s.printing = s.outbox[count:], true
	return tea.Sequence(tea.Println(text), func() tea.Msg { return printed{} })
}

func (s *Screen) animate() tea.Cmd {
	interval := tickEvery
	if s.cancel == nil {
		interval = time.Second // only a job can change the status line now
	}
	if s.ticking || s.cancel == nil && jobsInWords(s.chat.session()) == "" {
		return nil
	}
	s.ticking = true
	return tea.Tick(interval, func(time.Time) tea.Msg { return tick{} })
}

func (s *Screen) leave() {
	s.leaving, s.pager = true, nil
	s.interrupt()
}
