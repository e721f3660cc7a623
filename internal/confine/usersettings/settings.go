// Package usersettings gives sandboxed commands the user's own settings, less their secrets.
//
// A command has a private home folder and almost no environment. Without the user's settings, git would
// commit past their filters and hooks, and a package manager would look for their private packages in a
// public registry. So [Read] rewrites each program's settings into files for the private home, at the
// same level as the user's own, where a project's settings still override them.
//
// No file is copied whole. A setting passes only by an allowlist (see [rules]), and every URL in it
// loses its login. Git is asked for its settings, since its includes depend on the repository. The package
// managers' files are read directly: npm and pip are too slow to start with each session, a pnpm shim may
// download a program first, and uv, cargo and Maven have no stable command that prints their settings.
package usersettings

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/corral/corral/internal/confine/gateway"
	"github.com/corral/corral/internal/confine/program"
	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

const (
	maxFileBytes = 1 << 20
	askTimeout   = 10 * time.Second
)

// Bundle is the file in the private home that has the certificates which the user trusts.
const Bundle = ".config/corral/ca-bundle.pem"

// Config describes the commands that the settings are for.
type Config struct {
	Scope *scope.Scope
	// Toolchains are the folders of shell.toolchainDirs.
	Toolchains []string
	// Layers says that commands can have the user's caches under copy-on-write layers.
	Layers bool
	// Unconfined says that commands can use any of the user's files directly.
	Unconfined bool
	// Hosted says that the session serves somebody other than the user of this process.
	Hosted bool
}

// Settings are what commands get of the user's. Nothing in them is secret.
type Settings struct {
	Files  map[string]string // content, by path from the private home
	Env    []string          // KEY=value
	Shared []Shared
	// Hooks are the folders of git's global hooks. Commands may read them, except for denied files.
	Hooks []string
	// BundleVariables are the environment variables that must name the [Bundle]. There are none if the user trusts only the system's certificates.
	BundleVariables []string
	Notes           []Note
	// NodeOptions are to be added to NODE_OPTIONS.
	NodeOptions string
}

// Shared is a file or folder of the user's that commands see at its own path.
type Shared struct {
	Path string
	// Layer names the folder that keeps commands' changes to a cache. With none, Path is read-only.
	Layer string
	// Variable is the environment variable that tells a program where Path is, if there is one.
	Variable string
	// Link is where a program looks for Path in the private home, if it does.
	Link string
	// MayBeMissing says that commands get an empty folder at Path if the user has none yet.
	MayBeMissing bool
}

// Note tells the model of a setting that commands lack. It concerns the commands that name one of the programs.
type Note struct {
	Programs []string
	Text     string
}

// reader collects the Settings.
type reader struct {
	Config
	Settings
	finder program.Finder
	home   string // the user's
	// certificates are the files that the package managers' settings name.
	certificates []string
	// fromProject says that an agent could have written a file of the program being read, as when ~/.npmrc is a symlink
	// into the project. Such a file must not choose what commands can read, so that program's caches are not shared.
	fromProject bool
}

// Read returns the settings of this process's user.
func Read(config Config) *Settings {
	r := &reader{Config: config, Settings: Settings{Files: map[string]string{}}}
	r.finder = program.Finder{Project: config.Scope.Project(), Writable: config.Scope.Writable()}
	if r.home, _ = os.UserHomeDir(); r.home == "" {
		r.home = os.DevNull // nothing is found below it
	}
	var slow sync.WaitGroup // Node takes as long to start as all the rest takes to read
	defer slow.Wait()
	slow.Go(func() { r.NodeOptions = r.nodeOptions() })
	for _, read := range []func(){r.git, r.golang, r.corepack, r.npm, r.pip, r.uv, r.cargo, r.maven, r.installedPrograms} {
		r.fromProject = false
		read()
	}
	r.Files[Bundle], r.BundleVariables = gateway.UsersBundle(r.certificates)
	maps.DeleteFunc(r.Files, func(_, content string) bool { return content == "" })
	return &r.Settings
}

// ask runs one of the user's programs outside the sandbox. It runs in the root folder,
// because many programs take settings from the working directory, and an agent may have written the project's.
func (r *reader) ask(name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	command := r.finder.Command(ctx, name, args...)
	command.Dir, command.WaitDelay = string(filepath.Separator), time.Second
	output, err := command.Output()
	return string(output), err
}

// readFile returns the text of a settings file, or "" if there is none or the file is denied.
func (r *reader) readFile(path string) string {
	resolved := realpath.Follow(path)
	if !filepath.IsAbs(path) || r.Scope.Hidden(resolved) {
		return ""
	}
	file, err := realpath.OpenRegular(resolved)
	if err != nil {
		return ""
	}
	defer file.Close()
	r.fromProject = r.fromProject || !r.finder.IsSafe(path)
	text, _ := io.ReadAll(io.LimitReader(file, maxFileBytes))
	return strings.TrimPrefix(string(text), "\uFEFF")
}

// folder returns the value of an environment variable, or else a path in the user's home.
func (r *reader) folder(variable, inHome string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(r.home, inHome))
}

func (r *reader) inConfig(path string) string {
	return filepath.Join(r.folder("XDG_CONFIG_HOME", ".config"), path)
}

func (r *reader) inCache(path string) string {
	return filepath.Join(r.folder("XDG_CACHE_HOME", ".cache"), path)
}

func (r *reader) inData(path string) string {
	return filepath.Join(r.folder("XDG_DATA_HOME", ".local/share"), path)
}

// expandHome replaces a leading ~ with the user's home folder.
func (r *reader) expandHome(path string) string {
	if rest, atHome := pathname.CutHome(path); atHome {
		return r.home + rest
	}
	return path
}

// share shows commands a file or folder, and reports whether it could.
func (r *reader) share(shared Shared) bool {
	shared.Path = filepath.Clean(r.expandHome(shared.Path))
	if !r.mayShare(shared.Path) || shared.Layer != "" && (!r.Layers || r.fromProject) {
		return false
	}
	info, err := os.Stat(shared.Path)
	if err != nil && !shared.MayBeMissing || err == nil && shared.Layer != "" && !info.IsDir() {
		return false
	}
	r.Shared = append(r.Shared, shared)
	return true
}

// mayShare refuses a denied path, and a folder that holds the settings or data of all the user's programs.
func (r *reader) mayShare(path string) bool {
	resolved := realpath.Follow(path)
	for _, wide := range []string{r.home, r.inConfig(""), r.inCache(""), r.inData("")} {
		if pathname.Within(realpath.Follow(wide), resolved) {
			return false
		}
	}
	return filepath.IsAbs(path) && r.Scope.MayShare(resolved) && r.finder.IsSafe(path)
}

func (r *reader) note(programs, text string) {
	r.Notes = append(r.Notes, Note{strings.Fields(programs), text})
}

// find returns the path of the program that commands run by a name, or "" if an agent could have written it.
func (r *reader) find(name string) string {
	for _, dir := range r.Toolchains {
		for _, path := range []string{filepath.Join(dir, "bin", name), filepath.Join(dir, name)} {
			if found, err := r.finder.Find(path); err == nil && r.finder.IsSafe(found) {
				return found
			}
		}
	}
	found, _ := r.finder.Find(name)
	return found
}
