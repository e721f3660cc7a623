package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/text/suggest"
)

const keyHelp = `
Enter          send; during a task, the model gets it at its next step
Ctrl+J         new line (also Shift+Enter, Alt+Enter, or \ and Enter)
Up, Down       earlier messages, of this chat and of earlier ones
@file          attach a file or an image
!command       run it yourself, outside the sandbox; the agent gets the output
Tab            complete a command or a file
Ctrl+O         show the whole of an output or a diff that was cut short
Shift+Tab      change mode: guided, interactive, plan
Esc            interrupt the agent, and keep the conversation
Ctrl+D         leave
//text         send a message that starts with a slash`

// builtin is one of the chat's own commands.
type builtin struct {
	name, description string
	run               func(*Chat, context.Context, input) error
	// anyTime is set if it need not wait for the agent. It may then touch only what is safe for concurrent use.
	anyTime bool
}

func builtins() []builtin {
	return []builtin{
		{"help", "list the commands and keys", (*Chat).help, true},
		{"plan", "enter or leave plan mode; /plan TASK plans that task", (*Chat).plan, false},
		{"diff", "show what the run changed; /diff last, the latest task", (*Chat).diff, true},
		{"undo", "undo the latest task's changes; /undo all, the run's", (*Chat).undo, false},
		{"redo", "restore what /undo took back", (*Chat).redo, false},
		{"clear", "start a new conversation", (*Chat).clear, false},
		{"resume", "go on with an earlier conversation", (*Chat).resume, false},
		{"reload", "read the agent file and the project's instructions again", (*Chat).reload, false},
		{"compact", "shorten the conversation; /compact WORDS says what to keep", (*Chat).compact, false},
		{"model", "show the model; /model NAME changes it", (*Chat).model, true},
		{"cost", "show the tokens and dollars spent", (*Chat).cost, true},
		{"status", "show the run, and what the agent can reach", (*Chat).status, true},
		{"jobs", "list the background jobs; /jobs stop ID ends one", (*Chat).jobs, true},
		{"forward", "/forward PORT lets your browser reach a job's port", (*Chat).forward, true},
		{"exit", "leave", func(*Chat, context.Context, input) error { return errExit }, false},
	}
}

func findBuiltin(name string) (found builtin, ok bool) {
	if strings.EqualFold(name, "quit") {
		name = "exit"
	}
	all := builtins()
	at := slices.IndexFunc(all, func(b builtin) bool { return strings.EqualFold(b.name, name) })
	if at < 0 {
		return builtin{}, false
	}
	return all[at], true
}

// commands lists the chat's own, and then the project's, which cannot replace them.
func (c *Chat) commands() (all []corral.Command) {
	for _, b := range builtins() {
		all = append(all, corral.Command{Name: b.name, Description: b.description})
	}
	return append(all, c.session().Commands()...)
}

// CutCommand splits a line into the name of its command, if it has one, and the words after that.
func CutCommand(line string) (name, words string, isCommand bool) {
	line = strings.TrimSpace(line)
	rest, isCommand := strings.CutPrefix(line, "/")
	if !isCommand || strings.HasPrefix(rest, "/") {
		return "", rest, false
	}
	if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 {
		return rest[:end], strings.TrimSpace(rest[end:]), true
	}
	return rest, "", true
}

func (c *Chat) command(ctx context.Context, name string, in input) error {
	if own, ok := findBuiltin(name); ok {
		return own.run(c, ctx, in)
	}
	var known []string
	commands := c.commands()
	for _, command := range commands {
		known = append(known, command.Name)
	}
	if i := project.Match(known, name); i >= 0 && commands[i].Expand != nil {
		return c.send(ctx, in, commands[i].Expand(in.words))
	}
	hint := "/help lists the commands, and // starts a message with a slash"
	if nearest := suggest.Nearest(name, known); nearest != "" {
		hint = "did you mean /" + nearest + "?"
	}
	return fmt.Errorf("there is no command /%s, so nothing was sent; %s", printable.Short(name, maxName), hint)
}

func (c *Chat) help(_ context.Context, in input) error {
	var text strings.Builder
	for _, command := range c.commands() {
		text.WriteString(commandInWords(command) + "\n")
	}
	in.out.Tell(text.String() + keyHelp)
	return nil
}

func commandInWords(command corral.Command) string {
	return fmt.Sprintf("/%-13s %s", printable.Line(command.Name), printable.Short(command.Description, maxTarget))
}

func (c *Chat) plan(ctx context.Context, in input) error {
	session, mode, note := c.session(), corral.Plan, "Plan mode: the agent only reads and plans until you accept its plan."
	if session.Mode() != corral.Plan {
		c.beforePlan = session.Mode()
	} else if in.words == "" {
		mode, note = c.beforePlan, "Plan mode is off."
	}
	if err := session.SetMode(mode); err != nil {
		return err
	}
	if in.out.Tell(note); in.words == "" {
		return nil
	}
	return c.send(ctx, in, "")
}

// cycleMode may be called while a line is being handled.
func (c *Chat) cycleMode() error {
	session := c.session()
	next := map[corral.Mode]corral.Mode{corral.Guided: corral.Interactive, corral.Interactive: corral.Plan}
	return session.SetMode(next[session.Mode()])
}

func (c *Chat) compact(ctx context.Context, in input) error {
	if c.fromProgram && in.words != "" { // the model would get them as the user's
		return errors.New("words after /compact must be typed, not piped")
	}
	if err := c.session().Compact(ctx, in.words); err != nil {
		return err
	}
	in.out.Tell("The model now has its own summary in place of the conversation.")
	return nil
}

func (c *Chat) model(_ context.Context, in input) error {
	session := c.session()
	if in.words == "" {
		in.out.Tell("The model is " + printable.Line(session.Model()) + ". /model NAME changes it.")
		return nil
	}
	if strings.ContainsFunc(in.words, unicode.IsSpace) {
		return errors.New("a model's name is one word, as in /model haiku")
	}
	if err := session.SetModel(in.words); err != nil {
		return err
	}
	c.chosenModel.Store(new(session.Model()))
	in.out.Tell("The model is " + printable.Line(session.Model()) + " from its next step on.")
	return nil
}
