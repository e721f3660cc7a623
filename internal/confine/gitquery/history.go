package gitquery

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/corral/corral/internal/confine/gitcontrol"
)

// shortestObjectName is the length of a SHA-1 in hexadecimal digits.
const shortestObjectName = 40

// History is every path that a repository's refs, reflogs and stash can reach.
type History struct {
	Tips  []string // the commits at which the search started
	Paths []string // sorted, from the top of the work tree, with forward slashes
	// InTrees are the paths in the trees that a ref or a tag names without a commit. Some tools keep their checkpoints so.
	InTrees []string
}

// History searches a repository. It reads only the commits that are new since known, which may be the zero value.
func (g Git) History(ctx context.Context, tree gitcontrol.WorkTree, known History) (found History, err error) {
	var inTrees []string
	err = g.ask(ctx, tree, func(q query) error {
		tips, namesTree, err := q.tips()
		if err == nil && namesTree {
			inTrees, err = q.pathsInTrees()
		}
		if err != nil {
			return err
		}
		found.Tips = tips
		switch {
		case len(found.Tips) == 0:
			return nil
		case slices.Equal(found.Tips, known.Tips):
			found = known
			return nil
		case len(known.Tips) > 0 && !q.reaches(found.Tips, known.Tips):
			known = History{} // history was rewritten, perhaps in order to remove a secret
		}
		// With -c, a merge lists the files that came from none of its parents.
		added := nameSet{names: map[string]bool{}}
		err = q.stream(&added, slices.Concat(found.Tips, excluding(known.Tips)),
			"log", "--stdin", "--format=", "--name-only", "-z", "--root", "-c", "--no-renames", "--no-ext-diff", "--no-color", "-O"+os.DevNull)
		found.Paths = sortedSet(slices.AppendSeq(slices.Clone(known.Paths), maps.Keys(added.names)))
		return err
	})
	if err != nil {
		return History{}, err
	}
	found.InTrees = inTrees
	return found, nil
}

// Reaches reports whether a repository's history, the last fetch or a tree that a ref names holds an object under any name.
// It skips the history of the lacking commits.
func (g Git) Reaches(ctx context.Context, tree gitcontrol.WorkTree, object string, lacking []string) (bool, error) {
	var commit string
	var inTrees []string
	err := g.ask(ctx, tree, func(q query) (err error) {
		commit, err = q.output(excluding(lacking), "log", "--ignore-missing", "--all", "--reflog", "--stdin", "-1", "--format=%H", "--root", "-m",
			"--no-renames", "--no-ext-diff", "-O"+os.DevNull, "--find-object="+object, "FETCH_HEAD", "--")
		if err == nil && commit == "" {
			inTrees, err = q.pathsInTrees("--find-object=" + object)
		}
		return err
	})
	return commit != "" || len(inTrees) > 0, err
}

// Lacks reports whether a repository has no such object, loose or packed. Without an answer from git, it reports false.
func (g Git) Lacks(ctx context.Context, tree gitcontrol.WorkTree, object string) bool {
	var answer string
	err := g.ask(ctx, tree, func(q query) (err error) {
		answer, err = q.output([]string{object}, "cat-file", "--batch-check")
		return err
	})
	return err == nil && answer == object+" missing\n"
}

// Extended returns the history once it has gained some commits, given the new content of the refs and reflogs that change with them.
// It reports false if those may name any other object that the history lacks, as after a fetch. Only a search can tell then.
func (h History) Extended(added Added, refFiles [][]byte) (History, bool) {
	isNew := map[string]bool{}
	for _, commit := range added.Commits {
		isNew[commit] = true
	}
	tips := slices.Clone(h.Tips)
	for _, content := range refFiles {
		for word := range bytes.FieldsFuncSeq(content, func(r rune) bool { return !unicode.Is(unicode.ASCII_Hex_Digit, r) }) {
			if len(word) < shortestObjectName || len(bytes.Trim(word, "0")) == 0 { // in a reflog, zeros stand for no commit
				continue
			}
			if _, isTip := slices.BinarySearch(h.Tips, string(word)); !isTip && !isNew[string(word)] {
				return History{}, false
			}
			tips = append(tips, string(word))
		}
	}
	return History{Tips: sortedSet(tips), Paths: sortedSet(slices.Concat(h.Paths, added.Paths)), InTrees: h.InTrees}, !added.afterPause
}

func sortedSet(list []string) []string {
	slices.Sort(list)
	return slices.Compact(list)
}

// tips returns the sorted commits that the refs and the reflogs name, and whether a ref may name a tree.
func (q query) tips() (commits []string, namesTree bool, err error) {
	// The filter leaves out each commit's own tree. A commit is alone on its line, a tag
	// is followed by a space and its name, and a tree or a blob by a space alone.
	objects, err := q.output(nil, "rev-list", "--no-walk", "--ignore-missing", "--objects", "--filter=tree:0", "--missing=allow-any", "--all", "--reflog")
	for line := range strings.Lines(objects) {
		if object, name, isOther := strings.Cut(strings.TrimSuffix(line, "\n"), " "); !isOther {
			commits = append(commits, object)
		} else if name == "" {
			namesTree = true
		}
	}
	slices.Sort(commits)
	return commits, namesTree, err
}

// pairOfTrees matches the lines that `git diff-tree --stdin` prints before the names of each pair's differences.
var pairOfTrees = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([0-9a-f]{40,64} [0-9a-f]{40,64}\n)+`) })

// pathsInTrees lists the first tree that a ref names, and then only what each next tree changes. The filters are diff-tree's.
func (q query) pathsInTrees(filters ...string) (paths []string, err error) {
	objects, err := q.output(nil, "for-each-ref", "--format=%(objecttype) %(objectname)%0a%(*objecttype) %(*objectname)")
	if err != nil {
		return nil, err
	}
	var pairs []string
	var previous string
	for line := range strings.Lines(objects) {
		if tree, isTree := strings.CutPrefix(strings.TrimSpace(line), "tree "); isTree {
			empty := ObjectID(len(tree) > 40, "tree", nil)
			pairs, previous = append(pairs, cmp.Or(previous, empty)+" "+tree), tree
		}
	}
	if pairs == nil {
		return nil, nil
	}
	changed := nameSet{names: map[string]bool{}}
	err = q.stream(&changed, pairs, append([]string{"diff-tree", "--stdin", "-r", "--name-only", "-z", "--no-renames"}, filters...)...)
	for name := range changed.names {
		paths = append(paths, pairOfTrees().ReplaceAllString(name, ""))
	}
	return paths, err
}

// reaches reports whether all the older commits are still in the history of the sorted tips.
func (q query) reaches(tips, older []string) bool {
	older = slices.DeleteFunc(slices.Clone(older), func(commit string) bool {
		_, isTip := slices.BinarySearch(tips, commit)
		return isTip
	})
	if len(older) == 0 { // as after a commit, since the reflog keeps the last tip
		return true
	}
	lost, err := q.output(slices.Concat(older, excluding(tips)), "rev-list", "--stdin", "--max-count=1")
	return err == nil && lost == ""
}

func excluding(commits []string) []string {
	lines := make([]string, len(commits))
	for i, commit := range commits {
		lines[i] = "^" + commit
	}
	return lines
}

// nameSet collects the distinct names in a stream of names that each end in a NUL.
type nameSet struct {
	names   map[string]bool
	partial []byte
	size    int
}

func (n *nameSet) Write(data []byte) (int, error) {
	for rest, complete := data, true; complete; {
		var part []byte
		part, rest, complete = bytes.Cut(rest, []byte{0})
		n.partial = append(n.partial, part...)
		if n.size+len(n.partial) > maxOutputBytes {
			return 0, errTooLong
		}
		if complete {
			if len(n.partial) > 0 && !n.names[string(n.partial)] {
				n.names[string(n.partial)] = true
				n.size += len(n.partial)
			}
			n.partial = n.partial[:0]
		}
	}
	return len(data), nil
}
