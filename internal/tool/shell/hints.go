package shell

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/corral/corral/internal/sandbox"
	"github.com/corral/corral/internal/scope"
)

// maxHintWords bounds the work spent on guessing.
const maxHintWords = 200

var (
	missingProgram = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([\w.+-]+): (?:command )?not found`) })
	pathLike       = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\w.~+@/-]+`) })
)

// hints say where the sandbox is the likely cause of what went wrong, and which key of the agent file would allow it.
// They go by words and by the scope, so they tell nothing of which files exist outside it.
func (s *Shell) hints(command, output string, failed bool, report sandbox.Report) (hints []string) {
	if s.config.Level == sandbox.Off {
		return nil
	}
	for _, reason := range report.Refused {
		hints = append(hints, reason+". The owner can list hosts under shell.allowedHosts.")
	}
	if name := s.hiddenIn(command, report.Hidden); name != "" {
		hints = append(hints, name+" is denied (by default, or by deniedPaths): it looks empty here and cannot be changed.")
	}
	if !failed {
		return hints
	}
	lower := strings.ToLower(output)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	offline := says("resolve host", "network is unreachable", "name resolution", "getaddrinfo", "dial tcp", "failed to connect", "couldn't connect")
	if offline || len(report.Reached)+len(report.Refused) == 0 && strings.Contains(command, "curl ") && output == "" {
		hints = append(hints, "There is no direct network. Only hosts under shell.allowedHosts can be reached, through the HTTP proxy of the full sandbox.")
	}
	switch {
	case says("resource busy", "could not write config file", ".git/hooks"):
		hints = append(hints, "Denied paths, control files and the hooks and config of existing git repositories cannot be changed, "+
			"nor the folders above them moved or removed. For git settings, use git -c.")
	case says("read-only file system", "permission denied", "erofs", "eacces"):
		hints = append(hints, fmt.Sprintf("Commands can write only in $HOME, $TMPDIR and extraWritableDirs (%s), and read only there, in sources and in extraReadableDirs (%s).",
			s.list(s.config.Scope.Writable()), s.list(s.config.Scope.Readable())))
	case says("not a git repository") || s.missesOutside(output):
		hints = append(hints, fmt.Sprintf("Besides the system's programs, commands see only: %s. The owner can add to extraReadableDirs.", s.list(s.config.Scope.Readable())))
	}
	if match := missingProgram().FindStringSubmatch(output); match != nil {
		if _, err := exec.LookPath(match[1]); err == nil {
			hints = append(hints, match[1]+" is installed outside the sandbox. The owner can add its folder to shell.toolchainDirs.")
		}
	}
	return hints
}

// hiddenIn returns a hidden path whose last name the command mentions, or "".
func (s *Shell) hiddenIn(command string, hidden []string) string {
	if len(hidden) == 0 {
		return ""
	}
	for _, word := range pathLike().FindAllString(command, maxHintWords) {
		word = filepath.Clean(word)
		if slices.ContainsFunc(hidden, func(path string) bool { return path == word || strings.HasSuffix(path, "/"+word) }) {
			return word
		}
	}
	return ""
}

// missesOutside reports whether a "no such file" message names a path that the scope does not grant.
func (s *Shell) missesOutside(output string) bool {
	for line := range strings.Lines(output) {
		if !strings.Contains(strings.ToLower(line), "no such file") {
			continue
		}
		for _, word := range pathLike().FindAllString(line, maxHintWords) {
			if !strings.ContainsAny(word, "./") {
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
		folders[i] = s.config.Scope.Display(resolved)
	}
	return cmp.Or(strings.Join(folders, ", "), "none")
}
