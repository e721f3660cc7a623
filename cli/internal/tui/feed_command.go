package tui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

const (
	maxOutputRows = 6
	// maxOutputBytes of a command's end are kept, at least, for the user to page through.
	maxOutputBytes  = 1 << 20
	maxTailBytes    = 8 << 10
	maxChangedNamed = 8
)

// output takes the next piece of a running command's output.
func (f *Feed) output(event corral.Event) {
	at := f.find(event)
	if at < 0 {
		return
	}
	running := f.running[at]
	running.output = append(running.output, event.Text...)
	if excess := len(running.output) - maxOutputBytes; excess > maxOutputBytes {
		running.output = append([]byte("[The start of the output is left out.]\n"), running.output[excess:]...)
	}
}

// live shows the last lines of each command that is running.
func (f *Feed) live() (rows []string) {
	for _, running := range f.running {
		if len(running.output) > 0 {
			end := running.output[max(len(running.output)-maxTailBytes, 0):]
			tail, _ := f.tail(string(end))
			rows = slices.Concat(rows, f.heading(running), tail)
		}
	}
	return rows
}

// command shows how a command ended: its last lines, its status and the files that it changed.
func (f *Feed) command(done *call, event corral.Event) []string {
	rows := f.heading(done)
	tail, cut := f.tail(event.Text)
	if cut {
		rows = append(rows, f.cutNote("earlier lines"))
		f.folds.add(done.whole(event.Text))
	}
	took := fmt.Sprintf("after %.1fs", event.Time.Sub(done.began).Seconds())
	status := f.labelled(draw.Green, "done", "with status 0 "+took)
	if event.IsError { // its last line says why
		status = f.labelled(draw.Yellow, "failed", took)
	}
	return slices.Concat(rows, tail, status, f.changed(event.Changed))
}

// whole prefers the output as it came, since the model's copy of a long one lacks its middle.
func (c *call) whole(result string) fold {
	if len(c.output) > len(result) {
		result = string(c.output)
	}
	return fold{title: c.words, text: asLines(result)}
}

// heading names a command again, if other rows have come since its own.
func (f *Feed) heading(c *call) []string {
	if c.key == f.latest {
		return nil
	}
	return f.labelled(draw.Faint, "output", c.words)
}

// tail returns the last rows of a command's output, and whether there are others.
func (f *Feed) tail(output string) (rows []string, cut bool) {
	output = strings.TrimRight(output, "\r\n")
	end := strings.ToValidUTF8(output[max(len(output)-maxTailBytes, 0):], "")
	rows = f.Page.Verbatim(indent+f.Page.Bar(), "", asLines(end))
	return rows[max(len(rows)-maxOutputRows, 0):], len(rows) > maxOutputRows || len(output) > maxTailBytes
}

// asLines gives each state of a progress bar a line of its own.
func asLines(output string) string {
	return strings.ReplaceAll(strings.ReplaceAll(output, "\r\n", "\n"), "\r", "\n")
}

func (f *Feed) changed(paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	return f.Page.Hang(indent, indent, f.Page.Paint(draw.Bold, "changed: ")+pathsInWords(paths))
}

// pathsInWords names the first few paths, and counts git's own files as one.
func pathsInWords(paths []string) string {
	var names []string
	for _, path := range paths {
		if strings.HasPrefix(path, ".git/") {
			path = ".git"
		}
		names = append(names, printable.Short(path, maxTarget))
	}
	names = slices.Compact(names)
	if more := len(names) - maxChangedNamed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxChangedNamed], ", "), more)
	}
	return strings.Join(names, ", ")
}
