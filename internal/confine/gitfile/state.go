package gitfile

import (
	"slices"
	"strings"
	"unicode"
)

// The functions in this file read the state of a stopped rebase, cherry-pick, am or bisect.
// The user's next `git … --continue` obeys that state, outside the sandbox.

// HarmlessTodo reports whether the to-do list of a rebase or cherry-pick has only steps that run no program.
func HarmlessTodo(content []byte) bool {
	steps := strings.Fields("pick p reword r edit e squash s fixup f break b drop d label l reset t merge m update-ref u noop revert")
	for line := range strings.Lines(string(content)) {
		words := strings.Fields(line)
		if len(words) > 0 && !strings.HasPrefix(words[0], "#") && !slices.Contains(steps, words[0]) {
			return false
		}
	}
	return true
}

// HarmlessStrategy reports whether a merge strategy is built into git. Any other is the name of a program.
func HarmlessStrategy(content []byte) bool {
	return slices.Contains([]string{"", "ort", "recursive", "resolve", "octopus", "ours", "subtree"}, strings.TrimSuffix(string(content), "\n"))
}

// HarmlessSequencerOptions reports whether the options of a cherry-pick or revert are all known, and name no program.
func HarmlessSequencerOptions(content []byte) bool {
	const flags = `options.no-commit options.edit options.allow-empty options.allow-empty-message options.drop-redundant-commits
		options.keep-redundant-commits options.signoff options.record-origin options.allow-ff options.mainline
		options.gpg-sign options.strategy-option options.allow-rerere-auto options.default-msg-cleanup`
	settings, err := ParseConfig(content)
	return err == nil && !slices.ContainsFunc(settings, func(s Setting) bool {
		return !s.isIn(flags) && (s.Key() != "options.strategy" || !HarmlessStrategy([]byte(s.Value)))
	})
}

// HarmlessApplyOptions reports whether the options that `git am` passes to `git apply` keep a patch inside the work tree.
func HarmlessApplyOptions(content []byte) bool {
	known := strings.Fields("-p -C --whitespace --ignore-whitespace --ignore-space-change --reject --include --exclude")
	for word := range strings.FieldsSeq(string(content)) {
		option, _, _ := strings.Cut(strings.Trim(word, "'"), "=")
		if !slices.Contains(known, strings.TrimRight(option, "0123456789")) {
			return false
		}
	}
	return true
}

// HarmlessWords reports whether a file is one line of plain words. Older versions of git pass the paths of a bisect to a shell.
func HarmlessWords(content []byte) bool {
	return !strings.ContainsFunc(strings.TrimSuffix(string(content), "\n"), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" '-_./", r)
	})
}
