package gitquery

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// isObjectName reports whether a word is a whole SHA-1 or SHA-256.
func isObjectName(word string) bool {
	return (len(word) == 40 || len(word) == 64) && isAbbreviatedName(word)
}

// localRefs is what a repository's own refs name, on one state of the disk. Remote-tracking branches
// are left out: a command can write them freely, so they prove nothing about a commit.
type localRefs struct {
	tips    map[string]bool   // of the branches, the tags, every stash, each detached HEAD and any paused operation
	paused  bool              // there is such an operation
	listed  map[string]string // the value of each ref in packed-refs or a reftable, by name
	unusual []unusualRef
	shallow []string // the commits whose parents git hides
}

// unusualRef is something through which content can change while every tip stays as it is.
type unusualRef struct {
	value   string
	inWords string
}

// readRefs reads refs that are plain files without starting git. Whatever is not in the usual form is
// reported as unusual, so git cannot read more into a file than this does.
func (q query) readRefs(disk realpath.Disk) (*localRefs, error) {
	refs, common := &localRefs{tips: map[string]bool{}, listed: map[string]string{}}, q.tree.Common
	if !q.tree.IsRepositoryOn(disk) {
		return refs, nil
	}
	var failed error
	read := func(path string) string {
		data, err := disk.Read(path, maxOutputBytes)
		failed = errors.Join(failed, err)
		return string(data)
	}
	refs.shallow = strings.Fields(read(pathname.Child(common, "shallow")))
	refs.addList(read(pathname.Child(common, "packed-refs")))
	for line := range strings.Lines(read(filepath.Join(common, "logs", "refs", "stash"))) {
		_, entry, _ := strings.Cut(line, " ")
		stash, _, _ := strings.Cut(entry, " ")
		refs.add("refs/stash", stash)
	}
	for queue := disk.List(pathname.Child(common, "refs")); len(queue) > 0; queue = queue[1:] {
		name, _ := pathname.Below(common, queue[0])
		switch {
		case name == "refs/remotes":
		case disk.Kind(queue[0]) == realpath.Folder:
			queue = append(queue, disk.List(queue[0])...)
		case !strings.HasSuffix(name, ".lock"):
			refs.add(name, read(queue[0]))
		}
	}
	for _, gitDir := range append(disk.List(pathname.Child(common, "worktrees")), common) {
		refs.add("HEAD", read(pathname.Child(gitDir, "HEAD")))
		if tables := disk.List(pathname.Child(gitDir, "reftable")); len(tables) > 0 {
			failed = errors.Join(failed, q.addReftable(refs, disk, tables))
		}
		pause{refs, disk, gitDir, common, read}.add()
	}
	return refs, failed
}

// addList reads lines of a value and a name, as packed-refs has them.
func (r *localRefs) addList(list string) {
	for line := range strings.Lines(list) {
		if !strings.HasPrefix(line, "#") {
			value, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			r.listed[name] = value
			r.add(name, value)
		}
	}
}

func (r *localRefs) add(name, value string) {
	value = strings.TrimSuffix(value, "\n")
	folded := pathname.Fold(name)
	isLocal := name == "HEAD" || folded == "refs/stash" || strings.HasPrefix(folded, "refs/heads/") || strings.HasPrefix(folded, "refs/tags/")
	switch {
	case strings.HasPrefix(folded, "refs/replace/"):
		r.unusual = append(r.unusual, unusualRef{value, fmt.Sprintf("%q replaces an object", name)})
	case !isLocal || value == "" || strings.HasPrefix(value, "ref: refs/heads/"):
	case isObjectName(value):
		r.tips[value] = true
	default:
		r.unusual = append(r.unusual, unusualRef{value, fmt.Sprintf("%q names neither a commit nor a branch", name)})
	}
}

// addReftable has git list the refs in a copy of a reftable folder.
func (q query) addReftable(refs *localRefs, disk realpath.Disk, tables []string) error {
	q, err := q.inScratchRepository("refStorage = reftable")
	if err != nil {
		return err
	}
	for _, table := range tables {
		data, err := disk.Read(table, maxOutputBytes)
		if err = errors.Join(err, os.WriteFile(filepath.Join(q.gitDir, "reftable", filepath.Base(table)), data, 0o600)); err != nil {
			return err
		}
	}
	var lists [3]string
	err = together(
		q.into(&lists[0], nil, "for-each-ref", "--format=%(objectname) %(refname)"),
		q.into(&lists[1], nil, "log", "--ignore-missing", "--no-walk", "--format=%H HEAD", "HEAD", "--"),
		q.into(&lists[2], nil, "log", "--ignore-missing", "--walk-reflogs", "--format=%H refs/stash", "refs/stash", "--"))
	refs.addList(strings.Join(lists[:], ""))
	return err
}

// addedSince returns the tips that are new. It fails if the refs changed in a way that comparing the tips would miss.
func (r *localRefs) addedSince(before *localRefs) (tips []string, err error) {
	for _, ref := range r.unusual {
		if !slices.Contains(before.unusual, ref) {
			return nil, errors.New(ref.inWords)
		}
	}
	for _, commit := range before.shallow {
		if len(r.tips) > 0 && !slices.Contains(r.shallow, commit) {
			return nil, errors.New("a shallow clone gains older commits")
		}
	}
	for tip := range r.tips {
		if !before.tips[tip] {
			tips = append(tips, tip)
		}
	}
	slices.Sort(tips)
	return tips, nil
}
