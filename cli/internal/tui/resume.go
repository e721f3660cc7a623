package tui

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/text/printable"
)

const (
	maxListed = 10
	maxGist   = 44
)

func (c *Chat) resume(ctx context.Context, in input) error {
	if in.words == "" {
		return c.listRuns(ctx, in.out)
	}
	options := c.Options
	options.Resume, options.Continue = in.words, false
	if id, picked := pick(in.listed, in.words); picked {
		options.Resume = id
	}
	return c.switchTo(ctx, options, in.out)
}

func (c *Chat) clear(ctx context.Context, in input) error {
	if in.words != "" {
		return errors.New("/clear takes no words, so nothing was cleared")
	}
	options, note := c.Options, "This is a new conversation."
	options.Resume, options.Continue, options.Mode = "", false, c.session().Mode()
	if !c.unused {
		note += " To go back: /resume " + c.session().ID()
	}
	if err := c.switchTo(ctx, options, in.out); err != nil {
		return err
	}
	in.out.Tell(note)
	return nil
}

// switchTo keeps the present session unless the other one starts.
func (c *Chat) switchTo(ctx context.Context, options corral.SessionOptions, out display) error {
	options.Model = c.Model()
	session, err := c.agent.Load().Start(ctx, options)
	if err != nil {
		return err
	}
	_, err = c.Close()
	for _, text := range c.Warnings() {
		out.Tell(printable.Line(text))
	}
	c.use(session, options)
	return errors.Join(err, c.greet(out))
}

func (c *Chat) listRuns(ctx context.Context, out display) error {
	var text strings.Builder
	for run, err := range c.runs.List(ctx) {
		if err != nil {
			return err
		}
		if run.ID != c.session().ID() && runlog.SameProject(run.Project, c.Project) {
			c.listed = append(c.listed, run.ID)
			fmt.Fprintf(&text, "%2d. %s  %-11s  %s\n", len(c.listed), run.Updated.Local().Format("Jan _2 15:04"), printable.Line(string(run.Status)), gistOf(run.Prompt))
		}
		if len(c.listed) == maxListed {
			break
		}
	}
	if len(c.listed) == 0 {
		out.Tell("This project has no other conversation.")
	} else {
		out.Tell(text.String() + "Type a number to go on with that one.")
	}
	return nil
}

func gistOf(prompt string) string {
	return printable.Short(strings.Join(strings.Fields(prompt), " "), maxGist)
}

func pick(listed []string, word string) (id string, picked bool) {
	number, err := strconv.Atoi(word)
	if err != nil || number < 1 || number > len(listed) {
		return "", false
	}
	return listed[number-1], true
}
