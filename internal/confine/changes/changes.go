// Package changes is the only code that changes the user's files. A tool, an undo or a command's layer (the overlay
// that holds the command's writes) proposes a list of changes. A [Journal] then lands the list, which means that it
// applies the changes to the disk.
//
// The package keeps these invariants:
//   - A list is either applied completely or rolled back. Every step can be repeated after a crash. The exception
//     is an append to a file that is in use: the append comes last, and is never rolled back while the file is in
//     use.
//   - No symlink is followed, in any component of a changed path.
//   - A path that has changed since the proposal was made is a conflict, and is never replaced.
//   - A file that a process has open for writing, or has locked, is never replaced or removed.
//   - No set-user-id or set-group-id file, file capability, device, pipe or socket is ever created.
//
// The package checks no permission: the guard does that first. Nor can it stop other programs. A program that opens
// a file in the instant between the last check and the file's replacement can lose its write.
package changes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Kind is the type of the file at a path.
type Kind string

// The kinds.
const (
	Absent  Kind = ""
	File    Kind = "file"
	Folder  Kind = "folder"
	Link    Kind = "link"
	Special Kind = "special" // a device, pipe or socket, which can only be removed
)

// State is what a path holds at one time. Its JSON is part of a stored format.
type State struct {
	Kind Kind        `json:"kind,omitempty"`
	Mode fs.FileMode `json:"mode,omitempty"`
	// Umask stands in for Mode: the mode is whichever a new file or folder gets there.
	Umask  bool              `json:"umask,omitempty"`
	Size   int64             `json:"size,omitempty"`
	Hash   string            `json:"sha256,omitempty"` // as [Hash] returns it, unless the file cannot be read
	Target string            `json:"target,omitempty"` // of a symlink
	Owner  *Owner            `json:"owner,omitempty"`  // nil for whichever owner a new file gets
	Attrs  map[string][]byte `json:"xattrs,omitempty"` // ACLs are among them
	// Modified is the modification time. In a change's After, zero means the time of the landing.
	Modified time.Time `json:"mtime,omitzero"`
	// Inode is set for a file with several hard links, and is the same for all of them.
	Inode string `json:"inode,omitempty"`

	// For git's index, Staged is the fingerprint of its entries, and Head identifies the commit that was checked out.
	Staged string `json:"staged,omitempty"`
	Head   string `json:"head,omitempty"`

	Shown string `json:"shown,omitempty"` // the hash of Text, or "" if there is none
	Text  string `json:"-"`               // a file's masked text, for a diff
}

// Owner is a file's user and group.
type Owner struct {
	User  int `json:"user"`
	Group int `json:"group"`
}

// Same reports whether two states have the same kind, content and mode.
func (s State) Same(other State) bool {
	return s.sameContent(other) && (s.Mode == other.Mode || s.Umask || other.Umask)
}

func (s State) sameContent(other State) bool {
	unknown := s.Kind == File && s.Hash == ""
	return !unknown && s.Kind == other.Kind && s.Hash == other.Hash && s.Target == other.Target
}

func (s State) sameOwnerAndAttrs(other State) bool {
	sameOwner := s.Owner == nil || other.Owner == nil || *s.Owner == *other.Owner
	return sameOwner && maps.EqualFunc(s.Attrs, other.Attrs, bytes.Equal)
}

// Content opens the bytes of a file.
type Content func() (io.ReadCloser, error)

// Change is the change to one path. In a list of changes, a folder comes just before its contents, and a folder
// that is created or removed has a change for everything in it.
type Change struct {
	Path   string `json:"path"` // real
	Before State  `json:"before,omitzero"`
	After  State  `json:"after,omitzero"`
	// Ignored is the length of the start of Path that git ignores, or 0. Such a change is named,
	// but not shown. A .git folder counts as ignored, and so does an index that a tool keeps.
	Ignored int `json:"ignored,omitempty"`
	// Replaced says that the file gets a new inode although its content may stay: it joins or
	// leaves a set of hard links, or loses its set-user-id or set-group-id bit.
	Replaced bool `json:"replaced,omitempty"`
	// Appended says that the change lands as an append to the real file, because a process has that open for writing.
	Appended bool `json:"appended,omitempty"`

	Content Content `json:"-"` // of After
	Source  string  `json:"-"` // the file that Content opens, if a command wrote it

	found     fs.FileInfo // of Before; nil if it is absent
	inLayer   fs.FileInfo // of After, if a command wrote it
	gainsLink bool        // the file stays, and another change makes a hard link to it
	inCommit  bool        // it is only shown, and has its texts already
	note      string      // how the result differs from what the command saw
}

// Idle reports whether the change does no more than set a timestamp, or let a landing write into a read-only
// folder. A file that gains a hard link is not idle, so the guard judges the old name as well as the new one.
func (c *Change) Idle() bool {
	return c.inPlace() && c.Before.Same(c.After) && c.Before.sameOwnerAndAttrs(c.After) && !c.gainsLink
}

// Discards reports whether the change replaces or removes a file's content.
func (c *Change) Discards() bool { return c.Before.Kind == File && !c.inPlace() }

// Writes reports whether the change leaves a file or a symlink with new content.
func (c *Change) Writes() bool { return (c.After.Kind == File || c.After.Kind == Link) && !c.inPlace() }

// inPlace reports whether the path keeps its inode. A file can then only change its mode and its
// time. A folder can also change its owner and its attributes.
func (c *Change) inPlace() bool {
	return c.Before.sameContent(c.After) && !c.Replaced && (c.Before.Kind == Folder || c.Before.sameOwnerAndAttrs(c.After))
}

// retimes reports whether the change gives the path another modification time.
func (c *Change) retimes() bool {
	return !c.After.Modified.IsZero() && !c.After.Modified.Equal(c.Before.Modified)
}

// MarshalJSON quotes names as Go does, since JSON cannot hold one that is not UTF-8.
func (c Change) MarshalJSON() ([]byte, error) {
	type fields Change
	for _, name := range c.names() {
		quoted := strconv.Quote(*name)
		*name = quoted[1 : len(quoted)-1]
	}
	return json.Marshal(fields(c))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (c *Change) UnmarshalJSON(data []byte) (err error) {
	type fields Change
	if err := json.Unmarshal(data, (*fields)(c)); err != nil {
		return err
	}
	for _, name := range c.names() {
		if *name, err = strconv.Unquote(`"` + *name + `"`); err != nil {
			return err
		}
	}
	if c.Path == "" || c.Ignored < 0 || c.Ignored > len(c.Path) {
		return errors.New("a change has no sound path")
	}
	return nil
}

func (c *Change) names() []*string { return []*string{&c.Path, &c.Before.Target, &c.After.Target} }

// Conflict is the error for paths that another program changed after Corral had prepared its own change to them.
type Conflict struct{ Paths []string }

func (c *Conflict) Error() string { return "something else changed " + List(c.Paths) + " meanwhile" }

// List joins the first few names for a message, and says how many more there are.
func List(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
}

const separator = string(filepath.Separator)

// Sort puts changes in the order that [Change] describes. Changes to the same path keep their relative order.
func Sort(list []Change) {
	slices.SortStableFunc(list, func(a, b Change) int { return comparePaths(a.Path, b.Path) })
}

// comparePaths sorts a/b before a.txt, so that nothing comes between a folder and its contents.
func comparePaths(a, b string) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == filepath.Separator:
			return -1
		case b[i] == filepath.Separator:
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}
