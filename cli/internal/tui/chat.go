package tui

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
)

// Chat is a conversation with an agent, on a Screen or in plain lines. It handles one line at a time.
type Chat struct {
	// Start begins a session: the one that the flags describe, or else the run with this id.
	Start func(ctx context.Context, resume string) (*corral.Session, error)
	// Runs and Project say where /resume looks.
	Runs    runlog.Store
	Project string
	// Folder is where the name of an @file starts.
	Folder string
	// Piped says that lines come from a program, and so are not the person's words.
	Piped bool
	// First is a message to begin with.
	First string

	current     atomic.Pointer[corral.Session]
	unused      bool     // the run is new and has had no prompt
	unfinished  bool     // the run was left in the middle of its work, and Enter lets it go on
	limited     bool     // it has reached a limit, and the person has been told
	listed      []string // the runs that the last line listed
	beforePlan  corral.Mode
	fromProgram bool // the line being handled was piped in
}

// display is where a chat's output goes.
type display interface {
	Show(corral.Event) error
	Tell(text string)
}

// errExit is the person's wish to leave.
var errExit = errors.New("exit")

// Open starts the first session. The caller must Close the chat.
func (c *Chat) Open(ctx context.Context, resuming bool) error {
	session, err := c.Start(ctx, "")
	if err == nil {
		c.current.Store(session)
		c.unused = !resuming
	}
	return err
}

// Close ends the session, and returns the id of its run. A run that had no prompt is
// removed and has none, so that it does not clutter the list of runs.
func (c *Chat) Close() (id string, err error) {
	session := c.session()
	if err := session.Close(); err != nil || !c.unused {
		return session.ID(), err
	}
	return "", os.RemoveAll(filepath.Join(c.Runs.Folder(), session.ID()))
}

func (c *Chat) session() *corral.Session { return c.current.Load() }

// greet says what the person should know of a session before they write.
func (c *Chat) greet(out display) error {
	for _, text := range c.session().Warnings() {
		if err := out.Show(corral.Event{Type: corral.Warning, Run: c.session().ID(), Text: text}); err != nil {
			return err
		}
	}
	if !c.unused {
		c.recap(out)
	}
	return nil
}

// InLines holds the conversation without a screen, until its input ends. It goes on after
// a line that fails, and returns the last such failure apart from an error that ended it.
func (c *Chat) InLines(ctx context.Context, lines *LineReader, out *Progress) (failure, err error) {
	if err := c.greet(out); err != nil {
		return nil, err
	}
	for line := c.First; ; line = "" {
		c.fromProgram = c.Piped && line == ""
		if line == "" {
			if line, err = lines.next(ctx); err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
		}
		if line == "" {
			return failure, nil
		}
		switch err := c.handle(ctx, untyped(strings.TrimPrefix(line, "\ufeff")), out); {
		case errors.Is(err, errExit):
			return failure, nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case ReaderLeft(err):
			return nil, err
		case err != nil:
			failure = err
			out.Tell(errorInWords(err))
		}
	}
}

// handle acts on one message or command.
func (c *Chat) handle(ctx context.Context, sent message, out display) error {
	line := strings.TrimSpace(sent.String())
	listed := c.listed
	c.listed = nil
	if id, picked := pick(listed, line); picked {
		return c.resume(ctx, id, out)
	}
	switch {
	case strings.HasPrefix(line, "//"):
		line = line[1:]
	case strings.HasPrefix(line, "/"):
		return c.command(ctx, line, listed, out)
	case line == "" && !c.unfinished:
		return nil
	}
	return c.send(ctx, line, "", out)
}

func (c *Chat) send(ctx context.Context, words, material string, out display) error {
	if c.fromProgram {
		words, material = "", material+"\n\n"+words
	}
	if c.limited {
		if err := c.session().RenewLimits(); err != nil {
			return err
		}
	}
	c.unused, c.unfinished, c.limited = false, false, false
	for event, err := range c.session().Send(ctx, words, strings.TrimSpace(material)) {
		if err == nil {
			err = out.Show(event)
		}
		if errors.Is(err, corral.ErrLimit) && !c.Piped { // a program's next line is nobody's consent
			c.unfinished, c.limited = true, true
			return atLimit{err}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// atLimit is a limit past which the chat offers to go on.
type atLimit struct{ error }

func (l atLimit) Unwrap() error { return l.error }

func errorInWords(err error) string {
	switch {
	case errors.As(err, new(atLimit)):
		reached, _, _ := strings.Cut(printable.Line(err.Error()), ". ") // the rest is advice for `corral run`
		return reached + ".\nPress Enter, or send a message, to go on for as much again."
	case errors.Is(err, context.Canceled):
		return "Interrupted. The conversation is kept."
	case errors.Is(err, corral.ErrStopped):
		return "Stopped. The conversation is kept."
	}
	return "error: " + strings.Join(strings.Fields(err.Error()), " ")
}
