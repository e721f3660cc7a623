package gitquery

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// A merge, rebase, cherry-pick or am that stops at a conflict remembers commits that no ref may name.
// The user's next `git … --continue`, `--skip` or `--abort` checks those out, so they count as tips.

// isAbbreviatedName reports whether a word can be an object's name, whole or shortened.
func isAbbreviatedName(word string) bool {
	return len(word) >= 4 && len(word) <= 64 && strings.Trim(word, "0123456789abcdef") == ""
}

// addPaused adds what the paused operations in one git directory remember.
func (r *localRefs) addPaused(disk realpath.Disk, gitDir string, read func(path string) string) {
	for name := range strings.FieldsSeq(`MERGE_HEAD MERGE_AUTOSTASH sequencer/head
		rebase-merge/autostash rebase-merge/orig-head rebase-apply/autostash rebase-apply/orig-head`) {
		for commit := range strings.FieldsSeq(read(filepath.Join(gitDir, name))) {
			r.addRemembered(name, commit)
		}
	}
	for _, name := range []string{"sequencer/todo", "rebase-merge/git-rebase-todo"} {
		for line := range strings.Lines(read(filepath.Join(gitDir, name))) {
			r.addStep(name, line)
		}
	}
	r.addPatches(disk, pathname.Child(gitDir, "rebase-apply"), read)
}

// addPatches adds the numbered patches that `git am` has yet to try.
func (r *localRefs) addPatches(disk realpath.Disk, dir string, read func(path string) string) {
	current, _ := strconv.Atoi(strings.TrimSpace(read(pathname.Child(dir, "next"))))
	for _, path := range disk.List(dir) {
		if number, err := strconv.Atoi(filepath.Base(path)); err != nil || number <= current {
			continue
		}
		patch := read(path)
		if disk.Kind(pathname.Child(dir, "rebasing")) != realpath.Absent { // a rebase takes the commit from the first line, and ignores the rest
			commit, _, _ := strings.Cut(strings.TrimPrefix(patch, "From "), " ")
			r.addRemembered("rebase-apply", commit)
		} else { // only applying it would tell what it changes
			r.unusual = append(r.unusual, unusualRef{patch, "`git am` has stopped with patches that it has yet to apply"})
		}
	}
}

// addStep adds the commit that one line of a to-do list names.
func (r *localRefs) addStep(file, line string) {
	words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return strings.HasPrefix(word, "-") })
	if len(words) < 2 {
		return
	}
	switch words[0] {
	case "pick", "p", "reword", "r", "edit", "e", "squash", "s", "fixup", "f", "revert":
		r.addRemembered(file, words[1])
	case "reset", "t", "merge", "m": // these usually name a label, which an earlier step sets
		if isAbbreviatedName(words[1]) {
			r.addRemembered(file, words[1])
		}
	}
}

func (r *localRefs) addRemembered(file, commit string) {
	if r.paused = true; !isAbbreviatedName(commit) {
		r.unusual = append(r.unusual, unusualRef{commit, file + " names something other than a commit"})
	} else if strings.Trim(commit, "0") != "" { // zeros stand for a branch with no commit yet
		r.tips[commit] = true
	}
}
