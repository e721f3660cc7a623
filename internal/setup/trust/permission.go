package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Permission is one thing that a folder asks for.
type Permission struct {
	Subject string `json:"subject"` // stays the same when the permission changes
	Text    string `json:"text"`    // for the user; it starts with a verb
	SHA256  string `json:"sha256"`
	// Brief, if set, replaces Text in warnings and errors. Those are logged, and Text may hold a key.
	Brief string `json:"-"`
}

// NewPermission hashes the subject and the facts. The text is left out, so that it can be reworded.
func NewPermission(subject, text string, facts ...string) Permission {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", subject, facts))
	return Permission{Subject: subject, Text: text, SHA256: hex.EncodeToString(sum[:])}
}

// Project is the path of a project folder, before and after symlinks are followed.
type Project struct {
	Dir  string // absolute, as it was given
	Real string // with every symlink followed
}

// NewProject resolves the symlinks in an absolute path.
func NewProject(dir string) (Project, error) {
	target, err := realpath.Resolve(dir)
	return Project{Dir: dir, Real: target}, err
}

// Name returns an absolute path as relative to the project, and whether it is inside. It follows no symlink.
func (p Project) Name(path string) (name string, inside bool) {
	if name, inside = pathname.Below(p.Dir, path); inside {
		return name, true
	}
	return pathname.Below(p.Real, path)
}

// Holds reports whether a real path is inside the project.
func (p Project) Holds(target string) bool {
	_, inside := pathname.Below(p.Real, target)
	return inside
}

// Link returns a permission if the path is inside the project but a symlink leads it outside.
// The use, such as "read", is part of the permission.
func (p Project) Link(use, path string) ([]Permission, error) {
	name, inside := p.Name(path)
	if !inside {
		return nil, nil
	}
	target, err := realpath.Resolve(path)
	if err != nil || p.Holds(target) {
		return nil, err
	}
	text := fmt.Sprintf("%s %s, which is a link to %s, outside the project", use, name, target)
	return []Permission{NewPermission("link: "+use+" "+name, text, target)}, nil
}
