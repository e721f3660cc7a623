package tui

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// The limits on the output of a !command.
const (
	maxKeptOutput  = 4 << 20  // bytes held in memory; the rest is dropped
	maxShownOutput = 64 << 10 // bytes shown while the command runs
	shownTail      = 2 << 10  // bytes shown of the end of a longer output
	maxSentOutput  = 30_000   // bytes that the model gets, from the start and the end
	maxOutputs     = 20       // commands whose output can wait for the next message

	// outputGrace is how long a process that the command left behind may keep its output open.
	outputGrace = time.Second
)

// runShell runs the user's own command, outside the sandbox, and keeps its output for the next message.
func (c *Chat) runShell(ctx context.Context, line string, out display) error {
	if line == "" {
		return errors.New("type a command after the !, as in !git status")
	}
	output := &shellOutput{out: out}
	command := userShell(ctx, line)
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = c.Folder, output, output, outputGrace
	err := command.Run()
	if command.ProcessState == nil {
		return fmt.Errorf("the command did not start: %w", err)
	}
	output.finish()
	status := command.ProcessState.String()
	if ctx.Err() != nil {
		status = "interrupted"
	}
	session := c.session()
	c.outputs = append(c.outputs[max(len(c.outputs)+1-maxOutputs, 0):], fmt.Sprintf(
		"The user ran this command themselves, outside the sandbox, in %s:\n%s\nIt ended with %s, and printed:\n%s",
		c.Folder, line, status, shorten(session.Mask(string(output.kept)), output.dropped)))
	out.Tell("Ran outside the sandbox: " + status + ". The agent gets the output with your next message.")
	return nil
}

// shorten leaves out the middle of a long text. It leaves out the end of one that was cut
// before it was masked, since that may stop in the middle of a secret.
func shorten(masked string, wasCut bool) string {
	const half = maxSentOutput / 2
	switch {
	case wasCut:
		return masked[:min(half, len(masked)/2)] + "\n[The rest of the output is left out.]"
	case len(masked) > maxSentOutput:
		return fmt.Sprintf("%s\n[%d bytes are left out.]\n%s", masked[:half], len(masked)-2*half, masked[len(masked)-half:])
	}
	return masked
}

// shellOutput keeps a command's output, and shows each line as it ends.
type shellOutput struct {
	out     display
	kept    []byte
	shown   int  // bytes of kept
	dropped bool // there was more than maxKeptOutput
}

func (o *shellOutput) Write(data []byte) (int, error) {
	room := maxKeptOutput - len(o.kept)
	o.kept, o.dropped = append(o.kept, data[:min(len(data), room)]...), o.dropped || len(data) > room
	unshown := o.kept[o.shown:min(len(o.kept), maxShownOutput)]
	lines := unshown[:bytes.LastIndexByte(unshown, '\n')+1]
	o.shown += len(lines)
	o.show(string(lines))
	return len(data), nil
}

// finish shows the end of the output.
func (o *shellOutput) finish() {
	rest := string(o.kept[o.shown:])
	switch {
	case o.dropped:
		rest = "[The rest of the output is left out.]"
	case len(o.kept) > maxShownOutput && len(rest) > shownTail:
		rest = fmt.Sprintf("[%d bytes are left out.]\n%s", len(rest)-shownTail, rest[len(rest)-shownTail:])
	}
	o.show(rest)
}

func (o *shellOutput) show(text string) {
	if text == "" {
		return
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	o.out.Draw(func(f *Feed) []string { return f.Page.Verbatim(f.Page.Bar(), "", text) })
}

// shellCommand returns the command of a message that starts with a typed !. One that was pasted, piped or
// recalled from an earlier chat does not count: whoever wrote that text could run anything with it.
func (m message) shellCommand() (line string, isCommand bool) {
	if len(m) == 0 || m[0].text != "!" || m[0].pasted {
		return "", false
	}
	return strings.TrimSpace(m[1:].String()), true
}
