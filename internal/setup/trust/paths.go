package trust

import (
	"fmt"
	"path/filepath"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
)

// Path returns the permission, if any, that is needed to use an absolute path that the agent file names. A symlink
// that leads outside the project needs a permission even in a vouched agent file, because the file's text does not
// reveal the symlink.
func (l *Ledger) Path(use, path string) ([]Permission, error) {
	return l.pathFrom(l.Project, use, path)
}

func (l *Ledger) pathFrom(root Project, use, path string) ([]Permission, error) {
	if link, err := root.Link(use, path); err != nil || link != nil || !l.Found {
		return link, err
	}
	target, err := realpath.Resolve(path)
	if err != nil {
		return nil, err
	}
	userHome, err := realpath.Resolve(l.UserHome)
	where := "outside the project"
	if root.Holds(target) {
		if l.UserHome == "" || !root.Holds(userHome) {
			return nil, err
		}
		where = "in a project that holds your home folder"
	}
	return []Permission{NewPermission(use+" "+path, fmt.Sprintf("%s %s, %s", use, target, where), target)}, err
}

// Prompt returns a permission if the prompt file is outside the project, or is one that agents may not read.
// The agent file is "" for a spec built in Go, and home is Corral's.
func (l *Ledger) Prompt(path, agentFile, home string) ([]Permission, error) {
	const use = "send the model, as its prompt,"
	root := l.Project
	if _, inProject := root.Name(path); !inProject && agentFile != "" {
		// The prompt's folder is the agent file's, which need not be the project.
		folder, err := NewProject(filepath.Dir(agentFile))
		if err != nil {
			return nil, err
		}
		if _, inFolder := folder.Name(path); inFolder {
			root = folder
		}
	}
	if permissions, err := l.pathFrom(root, use, path); err != nil || permissions != nil {
		return permissions, err
	}
	target, err := realpath.Resolve(path)
	if err != nil {
		return nil, err
	}
	defaults, err := scope.New(scope.Config{Project: l.Project.Dir, UserHome: l.UserHome, Private: []string{home}})
	if err != nil {
		return nil, err
	}
	namedByOwner := !l.Found && defaults.Hidden(path)
	if !defaults.Hidden(target) || namedByOwner {
		return nil, nil
	}
	return []Permission{NewPermission("denied prompt", fmt.Sprintf("%s %s, which agents may not read", use, target), target)}, nil
}
