package usersettings

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/corral/corral/internal/confine/realpath"
	"github.com/corral/corral/internal/confine/scope"
	"github.com/corral/corral/internal/text/pathname"
)

func (r *reader) cargo() {
	f := newFilter(rules{
		name: "cargo", programs: "cargo",
		text: `registries-*-index registries-*-protocol registry-default source-*-replace-with source-*-registry source-*-directory
			source-*-git source-*-branch source-*-tag source-*-rev build-target build-rustflags build-rustdocflags target-*-rustflags target-*-linker
			profile-* alias-* resolver-* cargo-new-vcs term-color rustflags rustdocflags rustup-toolchain`,
		replaced: "home http-proxy http-cainfo",
	})
	home := r.folder("CARGO_HOME", ".cargo")
	r.Files[".cargo/config.toml"] = r.filterTOML(f, r.cargoFiles(home)...)
	r.passEnvironment(f, "CARGO_")
	for _, name := range []string{"RUSTFLAGS", "RUSTDOCFLAGS", "RUSTUP_TOOLCHAIN"} {
		if value, ok := f.admit(name, os.Getenv(name)); ok && value != "" {
			r.Env = append(r.Env, name+"="+value)
		}
	}
	r.noteDropped(f)
	r.trust(f.values["http-cainfo"])

	// Cargo's home is not shared whole, since credentials.toml is in it.
	r.share(Shared{Layer: "cargo-registry", Path: filepath.Join(home, "registry"), Link: ".cargo/registry"})
	r.share(Shared{Layer: "cargo-git", Path: filepath.Join(home, "git"), Link: ".cargo/git"})
	r.share(Shared{Path: filepath.Join(home, "bin"), Link: ".cargo/bin"})
	r.share(Shared{Path: r.folder("RUSTUP_HOME", ".rustup"), Variable: "RUSTUP_HOME"})
}

// cargoFiles returns the files that cargo reads for the project and that commands cannot see: the one
// in cargo's home, and those in the folders above the project, the nearest last.
func (r *reader) cargoFiles(home string) (files []string) {
	var dirs []string
	for parent := range pathname.Parents(r.Scope.Project()) {
		if dir := filepath.Join(parent, ".cargo"); dir != realpath.Follow(home) && r.Scope.Right(dir) == scope.NoRight && !r.Unconfined {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range slices.Backward(append(dirs, home)) {
		file := filepath.Join(dir, "config") // cargo prefers the older name
		if r.readFile(file) == "" {
			file += ".toml"
		}
		files = append(files, file)
	}
	return files
}
