package undo

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/corral/corral/internal/confine/changes"
)

// maxChangeBytes is the most that is kept of what one call replaces.
const maxChangeBytes = 1 << 30

// span is where one content lies in a record's kept file.
type span struct {
	Offset int64 `json:"offset"`
	Size   int64 `json:"size"`
}

// Room returns how many bytes of what a call replaces can be kept. It leaves most of a small disk to the runs.
func (s Store) Room() int64 { return min(maxChangeBytes, freeBytes(s.dir)/4) }

// keep writes, each content once and as far as there is room, the files that a landing
// discards and the texts of its diff. What git ignores comes last.
func (r *Run) keep(ctx context.Context, rec *record) error {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(r.file(rec.Number, kept), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	rec.Kept = map[string]span{}
	k := &keeper{ctx: ctx, to: bufio.NewWriter(file), spans: rec.Kept, room: r.Room()}
	for _, ignored := range []bool{false, true} {
		for i := range rec.Changes {
			if c := &rec.Changes[i]; c.Discards() && ignored == (c.Ignored > 0) {
				k.add(c.Before.Hash, c.Before.Size, c.Old)
			}
		}
	}
	for _, c := range rec.Changes {
		k.addText(c.Before)
		k.addText(c.After)
	}
	if err := errors.Join(k.err, k.to.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	if r.unpruned.Add(k.size) > pruneEveryBytes {
		r.unpruned.Store(0)
		r.prune()
	}
	return nil
}

type keeper struct {
	ctx        context.Context
	to         *bufio.Writer
	spans      map[string]span
	size, room int64
	err        error
}

func (k *keeper) add(hash string, size int64, open changes.Content) {
	if _, has := k.spans[hash]; has || hash == "" || k.size+size > k.room || k.err != nil {
		return
	}
	content, err := open()
	if err != nil {
		k.err = err
		return
	}
	defer content.Close()
	copied := &io.LimitedReader{R: content, N: size}
	found, err := changes.CopyHashed(k.ctx, k.to, copied)
	if k.err = err; err == nil && found == hash {
		k.spans[hash] = span{k.size, size}
	}
	k.size += size - copied.N
}

func (k *keeper) addText(s changes.State) {
	k.add(s.Shown, int64(len(s.Text)), func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(s.Text)), nil })
}

// contents finds what records kept, by hash.
type contents map[string]changes.Content

func (r *Run) contents(records []*record) contents {
	all := contents{}
	for _, rec := range records {
		path := r.file(rec.Number, kept)
		if _, err := os.Stat(path); err != nil {
			continue // it was pruned
		}
		for hash, at := range rec.Kept {
			all[hash] = func() (io.ReadCloser, error) {
				file, err := os.Open(path)
				return struct {
					io.Reader
					io.Closer
				}{io.NewSectionReader(file, at.Offset, at.Size), file}, err
			}
		}
	}
	return all
}

func (all contents) find(hash string) changes.Content { return all[hash] }

// withText returns a state with its text, or as one that cannot be shown.
func (all contents) withText(s changes.State) changes.State {
	open, shown := all[s.Shown], s.Shown
	s.Shown = ""
	if open == nil {
		return s
	}
	if content, err := open(); err == nil {
		text, err := io.ReadAll(content)
		if content.Close(); err == nil {
			s.Text, s.Shown = string(text), shown
		}
	}
	return s
}
