package tui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/text/printable"
)

// Chat is a conversation with an agent, on a Screen or in plain lines. It handles one line at a time.
type Chat struct {
	// Load and ReviewTrust read the agent file again, for /reload.
	Load        func() (*corral.Agent, error)
	ReviewTrust func() (*corral.Trust, error)
	// Ask puts the chat's own questions to the user. It is nil if nobody can be asked.
	Ask corral.Approver
	// Options start the first session. /clear and /resume start others like it.
	Options corral.SessionOptions
	// Project is the one whose runs /resume lists.
	Project string
	// Folder is where the name of an @file starts, and where a !command runs.
	Folder string
	// Piped says that lines come from a program, and so are not the user's words.
	Piped bool
	// First is a message to begin with.
	First string

	runs        *corral.Runs
	agent       atomic.Pointer[corral.Agent]
	current     atomic.Pointer[corral.Session]
	chosenModel atomic.Pointer[string] // with /model

	// These belong to the line being handled.
	unused      bool         // the run is new and has had no prompt
	unfinished  bool         // the run was left in the middle of its work, and Enter lets it go on
	limited     bool         // it has reached a limit, and the user has been told
	listed      []string     // the runs that the last line listed
	offered     *offeredUndo // by the last line
	outputs     []string     // of the !commands since the last message
	beforePlan  corral.Mode
	fromProgram bool // the line being handled was piped in
}

// display is where a chat's output goes.
type display interface {
	Show(corral.Event) error
	Tell(text string)
	Draw(drawing)
}

// drawing lays rows out for a display's feed.
type drawing func(*Feed) []string

// input is a message, or what follows a command's name.
type input struct {
	words  string
	named  []mention
	listed []string // the runs that the line before listed
	out    display
}

// errExit is the user's wish to leave.
var errExit = errors.New("exit")

// Open starts the first session. The caller must Close the chat.
func (c *Chat) Open(ctx context.Context, agent *corral.Agent) (err error) {
	c.agent.Store(agent)
	if c.runs, err = agent.Runs(c.Options); err != nil {
		return err
	}
	session, err := agent.Start(ctx, c.Options)
	if err == nil {
		c.use(session, c.Options)
	}
	return err
}

func (c *Chat) use(session *corral.Session, options corral.SessionOptions) {
	c.current.Store(session)
	c.outputs = nil
	c.unused, c.unfinished, c.limited = options.Resume == "" && !options.Continue, false, false
}

// Model returns the model that the user chose, with a flag or /model, or "".
func (c *Chat) Model() string { return *cmp.Or(c.chosenModel.Load(), &c.Options.Model) }

// Close ends the session, and returns the id of its run. A run that had no prompt is
// removed and has none, so that it does not clutter the list of runs.
func (c *Chat) Close() (id string, err error) {
	session := c.session()
	if err := session.Close(); err != nil || !c.unused {
		return session.ID(), err
	}
	return "", c.runs.Delete(context.Background(), session.ID())
}

// Warnings takes what the session has yet to tell the user. After Close, that includes the jobs that it stopped.
func (c *Chat) Warnings() []string { return c.session().Warnings() }

func (c *Chat) session() *corral.Session { return c.current.Load() }

// greet says what the user should know of a session before they write.
func (c *Chat) greet(out display) error {
	if err := c.showWarnings(out); err != nil || c.unused {
		return err
	}
	return c.replay(out)
}

func (c *Chat) showWarnings(out display) error {
	for _, text := range c.session().Warnings() {
		if err := out.Show(corral.Event{Type: corral.Warning, Run: c.session().ID(), Text: text}); err != nil {
			return err
		}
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
	name, words, isCommand := CutCommand(sent.String())
	in := input{words: words, named: sent.mentions(), listed: c.listed, out: out}
	c.listed = nil
	if answered, err := c.answerUndo(ctx, sent.String(), out); answered {
		return err
	}
	_, picked := pick(in.listed, words)
	line, isShell := sent.shellCommand()
	switch {
	case isShell:
		return c.runShell(ctx, line, out)
	case isCommand:
		return c.command(ctx, name, in)
	case picked:
		return c.resume(ctx, in)
	case words == "" && !c.unfinished && len(c.outputs) == 0:
		return nil
	case strings.HasPrefix(sent.String(), "!"):
		out.Tell("Only a ! that you type in the chat runs a command, so this goes to the agent as a message.")
	}
	return c.send(ctx, in, "")
}

// interject acts on a line while another is being handled. A message goes to the work in progress, as
// the prompt with this id, and the run that has it is returned. A line that must wait fails with ErrIdle.
func (c *Chat) interject(ctx context.Context, sent message, id string, out display) (run string, err error) {
	name, words, isCommand := CutCommand(sent.String())
	_, isShell := sent.shellCommand()
	if own, _ := findBuiltin(name); own.anyTime {
		out.Draw(func(f *Feed) []string { return promptRows(f.Page, sent.shown()) })
		return "", own.run(c, ctx, input{words: words, out: out})
	} else if isCommand || isShell || words == "" {
		return "", corral.ErrIdle
	}
	session, prompt := c.session(), corral.Prompt{ID: id, Words: words}
	notes, err := c.attach(ctx, &prompt, sent.mentions())
	if err != nil {
		return "", err
	}
	if err := session.Steer(prompt); err != nil {
		return "", err
	}
	tellAttached(out, notes)
	return session.ID(), nil
}

func (c *Chat) send(ctx context.Context, in input, material string) error {
	prompt := corral.Prompt{Words: in.words, Material: []string{material}}
	if c.fromProgram {
		prompt = corral.Prompt{Material: []string{material, in.words}}
	}
	prompt.Material = slices.Concat(c.outputs, prompt.Material)
	notes, err := c.attach(ctx, &prompt, in.named)
	if err != nil {
		return err
	}
	tellAttached(in.out, notes)
	if c.limited {
		if err := c.session().RenewLimits(); err != nil {
			return err
		}
	}
	c.unused, c.unfinished, c.limited, c.outputs = false, false, false, nil
	for event, err := range c.session().SendPrompt(ctx, prompt) {
		if err == nil {
			err = in.out.Show(event)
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
