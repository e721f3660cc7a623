package shell

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/sandbox"
	"github.com/corral/corral/internal/confine/scope"
)

// shared is a folder of the person's that builds need. None holds a credential: those lie beside them.
type shared struct {
	name     string // of the folder that keeps commands' changes to it; with none, it is read-only
	dir      string
	variable string // that tells the program where it is
	link     string // or else where the program looks for it in the private home
}

// findShared returns the person's package caches, and Rust's toolchains.
func findShared(granted *scope.Scope) (found []shared) {
	home, err := os.UserHomeDir()
	if err != nil {
		return nil
	}
	place := func(variable string, usual ...string) string {
		return cmp.Or(os.Getenv(variable), filepath.Join(usual...))
	}
	caches, cargo := place("XDG_CACHE_HOME", home, ".cache"), place("CARGO_HOME", home, ".cargo")
	goPath, _, _ := strings.Cut(cmp.Or(goSetting("GOPATH"), filepath.Join(home, "go")), string(filepath.ListSeparator))
	for _, folder := range []shared{
		{name: "go", dir: cmp.Or(goSetting("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod")), variable: "GOMODCACHE"},
		{name: "npm", dir: filepath.Join(place("npm_config_cache", home, ".npm"), "_cacache"), link: ".npm/_cacache"},
		{name: "pip", dir: place("PIP_CACHE_DIR", caches, "pip"), variable: "PIP_CACHE_DIR"},
		{name: "uv", dir: place("UV_CACHE_DIR", caches, "uv"), variable: "UV_CACHE_DIR"},
		{name: "cargo-registry", dir: filepath.Join(cargo, "registry"), link: ".cargo/registry"},
		{name: "cargo-git", dir: filepath.Join(cargo, "git"), link: ".cargo/git"},
		{dir: filepath.Join(cargo, "bin"), link: ".cargo/bin"},
		{dir: place("RUSTUP_HOME", home, ".rustup"), variable: "RUSTUP_HOME"},
	} {
		resolved, err := realpath.Resolve(folder.dir)
		if err == nil && filepath.IsAbs(folder.dir) && isFolder(resolved) && granted.MayShare(resolved) {
			found = append(found, folder)
		}
	}
	return found
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// goSetting returns a variable of Go's, as the environment or `go env -w` set it.
func goSetting(name string) string {
	config, _ := os.UserConfigDir()
	saved, _ := os.ReadFile(cmp.Or(os.Getenv("GOENV"), filepath.Join(config, "go", "env")))
	_, rest, _ := strings.Cut("\n"+string(saved), "\n"+name+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return cmp.Or(os.Getenv(name), strings.TrimSpace(value))
}

// env returns a command's variables. Those that the agent file lists come last, and so win.
func (s *Shell) env(own *ownFolders) []string {
	var path []string
	for _, dir := range s.config.ToolchainDirs {
		path = append(path, filepath.Join(dir, "bin"), dir)
	}
	path = append(path, filepath.SplitList(os.Getenv("PATH"))...)
	env := []string{
		"PATH=" + strings.Join(path, string(filepath.ListSeparator)),
		"HOME=" + own.home,
		"TMPDIR=" + own.temp,
		"XDG_CACHE_HOME=" + own.cache,
		"GOCACHE=" + filepath.Join(own.cache, "go-build"),
		"GOMODCACHE=" + filepath.Join(own.cache, "go-mod"),
		"GOFLAGS=-modcacherw", // or rm -r could not remove the cache
		"npm_config_cache=" + filepath.Join(own.cache, "npm"),
		"npm_config_update_notifier=false",
		"UV_LINK_MODE=copy",           // no hard link leads from a cache into a layer
		"TAR_OPTIONS=--no-same-owner", // root cannot give files away in the sandbox
		"TERM=dumb",
		"GIT_TERMINAL_PROMPT=0",
		"GIT_EDITOR=true",
	}
	if s.config.Hosts.Empty() && s.config.HTTP == nil && s.config.Level == sandbox.Full {
		env = append(env, "npm_config_prefer_offline=true", "npm_config_audit=false")
	}
	for _, folder := range own.shared {
		if folder.variable != "" {
			env = append(env, folder.variable+"="+folder.dir)
		} else if folder.name == "npm" {
			env = append(env, "npm_config_cache="+filepath.Join(own.home, ".npm"))
		}
	}
	return slices.Concat(sandbox.SystemEnv(), env, s.config.Env)
}
