package gitcontrol

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/text/pathname"
)

// role is what git does with a file.
type role int

const (
	noRole      role = iota // nothing that needs guarding
	dataRole                // git keeps its own data there: a command may change it, a file tool may not
	stateRole               // git continues an operation from it, and its content may name a program
	configRole              // git reads it as config
	pointerRole             // git follows it to another git directory
	hooksRole               // git runs the hooks in this folder
	programRole             // git runs it
	unknownRole             // it is in a git directory, and not on the allowlist
)

// allowlist gives the role of each known entry of a git directory. The first match wins.
// The names are globs in lower case, and one that ends in a slash covers a whole folder.
var allowlist = []struct {
	role  role
	names string
}{
	{noRole, `hooks/*.sample description info/exclude *_editmsg merge_msg squash_msg edit_description rebase-merge/message`},
	{programRole, `hooks hooks/`},
	{configRole, `config config.worktree`},
	{pointerRole, `commondir`},
	// These make git read objects from another repository.
	{unknownRole, `objects/info/*alternates`},
	{dataRole, `
		objects/ refs/ logs/ reftable/ rr-cache/ lfs/ notes_merge_worktree/
		head *_head packed-refs shallow index sharedindex.* info/refs info/sparse-checkout gitdir locked
		auto_merge merge_mode merge_rr merge_autostash notes_merge_partial notes_merge_ref gc.log gc.pid *.lock
		bisect_log bisect_terms bisect_start bisect_expected_rev bisect_ancestors_ok bisect_first_parent bisect_run
		sequencer/head sequencer/abort-safety rebase-apply/[0-9][0-9][0-9][0-9]`},
}

// rebaseData lists the files of rebase-merge and rebase-apply that hold only commits, messages and flags.
const rebaseData = `
	abort-safety allow_rerere_autoupdate amend applying author-script autostash cdate_is_adate current-fixups dirtyindex
	done drop_redundant_commits dropped end final-commit git-rebase-todo.backup gpg_sign_opt head-name ignore_date info
	interactive keep keep_redundant_commits last message message-fixup message-squash messageid msg msgnum next
	no-reschedule-failed-exec onto orig-head original-commit patch patch-merge-index quiet quoted-cr rebasing refs-to-delete
	rerere-autoupdate reschedule-failed-exec rewritten rewritten-list rewritten-pending scissors sign signoff squash-onto
	stopped-sha strategy_opts threeway update-refs utf8 verbose`

// stateFiles are harmless only while their content passes a test.
var stateFiles = map[string]func(content []byte) bool{
	"rebase-merge/git-rebase-todo": gitfile.HarmlessTodo,
	"rebase-merge/strategy":        gitfile.HarmlessStrategy,
	"rebase-apply/apply-opt":       gitfile.HarmlessApplyOptions,
	"sequencer/todo":               gitfile.HarmlessTodo,
	"sequencer/opts":               gitfile.HarmlessSequencerOptions,
	"BISECT_NAMES":                 gitfile.HarmlessWords,
}

// roleInGitDir returns the role of an entry, given its folded name from the git directory, with forward slashes.
func roleInGitDir(name string) role {
	folder, rest, _ := strings.Cut(name, "/")
	if folder == "worktrees" || folder == "modules" {
		// Another git directory starts below. A submodule's name may have slashes, so try each depth.
		for more := true; more; {
			if _, rest, more = strings.Cut(rest, "/"); more {
				if found := listedRole(rest); found != unknownRole || folder == "worktrees" {
					return found
				}
			}
		}
	}
	return listedRole(name)
}

func listedRole(name string) role {
	for file := range stateFiles {
		if strings.EqualFold(file, name) {
			return stateRole
		}
	}
	for _, entry := range allowlist {
		for pattern := range strings.FieldsSeq(entry.names) {
			matches, _ := path.Match(pattern, name)
			if matches || (strings.HasSuffix(pattern, "/") && strings.HasPrefix(name, pattern)) {
				return entry.role
			}
		}
	}
	folder, file, _ := strings.Cut(name, "/")
	if (folder == "rebase-merge" || folder == "rebase-apply") && slices.Contains(strings.Fields(rebaseData), file) {
		return dataRole
	}
	return unknownRole
}

// isHarmlessState applies the test of the state file at a real path.
func isHarmlessState(actual string, content []byte) bool {
	folded := filepath.ToSlash(pathname.Fold(actual))
	for name, isHarmless := range stateFiles {
		if strings.HasSuffix(folded, "/"+strings.ToLower(name)) {
			return isHarmless(content)
		}
	}
	return false
}

func isSampleHook(path string) bool { return strings.HasSuffix(path, ".sample") }

// IsControlByName reports whether a folded path is among a repository's hooks and settings, going by
// its name alone. So is ".git" itself, which as a file sends git elsewhere. It does no I/O.
func IsControlByName(folded string) bool {
	if !strings.Contains(folded, ".git") {
		return false
	}
	names := strings.Split(folded, pathname.Separator)
	isControl := func(name string) bool {
		return name == "hooks" || name == "config" || name == "config.worktree" || name == "commondir"
	}
	for i, name := range names {
		if name != ".git" {
			continue
		}
		rest := names[i+1:]
		if len(rest) == 0 || isControl(rest[0]) {
			return true
		}
		holdsGitDirs := rest[0] == "modules" || rest[0] == "worktrees"
		if holdsGitDirs && slices.ContainsFunc(rest, isControl) {
			return true
		}
	}
	return false
}

// InDotGit reports whether a path is named .git, or lies in a folder of that name.
func InDotGit(path string) bool {
	return strings.Contains(path+pathname.Separator, pathname.Separator+".git"+pathname.Separator)
}
