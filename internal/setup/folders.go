package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/setup/trust"
	"github.com/corral/corral/internal/text/suggest"
	"github.com/corral/corral/spec"
)

// FolderKey is a key of the spec that grants folders.
type FolderKey struct {
	Key     string
	Dirs    []string // as they are written
	use     string   // in the words of a permission, which are stored
	written bool     // the agent writes in these folders, so a missing one is created
}

// FolderKeys returns every key that grants folders.
func (w *Workspace) FolderKeys() []FolderKey {
	role := func(key string, folder spec.Folder) []string {
		if folder.Dir == "" && !w.Lines.Has(key) {
			return nil
		}
		return []string{folder.Dir}
	}
	return []FolderKey{
		{"extraReadableDirs", w.Spec.ExtraReadableDirs, "read", false},
		{"extraWritableDirs", w.Spec.ExtraWritableDirs, "read and write", true},
		{"sources.dir", role("sources", w.Spec.Sources), "read and add to", true},
		{"knowledge.dir", role("knowledge", w.Spec.Knowledge), "keep its wiki in", true},
		{"shell.toolchainDirs", w.Spec.Shell.ToolchainDirs, "read and run programs from", false},
	}
}

// Programs returns the finder for the programs that Corral itself runs outside the sandbox.
func (w *Workspace) Programs() program.Finder {
	finder := program.Finder{Project: w.Project}
	for _, grant := range w.FolderKeys() {
		if grant.written {
			finder.Writable = append(finder.Writable, w.Paths(grant.Dirs)...)
		}
	}
	return finder
}

// checkFolders checks that what must be there is, and that what will be created can be.
func (w *Workspace) checkFolders() error {
	if info, err := os.Stat(w.Project); err != nil || !info.IsDir() {
		return fmt.Errorf("the project folder %s does not exist; create it, or name another", w.Project)
	}
	v := &validator{lines: w.Lines}
	for _, grant := range w.FolderKeys() {
		v.each(grant.Key, grant.Dirs, func(name string) error { return w.checkFolder(name, grant.written) })
	}
	if sources := w.folder(w.Spec.Sources); sources != "" && sources == w.folder(w.Spec.Knowledge) {
		v.fail("knowledge.dir", "", "sources.dir is the same folder, and originals are never changed; give the wiki its own folder")
	}
	if _, err := w.Prompt(); err != nil {
		v.fail("promptFile", "", "%w", err)
	}
	return errors.Join(v.faults...)
}

func (w *Workspace) checkFolder(name string, creatable bool) error {
	if w.UserHome == "" && strings.HasPrefix(name, "~") {
		return fmt.Errorf("%q needs a home folder, and HOME is not set", name)
	}
	path := w.path(name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && creatable:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no folder %q; %s", name, nearestFile(path))
	case err != nil:
		return err
	case !info.IsDir():
		return fmt.Errorf("%q is a file; name the folder that holds it", name)
	}
	return nil
}

// nearestFile suggests what a missing path may have been meant to be.
func nearestFile(path string) string {
	entries, _ := os.ReadDir(filepath.Dir(path)) // with no neighbours there is nothing to suggest
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if nearest := suggest.Nearest(filepath.Base(path), names); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "create " + path + ", or correct the name"
}

// CreateFolders creates the missing folders that the agent writes, if the session may have them.
func (s *Setup) CreateFolders() error {
	if err := s.claimFolders(); err != nil {
		return err
	}
	for _, path := range s.writableFolders() {
		if err := os.MkdirAll(path, 0o777); err != nil {
			return fmt.Errorf("creating a folder that the agent file names: %w", err)
		}
	}
	return nil
}

// scopeConfig lists the agent's folders, less those of its skills. Control holds more that is never writable.
func (s *Setup) scopeConfig(ledger *trust.Ledger, control []string) scope.Config {
	w := &s.Workspace
	private := []string{s.agentHome, w.Home, s.Runs.Folder(), s.Runs.Dir, s.Options.EnvFile}
	if w.UserHome != "" {
		private = append(private, w.path("~/.claude/.credentials.json"), w.path("~/.claude.json"))
	}
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		private = append(private, filepath.Join(w.path(dir), ".credentials.json"), filepath.Join(w.path(dir), ".claude.json"))
	}
	unset := func(path string) bool { return path == "" }
	return scope.Config{
		Project:   w.Project,
		UserHome:  w.UserHome,
		Readable:  w.Paths(w.Spec.ExtraReadableDirs),
		Writable:  w.Paths(w.Spec.ExtraWritableDirs),
		Sources:   w.folder(w.Spec.Sources),
		Knowledge: w.folder(w.Spec.Knowledge),
		Denied:    w.Spec.DeniedPaths,
		Ask:       w.Spec.AskPaths,
		Private:   slices.DeleteFunc(private, unset),
		Control:   slices.DeleteFunc(slices.Concat(control, []string{w.File, w.PromptFile()}), unset),

		HistoryAccepted: historyAccepted(ledger.Store),
		HistoryCache:    w.historyCache(),
	}
}
