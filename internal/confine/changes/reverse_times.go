package changes

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"time"
)

// This file gives the files that a reversal restores their times and their hard links. Both depend on the rest of the project.

const (
	// maxSearchedEntries bounds a search of the project.
	maxSearchedEntries = 200_000
	// clockTick is how far a file's time may lag behind the clock.
	clockTick = 10 * time.Millisecond
)

// chooseTimes keeps make right. If nothing else in the project has changed since the landing, every file gets its old
// time back. Otherwise something may have been built from the files as they landed, so they must look new. What git
// ignores is taken for a build's output, and always gets its old time: with a new one, it would pass for up to date.
func (r *reverser) chooseTimes(ctx context.Context) {
	var sources []*step
	for _, s := range r.steps {
		switch {
		case s.left || !s.Writes():
		case s.landed.After.Kind == File && s.landed.After.Modified.IsZero():
			s.After.Modified = time.Time{} // a file tool wrote it, so it is no build's output
		case s.Ignored == 0 && gitFolder(s.Path) == "":
			sources = append(sources, s)
		}
	}
	if len(sources) == 0 || !r.othersChanged(ctx) {
		return
	}
	// They keep their order among themselves. Hard links, which had one time, get one time.
	slices.SortStableFunc(sources, func(a, b *step) int { return a.After.Modified.Compare(b.After.Modified) })
	var previous time.Time
	next := time.Now().UTC()
	for _, s := range sources {
		if !s.After.Modified.Equal(previous) {
			previous, next = s.After.Modified, next.Add(time.Nanosecond)
		}
		s.After.Modified = next
	}
}

// othersChanged reports whether the project holds a file that the plan does not take back, and that may have been made from one that it does.
func (r *reverser) othersChanged(ctx context.Context) bool {
	return r.countLeft() > 0 || !r.everyOtherFile(ctx, func(_ string, info fs.FileInfo) bool { return !r.isNewer(info) })
}

// isNewer reports whether a file, or nil for none, was written after the changes landed.
func (r *reverser) isNewer(info fs.FileInfo) bool {
	return info != nil && info.ModTime().After(r.Landed.Add(-clockTick))
}

// everyOtherFile visits the project's regular files that are neither in the plan nor in a .git
// folder, while visit returns true. It reports whether it got through all of them.
func (r *reverser) everyOtherFile(ctx context.Context, visit func(path string, info fs.FileInfo) bool) bool {
	searched, goesOn := 0, true
	_ = filepath.WalkDir(r.Project, func(path string, entry fs.DirEntry, err error) error {
		searched++
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case searched > maxSearchedEntries || ctx.Err() != nil:
			goesOn = false
		case entry.Type().IsRegular() && r.planned[path] == nil:
			info, err := entry.Info()
			goesOn = err != nil || visit(path, info)
		}
		if !goesOn {
			return fs.SkipAll
		}
		return nil
	})
	return goesOn
}

// otherLinks returns an idle change for each unchanged file of the project to which a restored
// file was a hard link. With those changes in the list, the restored file becomes a link again.
func (r *reverser) otherLinks(ctx context.Context, list []Change) (others []Change) {
	restored := map[string][]*Change{} // by the inode that they had
	for i := range list {
		c := &list[i]
		// A replaced file that has to look new cannot share the time of another.
		if c.Writes() && c.After.Inode != "" && (c.Before.Kind == Absent || c.After.Modified.Equal(r.timeBefore(c))) {
			restored[c.After.Inode] = append(restored[c.After.Inode], c)
		}
	}
	for i := range list {
		delete(restored, list[i].Before.Inode) // the list has another name of that file already
	}
	if len(restored) == 0 {
		return nil
	}
	r.everyOtherFile(ctx, func(path string, info fs.FileInfo) bool {
		inode := inodeName(info)
		links := restored[inode]
		if links == nil {
			return true
		}
		delete(restored, inode)
		other, err := r.disk.look(ctx, path)
		was := links[0].After
		if err == nil && other.Before.Same(was) && other.Before.sameOwnerAndAttrs(was) && other.Before.Modified.Equal(r.timeBefore(links[0])) {
			other.After = other.Before
			other.After.Inode = inode
			others = append(others, other)
			for _, c := range links {
				c.After.Modified = other.After.Modified
			}
		}
		return len(restored) > 0
	})
	return others
}

// timeBefore returns the time that a restored file had before the changes landed.
func (r *reverser) timeBefore(c *Change) time.Time { return r.planned[c.Path].landed.Before.Modified }
