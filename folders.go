package corral

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/suggest"
)

// checkFolders checks that what must be there is, and that what will be created can be.
func (w *workspace) checkFolders() error {
	if info, err := os.Stat(w.project); err != nil || !info.IsDir() {
		return fmt.Errorf("the project folder %s does not exist; create it, or name another", w.project)
	}
	v := &validator{places: w.places}
	present := func(name string) error { return w.checkFolder(name, false) }
	creatable := func(name string) error { return w.checkFolder(name, true) }
	v.each("extraReadableDirs", w.spec.ExtraReadableDirs, present)
	v.each("shell.toolchainDirs", w.spec.Shell.ToolchainDirs, present)
	v.each("extraWritableDirs", w.spec.ExtraWritableDirs, creatable)
	v.each("sources.dir", []string{w.spec.Sources.Dir}, creatable)
	v.each("knowledge.dir", []string{w.spec.Knowledge.Dir}, creatable)
	if sources := w.folder(w.spec.Sources); sources != "" && sources == w.folder(w.spec.Knowledge) {
		v.fail("knowledge.dir", "", "sources.dir is the same folder, and originals are never changed; give the wiki its own")
	}
	if _, err := w.prompt(); err != nil {
		v.fail("promptFile", "", "%w", err)
	}
	return errors.Join(v.faults...)
}

func (w *workspace) checkFolder(name string, creatable bool) error {
	if w.userHome == "" && strings.HasPrefix(name, "~") {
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

func (w *workspace) createFolders() error {
	for _, path := range append(w.paths(w.spec.ExtraWritableDirs), w.folder(w.spec.Sources), w.folder(w.spec.Knowledge)) {
		if path == "" {
			continue
		}
		if err := os.MkdirAll(path, 0o777); err != nil {
			return fmt.Errorf("creating a folder that the agent file names: %w", err)
		}
	}
	return nil
}

// scopeConfig lists the agent's folders, less those of its skills. Private holds more that is always denied.
func (w *workspace) scopeConfig(private, control []string) scope.Config {
	private = append(private, w.home)
	if w.userHome != "" {
		private = append(private, w.path("~/.claude/.credentials.json"), w.path("~/.claude.json"))
	}
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		private = append(private, filepath.Join(w.path(dir), ".credentials.json"), filepath.Join(w.path(dir), ".claude.json"))
	}
	unset := func(path string) bool { return path == "" }
	return scope.Config{
		Project:   w.project,
		UserHome:  w.userHome,
		Readable:  w.paths(w.spec.ExtraReadableDirs),
		Writable:  w.paths(w.spec.ExtraWritableDirs),
		Sources:   w.folder(w.spec.Sources),
		Knowledge: w.folder(w.spec.Knowledge),
		Denied:    w.spec.DeniedPaths,
		Private:   slices.DeleteFunc(private, unset),
		Control:   slices.DeleteFunc(slices.Concat(control, []string{w.file, w.promptFile()}), unset),
	}
}
