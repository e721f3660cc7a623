package gitcontrol

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/gitfile"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/text/pathname"
)

const (
	maxGitFileBytes = 4 << 20
	maxGitConfigs   = 100 // read for one repository, through includes
)

// control is a real path, existing or not, that git would run or take settings from.
type control struct {
	path string
	role role
}

// repository is what git would use in one repository.
type repository struct {
	disk     realpath.Disk
	userHome string
	tree     string   // the top of the work tree, or the git directory if there is none
	gitDirs  []string // its own, and the common one of a linked work tree
	controls []control
	settings []gitfile.Setting // of all its configs
	way      []string          // the paths that are looked up on the way to all those
	// unreadable says why a config could not be read. There is then no telling what git would run.
	unreadable error
}

// repositoryAt returns the repository whose work tree or git directory is dir, or nil.
func repositoryAt(d realpath.Disk, userHome, dir string) *repository {
	r := &repository{disk: d, userHome: userHome, tree: dir}
	if dotGit := pathname.Child(dir, ".git"); d.Kind(dotGit) != realpath.Absent {
		gitDir := r.locate(dotGit)
		if d.Kind(gitDir) == realpath.File {
			gitDir = r.followPointer(gitDir, "gitdir:")
		}
		r.addGitDir(gitDir)
	}
	if isGitDir(d, dir) {
		r.addGitDir(dir)
	}
	if len(r.gitDirs) == 0 {
		return nil
	}
	for _, config := range UserConfigs(userHome) {
		if _, err := (realpath.Disk{}).Read(realpath.Follow(config), 0); !errors.Is(err, fs.ErrPermission) { // git skips these too
			r.addConfig(config)
		}
	}
	return r
}

// locate returns where a path leads, and notes the way.
func (r *repository) locate(path string) string {
	actual, way := r.disk.Trace(path)
	r.way = append(r.way, way...)
	return actual
}

// add notes a control, and returns its real path. It reports false if it was known already.
func (r *repository) add(path string, as role) (actual string, isNew bool) {
	found := control{r.locate(path), as}
	if slices.Contains(r.controls, found) {
		return found.path, false
	}
	r.controls = append(r.controls, found)
	return found.path, true
}

// followPointer notes a file that names a git directory after prefix, and returns that folder or "".
func (r *repository) followPointer(file, prefix string) string {
	actual, _ := r.add(file, pointerRole)
	data, err := r.disk.Read(actual, maxGitFileBytes)
	r.fail(actual, err)
	if target := pointerTarget(data, prefix); target != "" {
		return r.locate(pathname.From(filepath.Dir(file), target))
	}
	return ""
}

func (r *repository) addGitDir(dir string) {
	if dir == "" || slices.Contains(r.gitDirs, dir) {
		return
	}
	r.gitDirs = append(r.gitDirs, dir)
	r.addConfig(pathname.Child(dir, "config"))
	r.addConfig(pathname.Child(dir, "config.worktree"))
	r.addHooks(pathname.Child(dir, "hooks"))
	for name := range stateFiles {
		r.add(filepath.Join(dir, name), stateRole)
	}
	r.addGitDir(r.followPointer(pathname.Child(dir, "commondir"), ""))
}

func (r *repository) addHooks(dir string) {
	actual, isNew := r.add(dir, hooksRole)
	if !isNew {
		return
	}
	for _, hook := range r.disk.List(actual) {
		if !isSampleHook(hook) {
			r.add(hook, programRole) // it may be a symlink to a script elsewhere
		}
	}
	for _, link := range realpath.LinksBelow(actual) { // as in a pre-commit.d that a hook goes through
		if filepath.Dir(link) != actual {
			r.add(link, programRole)
		}
	}
}

// addConfig follows every include, whatever its condition, since a branch or a remote may change.
func (r *repository) addConfig(file string) {
	actual, isNew := r.add(file, configRole)
	if !isNew {
		return
	}
	data, err := r.disk.Read(actual, maxGitFileBytes)
	r.fail(actual, err)
	settings, err := gitfile.ParseConfig(data)
	r.fail(actual, err)
	r.settings = append(r.settings, settings...)
	for _, setting := range settings {
		switch key := setting.Key(); {
		case setting.Value == "":
		case key == "include.path" || key == "includeif.*.path":
			r.include(actual, r.expand(filepath.Dir(file), setting.Value))
		case key == "core.hookspath":
			r.addHooksPath(r.expand(r.tree, setting.Value))
		default:
			r.addScripts(setting)
		}
	}
}

func (r *repository) include(including, file string) {
	configs := 0
	for _, known := range r.controls {
		if known.role == configRole {
			configs++
		}
	}
	if configs >= maxGitConfigs {
		r.fail(including, fmt.Errorf("it leads to more than %d config files", maxGitConfigs))
		return
	}
	r.addConfig(file)
}

func (r *repository) addHooksPath(dir string) {
	r.addHooks(dir)
	// Each hook in husky's .husky/_ runs the script of the same name in .husky.
	if parent := filepath.Dir(filepath.Clean(dir)); filepath.Base(dir) == "_" && parent != r.tree {
		r.addHooks(parent)
	}
}

func (r *repository) addScripts(setting gitfile.Setting) {
	run, mentioned := setting.Scripts()
	for i, word := range slices.Concat(run, mentioned) {
		path := r.expand(r.tree, word)
		actual, _ := r.disk.Trace(path)
		kind := r.disk.Kind(actual)
		mayAppear := kind == realpath.Absent && i < len(run)
		if kind == realpath.File || mayAppear {
			r.add(path, programRole)
		}
	}
}

// expand starts a path from a config at dir, or at the home if it says so.
func (r *repository) expand(dir, path string) string {
	if rest, atHome := pathname.CutHome(path); atHome && r.userHome != "" {
		return r.userHome + rest
	}
	return pathname.From(dir, path)
}

func (r *repository) fail(file string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil && r.unreadable == nil {
		r.unreadable = fmt.Errorf("%s: %w", file, err)
	}
}

// UserConfigs returns the files that every repository of this user takes settings from. Those that
// an environment variable replaces count too, since the user's next terminal may not have that variable.
func UserConfigs(userHome string) []string {
	if userHome == "" {
		return nil
	}
	paths := []string{
		"/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig",
		filepath.Join(userHome, ".config", "git", "config"), filepath.Join(userHome, ".gitconfig"),
		filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "."), "git", "config"),
		os.Getenv("GIT_CONFIG_SYSTEM"), os.Getenv("GIT_CONFIG_GLOBAL"),
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || path == os.DevNull })
}
