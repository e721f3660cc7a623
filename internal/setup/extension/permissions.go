package extension

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/setup/trust"
)

// Permission is what a folder must be trusted with to use the extension: for a project's, all
// that the lock says of it; for the user's own, the agent's name that it comes with.
func (e Extension) Permission() trust.Permission {
	if e.Scope == ForAgent {
		text := fmt.Sprintf("use your extension %s, by taking the name of the agent %s", e.Name, e.store.Agent)
		return trust.NewPermission("own extension "+e.Name, text, filepath.Base(e.dir()))
	}
	text := fmt.Sprintf("install the extension %s from %s (SHA-256 %.12s)", e.Title(), e.Source, e.SHA256)
	if e.Listing.Marketplace != "" {
		text += ", with what the marketplace " + e.Listing.Marketplace + " adds to its manifest"
	}
	if asks := e.Asks(); len(asks) > 0 {
		text += ", and let it " + strings.Join(asks, "; ")
	}
	return trust.NewPermission("extension "+e.Name, text, e.facts())
}

// Title returns the name and the version.
func (e Extension) Title() string { return strings.TrimSpace(e.Name + " " + e.Version) }

// Asks puts the grants in plain words, each starting with a verb.
func (e Extension) Asks() []string {
	var asks []string
	add := func(words string, list []string) {
		if len(list) > 0 {
			asks = append(asks, words+" "+strings.Join(list, ", "))
		}
	}
	reach := e.reach().mapDirs(e.store.describe)
	servers := slices.Clone(e.Grants.Servers)
	for i, own := range servers {
		if name := e.ServerName(own); name != own {
			servers[i] += " (as " + name + ")"
		}
	}
	add("offer the tools of the servers", servers)
	add("send its tools' calls to", e.Grants.URLs)
	add("reach the hosts", reach.Hosts)
	add("read the folders", reach.ReadDirs)
	add("write the folders", reach.WriteDirs)
	add("get the variables", e.Grants.Variables)
	add("run without asking, as read-only, the tools", e.Grants.ReadOnlyTools)
	return asks
}

// describe adds where a folder really is, if that is not plain from its name.
func (s Store) describe(dir string) string {
	if target, err := realpath.Resolve(s.path(dir)); err == nil && target != dir {
		return dir + " (" + target + ")"
	}
	return dir
}

// Needs returns the permissions that the extension needs however the agent was loaded.
func (e Extension) Needs() ([]trust.Permission, error) { return e.needs(e.reach()) }

func (e Extension) needs(reach Reach) ([]trust.Permission, error) {
	links, err := e.links(reach)
	if e.Scope == ForProject {
		return append([]trust.Permission{e.Permission()}, links...), err
	}
	return links, err
}

func (e Extension) links(reach Reach) ([]trust.Permission, error) {
	var permissions []trust.Permission
	for _, dir := range union(reach.ReadDirs, reach.WriteDirs) {
		link, err := e.store.Project.Link("let the extension "+e.Name+" use", e.store.path(dir))
		if err != nil {
			return nil, err
		}
		permissions = append(permissions, link...)
	}
	return permissions, nil
}

// CheckTrust returns an error if the entry comes from the project and was not accepted as it is.
func (e Extension) CheckTrust() error {
	record, err := e.store.Trust().Read()
	if err == nil && e.Scope == ForProject && len(record.Missing([]trust.Permission{e.Permission()})) > 0 {
		return fmt.Errorf("the project's extension %s is not trusted as it stands: review it with `corral trust`", e.Name)
	}
	return err
}

// acceptEntry records the user's own grant of some reach, and nothing else that the folder asks for.
func (e Extension) acceptEntry(granted Reach) error {
	permissions, err := e.needs(granted)
	if err != nil {
		return err
	}
	return e.store.Trust().Add(permissions)
}
