package undo

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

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
// discards and the texts of its diff. What git ignores comes after the rest, and renamed files come last.
func (r *Run) keep(ctx context.Context, rec *record) error {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(r.file(rec.Number, kept), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	rec.Kept = map[string]span{}
	k := &keeper{ctx: ctx, to: file, spans: rec.Kept, room: r.Room()}
	lost, renamed := changes.Discarded(rec.Changes)
	slices.SortStableFunc(lost, func(a, b *changes.Change) int { return min(a.Ignored, 1) - min(b.Ignored, 1) })
	for _, c := range slices.Concat(lost, renamed) {
		if rec.Kind != change || !r.scratch.has(c) {
			k.add(c.Before.Hash, c.Before.Size, c.Old)
		}
	}
	for _, c := range rec.Changes {
		k.addText(c.Before)
		k.addText(c.After)
	}
	return errors.Join(k.err, file.Sync(), file.Close())
}

// minScratchBytes is the size from which a scratch file is not kept. A smaller one costs too little to be worth remembering.
const minScratchBytes = 1 << 20

// scratch is the large files that the current prompt has written. An undo goes back to before the prompt,
// so it never needs their content, and keeping that would only crowd out content that an undo does need.
type scratch struct {
	mu     sync.Mutex
	hashes map[string]string // by path
}

func (s *scratch) add(rec *record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hashes == nil || rec.Kind != change {
		s.hashes = map[string]string{}
	}
	// A file from before the prompt that was renamed without being kept is still the only copy.
	onlyCopy := map[string]bool{}
	for i := range rec.Changes {
		c := &rec.Changes[i]
		if _, isKept := rec.Kept[c.Before.Hash]; c.Discards() && !isKept && s.hashes[c.Path] != c.Before.Hash {
			onlyCopy[c.Before.Hash] = true
		}
	}
	for i := range rec.Changes {
		if c := &rec.Changes[i]; rec.Kind == change && c.Writes() && c.After.Size >= minScratchBytes && !onlyCopy[c.After.Hash] {
			s.hashes[c.Path] = c.After.Hash
		}
	}
}

func (s *scratch) has(c *changes.Change) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hashes[c.Path] == c.Before.Hash
}

func (s *scratch) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hashes = nil
}

type keeper struct {
	ctx        context.Context
	to         *os.File
	spans      map[string]span
	size, room int64
	err        error
}

func (k *keeper) add(hash string, size int64, open changes.Content) {
	if _, has := k.spans[hash]; has || hash == "" || k.size+size > k.room || k.err != nil {
		return
	}
	switch err := changes.Copy(k.ctx, k.to, open, size, hash); {
	case err == nil:
		k.spans[hash] = span{k.size, size}
		k.size += size
	case errors.Is(err, changes.ErrContent): // it has changed since it was looked at, which the landing will notice
		_, err = k.to.Seek(k.size, io.SeekStart)
		k.err = errors.Join(err, k.to.Truncate(k.size))
	default:
		k.err = err
	}
}

func (k *keeper) addText(s changes.State) {
	k.add(s.Shown, int64(len(s.Text)), func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(s.Text)), nil })
}

// contents is what records kept, by hash. Several records may have a copy of the same content.
type contents map[string][]keptCopy

type keptCopy struct {
	path string
	span
}

func (c keptCopy) open() (io.ReadCloser, error) {
	file, err := os.Open(c.path)
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, c.Offset, c.Size), file}, err
}

func (r *Run) contents(records []*record) contents {
	all := contents{}
	for _, rec := range records {
		for hash, at := range rec.Kept {
			all[hash] = append(all[hash], keptCopy{r.file(rec.Number, kept), at})
		}
	}
	return all
}

// find returns a copy of the content that is neither pruned nor damaged, or nil.
func (all contents) find(ctx context.Context, hash string) changes.Content {
	for _, c := range slices.Backward(all[hash]) {
		if changes.Copy(ctx, nil, c.open, c.Size, hash) == nil {
			return c.open
		}
	}
	return nil
}

// withText returns a state with its text, or as one that cannot be shown.
func (all contents) withText(s changes.State) changes.State {
	open, shown := all.find(context.Background(), s.Shown), s.Shown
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
