package doctor

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/text/textfile"
)

func (e *exam) gitignore(ctx context.Context) {
	files := []string{".env"}
	listed, _ := e.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":(glob)**/.env", ":(glob)**/.env.*")
	for name := range strings.SplitSeq(listed, "\x00") {
		if name != "" && !matchesAny(path.Base(name), sourceFileNames) {
			files = append(files, name)
		}
	}
	if name, err := filepath.Rel(e.Project, e.Options.EnvFile); err == nil && filepath.IsLocal(name) {
		files = append(files, filepath.ToSlash(name))
	}
	slices.Sort(files)
	for _, name := range slices.Compact(files) {
		_, err := e.git(ctx, "check-ignore", "--quiet", "--", name)
		// Any other code means that there is no repository, or no git.
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || e.holdsOnlyDefaults(ctx, name) {
			continue
		}
		level := Note
		if exists(filepath.Join(e.Project, name)) {
			level = Problem
		}
		e.report(level, name, fmt.Sprintf("Add %s to .gitignore and, if it was committed, remove it from git and change its values.", name), "git does not ignore %s.", name)
	}
	if seen, _ := e.git(ctx, "ls-files", "--cached", "--others", "--exclude-standard", "--", e.Runs.Folder()); strings.Contains(seen, ".jsonl") {
		e.report(Problem, e.Runs.Folder(), "Add the folder to .gitignore, and remove it from git.", "git sees the stored runs, which hold everything that the agent read.")
	}
}

// holdsOnlyDefaults reports whether an env file is committed and has no secret, as many frameworks want theirs.
func (e *exam) holdsOnlyDefaults(ctx context.Context, name string) bool {
	if tracked, _ := e.git(ctx, "ls-files", "--cached", "--", ":(literal)"+name); tracked == "" {
		return false
	}
	text, err := textfile.Read(filepath.Join(e.Project, name), maxBytesSought)
	line, _ := secretSetting(text)
	return err == nil && line == 0 && len(e.mask.Spans([]byte(text))) == 0
}

// git turns off the one setting by which a repository could make these commands run a program.
func (e *exam) git(ctx context.Context, args ...string) (string, error) {
	command := e.Programs().Command(ctx, "git", append([]string{"-c", "core.fsmonitor=false"}, args...)...)
	command.Dir = e.Project
	out, err := command.Output()
	return string(out), err
}
