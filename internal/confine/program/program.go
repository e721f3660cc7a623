// Package program finds the programs that Corral itself runs outside the sandbox, such as git,
// npm and the Claude Code CLI.
//
// A user's PATH often holds a folder of the project, such as .venv/bin or node_modules/.bin. An agent
// could write a program named git there, and Corral would then run it with all of the user's
// permissions. So Corral never searches PATH for such a program except through a [Finder].
package program

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Finder searches PATH, and skips every folder that an agent can write. Its paths are absolute.
type Finder struct {
	// Project is skipped as a whole, since it may come from a stranger, or another agent may write in it.
	// The exception is a project that holds the user's home folder, where users install their own programs.
	Project string
	// Writable lists the folders that this agent can write.
	Writable []string
}

// Find returns the absolute path of a program. The error wraps [exec.ErrNotFound] if no safe folder has it.
//
// A name with a slash is the user's own choice. It is not searched for, and it may be in the
// project, but it is still refused if the agent can write it.
func (f Finder) Find(name string) (string, error) {
	if filepath.Base(name) != name {
		return f.findByPath(name)
	}
	skipped := f.skippedFolders()
	var unsafe string
	for _, dir := range absolutePath() {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		if !passesThrough(path, skipped) {
			return path, nil
		}
		unsafe = path
	}
	if unsafe != "" {
		return "", fmt.Errorf("%s: %w, except for %s, which an agent could have written; install it outside the project", name, exec.ErrNotFound, unsafe)
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}

// IsSafe reports whether an absolute path lies outside the skipped folders, and depends on no symlink in them.
func (f Finder) IsSafe(path string) bool { return !passesThrough(path, f.skippedFolders()) }

func (f Finder) findByPath(name string) (string, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	if path, err = exec.LookPath(path); err != nil {
		return "", err
	}
	if passesThrough(path, f.Writable) {
		return "", fmt.Errorf("%s is in a folder that the agent can write, and would run outside the sandbox; install it elsewhere", path)
	}
	return path, nil
}

// Path returns the value of PATH without the skipped folders. Give it to every program that Find
// returned, because git starts ssh by name, and npm's first line starts node by name.
func (f Finder) Path() string {
	skipped := f.skippedFolders()
	dirs := slices.DeleteFunc(absolutePath(), func(dir string) bool { return passesThrough(dir, skipped) })
	if len(dirs) == 0 {
		return os.DevNull // an empty PATH would stand for the working directory
	}
	return strings.Join(dirs, string(filepath.ListSeparator))
}

// Command is [exec.CommandContext] with Find and Path. If the program is not found, starting the
// command returns that error. Callers may append to the command's Env.
func (f Finder) Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := f.Find(name)
	command := exec.CommandContext(ctx, path, args...)
	command.Env = append(os.Environ(), "PATH="+f.Path())
	if err != nil {
		command.Err = err
	}
	return command
}

func (f Finder) skippedFolders() []string {
	home, _ := os.UserHomeDir() // with no home folder, only the root folder is an exception
	project := realpath.Follow(f.Project)
	holdsHome := filepath.Dir(project) == project || (home != "" && pathname.Within(realpath.Follow(home), project))
	if f.Project == "" || holdsHome {
		return f.Writable
	}
	return append([]string{f.Project}, f.Writable...)
}

// absolutePath returns the folders of PATH. A relative folder is left out, since it depends on the working directory.
func absolutePath() []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
}

// passesThrough reports whether a path is inside one of the folders, or depends on a symlink inside one.
func passesThrough(path string, folders []string) bool {
	inside := pathname.Set{}
	for _, folder := range folders {
		inside.Add(realpath.Follow(folder))
	}
	_, steps := realpath.Disk{}.Trace(path)
	return slices.ContainsFunc(steps, func(step string) bool { return inside.Covering(pathname.Fold(step)) != "" })
}
