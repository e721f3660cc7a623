package gitfile

import (
	"path"
	"slices"
	"strings"
)

// harmlessKeys are known to run no program and to point git at no other folder.
// "section.*" stands for every name of a section, with no subsection.
const harmlessKeys = `
	user.* author.* committer.* advice.* init.defaultbranch color.ui gc.auto rerere.enabled index.sparse
	core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.precomposeunicode
	core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath core.sparsecheckout core.sparsecheckoutcone
	extensions.objectformat extensions.refstorage extensions.worktreeconfig extensions.relativeworktrees
	pull.rebase pull.ff push.default push.autosetupremote fetch.prune merge.ff merge.conflictstyle
	rebase.autostash rebase.autosquash lfs.repositoryformatversion submodule.active submodule.*.active
	remote.*.fetch remote.*.push remote.*.tagopt remote.*.mirror remote.*.prune remote.*.promisor remote.*.partialclonefilter
	branch.autosetupmerge branch.autosetuprebase branch.sort branch.*.merge branch.*.rebase branch.*.description
	branch.*.vscode-merge-base`

// addressKeys are harmless as long as their value is a plain address.
const addressKeys = `remote.*.url remote.*.pushurl remote.pushdefault submodule.*.url branch.*.remote branch.*.pushremote`

// dataKeys name a file that git only reads as text. A change to the key asks, but the file is an ordinary one.
const dataKeys = `
	commit.template blame.ignorerevsfile mailmap.file core.excludesfile core.attributesfile diff.orderfile
	format.signaturefile fsck.skiplist`

// commandKeys hold a command line, as does every key whose name has one of commandEndings.
const commandKeys = `
	core.fsmonitor core.gitproxy pager.* alias.* filter.*.clean filter.*.smudge filter.*.process diff.external
	diff.*.textconv remote.*.uploadpack remote.*.receivepack submodule.*.update sendemail.smtpserver sendemail.*.smtpserver`

const commandEndings = `command cmd program path helper hook tunnel driver editor pager askpass filter httpd`

func (s Setting) holdsCommand() bool {
	return s.isIn(commandKeys) || slices.ContainsFunc(strings.Fields(commandEndings), func(ending string) bool {
		return strings.HasSuffix(s.Name, ending)
	})
}

func (s Setting) isIn(keys string) bool {
	key := s.Key()
	for listed := range strings.FieldsSeq(keys) {
		if listed == key || s.Subsection == "" && listed == s.Section+".*" {
			return true
		}
	}
	return false
}

// Harmless reports whether a setting is known to run nothing.
func (s Setting) Harmless() bool {
	return s.isIn(harmlessKeys) || s.isIn(addressKeys) && isPlainAddress(s.Value)
}

// isPlainAddress reports whether git reaches an address without a helper program that the address names.
func isPlainAddress(address string) bool {
	if strings.HasPrefix(address, "-") {
		return false
	}
	scheme, rest, _ := strings.Cut(address, ":")
	if strings.HasPrefix(rest, "//") {
		return slices.Contains([]string{"https", "http", "ssh", "git", "file"}, scheme)
	}
	return !strings.HasPrefix(rest, ":")
}

// HarmlessChange reports whether two versions of a config file differ only in harmless settings.
// If either cannot be parsed, they do not.
func HarmlessChange(before, after []byte) bool {
	old, errOld := ParseConfig(before)
	now, errNow := ParseConfig(after)
	if errOld != nil || errNow != nil {
		return false
	}
	return slices.Equal(slices.DeleteFunc(old, Setting.Harmless), slices.DeleteFunc(now, Setting.Harmless))
}

// Scripts returns the words of a setting's command line that may name a file. Those in run are
// started, directly or by an interpreter. Those in mentioned are other arguments with a slash.
// Any key that is not known to be harmless may hold a command line, so all its words count as mentioned.
func (s Setting) Scripts() (run, mentioned []string) {
	if s.Harmless() || s.isIn(dataKeys) {
		return nil, nil
	}
	if strings.Contains(s.Value, "/") && !strings.HasPrefix(s.Value, "!") {
		mentioned = append(mentioned, s.Value) // some keys take one path, which may hold spaces
	}
	for _, words := range splitCommands(strings.TrimPrefix(s.Value, "!")) {
		interpreted := false
		for i, word := range words {
			hasSlash := strings.Contains(word, "/")
			switch {
			case strings.HasPrefix(word, "-"):
				continue
			case interpreted || i == 0 && hasSlash:
				run = append(run, word)
			case hasSlash:
				mentioned = append(mentioned, word)
			}
			interpreted = isInterpreter(word)
		}
	}
	if !s.holdsCommand() {
		return nil, append(mentioned, run...)
	}
	return run, mentioned
}

// splitCommands parts a command line into commands, and each into words.
func splitCommands(line string) [][]string {
	for _, top := range []string{"$(git rev-parse --show-toplevel)", "`git rev-parse --show-toplevel`", "$PWD", "${PWD}"} {
		line = strings.ReplaceAll(line, top, ".") // git runs these commands at the top of the work tree
	}
	line = strings.NewReplacer("$HOME/", "~/", "${HOME}/", "~/").Replace(line)
	commands := [][]string{nil}
	var word []byte
	var quote byte
	for _, c := range []byte(line + "\n") {
		endsCommand := strings.IndexByte(";&|(){}\n", c) >= 0
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 || !endsCommand && !isSpace(c):
			word = append(word, c)
		default:
			last := len(commands) - 1
			if len(word) > 0 {
				commands[last], word = append(commands[last], string(word)), nil
			}
			if endsCommand {
				commands = append(commands, nil)
			}
		}
	}
	return commands
}

func isInterpreter(program string) bool {
	name := strings.TrimRight(path.Base(program), "0123456789.")
	return program == "." || slices.Contains(strings.Fields("source sh bash dash zsh python node bun perl ruby php lua awk sed"), name)
}
