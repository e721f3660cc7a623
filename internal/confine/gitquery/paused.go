package gitquery

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
)

// A merge, rebase, cherry-pick or am that stops at a conflict remembers commits that no ref may name.
// The user's next `git … --continue`, `--skip` or `--abort` checks those out, so they count as tips.

// isAbbreviatedName reports whether a word can be an object's name, whole or shortened.
func isAbbreviatedName(word string) bool {
	return len(word) >= 4 && len(word) <= 64 && strings.Trim(word, "0123456789abcdef") == ""
}

// pause reads the paused operations of one git directory into refs.
type pause struct {
	refs           *localRefs
	disk           realpath.Disk
	gitDir, common string
	readPath       func(path string) string
}

func (p pause) read(name string) string { return p.readPath(filepath.Join(p.gitDir, name)) }

func (p pause) has(name string) bool {
	return p.disk.Kind(filepath.Join(p.gitDir, name)) != realpath.Absent
}

func (p pause) add() {
	files := strings.Fields(`MERGE_HEAD MERGE_AUTOSTASH sequencer/head rebase-merge/autostash rebase-merge/orig-head
		rebase-merge/update-refs rebase-apply/autostash rebase-apply/orig-head`)
	if p.has("rebase-apply") {
		files = append(files, "ORIG_HEAD") // where `git am --abort` goes
	}
	for _, file := range files {
		for word := range strings.FieldsSeq(p.read(file)) {
			if file != "rebase-merge/update-refs" || !strings.HasPrefix(word, "refs/") { // that file names each branch before its commits
				p.addCommit(file, word)
			}
		}
	}
	p.addSteps("sequencer/todo")
	p.addSteps("rebase-merge/git-rebase-todo")
	p.addPatches()
}

// addPatches adds the numbered patches that `git am` has yet to try.
func (p pause) addPatches() {
	current, _ := strconv.Atoi(strings.TrimSpace(p.read("rebase-apply/next")))
	for _, path := range p.disk.List(filepath.Join(p.gitDir, "rebase-apply")) {
		if number, err := strconv.Atoi(filepath.Base(path)); err != nil || number <= current {
			continue
		}
		patch := p.readPath(path)
		if p.has("rebase-apply/rebasing") { // a rebase takes the commit from the first line, and ignores the rest
			commit, _, _ := strings.Cut(strings.TrimPrefix(patch, "From "), " ")
			p.addCommit("rebase-apply", commit)
		} else { // only applying it would tell what it changes
			p.refs.unusual = append(p.refs.unusual, unusualRef{patch, "`git am` has stopped with patches that it has yet to apply"})
		}
	}
}

// addSteps adds the commits that a to-do list names.
func (p pause) addSteps(file string) {
	labels := map[string]bool{} // that an earlier step will set
	for line := range strings.Lines(p.read(file)) {
		words := strings.Fields(line)
		if len(words) > 2 && (words[1] == "-C" || words[1] == "-c") {
			words = slices.Delete(words, 1, 2) // the next word is a commit
		}
		if len(words) < 2 {
			continue
		}
		switch words[0] {
		case "label", "l":
			labels[words[1]] = true
		case "pick", "p", "reword", "r", "edit", "e", "squash", "s", "fixup", "f", "revert":
			p.addCommit(file, words[1])
		case "reset", "t", "merge", "m":
			if end := slices.Index(words, "#"); end > 0 {
				words = words[:end]
			}
			isNewRoot := slices.Equal(words[1:], []string{"[new", "root]"})
			for _, name := range words[1:] {
				if !labels[name] && !isNewRoot {
					p.addCommit(file, cmp.Or(p.valueOf("refs/rewritten/"+name), name))
				}
			}
		}
	}
}

// addCommit adds what a word stands for. To git, a ref of that name comes before a commit with that shortened name.
func (p pause) addCommit(file, word string) {
	p.refs.addRemembered(file, word)
	if isAbbreviatedName(word) && !isObjectName(word) {
		for _, ref := range []string{word, "refs/" + word, "refs/remotes/" + word, "refs/remotes/" + word + "/HEAD"} {
			if value := p.valueOf(ref); value != "" {
				p.refs.addRemembered(file, value)
			}
		}
	}
}

// valueOf returns what a ref holds, or "" if there is no such ref.
func (p pause) valueOf(ref string) string {
	for _, dir := range []string{p.gitDir, p.common} {
		path := filepath.Join(dir, ref)
		if kind := p.disk.Kind(path); kind != realpath.Absent && kind != realpath.Folder && !strings.Contains(ref, "..") {
			return strings.TrimSpace(p.readPath(path))
		}
	}
	return p.refs.listed[ref]
}

func (r *localRefs) addRemembered(file, commit string) {
	if r.paused = true; !isAbbreviatedName(commit) {
		r.unusual = append(r.unusual, unusualRef{commit, file + " names something other than a commit"})
	} else if strings.Trim(commit, "0") != "" { // zeros stand for a branch with no commit yet
		r.tips[commit] = true
	}
}
