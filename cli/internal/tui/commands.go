package tui

import (
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/setup/project"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/text/suggest"
)

const keyHelp = `
Enter          send
Ctrl+J         new line (also Shift+Enter, Alt+Enter, or \ and Enter)
Up, Down       earlier messages
@file          attach a file or a picture
Tab            complete a command or a file
Ctrl+O         show the whole of an output or a diff that was cut short
Shift+Tab      change mode: guided, interactive, plan
Esc            interrupt the agent, and keep the conversation
Ctrl+D         leave
//text         send a message that starts with a slash`

// commands lists the chat's own, and then the project's, which cannot replace them.
func (c *Chat) commands() []corral.Command {
	return append([]corral.Command{
		{Name: "help", Description: "list the commands and keys"},
		{Name: "plan", Description: "enter or leave plan mode; /plan TASK plans that task"},
		{Name: "resume", Description: "go on with an earlier conversation"},
		{Name: "exit", Description: "leave"},
	}, c.session().Commands()...)
}

func (c *Chat) command(ctx context.Context, line string, listed []string, out display) error {
	name, arguments := line[1:], ""
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		name, arguments = name[:end], strings.TrimSpace(name[end:])
	}
	switch strings.ToLower(name) {
	case "exit", "quit":
		return errExit
	case "help":
		out.Tell(c.help())
		return nil
	case "plan":
		return c.plan(ctx, arguments, out)
	case "resume":
		if arguments == "" {
			return c.listRuns(out)
		}
		if id, picked := pick(listed, arguments); picked {
			arguments = id
		}
		return c.resume(ctx, arguments, out)
	}
	var known []string
	commands := c.commands()
	for _, command := range commands {
		known = append(known, command.Name)
	}
	if i := project.Match(known, name); i >= 0 && commands[i].Expand != nil {
		return c.send(ctx, arguments, commands[i].Expand(arguments), out)
	}
	hint := "/help lists the commands, and // starts a message with a slash"
	if nearest := suggest.Nearest(name, known); nearest != "" {
		hint = "did you mean /" + nearest + "?"
	}
	return fmt.Errorf("there is no command /%s, so nothing was sent; %s", printable.Short(name, maxName), hint)
}

func (c *Chat) help() string {
	var text strings.Builder
	for _, command := range c.commands() {
		text.WriteString(commandInWords(command) + "\n")
	}
	return text.String() + keyHelp
}

func commandInWords(command corral.Command) string {
	return fmt.Sprintf("/%-13s %s", printable.Line(command.Name), printable.Short(command.Description, maxTarget))
}

func (c *Chat) plan(ctx context.Context, task string, out display) error {
	session, mode, note := c.session(), corral.Plan, "Plan mode: the agent only reads and plans until you accept its plan."
	if session.Mode() != corral.Plan {
		c.beforePlan = session.Mode()
	} else if task == "" {
		mode, note = c.beforePlan, "Plan mode is off."
	}
	if err := session.SetMode(mode); err != nil {
		return err
	}
	if out.Tell(note); task == "" {
		return nil
	}
	return c.send(ctx, task, "", out)
}

// cycleMode may be called while a line is being handled.
func (c *Chat) cycleMode() error {
	session := c.session()
	next := map[corral.Mode]corral.Mode{corral.Guided: corral.Interactive, corral.Interactive: corral.Plan}
	return session.SetMode(next[session.Mode()])
}
