package corral

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/pathname"
)

// workspace is a spec put in its place: the folders and variables that give its words meaning.
type workspace struct {
	spec     *Spec
	file     string // the agent file, or "" for a spec built in Go
	places   *agentfile.File
	vouched  bool
	project  string
	home     string // Corral's
	userHome string
	lookup   func(name string) (string, bool)
}

// path returns the absolute form of a path in the spec.
func (w *workspace) path(name string) string { return w.pathFrom(w.project, name) }

func (w *workspace) pathFrom(base, name string) string {
	// Files written on Windows use backslashes, and nobody names a folder with one.
	return pathname.Absolute(strings.ReplaceAll(name, `\`, "/"), base, w.userHome)
}

func (w *workspace) paths(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = w.path(name)
	}
	return paths
}

// folder returns the absolute path of a folder with a role, or "" if there is none.
func (w *workspace) folder(folder Folder) string {
	if folder.Dir == "" {
		return ""
	}
	return w.path(folder.Dir)
}

// promptFile returns the absolute path of the prompt file, or "" if there is none.
func (w *workspace) promptFile() string {
	switch {
	case w.spec.PromptFile == "":
		return ""
	case w.file == "":
		return w.path(w.spec.PromptFile)
	}
	return w.pathFrom(filepath.Dir(w.file), w.spec.PromptFile)
}

func (w *workspace) agentDir() string { return home.Agent(w.home, w.spec.Name) }

func (w *workspace) variable(name string) string {
	value, _ := w.lookup(name)
	return value
}

const projectSource = "project"

// readsProject reports whether the project's own instructions, skills, commands and servers count.
func (w *workspace) readsProject() bool {
	return w.spec.SettingSources == nil || slices.Contains(w.spec.SettingSources, projectSource)
}
