package shell

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/confine/changes"
	"github.com/corral/corral/internal/confine/layout"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

// maxHintWords bounds the work spent on guessing.
const maxHintWords = 200

var (
	missingProgram = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w.+-]+): (?:command )?not found`) })
	unknownStart   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$[\w{}"]+/|\.\./`) })
	pathLike       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\pL\pN_.~+@/*?-]+`) })
)

// outcome is how a command went.
type outcome struct {
	command, output string
	failed          bool
	allowed         []string // hosts that the agent file does not list, and the user allowed
	sandbox.Report
}

// says reports whether the output has any of the phrases, in any letter case.
func (o outcome) says(phrases ...string) bool {
	lower := strings.ToLower(o.output)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
}

// failsWith is for phrases that are common in the output of commands that went well. The
// others count whatever the status, which a pipe into tail or a last echo hides.
func (o outcome) failsWith(phrases ...string) bool { return o.failed && o.says(phrases...) }

// hints say where the sandbox is the likely cause of what went wrong, and which key of the agent file would allow it.
// They go by words and by the scope, so they tell nothing of which files exist outside it.
func (s *Shell) hints(o outcome) (hints []string) {
	if o.failsWith("unbound variable", "parameter null or not set", "parameter not set", "environment variable") {
		hints = append(hints, "Commands get only the environment variables that the owner lists under shell.env.")
	}
	hints = append(hints, s.settingsHints(o)...)
	if s.config.Level == sandbox.Off {
		return hints
	}
	for _, reason := range o.Refused {
		hints = append(hints, reason+". The owner can list hosts under shell.allowedHosts.")
	}
	hints = append(hints, o.FailedRequests...)
	for _, address := range o.allowed {
		if !slices.Contains(o.Reached, address) {
			hints = append(hints, "The user has allowed "+address+" for this session. If the command gave up waiting, run it again.")
		}
	}
	cause := cmp.Or(s.historyHint(o), signingHint(o), ownerHint(o))
	if cause == "" {
		cause = s.folderHint(o)
	}
	hints = append(hints, networkHint(o), s.hiddenHint(o), cause, programHint(o))
	return slices.DeleteFunc(hints, func(hint string) bool { return hint == "" })
}

func networkHint(o outcome) string {
	silent := o.failed && o.output == "" && len(o.Reached)+len(o.Refused) == 0 && (strings.Contains(o.command, "curl ") || strings.Contains(o.command, "wget "))
	if silent || o.says("resolve host", "network is unreachable", "failure in name resolution", "getaddrinfo eai_again") ||
		o.failsWith("getaddrinfo", "dial tcp", "failed to connect", "couldn't connect", "connection refused", "econnrefused", "enetunreach") {
		return "There is no direct network, and localhost is the sandbox's own, where only this session's commands and jobs listen. " +
			"Only hosts under shell.allowedHosts and shell.http can be reached, through the HTTP proxy of the full sandbox."
	}
	return ""
}

func (s *Shell) historyHint(o outcome) string {
	usesGit := slices.Contains(pathLike().FindAllString(o.command, maxHintWords), "git") || o.says("not a git repository")
	if len(o.Unaccepted) == 0 || !usesGit {
		return ""
	}
	var names []string
	for _, path := range o.Unaccepted {
		names = append(names, s.config.Scope.Display(path))
	}
	cause := "Git's history holds " + changes.List(names) + ", which the agent may not read"
	if slices.ContainsFunc(o.Unaccepted, layout.IsUnsearched) {
		cause = "Git could not search its history for denied files (" + changes.List(names) + ")"
	}
	return cause + ", so commands find no .git in that repository until the user accepts this with `corral trust`."
}

func signingHint(o outcome) string {
	if o.says("gpg failed to sign", "failed to write commit object", "unable to sign the tag", "couldn't load public key") {
		return "Git is set to sign, and no signing key is ever in the sandbox. " +
			"Leave the commit to the user or, if they agree, make it unsigned with git -c commit.gpgsign=false."
	}
	return ""
}

func ownerHint(o outcome) string {
	if o.says("value too large for defined data type", "eoverflow") {
		return "A command cannot change a file or folder that belongs to another user, or to another group than the one that Corral runs with. " +
			"The file tools can. The user can start Corral after `newgrp GROUP`, or change the file's group."
	}
	return ""
}

// hiddenHint keeps an absent file from being taken for one that does not exist.
func (s *Shell) hiddenHint(o outcome) string {
	words := pathLike().FindAllString(unknownStart().ReplaceAllString(o.command, " "), maxHintWords)
	for _, hidden := range o.Hidden {
		if !slices.ContainsFunc(words, func(word string) bool { return mentions(word, hidden) }) {
			continue
		}
		why := "denied (by default, or by deniedPaths)"
		if !s.config.Scope.Hidden(hidden) && s.config.Scope.Right(hidden) == scope.NoRight {
			why = "the knowledge folder, which only the knowledge_* tools reach"
		}
		return fmt.Sprintf("%s is %s: it exists, but is absent or unreadable here, and cannot be changed.", s.config.Scope.Display(hidden), why)
	}
	return ""
}

// mentions reports whether a word, taken as a glob from some folder, names a path or something below it.
func mentions(word, resolved string) bool {
	for ; word != "." && word != "/" && word != "*"; word = path.Dir(word) {
		glob, name := path.Base(word), path.Base(resolved)
		if ok, _ := path.Match(glob, name); !ok || name[0] == '.' && glob[0] != '.' {
			continue
		}
		globs, names := strings.Split(path.Clean(word), "/"), strings.Split(resolved, "/")
		if ok, _ := path.Match(path.Clean(word), strings.Join(names[max(len(names)-len(globs), 0):], "/")); ok {
			return true
		}
	}
	return false
}

func (s *Shell) folderHint(o outcome) string {
	if o.says("read-only file system") || o.failsWith("permission denied", "erofs", "eacces", "not a git repository") || s.missesOutside(o) {
		return fmt.Sprintf("Commands can write only in $HOME, $TMPDIR and extraWritableDirs (%s), and never to sources or control files. "+
			"Besides the system's programs they see only: %s. The owner can add to extraReadableDirs, or for programs to shell.toolchainDirs.",
			s.list(s.config.Scope.Writable()), s.list(s.config.Scope.Readable()))
	}
	return ""
}

func programHint(o outcome) string {
	if match := missingProgram().FindStringSubmatch(o.output); match != nil {
		if found, err := exec.LookPath(match[1]); err == nil && (o.failed || strings.Contains(o.command, match[1])) {
			return match[1] + " is installed outside the sandbox. The owner can add " + strings.Join(foldersOf(found), " and ") + " to shell.toolchainDirs."
		}
	}
	return ""
}

// foldersOf returns the folder that has a program and, if the program is a symlink, the installation that it leads into.
func foldersOf(program string) []string {
	dir, target := filepath.Dir(program), filepath.Dir(realpath.Follow(program))
	if target == realpath.Follow(dir) {
		return []string{dir}
	}
	home, _ := os.UserHomeDir()
	if above := filepath.Dir(target); filepath.Base(target) == "bin" && !pathname.Within(realpath.Follow(home), above) {
		target = above
	}
	return []string{dir, target}
}

// missesOutside reports whether a "no such file" message names a path that the scope does not grant.
func (s *Shell) missesOutside(o outcome) bool {
	moved := strings.Contains(o.command, "cd ") // then there is no telling where a relative path starts
	for line := range strings.Lines(o.output) {
		if !strings.Contains(strings.ToLower(line), "no such file") {
			continue
		}
		for _, word := range pathLike().FindAllString(line, maxHintWords) {
			if !strings.ContainsAny(word, "./") || !o.failed && !strings.Contains(o.command, word) || moved && !filepath.IsAbs(word) {
				continue
			}
			if !filepath.IsAbs(word) {
				word = filepath.Join(s.config.Project, word)
			}
			if s.config.Scope.Right(filepath.Clean(word)) == scope.NoRight {
				return true
			}
		}
	}
	return false
}

func (s *Shell) list(folders []string) string {
	for i, resolved := range folders {
		if folders[i] = s.config.Scope.Display(resolved); resolved == s.config.Project {
			folders[i] = "the project folder"
		}
	}
	return cmp.Or(strings.Join(folders, ", "), "none")
}
