// Package changes is the one way in which Corral changes the person's files. A tool, a
// command's layer or an undo proposes a list of changes, and a Landing puts the list on the disk.
//
// Its invariants:
//   - A list lands whole, or is taken back. Every step can be repeated after a crash.
//   - No link is followed, at a changed path or on the way to it.
//   - A path that is no longer as the proposal found it is a conflict, and is never replaced.
//   - No set-user-id or set-group-id file, file capability, device, pipe or socket is ever made.
//
// It does not judge: the guard does that first. It does not hold off other programs, so one that
// writes in the instant between the last look at a file and its replacement can lose that write.
package changes

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Kind is what stands at a path.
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
	Hash   string            `json:"sha256,omitempty"` // of a file, unless it cannot be read
	Target string            `json:"target,omitempty"` // of a link
	Owner  *Owner            `json:"owner,omitempty"`  // nil for what is new
	Attrs  map[string][]byte `json:"xattrs,omitempty"` // the access list is one of them

	Shown string `json:"shown,omitempty"` // the hash of Text, or "" if there is none
	Text  string `json:"-"`               // a file's masked text, for a diff
}

// Owner is a file's user and group.
type Owner struct {
	User  int `json:"user"`
	Group int `json:"group"`
}

// Same reports whether two states have one kind, content and mode.
func (s State) Same(other State) bool {
	return s.sameContent(other) && (s.Mode == other.Mode || s.Umask || other.Umask)
}

func (s State) sameContent(other State) bool {
	unknown := s.Kind == File && s.Hash == ""
	return !unknown && s.Kind == other.Kind && s.Hash == other.Hash && s.Target == other.Target
}

// Content opens the bytes of a file.
type Content func() (io.ReadCloser, error)

// Change is what happens to one path. In a list, a folder comes just before what is in it, and
// a folder that is made or removed has a change for everything in it.
type Change struct {
	Path   string `json:"path"` // real
	Before State  `json:"before,omitzero"`
	After  State  `json:"after,omitzero"`
	// Ignored is the length of the start of Path that git ignores, or 0. Such a change is named,
	// but not shown. A .git folder counts as ignored, and so does an index that a tool keeps.
	Ignored int `json:"ignored,omitempty"`

	Content Content `json:"-"` // of After
	Source  string  `json:"-"` // the file that Content opens, if a command wrote it

	found    fs.FileInfo // of Before; nil if it is absent
	modified time.Time   // of After; zero for the time of landing
}

// Idle reports whether the change at most touches a file, or lets a landing into a read-only folder.
func (c *Change) Idle() bool { return c.inPlace() && c.Before.Same(c.After) }

// Discards reports whether the change replaces or removes a file's content.
func (c *Change) Discards() bool { return c.Before.Kind == File && !c.inPlace() }

// Writes reports whether the change leaves a file or link with new content.
func (c *Change) Writes() bool { return (c.After.Kind == File || c.After.Kind == Link) && !c.inPlace() }

// inPlace reports whether only a mode or a time changes.
func (c *Change) inPlace() bool {
	return c.Before.sameContent(c.After) && (c.Before.Kind != File || sameAttrs(c.Before.Attrs, c.After.Attrs))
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

// Conflict is the error for paths that someone else changed after a change to them was worked out.
type Conflict struct{ Paths []string }

func (c *Conflict) Error() string { return "something else changed " + List(c.Paths) + " meanwhile" }

// List joins the first names, and counts the rest.
func List(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
}

const separator = string(filepath.Separator)

// Sort puts changes in the order of a list, and keeps that of the changes to one path.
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

// gitFolder returns the .git that a path is, or is in, or "".
func gitFolder(path string) string {
	const name = separator + ".git"
	if i := strings.Index(path+separator, name+separator); i >= 0 {
		return path[:i+len(name)]
	}
	return ""
}

// isGitIndex reports whether a path is the index of a repository, a linked work tree or a submodule.
func isGitIndex(path string) bool {
	inner := filepath.ToSlash(path[len(gitFolder(path)):])
	nested := strings.HasPrefix(inner, "/worktrees/") || strings.HasPrefix(inner, "/modules/")
	isRef := strings.Contains(inner, "/refs/")
	return gitFolder(path) != "" && (inner == "/index" || (nested && !isRef && strings.HasSuffix(inner, "/index")))
}
