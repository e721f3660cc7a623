package changes

import (
	"bytes"
	"context"
	"io"

	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/redact"
	"github.com/corral/corral/internal/confine/scope"
)

// InCommit returns what a commit, or the next one, does to a file, to be judged and shown like a change on the disk. It cannot land.
func InCommit(file layout.CommittedFile, in *scope.Scope, mask *redact.Redactor) *Change {
	state := func(content []byte) State {
		s := State{Kind: File, Mode: 0o644, Size: int64(len(content))}
		s.Hash, _ = Hash(context.Background(), bytes.NewReader(content)) // reading from memory cannot fail
		if !in.Hidden(file.Path) && s.Size <= maxComparedBytes {
			s.Text, _ = readText(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }, mask)
			s.Shown = hashOf([]byte(s.Text))
		}
		return s
	}
	c := &Change{Path: file.Path, After: state(file.Content), inCommit: true, note: "staged, not in the work tree"}
	if file.Commit != "" {
		c.note = "in commit " + file.Commit[:12] + ", not in the work tree"
	}
	if file.Old != nil {
		c.Before = state(file.Old)
	}
	if file.IsExecutable() {
		c.After.Mode, c.Before.Umask = 0o755, true
		c.note += "; executable"
	} else if file.IsSymlink() {
		c.After = State{Kind: Link, Target: string(file.Content)}
	}
	return c
}
