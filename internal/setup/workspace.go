package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/setup/agentfile"
	"github.com/corral/corral/internal/setup/variables"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/textfile"
	"github.com/corral/corral/spec"
)

// Workspace is a spec together with the folders and environment variables against which it is resolved.
type Workspace struct {
	Spec  *spec.Spec
	File  string          // the agent file, or "" for a spec built in Go
	Lines *agentfile.File // where its keys stand
	Host  Host

	Project   string
	Home      string // Corral's
	UserHome  string
	Variables variables.Own
	Tenant    string

	offeredServers map[string]spec.MCPServer // by one session's client

	projectGiven bool  // or else it is just the current folder
	homeErr      error // why Home is noHome
}

// move sets the project and Corral's home.
func (w *Workspace) move(project, corralHome string) (err error) {
	if w.Project, err = filepath.Abs(project); err != nil {
		return err
	}
	w.Home, err = home.Find(corralHome)
	if err != nil && w.Host.Store != nil {
		w.homeErr = err
		w.Home, err = filepath.Abs(noHome)
	}
	return err
}

// place puts the workspace where a session's options say.
func (w *Workspace) place(options Options) error {
	w.projectGiven = w.projectGiven || options.Project != ""
	if options.Home != "" {
		w.homeErr = nil
	}
	return errors.Join(w.SetTenant(options.Tenant), w.move(cmp.Or(options.Project, w.Project), cmp.Or(options.Home, w.Home)))
}

// Check validates the parts of the spec that depend on where the agent runs. It checks trust first, so that nothing
// that an untrusted file names is looked at.
func (w *Workspace) Check() error {
	if err := w.checkTrust(); err != nil {
		return err
	}
	return Invalid(w.checkFolders())
}

// path returns the absolute form of a path in the spec.
func (w *Workspace) path(name string) string { return w.pathFrom(w.Project, name) }

func (w *Workspace) pathFrom(base, name string) string {
	// Files written on Windows use backslashes, and nobody names a folder with one.
	return pathname.Absolute(strings.ReplaceAll(name, `\`, "/"), base, w.UserHome)
}

// Paths returns the absolute paths of names in the agent file.
func (w *Workspace) Paths(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = w.path(name)
	}
	return paths
}

// folder returns the absolute path of a folder with a role, or "" if there is none.
func (w *Workspace) folder(folder spec.Folder) string {
	if folder.Dir == "" {
		return ""
	}
	return w.path(folder.Dir)
}

// PromptFile returns the absolute path of the prompt file, or "" if there is none.
func (w *Workspace) PromptFile() string {
	switch {
	case w.Spec.PromptFile == "":
		return ""
	case w.File == "":
		return w.path(w.Spec.PromptFile)
	}
	return w.pathFrom(filepath.Dir(w.File), w.Spec.PromptFile)
}

// AgentDir returns the agent's folder in Corral's home, of which each tenant has its own.
// Trust and extensions are the operator's, and are not kept in a tenant's.
func (w *Workspace) AgentDir() string { return home.Agent(home.Tenant(w.Home, w.Tenant), w.Spec.Name) }

// Variable returns the value of an environment variable, for masking: the session's value, else the process's, else
// "".
func (w *Workspace) Variable(name string) string {
	value, _ := variables.Own{Values: w.Variables.Values}.Lookup(name)
	return value
}

const projectSource = "project"

// ReadsProject reports whether the project's own instructions, skills, commands and servers count.
func (w *Workspace) ReadsProject() bool {
	if w.Spec.SettingSources == nil {
		return w.RunProject() != ""
	}
	return slices.Contains(w.Spec.SettingSources, projectSource)
}

const maxPromptFile = 1 << 20

// Prompt returns the owner's prompt, from the spec or from its file.
func (w *Workspace) Prompt() (string, error) {
	path := w.PromptFile()
	if path == "" {
		return w.Spec.Prompt, nil
	}
	text, err := textfile.Read(path, maxPromptFile)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no file %q; %s", w.Spec.PromptFile, nearestFile(path))
	}
	return text, err
}
