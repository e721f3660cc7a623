package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/engine/convo"
	"github.com/corral/corral/internal/text/printable"
	"github.com/corral/corral/internal/tool"
)

// changedNote tells the model what a command changed, which its output seldom does.
// The names are masked before they are escaped or cut, since a part of a secret no longer matches.
func changedNote(mask *redact.Redactor, changed tool.Changed) string {
	const maxDiff = 2000
	note := "\n[Changed: " + cut(printable.Line(mask.String(changes.List(changed.Paths))), maxDiff, "There are more.") + "]"
	var diff string
	if len(changed.Diff) <= maxDiff {
		diff = changed.Diff
	}
	unshown := slices.DeleteFunc(slices.Clone(changed.Notes), func(line string) bool { return strings.Contains(diff, line) })
	if details := mask.String(diff) + cut(mask.String(strings.Join(unshown, "")), maxDiff, "There are more."); details != "" {
		note += "\n" + details
	}
	return strings.ToValidUTF8(note, "\uFFFD")
}

// forModel returns a call's result as the model gets it: masked first, and then cut to size.
func (c *call) forModel(mask *redact.Redactor, result tool.Result, failure error) convo.Block {
	text := cut(mask.String(result.Text), c.room(), result.More)
	if failure != nil {
		text = strings.TrimLeft(text+"\n"+cut(mask.String(failure.Error()), c.room(), ""), "\n")
	}
	var media []convo.Block
	for _, item := range result.Media {
		if name, held := mask.Holds(string(item.Data)); held {
			text += fmt.Sprintf("\n[The %s is withheld: it holds the secret %s.]", item.Type, name)
		} else if failure != nil { // Claude Code would pass such an error on as a success
			text += fmt.Sprintf("\n[The %s that came with the error is left out.]", item.Type)
		} else {
			media = append(media, convo.Block{Kind: convo.Media, MediaType: item.Type, Data: item.Data})
		}
	}
	switch {
	case strings.TrimSpace(text) != "":
	case len(media) > 0:
		text = "[" + media[0].MediaType + "]"
	default:
		text = "[No output.]"
	}
	block := convo.TextResult(c.id, strings.ToValidUTF8(text, "\uFFFD"), failure != nil)
	block.Content = append(block.Content, media...)
	return block
}

// room returns the most bytes of text that the model gets as the call's result.
func (c *call) room() int {
	const closingLines = 1000 // in which a tool that keeps to ResultBytes says how to get more
	return min(tool.MaxText, cmp.Or(c.abilities.ResultBytes, tool.MaxText)+closingLines)
}

func cut(text string, room int, more string) string {
	if len(text) <= room {
		return text
	}
	return fmt.Sprintf("%s\n[Cut after %d of %d bytes. %s]",
		text[:room], room, len(text), cmp.Or(more, "Ask for less at a time to get the rest."))
}
