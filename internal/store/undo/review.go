package undo

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/changes"
)

// Review is what a run changed, file by file, for a report. The diffs are masked.
type Review struct {
	// Files has one item for each of the paths that [Run.Changes] gives for the whole run.
	Files []File
	// Calls has what each call changed at the time, by the call's id.
	Calls map[string]CallReview
}

// CallReview is what one call changed.
type CallReview struct {
	Files  []File
	Undone bool
}

// File is one changed file, or a folder that stands for all the changes in it.
type File struct {
	Name   string
	Effect Effect
	// Diff is empty for a path that git ignores. Added and Removed count its lines.
	Diff           string
	Added, Removed int
}

// Effect says what happened to a file.
type Effect string

// The effects.
const (
	Created Effect = "new"
	Edited  Effect = "edited"
	Deleted Effect = "deleted"
)

// Review sums up the run's changes, less those that were undone, and those of each call.
func (r *Run) Review() (Review, error) {
	h, err := r.history()
	kept, mask := r.contents(h.records), maskOf(h.records...)
	review := Review{Files: r.files(net(h.records), kept, mask), Calls: map[string]CallReview{}}
	for _, rec := range h.records {
		if rec.Kind == change {
			call := review.Calls[rec.Call]
			call.Files = append(call.Files, r.files(slices.Clone(rec.Changes), kept, mask)...)
			call.Undone = true
			review.Calls[rec.Call] = call
		}
	}
	for _, rec := range h.inForce {
		review.Calls[rec.Call] = CallReview{Files: review.Calls[rec.Call].Files}
	}
	return review, err
}

func (r *Run) files(list []changes.Change, kept contents, mask *strings.Replacer) []File {
	visible := changes.Visible(list)
	paths := changes.Paths(visible)
	groups := make(map[string][]*changes.Change, len(paths))
	for _, path := range paths {
		groups[path] = []*changes.Change{}
	}
	for _, c := range visible {
		path := c.Path
		for groups[path] == nil && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
		groups[path] = append(groups[path], c)
	}

	files, room := make([]File, len(paths)), maxDiffBytes
	for i, path := range paths {
		files[i] = File{Name: mask.Replace(r.Name(path)), Effect: effectOf(groups[path])}
		var diff strings.Builder
		for _, c := range groups[path] {
			if c.Ignored > 0 || room <= 0 {
				continue
			}
			c.Before, c.After = kept.withText(c.Before), kept.withText(c.After)
			text := mask.Replace(changes.Diff([]*changes.Change{c}, r.Name, room))
			room -= len(text)
			diff.WriteString(text)
			_, hunks, _ := strings.Cut(text, "\n@@") // the lines before the first hunk name the file
			if c.After.HasLines() {
				files[i].Added += strings.Count(hunks, "\n+")
			}
			if c.Before.HasLines() {
				files[i].Removed += strings.Count(hunks, "\n-")
			}
		}
		files[i].Diff = diff.String()
	}
	return files
}

func effectOf(group []*changes.Change) Effect {
	switch {
	case !slices.ContainsFunc(group, func(c *changes.Change) bool { return c.Before.Kind != changes.Absent }):
		return Created
	case !slices.ContainsFunc(group, func(c *changes.Change) bool { return c.After.Kind != changes.Absent }):
		return Deleted
	}
	return Edited
}
