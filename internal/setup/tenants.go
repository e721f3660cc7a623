package setup

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/store/home"
	"github.com/corral/corral/internal/store/runlog"
	"github.com/corral/corral/internal/store/tenantdirs"
	"github.com/corral/corral/internal/store/undo"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/runstore"
)

func (w *Workspace) tenantDirs() tenantdirs.Owner {
	return tenantdirs.Owner{Home: w.Home, Tenant: w.Tenant, Agent: w.Spec.Name}
}

// writableFolders returns the absolute paths of the folders that the agent writes in.
func (w *Workspace) writableFolders() (paths []string) {
	for _, grant := range w.FolderKeys() {
		if grant.written {
			paths = append(paths, w.Paths(grant.Dirs)...)
		}
	}
	return paths
}

// claimFolders makes sure that a tenant's session shares no writable folder, unless the host says so.
func (s *Setup) claimFolders() error {
	if s.Tenant == "" {
		return nil
	}
	for _, path := range s.writableFolders() {
		if err := s.claimFolder(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *Setup) claimFolder(path string) error {
	actual, errFolder := realpath.Resolve(path)
	project, errProject := realpath.Resolve(s.Project)
	if err := errors.Join(errFolder, errProject); err != nil {
		return err
	}
	refuse := func(cause string) error {
		return Invalid(fmt.Errorf("tenants would share the writable folder %s, since %s; give each tenant's sessions a Project of its own "+
			"(--project) with that folder inside it, or set SharedFolders (--shared-folders)", path, cause))
	}
	switch {
	case s.Options.SharedFolders:
		return s.tenantDirs().Share(actual)
	case s.Options.Project == "":
		return refuse("the session has a Tenant and no Project")
	case !pathname.Within(actual, project):
		return refuse("it is outside the session's Project")
	}
	err := s.tenantDirs().Claim(actual)
	if errors.Is(err, tenantdirs.ErrShared) {
		return refuse(err.Error())
	}
	return err
}

// ownFolders returns the writable folders that exist inside the project, by their real paths.
func (w *Workspace) ownFolders() (folders []string) {
	for _, path := range w.writableFolders() {
		actual := realpath.Follow(path)
		if _, err := os.Stat(actual); err == nil && pathname.Within(actual, realpath.Follow(w.Project)) {
			folders = append(folders, actual)
		}
	}
	return folders
}

// ClaimFoldersToErase claims the folders of the options' Project for their tenant, as a session would.
//
// Earlier releases claimed nothing, and let tenants share any folder. So it fails if one of their runs
// names another project with an unclaimed folder: only the host knows whether that folder is the tenant's.
// The agent's own project is never the tenant's, since those releases gave it to every tenant.
func (a *Agent) ClaimFoldersToErase(options Options, runs runlog.Store) error {
	w := a.workspace
	if err := w.place(options); err != nil || options.SharedFolders {
		return err
	}
	if !runlog.SameProject(w.Project, a.workspace.Project) {
		for _, folder := range w.ownFolders() {
			if err := w.tenantDirs().Claim(folder); err != nil && !errors.Is(err, tenantdirs.ErrShared) {
				return err
			}
		}
	}
	if len(w.writableFolders()) == 0 {
		return nil
	}
	for run, err := range runs.List(runstore.Query{}) {
		if err == nil && run.Legacy && !run.Of(a.workspace.Project) && !run.Of(w.Project) {
			earlier := w
			earlier.Project = run.Project
			err = earlier.checkClaimed()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) checkClaimed() error {
	for _, folder := range w.ownFolders() {
		if known, err := w.tenantDirs().Knows(folder); err != nil {
			return err
		} else if !known {
			return Invalid(fmt.Errorf("nothing was erased, since the tenant used %s under an earlier release, and others may have too; "+
				"to erase that folder as well, give %s as the Project, or to leave it, set SharedFolders", folder, w.Project))
		}
	}
	return nil
}

// EraseTenantFiles removes what the agent keeps on disk for the options' tenant, who must not be "".
func (a *Agent) EraseTenantFiles(options Options) error {
	w := a.workspace
	if err := w.place(options); err != nil {
		return err
	}
	forget := func(folder string) error { return undo.Written(w.Home, nil).Forget(folder) }
	if err := errors.Join(w.tenantDirs().Erase(forget), sandbox.RemoveAll(w.AgentDir())); err != nil {
		return err
	}
	// These two stay if another agent has something of the tenant's in them.
	tenantHome := home.Tenant(w.Home, w.Tenant)
	_ = os.Remove(home.Agent(tenantHome, ""))
	_ = os.Remove(tenantHome)
	return nil
}

// runsCanMove reports whether a service's run may go on in another project, as after a deploy to a
// new folder. It may unless it works on files there, which would not be the same files.
func (s *Setup) runsCanMove() bool {
	if s.Host.Store == nil && s.Options.ID == "" {
		return false
	}
	named := s.Host.Project != "" || s.Options.Project != ""
	elsewhere := s.Project + "-elsewhere"
	moves := func(name string) bool { return s.pathFrom(s.Project, name) != s.pathFrom(elsewhere, name) }
	// Folders that are only read come with the release, unless the host chose the project.
	return !slices.ContainsFunc(s.FolderKeys(), func(grant FolderKey) bool {
		return (grant.written || named) && slices.ContainsFunc(grant.Dirs, moves)
	})
}
