package trust

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

// Power is one thing that a folder asks for.
type Power struct {
	Subject string `json:"subject"` // stays the same when the power changes
	Text    string `json:"text"`    // for the person; it starts with a verb
	SHA256  string `json:"sha256"`
	// Brief, if set, replaces Text in warnings and errors. Those are logged, and Text may hold a key.
	Brief string `json:"-"`
}

// NewPower hashes the subject and the facts. The text is left out, so that it can be reworded.
func NewPower(subject, text string, facts ...string) Power {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", subject, facts))
	return Power{Subject: subject, Text: text, SHA256: hex.EncodeToString(sum[:])}
}

// Project is the path of a project folder, before and after links are followed.
type Project struct {
	Dir  string // absolute, as it was given
	Real string // with every link followed
}

// NewProject resolves the links in an absolute path.
func NewProject(dir string) (Project, error) {
	target, err := realpath.Resolve(dir)
	return Project{Dir: dir, Real: target}, err
}

// Name returns an absolute path as relative to the project, and whether it is inside. It follows no link.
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

// Link returns a power if the path is inside the project but a link leads it outside.
// The use, such as "read", is part of the power.
func (p Project) Link(use, path string) ([]Power, error) {
	name, inside := p.Name(path)
	if !inside {
		return nil, nil
	}
	target, err := realpath.Resolve(path)
	if err != nil || p.Holds(target) {
		return nil, err
	}
	text := fmt.Sprintf("%s %s, which is a link to %s, outside the project", use, name, target)
	return []Power{NewPower("link: "+use+" "+name, text, target)}, nil
}
