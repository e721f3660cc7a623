package tui

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/corral/corral"
	"github.com/corral/corral/cli/internal/tui/draw"
	"github.com/corral/corral/internal/text/printable"
)

// attach adds each file that the user named, once, and returns a note on each name.
// A name that is no file's stays text, as in @types/node.
func (c *Chat) attach(ctx context.Context, prompt *corral.Prompt, named []mention) (notes []string, err error) {
	var paths []string
	for _, m := range named {
		name := c.fileIn(m.name)
		path := absolute(name, c.Folder)
		switch {
		case m.name == "" || (name != "" && slices.Contains(paths, path)):
		case name == "":
			notes = append(notes, "@"+printable.Short(m.name, maxTarget)+" is no file, so it is only text.")
		default:
			if err := c.session().Attach(ctx, prompt, path); err != nil {
				return nil, fmt.Errorf("nothing was sent: %w", err)
			}
			paths, notes = append(paths, path), append(notes, "Attached "+printable.Short(name, maxTarget))
		}
	}
	return notes, nil
}

// fileIn returns the file's name in a word that the sentence's punctuation may follow, or "".
func (c *Chat) fileIn(word string) string {
	for _, name := range []string{word, strings.TrimRight(word, `.,;:!?)'"`)} {
		if info, err := os.Stat(absolute(name, c.Folder)); err == nil && !info.IsDir() {
			return name
		}
	}
	return ""
}

func tellAttached(out display, notes []string) {
	out.Draw(func(f *Feed) (rows []string) {
		for _, note := range notes {
			rows = append(rows, f.Page.Hang("  ", "  ", f.Page.Paint(draw.Faint, note))...)
		}
		return rows
	})
}
