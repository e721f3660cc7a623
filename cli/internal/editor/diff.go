package editor

import (
	"strconv"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/corral/corral/internal/text/printable"
)

// diffContent turns a unified diff into the protocol's form, with the old and the new text of each hunk.
// The texts come from the diff and not from the disk, because the diff is masked. Corral's
// notes in brackets, such as that of a diff that was cut short, follow as text.
func diffContent(project, unified string) (content []acp.ToolCallContent) {
	var path string
	var notes strings.Builder
	for rest := unified; rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		switch fields := strings.Fields(line); {
		case strings.HasPrefix(line, "--- "):
		case strings.HasPrefix(line, "+++ "):
			path = absolute(project, line[len("+++ "):])
		case len(fields) >= 3 && fields[0] == "@@":
			var before, after string
			before, after, rest = cutHunk(rest, lengthOf(fields[1]), lengthOf(fields[2]))
			content = append(content, acp.ToolDiffContent(path, printable.Text(after), printable.Text(before)))
		case !strings.HasPrefix(line, `\`):
			notes.WriteString(line + "\n")
		}
	}
	return append(content, verbatim(notes.String())...)
}

// lengthOf reads the number of lines in a range such as -3,7 or +3.
func lengthOf(span string) int {
	_, written, found := strings.Cut(span, ",")
	if !found {
		return 1
	}
	length, _ := strconv.Atoi(written) // with none, the hunk's lines are shown as notes
	return length
}

// cutHunk goes by the hunk's lengths, so that a line of a file cannot pass for a header.
func cutHunk(text string, oldLines, newLines int) (before, after, rest string) {
	var oldText, newText strings.Builder
	for text != "" && (oldLines > 0 || newLines > 0) && strings.ContainsRune(` +-\`, rune(text[0])) {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		if line[0] == ' ' || line[0] == '-' {
			oldText.WriteString(line[1:] + "\n")
			oldLines--
		}
		if line[0] == ' ' || line[0] == '+' {
			newText.WriteString(line[1:] + "\n")
			newLines--
		}
	}
	return oldText.String(), newText.String(), text
}
