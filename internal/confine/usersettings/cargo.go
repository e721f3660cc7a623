package usersettings

import (
	"os"
	"path/filepath"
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
	file := filepath.Join(home, "config") // cargo prefers the older name
	if r.readFile(file) == "" {
		file += ".toml"
	}
	r.Files[".cargo/config.toml"] = r.filterTOML(f, file)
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
