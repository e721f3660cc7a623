package changes

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/printable"
)

const (
	maxComparedBytes = 32 << 20 // of one version of a file
	maxShownBytes    = 64 << 20 // of all the files of one call
	maxShownFiles    = 1000
	maxListedPaths   = 1000
	sniffBytes       = 8 << 10 // a file is binary if a NUL is among its first bytes

	// MaxDiffBytes is where the diff of a question or an event is cut.
	MaxDiffBytes = 256 << 10
)

// ReadTexts fills in the masked Text of the files in changes that have not landed yet, in order, up to a size
// limit. A denied file gets no Text.
func ReadTexts(list []*Change, in *scope.Scope, mask *redact.Redactor) {
	room := int64(maxShownBytes)
	read := func(s *State, open Content) {
		if s.Kind != File || s.Hash == "" || s.Size > min(room, maxComparedBytes) {
			return
		}
		room -= s.Size
		if s.Shown != "" {
			return
		}
		if text, err := readText(open, mask); err == nil {
			s.Text, s.Shown = text, hashOf([]byte(text))
		}
	}
	for _, c := range list[:min(len(list), maxShownFiles)] {
		if !c.inPlace() && !c.inCommit && !in.Hidden(c.Path) {
			read(&c.Before, c.Old)
			read(&c.After, c.Content)
		}
	}
}

// binaryLine starts the one line that stands for a binary file in a diff.
const binaryLine = "[binary, "

// HasLines reports whether a diff shows the lines of a file, and not one line that describes it.
func (s State) HasLines() bool { return s.Shown != "" && !strings.HasPrefix(s.Text, binaryLine) }

func readText(open Content, mask *redact.Redactor) (string, error) {
	content, err := open()
	if err != nil {
		return "", err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, maxComparedBytes))
	if err != nil {
		return "", err
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it replaces what it cannot read
	if bytes.IndexByte(text[:min(len(text), sniffBytes)], 0) >= 0 {
		return fmt.Sprintf(binaryLine+"%d bytes, sha256 %.12s]\n", len(data), hashOf(data)), nil
	}
	return strings.ReplaceAll(strings.ToValidUTF8(string(mask.Bytes(text)), "\uFFFD"), "\r\n", "\n"), nil
}

// Visible returns the changes that a user would count as changes. It omits a folder whose contents are listed, and
// a change that only touches a file or refreshes git's index.
func Visible(list []Change) (visible []*Change) {
	for i := range list {
		c := &list[i]
		comesOrGoes := c.Before.Kind == Absent || c.After.Kind == Absent
		hasContents := i+1 < len(list) && list[i+1].Path != c.Path && pathname.Within(list[i+1].Path, c.Path)
		if c.note != "" || (!c.Idle() && !c.refreshesIndex() && (!comesOrGoes || !hasContents)) {
			visible = append(visible, c)
		}
	}
	return visible
}

// Unignored returns the visible changes that a diff shows.
func Unignored(list []Change) []*Change {
	return slices.DeleteFunc(Visible(list), func(c *Change) bool { return c.Ignored > 0 })
}

// Paths returns the changed paths without duplicates. Paths that git ignores come last, and an ignored folder is
// listed instead of its contents. If there are very many paths, the deepest are replaced by their folders.
func Paths(list []*Change) []string {
	var paths, ignored []string
	for _, c := range list {
		if c.Ignored == 0 {
			paths = append(paths, c.Path)
		} else {
			ignored = append(ignored, c.Path[:c.Ignored])
		}
	}
	paths = slices.Compact(append(paths, ignored...))
	depth := func(path string) int { return strings.Count(path, separator) }
	for len(paths) > maxListedPaths {
		deepest := depth(slices.MaxFunc(paths, func(a, b string) int { return depth(a) - depth(b) }))
		for i, path := range paths {
			if depth(path) == deepest {
				paths[i] = filepath.Dir(path)
			}
		}
		slices.SortFunc(paths, comparePaths)
		paths = slices.Compact(paths)
	}
	return paths
}

// SameEffect reports whether two diffs remove and add the same lines, ignoring their context lines.
func SameEffect(a, b string) bool {
	effect := func(diff string) []string {
		return slices.DeleteFunc(strings.Split(diff, "\n"), func(line string) bool {
			return strings.HasPrefix(line, " ") || strings.HasPrefix(line, "@@")
		})
	}
	return slices.Equal(effect(a), effect(b))
}

// Diff formats changes as a unified diff, and truncates it after limit bytes. A change that a diff cannot express
// is described by a line in brackets.
func Diff(list []*Change, name func(path string) string, limit int) string {
	var text strings.Builder
	for i, c := range list {
		text.WriteString(c.diff(printable.Line(name(c.Path))))
		if text.Len() > limit {
			rest := text.String()[limit:]
			return fmt.Sprintf("%s\n[Not shown: %d more bytes of this file's diff (sha256 %.12s), and %d more files.]\n",
				strings.ToValidUTF8(text.String()[:limit], ""), len(rest), hashOf([]byte(rest)), len(list)-i-1)
		}
	}
	return text.String()
}

func (c *Change) diff(name string) string {
	var notes, lines string
	note := func(format string, args ...any) { notes += noteLine(name, fmt.Sprintf(format, args...)) }
	before, after := c.Before, c.After
	if before.Kind == after.Kind && before.Mode != after.Mode && !before.Umask && !after.Umask {
		note("mode %o becomes %o", before.Mode.Perm(), after.Mode.Perm())
	}
	if c.note != "" {
		note("%s", c.note)
	}
	if !before.sameContent(after) {
		lines = udiff.Unified(name, name, before.lines(), after.lines())
	}
	switch {
	case lines != "" || (notes != "" && c.inPlace()):
	case before.Kind == Absent:
		note("new empty %s", after.Kind)
	case after.Kind == Absent:
		note("empty %s removed", before.Kind)
	default:
		note("changed only in its kind, line ends, encoding, owner, attributes, hard links or masked text")
	}
	if c.leavesLinks() {
		note(leavesLinksNote)
	}
	return notes + lines
}

const leavesLinksNote = "it had other hard links, which keep the old content"

func (c *Change) leavesLinks() bool {
	return c.Before.Inode != "" && c.After.Kind == File && !c.inPlace() && c.After.Inode == ""
}

// Notes returns the lines of a [Diff] that say how the result differs from what the command would have done
// outside the sandbox. It covers what git ignores too. The model needs these lines even if it gets no diff.
func Notes(list []Change, name func(path string) string) (lines []string) {
	for i := range list {
		c := &list[i]
		if c.note != "" && !c.gainsLink {
			lines = append(lines, noteLine(printable.Line(name(c.Path)), c.note))
		}
		if c.leavesLinks() {
			lines = append(lines, noteLine(printable.Line(name(c.Path)), leavesLinksNote))
		}
	}
	return lines
}

func noteLine(name, text string) string { return "[" + name + ": " + text + "]\n" }

func hashOf(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func (s State) lines() string {
	switch {
	case s.Kind == Link:
		return "[a link to " + printable.Line(s.Target) + "]\n"
	case s.Kind == Special:
		return "[a device, pipe or socket]\n"
	case s.Kind == File && s.Shown == "":
		return fmt.Sprintf("[%d bytes that cannot be shown, sha256 %.12s]\n", s.Size, s.Hash)
	}
	return s.Text
}
