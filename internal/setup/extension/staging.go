package extension

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
	"github.com/corral/corral/internal/text/textfile"
)

const (
	stagingPrefix = ".staging-"
	abandonedTime = 24 * time.Hour
)

// Progress is told of each slow step.
type Progress func(step string)

// staging is a temporary folder beside the installed extensions, where one is put together.
type staging struct {
	temp     string
	tree     tree
	progress Progress
	programs program.Finder
}

// ReadFile fetches one file of a source, with no more than its folder, and fills in the commit.
func (s Store) ReadFile(ctx context.Context, from *Origin, name string, limit int64, progress Progress) (string, error) {
	if err := from.Check(); err != nil {
		return "", err
	}
	folder := *from
	folder.Source.Path = path.Join(from.Source.Path, path.Dir(name))
	staged, err := s.stage(ctx, &folder, progress)
	if err != nil {
		return "", err
	}
	defer staged.Close()
	from.Commit = folder.Commit
	return textfile.Read(filepath.Join(staged.code(), path.Base(name)), limit)
}

// stage fetches a source, at its commit if it has one, and otherwise fills the commit in.
func (s Store) stage(ctx context.Context, from *Origin, progress Progress) (*staging, error) {
	staged, err := s.newStaging(progress)
	if err != nil {
		return nil, err
	}
	if source := from.Source; source.Git != "" {
		progress("Fetching " + source.String())
		from.Commit, err = staged.addRepository(ctx, *from)
	} else {
		progress("Copying " + source.String())
		err = staged.addFolder(ctx, s.path(source.Folder), source.Path, s.Home)
	}
	if err == nil {
		err = staged.tree.checkLinks()
	}
	if err != nil {
		staged.Close()
		return nil, err
	}
	return staged, nil
}

func (s Store) newStaging(progress Progress) (*staging, error) {
	if err := os.MkdirAll(s.folder(), 0o700); err != nil {
		return nil, err
	}
	s.sweep()
	temp, err := os.MkdirTemp(s.folder(), stagingPrefix)
	if err != nil {
		return nil, err
	}
	staged := &staging{temp: temp, progress: progress, programs: s.Programs}
	if err = os.Mkdir(staged.code(), 0o700); err == nil {
		staged.tree.root, err = os.OpenRoot(staged.code())
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(temp))
	}
	return staged, nil
}

// sweep clears away what installs that were killed left behind, as far as it can.
func (s Store) sweep() {
	entries, _ := os.ReadDir(s.folder())
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), stagingPrefix) && time.Since(info.ModTime()) > abandonedTime {
			os.RemoveAll(filepath.Join(s.folder(), entry.Name()))
		}
	}
}

func (s *staging) code() string { return filepath.Join(s.temp, "code") }

// addFolder leaves out Corral's home, should the folder hold it.
func (s *staging) addFolder(ctx context.Context, source, within, home string) error {
	source, sourceErr := realpath.Resolve(source)
	folder, folderErr := realpath.Resolve(filepath.Join(source, within))
	home, homeErr := realpath.Resolve(home)
	if err := errors.Join(sourceErr, folderErr, homeErr); err != nil {
		return err
	}
	if !pathname.Within(folder, source) {
		return fmt.Errorf("%s is a symlink that leads outside %s", within, source)
	}
	if pathname.Within(folder, home) && !pathname.Within(source, home) {
		return fmt.Errorf("%s lies in Corral's home", within)
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return fmt.Errorf("there is no folder %s", folder)
	}
	private, _ := pathname.Below(folder, home)
	return s.tree.copyFolder(ctx, folder, "", func(name string) bool { return unwanted(name) || name == private })
}

func (s *staging) addRepository(ctx context.Context, from Origin) (string, error) {
	scratch, err := os.MkdirTemp(s.temp, "git")
	if err != nil {
		return "", err
	}
	return s.tree.fetchGit(ctx, s.programs, scratch, from)
}

func (s *staging) addPackage(ctx context.Context, spec, version string, at time.Time) error {
	s.progress("Fetching " + spec + " with npm, scripts off")
	scratch, err := os.MkdirTemp(s.temp, "npm")
	if err != nil {
		return err
	}
	return s.tree.fetchPackage(ctx, s.programs, scratch, spec, version, at)
}

// finish returns the hash of the whole.
func (s *staging) finish() (string, error) {
	if err := errors.Join(s.tree.checkLinks(), s.tree.root.Close()); err != nil {
		return "", err
	}
	return hashTree(s.code())
}

// Close deletes whatever was fetched and not installed.
func (s *staging) Close() {
	s.tree.root.Close()
	os.RemoveAll(s.temp)
}
