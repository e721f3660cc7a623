package gitquery

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitcontrol"
)

// maxTips bounds how many commits Versions compares.
const maxTips = 50

// Version is a file as a commit holds it. The zero value means that the commit has no such file.
type Version struct {
	Mode   string // as git writes it, such as 100644
	Object string
}

// IsExecutable reports whether the version is an executable file.
func (v Version) IsExecutable() bool { return v.Mode == "100755" }

// IsSymlink reports whether the version is a symlink, whose content is its target.
func (v Version) IsSymlink() bool { return v.Mode == ModeSymlink }

// Is reports whether the version has this content, and this one of git's modes.
func (v Version) Is(mode string, content []byte) bool {
	isSHA256 := len(v.Object) > 40
	// With core.autocrlf, git stores LF where the work tree has CRLF.
	return v.Mode == mode && (v.Object == ObjectID(isSHA256, "blob", content) ||
		v.Object == ObjectID(isSHA256, "blob", bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))))
}

// Versions holds, by path from the top of the work tree, the versions of some files.
type Versions struct {
	byPath map[string][]Version
	inHead map[string]bool
}

// Versions returns the versions of the wanted files in HEAD, in the latest stash and on the local branches.
// Remote-tracking branches are left out, since they may hold a stranger's pull request.
func (g Git) Versions(ctx context.Context, tree gitcontrol.WorkTree, wanted func(name string) bool) (*Versions, error) {
	v := &Versions{byPath: map[string][]Version{}, inHead: map[string]bool{}}
	empty := ObjectID(tree.Setting("extensions.objectformat") == "sha256", "tree", nil)
	err := g.ask(ctx, tree, func(q query) error {
		// A stash keeps the index in its second parent, and the untracked files in its third.
		listed, err := q.output(nil, "log", "--no-walk=unsorted", "--ignore-missing", "--format=%T %p",
			"HEAD", "refs/stash", "refs/stash^2", "refs/stash^3", "--branches", "--")
		if err != nil || listed == "" {
			return err
		}
		tips := strings.Split(strings.TrimSuffix(listed, "\n"), "\n")
		head, _, _ := strings.Cut(tips[0], " ")
		var pairs []string
		for i, tip := range tips[:min(len(tips), maxTips)] {
			own, parents, _ := strings.Cut(tip, " ")
			if i == 0 || parents == "" { // what a commit with no parents lacks was never removed
				pairs = append(pairs, empty+" "+own)
			} else {
				pairs = append(pairs, head+" "+own)
			}
		}
		diffs, err := q.output(pairs, "diff-tree", "--stdin", "-r", "-z", "--no-renames", "--no-abbrev")
		v.add(diffs, pairs[0], wanted)
		return err
	})
	if err != nil {
		return nil, err
	}
	return v, nil
}

// add reads the output of diff-tree. Each pair of trees is echoed on a line, and is followed by
// ":OLDMODE NEWMODE OLDOBJECT NEWOBJECT STATUS", a NUL, the path and a NUL for each file that differs.
func (v *Versions) add(diffs, headPair string, wanted func(string) bool) {
	isHead := false
	for fields := strings.Split(diffs, "\x00"); len(fields) >= 2; fields = fields[2:] {
		lines, name := strings.Split(fields[0], "\n"), fields[1]
		if len(lines) > 1 {
			isHead = lines[len(lines)-2] == headPair
		}
		words := strings.Fields(lines[len(lines)-1])
		if len(words) != 5 || !wanted(name) {
			continue
		}
		version := Version{Mode: words[1], Object: words[3]}
		if words[4] == "D" {
			version = Version{}
		}
		v.byPath[name] = append(v.byPath[name], version)
		v.inHead[name] = v.inHead[name] || isHead
	}
}

// Has reports whether one of the commits holds the file with this content, and this one of git's modes.
func (v *Versions) Has(name, mode string, content []byte) bool {
	return slices.ContainsFunc(v.byPath[name], func(version Version) bool { return version.Is(mode, content) })
}

// Lacks reports whether HEAD, the stash or a branch has no such file.
func (v *Versions) Lacks(name string) bool {
	return !v.inHead[name] || slices.Contains(v.byPath[name], Version{})
}

// ObjectID returns git's name for an object of a kind, such as "blob".
func ObjectID(isSHA256 bool, kind string, content []byte) string {
	hash := sha1.New() //nolint:gosec // git's choice
	if isSHA256 {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "%s %d\x00%s", kind, len(content), content)
	return hex.EncodeToString(hash.Sum(nil))
}
