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

func (c *Chat) listRuns(out display) error {
	ids, err := c.Runs.IDs()
	if err != nil {
		return err
	}
	var text strings.Builder
	for _, id := range ids {
		if len(c.listed) == maxListed {
			break
		}
		if run := c.Runs.Read(id, func(runlog.Entry) {}); id != c.session().ID() && run.Of(c.Project) {
			c.listed = append(c.listed, id)
			fmt.Fprintf(&text, "%2d. %s  %-11s  %s\n", len(c.listed), run.Updated.Local().Format("Jan _2 15:04"), printable.Line(run.Status), gistOf(run.Prompt))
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

// resume keeps the present session unless the other one starts.
func (c *Chat) resume(ctx context.Context, id string, out display) error {
	session, err := c.Start(ctx, id)
	if err != nil {
		return err
	}
	_, err = c.Close()
	c.current.Store(session)
	c.unused, c.limited = false, false
	return errors.Join(err, c.greet(out))
}

// recap shows where a resumed run left off.
func (c *Chat) recap(out display) {
	var prompt, answer string
	run := c.Runs.Read(c.session().ID(), func(entry runlog.Entry) {
		switch {
		case entry.Kind == runlog.Prompt:
			prompt, answer, c.unfinished = entry.Text, "", true
		case entry.Kind == runlog.Said && entry.Agent == c.Runs.Agent:
			answer = entry.Text
		case entry.Kind == runlog.Finished:
			c.unfinished = entry.Status != string(corral.Finished)
		}
	})
	text := fmt.Sprintf("Resumed %s.\nLast asked: %s", run.ID, gistOf(prompt))
	if answer != "" {
		text += "\nLast said:  " + printable.Short(strings.Join(strings.Fields(answer), " "), maxTarget)
	}
	if c.unfinished {
		text += "\nIt had not finished. Press Enter to let it go on."
	}
	out.Tell(text)
}
