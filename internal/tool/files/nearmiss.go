package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/text/lookalike"
	"github.com/corral/corral/internal/tool"
)

const maxQuotedBytes = 2000 // of the lines that nearly match

// open opens the call's file. If there is none, it points to one whose name looks the same.
func open(call *tool.Call) (*os.File, error) {
	file, err := call.Files.Open(call.Paths[0])
	if errors.Is(err, fs.ErrNotExist) {
		if hint := call.Files.Lookalike(call.Paths[0]); hint != "" {
			return nil, fmt.Errorf("%w; %s", err, hint)
		}
	}
	return file, err
}

// notFound says why old is not in a text, as exactly as can be told without looking at its secrets.
func notFound(text []byte, old string, mask *redact.Redactor) error {
	switch {
	case len(mask.MasksIn(old)) > 0:
		return errors.New("old_string holds a mask, which stands for a secret and is not in the file; edit the text around it")
	case strings.ContainsRune(old, utf8.RuneError) || !isASCII(old) && !utf8.Valid(text):
		return errors.New("it is not UTF-8, so old_string cannot match; " + nameEncoding)
	}
	masked, _ := io.ReadAll(mask.Reader(bytes.NewReader(text))) // this keeps the lines' numbers
	whole, part := lookalike.Fold(string(masked)), lookalike.Fold(old)
	at := strings.Index(whole, part)
	if at < 0 || strings.TrimSpace(part) == "" {
		if numberedLine().MatchString(old) {
			return errors.New("old_string is not in it; leave out the number and the tab that Read puts before each line")
		}
		return errors.New("old_string is not in it; read it again and copy the text exactly")
	}
	first := strings.Count(whole[:at], "\n")
	lines := slices.Collect(strings.SplitSeq(string(masked), "\n"))[first:][:strings.Count(part, "\n")+1]
	near := strings.ReplaceAll(strings.Join(lines, "\n"), "\r", "")
	return fmt.Errorf("old_string is not in it, but differs from the text at line %d only in %s. With escapes, that text is %+q",
		first+1, lookalike.Difference(near, old), near[:runeStart([]byte(near), maxQuotedBytes)])
}

var numberedLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^ *\d+\t`) })

// splitNote says, before a file is replaced, that its other names will keep the old content.
func splitNote(call *tool.Call) string {
	file, err := call.Files.Peek(call.Paths[0])
	if err != nil {
		return ""
	}
	defer file.Close()
	if others := countNames(file) - 1; others > 0 {
		return fmt.Sprintf(" It was a hard link, and is now a file of its own: the old content stays under %s.", counted(others, "other name"))
	}
	return ""
}
