package changes

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
)

// A file that another process has open for writing cannot be replaced. But if a command has only added to
// its end, as a test run does to the log of the user's server, the addition can land as an append.

// onlyAppends reports whether a command's change does nothing but add to the end of a plain file.
func (c *Change) onlyAppends(ctx context.Context) bool {
	before, after := c.Before, c.After
	grows := before.Kind == File && after.Kind == File && before.Hash != "" && after.Size > before.Size
	if !grows || before.Mode != after.Mode || !before.sameOwnerAndAttrs(after) || hasSetID(c.found) || c.Replaced {
		return false
	}
	// A write in place would reach the file's other names, which the guard has not judged.
	isDatabaseLog := slices.ContainsFunc(databaseLogs, func(suffix string) bool { return strings.HasSuffix(c.Path, suffix) })
	if c.hasHardLinks() || isDatabaseLog || gitFolder(c.Path) != "" {
		return false
	}
	start := func() (io.ReadCloser, error) {
		content, err := c.Content()
		return struct {
			io.Reader
			io.Closer
		}{io.LimitReader(content, before.Size), content}, err
	}
	return Copy(ctx, nil, start, before.Size, before.Hash) == nil
}

// canAppend reports whether a path is still the file that a change found. The file may have grown.
func (c *Change) canAppend(now os.FileInfo) bool {
	return now != nil && os.SameFile(c.found, now) && now.Size() >= c.Before.Size && sharedInode(now) == ""
}

// append adds to the real file what the command added to its copy.
func (d *disk) append(c *Change) error {
	content, err := c.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	if _, err := io.CopyN(io.Discard, content, c.Before.Size); err != nil {
		return err
	}
	return d.in(c.Path, func(folder *os.Root, name string) error {
		// If a pipe has taken the file's place, opening it must not wait for a reader.
		file, err := folder.OpenFile(name, os.O_WRONLY|os.O_APPEND|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		if now, _ := file.Stat(); !c.canAppend(now) {
			return &Conflict{[]string{c.Path}}
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Sync())
	})
}
