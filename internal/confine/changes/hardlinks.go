package changes

import (
	"os"
	"path/filepath"
)

// fileKey is what all the names of one file have in common.
type fileKey struct {
	hash, inode string
	mode        os.FileMode
	modified    int64
}

// linkKey is equal for the hard links of one file.
func (s State) linkKey() fileKey {
	return fileKey{hash: s.Hash, inode: s.Inode, modified: s.Modified.UnixNano()}
}

// renameKey is equal for a file before and after a rename, even one that copied the file into a layer.
func (s State) renameKey() fileKey {
	return fileKey{hash: s.Hash, mode: s.Mode, modified: s.Modified.UnixNano()}
}

func (c *Change) hasHardLinks() bool { return c.Before.Inode != "" || c.After.Inode != "" }

// renames returns, for each change that writes a file which the list takes away from another path, the change to that path.
func renames(list []Change) map[*Change]*Change {
	sources := map[fileKey][]*Change{}
	for i := range list {
		// A file with several links may just as well have been copied, unless this name goes away.
		if c := &list[i]; c.Discards() && !c.Appended && c.Before.Hash != "" && (c.Before.Inode == "" || c.After.Kind == Absent) {
			sources[c.Before.renameKey()] = append(sources[c.Before.renameKey()], c)
		}
	}
	found := map[*Change]*Change{}
	for i := range list {
		c := &list[i]
		key := c.After.renameKey()
		if waiting := sources[key]; len(waiting) > 0 && c.Writes() && !c.Appended && c.canTakeOver(waiting[0]) {
			found[c], sources[key] = waiting[0], waiting[1:]
		}
	}
	return found
}

// Discarded returns the changes that replace or remove a file. An undo needs a kept copy of
// each lost file. A renamed file is still on the disk, under another name.
func Discarded(list []Change) (lost, renamed []*Change) {
	isOldName := map[*Change]bool{}
	for _, source := range renames(list) {
		isOldName[source] = true
	}
	for i := range list {
		if c := &list[i]; isOldName[c] {
			renamed = append(renamed, c)
		} else if c.Discards() {
			lost = append(lost, c)
		}
	}
	return lost, renamed
}

// canTakeOver reports whether a change may reuse the inode that another change takes away. A layer
// does not show whether a renamed file has other hard links. Any other proposal does.
func (c *Change) canTakeOver(source *Change) bool {
	linkedAlike := c.Source != "" || (source.Before.Inode == "") == (c.After.Inode == "")
	return source != c && linkedAlike && source.Before.sameOwnerAndAttrs(c.After)
}

// joinLinks prepares the files that are to be hard links of each other. If one of them is already
// on the disk, it stays and the others are linked to it.
func joinLinks(list []Change) {
	staying := map[fileKey]*Change{}
	for i := range list {
		if c := &list[i]; c.After.Inode != "" && c.inPlace() {
			if first := staying[c.After.linkKey()]; first == nil {
				staying[c.After.linkKey()] = c
			} else if !os.SameFile(first.found, c.found) {
				c.Replaced = true
			}
		}
	}
	for i := range list {
		if first := staying[list[i].After.linkKey()]; first != nil && list[i].Writes() {
			first.gainsLink, first.note = true, "gets another hard link"
		}
	}
}

// linker stages a file as a hard link where it can. So hard links stay hard links, and a renamed file
// keeps its inode, needs no room on the disk and is not copied.
type linker struct {
	renamed map[*Change]*Change
	staying map[fileKey]*Change // the files with several links that the landing leaves in place
	staged  map[fileKey]string  // the first staged name of each other file with several links
}

func newLinker(list []Change) *linker {
	l := &linker{renamed: renames(list), staying: map[fileKey]*Change{}, staged: map[fileKey]string{}}
	for i := range list {
		if c := &list[i]; c.gainsLink {
			l.staying[c.After.linkKey()] = c
		}
	}
	return l
}

// link reports whether it has staged a change's file. If not, the caller must build the file under the staged name.
func (l *linker) link(d *disk, c *Change, staged string) bool {
	source := l.renamed[c]
	if key := c.After.linkKey(); c.After.Inode != "" {
		if first, isStaged := l.staged[key]; isStaged {
			return d.link(first, staged) == nil
		}
		l.staged[key] = staged
		if l.staying[key] != nil {
			source = l.staying[key]
		}
	}
	if source == nil || hasSetID(source.found) || d.link(source.Path, staged) != nil {
		return false // the two paths may be on different file systems
	}
	if linked, _ := d.stat(staged); !Untouched(source.found, linked) {
		_ = d.in(staged, (*os.Root).Remove) // if it stays, building the file fails
		return false
	}
	return true
}

func (d *disk) link(from, to string) error {
	return d.withFolder(filepath.Dir(from), func(fromFolder *os.File) error {
		return d.withFolder(filepath.Dir(to), func(toFolder *os.File) error {
			return hardLink(fromFolder, filepath.Base(from), toFolder, filepath.Base(to))
		})
	})
}
